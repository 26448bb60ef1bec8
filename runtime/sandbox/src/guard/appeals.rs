//! What the guard does for a command that a cover stands in the way of. `None` leaves the call to the kernel.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::OFlags;
use rustix::io::Errno;

use super::covers::overwrite;
use super::memory::Role;
use super::{Guard, Round};
use crate::Denial;
use crate::git::config;
use crate::policy::control::{self, GIT_ENTRIES, GIT_RULE};
use crate::policy::credentials::Suspect;
use crate::policy::grants::{Grant, Kind};

type Verdict = Option<Result<(), Errno>>;

pub(crate) fn may_be_removable(name: &OsStr) -> bool {
    GIT_ENTRIES.iter().any(|it| name == *it) || is_sample(name) || Suspect::of_file(name).is_some()
}

fn is_sample(name: &OsStr) -> bool {
    name.as_encoded_bytes().ends_with(b".sample")
}

impl Guard {
    /// Refuses at once what would only be quarantined a moment later.
    pub fn before_create(&mut self, round: &mut Round<'_>, path: &Path) -> Verdict {
        if !self.is_writable
            || self.root.metadata(path).is_some()
            || self.is_granted(round, Kind::Write, path)
        {
            return None;
        }
        let is_guarded_repository =
            path.parent().is_some_and(|folder| self.is_trusted(&folder.join("config")));
        let rule = match path.iter().count() {
            _ if path.ends_with("commondir") && is_guarded_repository => GIT_RULE,
            _ if self.role(round, path) == Some(Role::Control) => "a protected file leads to it",
            1 => control::rule_of(path, false)?,
            _ => control::rule_of(path, false)
                .filter(|_| path.starts_with(".vscode") || path.starts_with(".github"))?,
        };
        self.refuse(round, format!("creating {path:?}"), rule, path)
    }

    /// A package's file gets an inode of its own first, so that the write does not reach the host's cache.
    pub fn before_write(&mut self, round: &mut Round<'_>, path: &Path) -> Verdict {
        let is_shared = self.root.metadata(path).is_some_and(|it| it.is_file() && it.nlink() > 1);
        if !is_shared || !self.is_writable || !crate::policy::is_in_packages(path) || !self.root.is_bare(path)
        {
            return self.before_create(round, path);
        }
        let copied = self
            .root
            .open(path, OFlags::RDONLY | OFlags::NONBLOCK)
            .and_then(|file| self.root.replace(path, file.metadata()?.permissions(), file));
        done(copied).filter(Result::is_err)
    }

    /// Git changes its config by renaming `config.lock` over it. That is carried out here if only harmless keys change.
    pub fn before_rename(&mut self, round: &mut Round<'_>, from: &Path, to: &Path) -> Verdict {
        let is_config = to.ends_with("config") || to.ends_with("config.worktree");
        if !is_config || !self.is_git_entry(to) {
            return self.before_create(round, to);
        }
        let folder = to.parent()?;
        let text = |path| String::from_utf8(self.root.read(path)?).ok();
        // Only a file that the command could read itself may become the config.
        let (edited, real) = (
            text(from).filter(|_| from.extension() == Some(OsStr::new("lock")) && self.root.is_bare(from))?,
            text(to)?,
        );
        let restored = config::restore(&edited, &real);
        let (old, new, written) = (config::parse(&real)?, config::parse(&restored)?, config::parse(&edited)?);
        let is_in = |entries: &[config::Entry], entry: &config::Entry| {
            entries.iter().any(|it| (&it.key, &it.value) == (&entry.key, &entry.value))
        };
        // A hidden line may not move to another key, and what the host set for its own protection may not go.
        let added = new
            .iter()
            .filter(|it| !is_in(&old, it))
            .filter(|it| !is_in(&written, it) || !self.allows(round, folder, it));
        let is_kept_for_the_host = |it: &&config::Entry| {
            !self.allows(round, folder, it)
                && !it.key.starts_with("branch.")
                && !it.key.starts_with("remote.")
        };
        let refused =
            added.chain(old.iter().filter(|it| !is_in(&new, it)).filter(is_kept_for_the_host)).next();
        if let Some(entry) = refused {
            let action = format!("changing the git config key {:?}", realm_core::secrets::mask(&entry.key));
            return self.refuse(
                round,
                action,
                "only keys that cannot run a program or include a file may change",
                to,
            );
        }
        let written =
            self.root.open(to, OFlags::WRONLY).and_then(|file| overwrite(&file, restored.as_bytes()));
        done(
            written
                .and_then(|()| self.show_config(round, folder, to))
                .and_then(|()| self.remove(from, false)),
        )
    }

    /// Deleting a repository or a package makes nothing run and shows no secret. The host's own repository at the
    /// top keeps its config and hooks.
    pub fn before_remove(&mut self, path: &Path, is_folder: bool) -> Verdict {
        let entry = if is_sample(path.file_name()?) { path.parent()? } else { path };
        let is_nested = entry.parent().is_some_and(|folder| !["", ".git"].map(Path::new).contains(&folder));
        let is_own =
            self.root.slot(entry).is_some_and(|(folder, _)| self.found.own_repositories.contains(&folder));
        let is_packaged =
            self.found.secrets.contains_key(path) && crate::policy::is_in_packages(path) && !is_folder;
        if !self.is_writable || !((is_nested || is_own) && self.is_git_entry(entry) || is_packaged) {
            return None;
        }
        done(self.remove(path, is_folder).inspect(|()| self.distrust(path)))
    }

    fn is_git_entry(&self, path: &Path) -> bool {
        self.root.slot(path).is_some_and(|slot| self.found.git_slots.contains(&slot))
    }

    fn refuse(&self, round: &mut Round<'_>, action: String, rule: &str, entry: &Path) -> Verdict {
        round.denials.push(Denial::new(
            action,
            rule,
            Grant::of_path(Kind::Write, &self.root.path.join(entry)),
        ));
        Some(Err(Errno::PERM))
    }
}

fn done(result: io::Result<()>) -> Verdict {
    Some(result.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO)))
}
