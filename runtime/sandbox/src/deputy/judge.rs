//! What a command may do with what its path led to. The errors are those that mounts would give.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, OFlags};
use rustix::io::{Errno, Result};

use super::areas::Area;
use super::walk::{Entry, Node, process_of};
use super::{Deputy, State, caches, errno};
use crate::handle;
use crate::mounts::cover::Cover;

const MAX_PASSED_FILES: usize = 64;

/// The realm's terminals, and the files that commands got as input. Each is held, so that its number is not reused.
#[derive(Default)]
pub(super) struct Passed {
    terminals: Vec<File>,
    files: std::collections::VecDeque<File>,
}

impl Passed {
    pub fn add_terminal(&mut self, terminal: File) {
        self.terminals.retain(|it| it.metadata().is_ok_and(|it| it.nlink() > 0));
        self.terminals.push(terminal);
    }

    fn has(&self, node: &Node) -> bool {
        let is_it = |it: std::fs::Metadata| {
            (it.dev(), it.ino()) == (node.status.st_dev, node.status.st_ino) && it.nlink() > 0
        };
        self.terminals.iter().chain(&self.files).flat_map(File::metadata).any(is_it)
    }
}

/// What a command gets for what it opens.
pub(super) enum Reading {
    Itself,
    Instead(PathBuf),
    /// A folder that is hidden or on the way to what is shown, and must list nothing else.
    Outline,
}

impl Deputy {
    /// Lets commands open a standard stream again, as `/dev/stdin` does.
    pub fn pass(&self, stream: BorrowedFd<'_>) {
        // A mere handle proves no right to its file.
        if rustix::fs::fcntl_getfl(stream).is_ok_and(|it| it.intersects(OFlags::PATH | OFlags::WRONLY)) {
            return;
        }
        let kind = rustix::fs::fstat(stream).map(|it| FileType::from_raw_mode(it.st_mode));
        let held = || handle::open(handle::path_of(&stream)).map(File::from);
        let passed = &mut self.state().passed;
        match kind {
            Ok(FileType::RegularFile) => {
                passed.files.truncate(MAX_PASSED_FILES - 1);
                held()
                    .into_iter()
                    .filter(|it| it.metadata().is_ok_and(|it| it.nlink() > 0))
                    .for_each(|it| passed.files.push_front(it));
            }
            Ok(FileType::CharacterDevice) if rustix::termios::isatty(stream) => {
                held().into_iter().for_each(|it| passed.add_terminal(it));
            }
            _ => {}
        }
    }

    pub(super) fn may_read(&self, state: &State, node: &Node) -> Result<Reading> {
        if is_nameless(node) {
            return Ok(Reading::Itself);
        }
        let is_device = matches!(node.kind(), FileType::CharacterDevice | FileType::BlockDevice);
        let is_on_the_way =
            || node.kind() == FileType::Directory && state.areas.names_in(&node.path).next().is_some();
        match state.areas.around(&node.path) {
            Some((_, Area::Device)) => Ok(Reading::Itself),
            Some((_, Area::Terminals)) if node.path.ends_with("ptmx") || state.passed.has(node) => {
                Ok(Reading::Itself)
            }
            _ if is_device => Err(Errno::ACCESS),
            Some((top, _)) if state.areas.is_replaced(top) => Err(Errno::NOENT),
            Some((_, Area::Writable | Area::ReadOnly | Area::Cache(_))) => match self.covers.over(&node.path)
            {
                Cover::None | Cover::ReadOnly => Ok(Reading::Itself),
                Cover::StandIn(file) => Ok(Reading::Instead(file)),
                Cover::Hidden if node.kind() == FileType::Directory => Ok(Reading::Outline),
                Cover::Hidden => Err(Errno::ACCESS),
            },
            Some((_, Area::Copy(file))) => Ok(Reading::Instead(file.clone())),
            Some((_, Area::Processes)) if process_of(&node.path).is_none_or(|it| self.kin.has(it)) => {
                Ok(Reading::Itself)
            }
            Some((top, Area::Shared)) if self.is_claimed(top, &node.path) => Ok(Reading::Itself),
            Some((_, Area::Hidden)) => Err(Errno::ACCESS),
            _ if node.path.starts_with(self.layout.outlines()) || state.passed.has(node) => {
                Ok(Reading::Itself)
            }
            Some((top, Area::Shared)) if top == node.path => Ok(Reading::Outline),
            _ if is_on_the_way() => Ok(Reading::Outline),
            _ => Err(Errno::NOENT),
        }
    }

