//! `policy export`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use realm_rules::Snapshot;
use realm_rules::report::{EXPORTED, Report, bash_patterns, stream_rules};
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use serde_json::json;

/// The folder usually lies in the workspace, so no link in it is followed.
pub fn export(snapshot: &Snapshot, folder: &Path) -> io::Result<Report> {
    let top = enter(CWD, folder)?;
    let (patterns, rules) = (bash_patterns(snapshot), stream_rules(snapshot));
    let entries: String = patterns.iter().map(|pattern| format!("\n    - {pattern}")).collect();
    // An empty list would take the place of the user's own.
    let config =
        format!("# {EXPORTED}\n{}{entries}\n", if entries.is_empty() { "{}" } else { "bash:\n  patterns:" });
    let has_own_config = is_exported(&top, "config.yml") == Some(false);
    let config_name = if has_own_config { "realm-patterns.yml" } else { "config.yml" };
    write(&top, config_name, &config)?;

    let inner = enter(&top, Path::new("rules"))?;
    for (name, text) in &rules {
        write(&inner, name, text)?;
    }
    let earlier = (rules.len() + 1..).map(|number| format!("realm-{number}.md"));
    for name in earlier.take_while(|name| is_exported(&inner, name) == Some(true)) {
        rustix::fs::unlinkat(&inner, name, AtFlags::empty())?;
    }

    let merge =
        has_own_config.then(|| "config.yml is your own, so add those patterns to it yourself".to_owned());
    let lines = [
        format!("bash.patterns: {}, in {}", patterns.len(), folder.join(config_name).display()),
        format!("stream rules: {}, in {}", rules.len(), folder.join("rules").display()),
    ];
    let names: Vec<_> = rules.iter().map(|(name, _)| name).collect();
    let json = json!({ "folder": folder.to_string_lossy(), "config": config_name, "patterns": patterns, "streamRules": names });
    Ok(Report::new(lines.into_iter().chain(merge), json))
}

fn enter(parent: impl AsFd, name: &Path) -> io::Result<OwnedFd> {
    // If this fails for any other reason than that it exists, so does the opening.
    let _ = rustix::fs::mkdirat(&parent, name, Mode::from(0o777));
    Ok(rustix::fs::openat(
        &parent,
        name,
        OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )?)
}

fn open(folder: &OwnedFd, name: &str, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(folder, name, flags, Mode::from(0o666))?.into())
}

/// `None` if there is no such file.
fn is_exported(folder: &OwnedFd, name: &str) -> Option<bool> {
    let mut start = String::new();
    match open(folder, name, OFlags::RDONLY).and_then(|file| file.take(32).read_to_string(&mut start)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        _ => Some(start.contains(EXPORTED)),
    }
}

fn write(folder: &OwnedFd, name: &str, text: &str) -> io::Result<()> {
    if is_exported(folder, name) == Some(false) {
        return Err(io::Error::other(format!("{name} is there already, and was not exported")));
    }
    open(folder, name, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)?.write_all(text.as_bytes())
}
