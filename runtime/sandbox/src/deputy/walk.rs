//! Follows a command's path to a handle, as the kernel would for that command.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::{Errno, Result};

use super::caller::{Caller, Named};
use super::{Deputy, errno};
use crate::view::{MAX_LINKS, RUN_FOLDER, reversed_names};

const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// A file or folder, and where the kernel says it is.
pub(super) struct Node {
    pub handle: OwnedFd,
    pub path: PathBuf,
    pub status: Stat,
}

/// A name in a folder, whether or not anything has it.
pub(super) struct Entry {
    pub folder: Node,
    pub name: OsString,
    /// The path ended in a slash.
    pub means_folder: bool,
}

impl Node {
    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.status.st_mode)
    }
}

impl Entry {
    pub fn path(&self) -> PathBuf {
        self.folder.path.join(&self.name)
    }

    /// The name as the kernel is to get it.
    pub fn spelt(&self) -> OsString {
        let mut name = self.name.clone();
        name.extend(self.means_folder.then_some(OsStr::new("/")));
        name
    }
}

impl Deputy {
    pub(super) fn locate(&self, handle: OwnedFd) -> Result<Node> {
        let mut path =
            rustix::fs::readlinkat(&self.own_descriptors, number(&handle), Vec::new())?.into_bytes();
        // After the path, so that a name which has gone meanwhile cannot keep its ending.
        let status = rustix::fs::fstat(&handle)?;
        if let Some(former) = path.strip_suffix(b" (deleted)") {
            let is_there = rustix::fs::lstat(&path[..]).is_ok_and(|it| it.st_ino == status.st_ino);
            path.truncate(if is_there { path.len() } else { former.len() });
        }
        Ok(Node { handle, path: OsString::from_vec(path).into(), status })
    }

    pub(super) fn reopen(&self, handle: &OwnedFd, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
        rustix::fs::openat(
            &self.own_descriptors,
            number(handle),
            flags | OFlags::CLOEXEC | OFlags::NOCTTY,
            mode,
        )
    }

    pub(super) fn child(&self, entry: &Entry) -> Result<Node> {
        self.locate(rustix::fs::openat(
            &entry.folder.handle,
            &entry.name,
            HANDLE | OFlags::NOFOLLOW,
            Mode::empty(),
        )?)
    }
}

impl Caller<'_> {
    /// `flags` may hold `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH`.
    pub fn find(&self, named: &Named, flags: i32) -> Result<Node> {
        let deputy = self.deputy;
        if named.path.as_os_str().is_empty() {
            let itself = if flags & libc::AT_EMPTY_PATH == 0 {
                Err(Errno::NOENT)
            } else {
                self.descriptor(named.folder)
            };
            return deputy.locate(itself?);
        }
        let follows = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let moved = named.path.strip_prefix(RUN_FOLDER).map(|rest| deputy.layout.run().join(rest));
        let path = moved.as_deref().unwrap_or(&named.path);
        let start = path.is_relative().then(|| self.descriptor(named.folder)).transpose()?;
        if !path.starts_with("/proc") && !path.starts_with("/dev/fd") {
            let how = if follows { HANDLE } else { HANDLE | OFlags::NOFOLLOW };
            let from = start.as_ref().map_or(CWD, AsFd::as_fd);
            match rustix::fs::openat2(from, path, how, Mode::empty(), ResolveFlags::NO_MAGICLINKS) {
                Err(Errno::LOOP) => {}
                opened => match deputy.locate(opened?)? {
                    node if node.path.starts_with("/proc") => {}
                    node => return Ok(node),
                },
            }
        }
        self.find_name_by_name(start, path, follows)
    }

    /// Through `/proc`, where the kernel would take `self` for the deputy.
    fn find_name_by_name(&self, start: Option<OwnedFd>, path: &Path, follows: bool) -> Result<Node> {
        let deputy = self.deputy;
        let mut reached =
            deputy.locate(start.map_or_else(|| crate::handle::open("/").map_err(errno), Ok)?)?;
        let (mut pending, mut links) = (reversed_names(path), 0..MAX_LINKS);
        while let Some(name) = pending.pop() {
            let open = |flags| {
                deputy.locate(rustix::fs::openat(&reached.handle, &name, HANDLE | flags, Mode::empty())?)
            };
            let next = open(OFlags::NOFOLLOW)?;
            if next.kind() != FileType::Symlink || !follows && pending.is_empty() {
                reached = next;
                continue;
            }
            links.next().ok_or(Errno::LOOP)?;
            let target = match (next.path.to_str(), process_of(&next.path)) {
                (Some("/proc/self"), _) => self.process()?.to_string().into(),
                (Some("/proc/thread-self"), _) => format!("{}/task/{}", self.process()?, self.thread).into(),
                (_, Some(process)) if deputy.kin.has(process) => {
                    reached = open(OFlags::empty())?;
                    continue;
                }
                (_, Some(_)) => return Err(Errno::NOENT),
                _ => link_target(&next)?,
            };
            pending.extend(reversed_names(&target));
        }
        Ok(reached)
    }

    /// Everything but the last name is followed. Each call has its own error for a last name of `.` or `..`.
    pub fn find_entry(&self, named: &Named, for_dots: Errno) -> Result<Entry> {
        let whole = named.path.as_os_str().as_bytes();
        let end = whole.iter().rposition(|byte| *byte != b'/').map_or(0, |last| last + 1);
        let (folder, name) =
            whole[..end].split_at(memchr::memrchr(b'/', &whole[..end]).map_or(0, |slash| slash + 1));
        match name {
            _ if whole.is_empty() => return Err(Errno::NOENT),
            b"" | b"." | b".." => return Err(self.find(named, 0).err().unwrap_or(for_dots)),
            _ => {}
        }
        let folder = Named { folder: named.folder, path: OsStr::from_bytes(folder).into() };
        let folder = self.find(&folder, libc::AT_EMPTY_PATH)?;
        Ok(Entry { folder, name: OsStr::from_bytes(name).into(), means_folder: end < whole.len() })
    }
}

pub(super) fn link_target(link: &Node) -> Result<PathBuf> {
    Ok(OsString::from_vec(rustix::fs::readlinkat(&link.handle, "", Vec::new())?.into_bytes()).into())
}

/// The process in whose folder of `/proc` a path lies.
pub(super) fn process_of(path: &Path) -> Option<i32> {
    path.strip_prefix("/proc").ok()?.iter().next()?.to_str()?.parse().ok()
}

fn number(handle: &OwnedFd) -> rustix::path::DecInt {
    rustix::path::DecInt::new(handle.as_raw_fd())
}
