//! Moves what a command planted out of the workspace, and keeps it.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD};
use rustix::io::Errno;

use super::{Guard, Round};
use crate::policy::grants::{Grant, Kind};
use crate::{Denial, handle};

impl Guard {
    pub(super) fn quarantine(&self, round: &mut Round<'_>, path: &Path, rule: &str) -> io::Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let (parent, name) = self.root.parent(path)?;
        let mut new_name = name.to_owned();
        new_name.push(format!(".quarantined-{now}"));
        let folder = round.layout.own.join("quarantine");
        self.root.unlock(path.parent().unwrap_or(path));
        self.root.unlock(path);
        let moved = std::fs::create_dir_all(&folder)
            .and_then(|()| Ok(rustix::fs::renameat(&parent, name, CWD, folder.join(&new_name))?));
        let kept = match moved {
            Ok(()) => folder.join(&new_name),
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NOENT) => return Ok(()),
            // On another file system, or a full one, a new name disarms it just as well.
            Err(_) => {
                rustix::fs::renameat(&parent, name, &parent, &new_name)?;
                let (stranded, kept) = (handle::path_of(&parent).join(&new_name), folder.join(&new_name));
                match move_across(&stranded, &kept) {
                    Ok(()) => kept,
                    Err(_) => self.root.path.join(path).with_file_name(new_name),
                }
            }
        };
        let entry = path.ancestors().find(|it| it.ends_with("hooks")).unwrap_or(path);
        let action =
            format!("{path:?}, which appeared while a command was writing, and moved it to {kept:?}");
        round.denials.push(Denial::new(
            action,
            rule,
            Grant::of_path(Kind::Write, &self.root.path.join(entry)),
        ));
        Ok(())
    }

    pub(super) fn remove(&self, path: &Path, is_folder: bool) -> io::Result<()> {
        let (parent, name) = self.root.parent(path)?;
        self.root.unlock(path.parent().unwrap_or(path));
        Ok(rustix::fs::unlinkat(parent, name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })?)
    }
}

/// Works from handles, since a command may still be swapping names in there. Links and devices are not kept.
fn move_across(from: &Path, to: &Path) -> io::Result<()> {
    use rustix::fs::{Mode, OFlags};
    let handle = std::fs::File::from(rustix::fs::open(
        from,
        OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )?);
    let (kind, same) = (handle.metadata()?.file_type(), handle::path_of(&handle));
    if kind.is_dir() {
        std::fs::create_dir(to)?;
        for entry in same.read_dir()? {
            let name = entry?.file_name();
            move_across(&same.join(&name), &to.join(&name))?;
        }
        return std::fs::remove_dir(from);
    }
    if kind.is_file() {
        std::fs::copy(same, to)?;
    }
    std::fs::remove_file(from)
}
