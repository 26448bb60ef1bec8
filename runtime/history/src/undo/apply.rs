//! Carries out a plan. Each entry changes in one system call, so a crash leaves it either old or new.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use realm_core::os_path::path_of;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::plan::{Action, Plan};
use crate::coverage::Guarded;
use crate::history::History;
use crate::scan::Scanner;
use crate::staged;
use crate::tree::Stamp;
use crate::version::{LeftOut, Version};

const OWNER_ALL: u32 = 0o700;

type Failure = (PathBuf, io::Error);

pub fn staged_name(step: u64) -> String {
    format!(".realm-undo-{step}")
}

struct Applier<'a> {
    scanner: &'a Scanner,
    staged: String,
    /// The modes that folders get at the end. Until then they are open to their owner.
    modes: BTreeMap<PathBuf, u32>,
}

impl History {
    pub(super) fn apply(
        &mut self,
        plan: &Plan,
        step: u64,
        guarded: &dyn Guarded,
    ) -> io::Result<Result<(), Failure>> {
        // What cannot be read is opened up and stored before it is displaced.
        let is_closed = |action: &Action| {
            action.now.is_some_and(|it| it.left_out == Some(LeftOut::Unreadable) && !it.is_folder())
        };
        let closed: BTreeSet<_> = plan
            .actions
            .iter()
            .filter(|(_, it)| is_closed(it) && !it.is_mode_only())
            .map(|it| it.0)
            .collect();
        for path in &closed {
            let _ = set_mode(&self.scanner, path, 0o600);
            self.scanner.agenda.add_path(path);
        }
        if !closed.is_empty() {
            self.checkpoint(guarded).and_then(|()| self.sync())?;
        }
        if let Some(path) =
            closed.iter().find(|it| self.scanner.tree.version(it).is_some_and(|it| it.left_out.is_some()))
        {
            return Ok(Err((
                path.to_path_buf(),
                io::Error::other("it cannot be stored, so it is not displaced"),
            )));
        }
        let mut applier =
            Applier { scanner: &self.scanner, staged: staged_name(step), modes: BTreeMap::new() };
        let applied = applier.apply(plan);
        let mut modes = applier.modes.iter().rev();
        let closed_again = modes.try_for_each(|(path, mode)| at(path, set_mode(&self.scanner, path, *mode)));
        Ok(applied.and(closed_again))
    }
}

impl Action {
    fn is_mode_only(&self) -> bool {
        self.now.zip(self.wanted).is_some_and(|(now, wanted)| now.differs_at_most_in_mode(&wanted))
    }
}