    /// Returns what to change, which for a cached file is the realm's copy, and the top of its area.
    pub(super) fn may_change(&self, state: &State, node: Node) -> Result<(Node, PathBuf)> {
        if is_nameless(&node) {
            return Ok((node, PathBuf::new()));
        }
        let top = match state.areas.around(&node.path) {
            Some((top, _)) if state.areas.is_replaced(top) => return Err(Errno::NOENT),
            Some((top, Area::Writable)) => match self.covers.over(&node.path) {
                Cover::None => top,
                Cover::Hidden => return Err(Errno::ACCESS),
                Cover::ReadOnly | Cover::StandIn(_) => return Err(Errno::ROFS),
            },
            Some((top, Area::Shared)) if self.is_claimed(top, &node.path) => top,
            Some((top, Area::Terminals))
                if node.kind() == FileType::CharacterDevice && state.passed.has(&node) =>
            {
                top
            }
            Some((top, Area::Cache(own))) => {
                let copy = caches::copy_up(top, own, node.path.strip_prefix(top).map_err(|_| Errno::INVAL)?);
                return Ok((self.locate(copy.map_err(errno)?)?, own.clone()));
            }
            _ => return Err(Errno::ROFS),
        };
        let top = top.to_owned();
        Ok((node, top))
    }

    /// For making, removing or replacing an entry. Returns the entry to act on, and the top of its area.
    pub(super) fn may_name(&self, state: &State, entry: Entry) -> Result<(Entry, PathBuf)> {
        let exists = |entry: &Entry| {
            rustix::fs::statat(&entry.folder.handle, &entry.name, AtFlags::SYMLINK_NOFOLLOW).err()
                != Some(Errno::NOENT)
        };
        let path = entry.path();
        let (entry, top) = match state.areas.around(&path) {
            Some((top, _)) if top == path => return Err(Errno::BUSY),
            Some((top, Area::Shared)) if top == entry.folder.path => {
                if exists(&entry) && !self.is_claimed(top, &path)
                    || self.layout.could_pass_for_the_hosts(&path)
                {
                    return Err(Errno::ROFS);
                }
                return Ok((entry, top.to_owned()));
            }
            _ => {
                let (folder, top) = self.may_change(state, entry.folder)?;
                (Entry { folder, ..entry }, top)
            }
        };
        if self.covers.over(&entry.path()) != Cover::None {
            if exists(&entry) {
                return Err(Errno::BUSY);
            }
            self.covers.forget(&entry.path());
        }
        Ok((entry, top))
    }

    /// Call it when an entry has been made in the area with this top.
    pub(super) fn claim(&self, state: &State, entry: &Entry, top: &Path) -> Result<()> {
        let is_shared =
            top == entry.folder.path && state.areas.around(top).is_some_and(|(_, it)| *it == Area::Shared);
        if is_shared { self.layout.claim(&entry.path()).map_err(errno) } else { Ok(()) }
    }

    fn is_claimed(&self, top: &Path, path: &Path) -> bool {
        path.ancestors()
            .find(|it| it.parent() == Some(top))
            .is_some_and(|entry| self.layout.is_claimed(entry))
    }

    /// A folder that holds a link for each entry that leads to something shown.
    pub(super) fn outline(&self, state: &State, folder: &Path) -> std::io::Result<std::os::fd::OwnedFd> {
        let outline = self.layout.outlines().join(crate::view::short_name(folder));
        std::fs::create_dir_all(&outline)?;
        let is_shared = state.areas.around(folder).is_some_and(|(_, area)| *area == Area::Shared);
        let entries = is_shared.then(|| folder.read_dir().ok()).flatten().into_iter().flatten().flatten();
        let claimed = entries.filter(|it| self.layout.is_claimed(&it.path())).map(|it| it.file_name());
        let shown =
            state.areas.names_in(folder).filter(|name| folder.join(name).exists()).map(ToOwned::to_owned);
        let names: BTreeSet<_> = shown.chain(claimed).collect();
        for gone in outline.read_dir()?.flatten().filter(|it| !names.contains(&it.file_name())) {
            std::fs::remove_file(gone.path())?;
        }
        for name in &names {
            // It is there from an earlier time.
            let _ = std::os::unix::fs::symlink(folder.join(name), outline.join(name));
        }
        Ok(handle::open_beneath(handle::open(outline)?.as_fd(), Path::new(""), OFlags::PATH)?)
    }
}

/// A pipe or a file in memory. A command can name one only through a descriptor that some command holds.
fn is_nameless(node: &Node) -> bool {
    node.path.is_relative()
        || node.status.st_nlink == 0 && node.path.as_os_str().as_encoded_bytes().starts_with(b"/memfd:")
}
