//! Making, removing and moving entries. Nothing moves or is linked from one area into another, as between mounts.

use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, RenameFlags};
use rustix::io::{Errno, Result};

use super::caller::{Caller, Named};
use super::walk::Entry;
use super::{DONE, Outcome, State};
use crate::handle;

impl Caller<'_> {
    pub fn make_folder(&self, named: &Named, mode: i32) -> Outcome {
        self.make_with_mode(named, mode, |entry, mode| {
            rustix::fs::mkdirat(&entry.folder.handle, &entry.name, mode)
        })
    }

    pub fn make_node(&self, named: &Named, mode: i32) -> Outcome {
        let kind = match FileType::from_raw_mode(mode as u32) {
            FileType::CharacterDevice | FileType::BlockDevice => return Err(Errno::PERM),
            FileType::Unknown => FileType::RegularFile,
            kind => kind,
        };
        self.make_with_mode(named, mode, |entry, mode| {
            rustix::fs::mknodat(&entry.folder.handle, entry.spelt(), kind, mode, 0)
        })
    }

    pub fn make_symlink(&self, target: &Path, named: &Named) -> Outcome {
        let make =
            |entry: &Entry, _: &Path| rustix::fs::symlinkat(target, &entry.folder.handle, entry.spelt());
        self.make(&self.deputy.state(), named, make).map(|_| DONE)
    }

    pub fn link(&self, from: &Named, to: &Named, flags: i32) -> Outcome {
        let state = self.deputy.state();
        let follow = if flags & libc::AT_SYMLINK_FOLLOW == 0 { libc::AT_SYMLINK_NOFOLLOW } else { 0 };
        let source = self.find(from, flags & libc::AT_EMPTY_PATH | follow)?;
        let area = state.areas.around(&source.path).map(|(top, _)| top.to_owned());
        let make = |entry: &Entry, top: &Path| {
            if area.as_deref() != Some(top) {
                return Err(Errno::XDEV);
            }
            let (source, _) = self.deputy.may_change(&state, source).map_err(|_| Errno::XDEV)?;
            rustix::fs::linkat(
                CWD,
                handle::path_of(&source.handle),
                &entry.folder.handle,
                entry.spelt(),
                AtFlags::SYMLINK_FOLLOW,
            )
        };
        self.make(&state, to, make).map(|_| DONE)
    }

    pub fn remove(&self, named: &Named, flags: i32) -> Outcome {
        let state = self.deputy.state();
        let for_dots = match flags & libc::AT_REMOVEDIR {
            0 => Errno::ISDIR,
            _ if named.path.ends_with("..") => Errno::NOTEMPTY,
            _ => Errno::INVAL,
        };
        let (entry, top) = self.deputy.may_name(&state, self.existing_entry(named, for_dots)?)?;
        let is_last_name =
            || self.deputy.child(&entry).is_ok_and(|it| it.status.st_nlink == 1 || it.kind().is_dir());
        let claim = (top == entry.folder.path && is_last_name())
            .then(|| self.deputy.layout.claim_of(&entry.path()))
            .flatten();
        rustix::fs::unlinkat(&entry.folder.handle, entry.spelt(), AtFlags::from_bits_retain(flags as u32))?;
        // Only an entry of a shared folder has one.
        let _ = claim.map(std::fs::remove_file);
        Ok(DONE)
    }

    pub fn rename(&self, from: &Named, to: &Named, flags: i32) -> Outcome {
        let (state, flags) = (self.deputy.state(), RenameFlags::from_bits_retain(flags as u32));
        let (from, from_top) = self.deputy.may_name(&state, self.existing_entry(from, Errno::BUSY)?)?;
        let (to, top) = self.deputy.may_name(&state, self.find_entry(to, Errno::BUSY)?)?;
        if from_top != top {
            return Err(Errno::XDEV);
        }
        if flags.contains(RenameFlags::WHITEOUT) {
            return Err(Errno::PERM);
        }
        rustix::fs::renameat_with(&from.folder.handle, from.spelt(), &to.folder.handle, to.spelt(), flags)?;
        if flags.contains(RenameFlags::EXCHANGE) {
            self.deputy.claim(&state, &from, &top)?;
        }
        self.deputy.claim(&state, &to, &top).map(|()| DONE)
    }

    /// That a name is missing comes before any refusal, since `rm -f` counts on it.
    fn existing_entry(&self, named: &Named, for_dots: Errno) -> Result<Entry> {
        let entry = self.find_entry(named, for_dots)?;
        rustix::fs::statat(&entry.folder.handle, &entry.name, AtFlags::SYMLINK_NOFOLLOW).map(|_| entry)
    }

    fn make_with_mode(
        &self,
        named: &Named,
        mode: i32,
        make: impl FnOnce(&Entry, Mode) -> Result<()>,
    ) -> Outcome {
        let make = |entry: &Entry, _: &Path| {
            let mode = self.mode_in(&entry.folder, mode)?;
            make(entry, mode.given)?;
            if mode.lost.is_empty() { Ok(()) } else { mode.complete(&self.deputy.child(entry)?.handle) }
        };
        self.make(&self.deputy.state(), named, make)?;
        Ok(DONE)
    }

    /// That a name is taken comes before any refusal, since `mkdir -p` counts on it. `make` also gets the area's top.
    pub fn make(
        &self,
        state: &State,
        named: &Named,
        make: impl FnOnce(&Entry, &Path) -> Result<()>,
    ) -> Result<Entry> {
        let entry = self.find_entry(named, Errno::EXIST)?;
        if rustix::fs::statat(&entry.folder.handle, &entry.name, AtFlags::SYMLINK_NOFOLLOW).is_ok() {
            return Err(Errno::EXIST);
        }
        let (entry, top) = self.deputy.may_name(state, entry)?;
        make(&entry, &top)?;
        self.deputy.claim(state, &entry, &top).map(|()| entry)
    }
}