impl Applier<'_> {
    fn apply(&mut self, plan: &Plan) -> Result<(), Failure> {
        let is_folder = |version: Option<Version>| version.is_some_and(|it| it.is_folder());
        for (path, Action { now, wanted }) in &plan.actions {
            if let Some(wanted) = wanted.filter(Version::is_folder) {
                at(path, self.make_folder(path, *now))?;
                self.modes.insert(path.clone(), wanted.permissions());
            } else if is_folder(*now) {
                at(path, self.open_up(path).map(drop))?;
            }
        }
        for (to, from) in &plan.moves {
            plan.actions.get(to).into_iter().try_for_each(|in_the_way| at(to, self.put(to, *in_the_way)))?;
            at(from, self.rename(from, to))?;
        }
        // What comes back goes in before anything is removed, and git's objects before what refers to them.
        let mut files: Vec<_> = plan
            .actions
            .iter()
            .filter(|(path, it)| {
                !is_folder(it.now) && !is_folder(it.wanted) && !plan.moves.contains_key(*path)
            })
            .collect();
        files.sort_by_cached_key(|(path, action)| {
            (action.wanted.is_none(), crate::git::is_object(path) == action.wanted.is_none())
        });
        for (path, action) in files {
            at(path, self.put(path, *action))?;
        }
        for (path, action) in
            plan.actions.iter().rev().filter(|(_, it)| is_folder(it.now) && !is_folder(it.wanted))
        {
            at(path, self.remove_folder(path, action.wanted))?;
        }
        Ok(())
    }

    fn make_folder(&mut self, path: &Path, now: Option<Version>) -> io::Result<()> {
        if now.is_some_and(|it| it.is_folder()) {
            return self.open_up(path).map(drop);
        }
        self.put(path, Action { now, wanted: None })?;
        let (parent, name) = self.place(path)?;
        Ok(rustix::fs::mkdirat(parent, name, Mode::from_raw_mode(OWNER_ALL))?)
    }

    fn remove_folder(&mut self, path: &Path, wanted: Option<Version>) -> io::Result<()> {
        let (parent, name) = self.place(path)?;
        match rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR) {
            // It holds a socket, or something that has just been made.
            Err(Errno::NOTEMPTY) if wanted.is_none() => return Ok(()),
            Err(Errno::NOENT) => {}
            removed => removed?,
        }
        self.modes.remove(path);
        self.put(path, Action { now: None, wanted })
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let ((source, name), (target, new_name)) = (self.place(from)?, self.place(to)?);
        Ok(rustix::fs::renameat_with(source, name, target, new_name, RenameFlags::NOREPLACE)?)
    }

    /// For all but folders.
    fn put(&mut self, path: &Path, action: Action) -> io::Result<()> {
        let (parent, name) = self.place(path)?;
        let found = match rustix::fs::statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => None,
            stat => Some(stat?),
        };
        let known = found.and(action.now).and(self.scanner.tree.node(path));
        let is_known = |stat| {
            known.is_some_and(|it| {
                it.version.kind() == FileType::Fifo || it.stamp.content == Stamp::new(stat).content
            })
        };
        if !found.as_ref().is_none_or(is_known) {
            return Err(io::Error::other("it has just been changed"));
        }
        let Some(wanted) = action.wanted else {
            return found.map_or(Ok(()), |_| Ok(rustix::fs::unlinkat(&parent, name, AtFlags::empty())?));
        };
        if action.is_mode_only() {
            return set_mode(self.scanner, path, wanted.permissions());
        }
        let (parent, staged, store) = (parent.as_fd(), self.staged.as_str(), &self.scanner.store);
        match wanted.kind() {
            FileType::Symlink => {
                let target = store.content(&wanted)?;
                staged::through(parent, name, staged, || Ok(rustix::fs::symlinkat(target, parent, staged)?))
            }
            FileType::Fifo => {
                let make = || Ok(rustix::fs::mknodat(parent, staged, FileType::Fifo, Mode::empty(), 0)?);
                staged::through(parent, name, staged, make)?;
                set_mode(self.scanner, path, wanted.permissions())
            }
            _ => staged::replace(parent, name, staged, 0o600, |file| {
                store.copy(&wanted, file)?;
                if known.is_some_and(|it| it.version.kind() == FileType::RegularFile) {
                    let old = self.scanner.roots.open_beneath(path, OFlags::RDONLY | OFlags::NONBLOCK)?;
                    staged::copy_attributes(&File::from(old), file)?;
                }
                file.set_permissions(Permissions::from_mode(wanted.permissions()))
            }),
        }
    }

    fn place<'a>(&mut self, path: &'a Path) -> io::Result<(OwnedFd, &'a OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok((self.open_up(parent)?, name))
    }

    /// Opens a folder so that its entries can be changed.
    fn open_up(&mut self, folder: &Path) -> io::Result<OwnedFd> {
        let handle = self.scanner.roots.open_beneath(folder, OFlags::PATH | OFlags::DIRECTORY)?;
        let mode = rustix::fs::fstat(&handle)?.st_mode & 0o7777;
        if mode & OWNER_ALL != OWNER_ALL
            && rustix::fs::chmod(path_of(&handle), Mode::from_raw_mode(mode | OWNER_ALL)).is_ok()
        {
            self.modes.entry(folder.to_owned()).or_insert(mode);
        }
        Ok(handle)
    }
}

fn set_mode(scanner: &Scanner, path: &Path, mode: u32) -> io::Result<()> {
    let handle = scanner.roots.open_beneath(path, OFlags::PATH)?;
    Ok(rustix::fs::chmod(path_of(&handle), Mode::from_raw_mode(mode))?)
}

fn at(path: &Path, result: io::Result<()>) -> Result<(), Failure> {
    result.map_err(|error| (path.to_owned(), error))
}
