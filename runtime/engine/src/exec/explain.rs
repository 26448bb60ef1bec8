//! Turns what a command met into one note.
//!
//! The kernel refuses a path without telling anyone, so those denials are found from the command's own error
//! messages, and then checked against the policy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use realm_core::{ExecReply, Kind};
use realm_sandbox::{Denial, View};
use rustix::fs::Access;

use crate::files::Files;
use crate::wire::Aftermath;

/// How much of the end of a command's messages is looked at.
pub const INSPECTED_BYTES: usize = 16 << 10;
const MAX_TOLD: usize = 3;
const MAX_LINES: usize = 32;

/// Changing one of these inside changes the realm's own copy, which its author would not expect.
const SHELL_FILES: &[&str] =
    &[".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".zshenv", ".ssh"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Error {
    Missing,
    Forbidden,
    ReadOnly,
    Refused,
    NoRepository,
}

#[rustfmt::skip]
const MESSAGES: &[(&str, Error)] = &[
    ("no such file", Error::Missing), ("enoent", Error::Missing), ("directory nonexistent", Error::Missing),
    ("permission denied", Error::Forbidden), ("eacces", Error::Forbidden),
    ("read-only file system", Error::ReadOnly), ("resource busy", Error::ReadOnly),
    ("connection refused", Error::Refused), ("econnrefused", Error::Refused), ("failed to connect", Error::Refused),
    ("not a git repository", Error::NoRepository),
];

pub fn annotate(reply: &mut ExecReply, aftermath: Aftermath, messages: &str, cwd: &Path, files: &Files<'_>) {
    let as_meant = |path| files.layout.as_meant(path);
    let attempts: Vec<_> = aftermath.attempts.iter().map(|path| as_meant(cwd.join(path))).collect();
    let mut denials = aftermath.denials;
    let messages = &messages[messages.ceil_char_boundary(messages.len().saturating_sub(INSPECTED_BYTES))..];
    for (line, error) in messages.lines().filter_map(|line| Some((line, error_in(line)?))).take(MAX_LINES) {
        denials.extend(match error {
            Error::Refused => closed_port(line, files),
            Error::NoRepository => files.view().missing_repository(),
            _ => paths_in(line)
                .find_map(|path| refused_path(files.view(), &as_meant(cwd.join(path)), error, &attempts)),
        });
    }
    denials.extend(attempts.iter().filter_map(|path| diverted_write(path, files)));

    let mut seen = BTreeSet::new();
    denials.retain(|denial| seen.insert((denial.grant.clone(), denial.rule.clone())));
    let mut sentences: Vec<_> =
        aftermath.excess.iter().map(|why| format!("the command was ended because {why}.")).collect();
    sentences.extend(denials.iter().take(MAX_TOLD).map(Denial::to_string));
    sentences.extend(
        denials
            .get(MAX_TOLD..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("{} more were refused.", rest.len())),
    );
    sentences.extend(aftermath.recorded.note);
    reply.not_undoable = aftermath.recorded.not_undoable;
    reply.note = (!sentences.is_empty()).then(|| sentences.join(" Also, "));
    reply.grant = denials.into_iter().find_map(|denial| denial.grant);
}

fn error_in(line: &str) -> Option<Error> {
    let line = line.to_ascii_lowercase();
    MESSAGES.iter().find(|(message, _)| line.contains(message)).map(|(_, error)| *error)
}

/// Whatever is quoted, stands between colons, or is a word. The line starts with the program's own name.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let rest = line.split_once(": ").map_or(line, |(_, rest)| rest);
    let quoted = line.split(['\'', '"', '‘', '’', '`']).skip(1).step_by(2);
    let words = rest.split_whitespace().map(|word| word.trim_end_matches([':', ',']));
    quoted.chain(rest.split(": ")).chain(words).filter(|path| !path.is_empty()).take(64)
}

fn refused_path(view: &View, path: &Path, error: Error, attempts: &[PathBuf]) -> Option<Denial> {
    let is_write =
        attempts.iter().any(|attempt| attempt == path) || error == Error::ReadOnly && view.reveals(path);
    // It is no denial if the same would have failed outside.
    let works_outside = match path.ancestors().take(2).find(|it| it.exists()) {
        Some(nearest) if is_write => rustix::fs::access(nearest, Access::WRITE_OK).is_ok(),
        _ => rustix::fs::access(path, Access::READ_OK).is_ok(),
    };
    let fits_the_error = matches!(error, Error::Missing | Error::ReadOnly)
        || view.reveals(path)
        || !view.is_stood_in_for(path);
    view.judge(if is_write { Kind::Write } else { Kind::Read }, path)
        .err()
        .filter(|_| works_outside && fits_the_error)
}

/// A write that succeeded in the realm's own home folder, where the user's own files were plainly meant.
fn diverted_write(path: &Path, files: &Files<'_>) -> Option<Denial> {
    let home = &files.layout.home_as_given;
    let name = path.strip_prefix(home).ok()?.iter().next()?;
    let is_the_users = !name.as_encoded_bytes().starts_with(b".") || SHELL_FILES.iter().any(|it| name == *it);
    let is_meant = is_the_users && home.join(name).exists() && path.parent()?.exists() && !path.is_dir();
    let view = Some(files).filter(|_| is_meant)?.view();
    let denial = view
        .judge(Kind::Write, path)
        .err()
        .filter(|_| view.is_stood_in_for(path) && !view.shows_part_of(&home.join(name)))?;
    Some(Denial {
        rule: "the realm has a home folder of its own, so the user's is unchanged".into(),
        ..denial
    })
}

fn closed_port(line: &str, files: &Files<'_>) -> Option<Denial> {
    let (_, after_host) = ["localhost", "127.0.0.1", "::1"].iter().find_map(|host| line.split_once(host))?;
    let listening = realm_sandbox::system::listening_ports();
    let port = after_host
        .split(|it: char| !it.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .find(|port| listening.contains(port))?;
    files.grants.check_destination("localhost", Some(port)).err()
}
