//! Changes of a file's mode, owner, times, length and attributes, none of which Landlock sees in full.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::fs::{
    AtFlags, CWD, FileType, Gid, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, Uid, XattrFlags,
};
use rustix::io::{Errno, Result};

use super::caller::{Caller, Named};
use super::walk::Node;
use super::{DONE, Outcome};
use crate::handle;

/// The kernel's own limit.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

pub(super) enum Change {
    Mode(i32),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    Length(u64),
    Attribute { name: PathBuf, value: Vec<u8>, flags: XattrFlags },
    NoAttribute(PathBuf),
}

/// For an entry that is about to be made.
#[derive(Clone, Copy)]
pub(super) struct NewMode {
    pub given: Mode,
    /// What the realm process's own umask takes from that.
    pub lost: Mode,
}

impl NewMode {
    pub fn complete(self, made: &OwnedFd) -> Result<()> {
        if self.lost.is_empty() {
            return Ok(());
        }
        rustix::fs::chmod(
            handle::path_of(made),
            Mode::from_raw_mode(rustix::fs::fstat(made)?.st_mode) | self.lost,
        )
    }
}

impl Caller<'_> {
    /// A folder's default ACL takes the place of any umask.
    pub fn mode_in(&self, folder: &Node, asked: i32) -> Result<NewMode> {
        let acl =
            rustix::fs::getxattr(handle::path_of(&folder.handle), "system.posix_acl_default", &mut [0; 0]);
        let (umask, own_umask) = if acl.is_ok() { (0, 0) } else { (self.umask()?, self.deputy.own_umask) };
        let given = asked as u32 & 0o7777 & !umask;
        Ok(NewMode { given: Mode::from_raw_mode(given), lost: Mode::from_raw_mode(given & own_umask) })
    }

    pub fn change(&self, named: &Named, flags: i32, change: Change) -> Outcome {
        let state = self.deputy.state();
        let (node, _) = self.deputy.may_change(&state, self.find(named, flags)?)?;
        // This path leads to the very file that was judged, and no further if that is a link.
        let same = handle::path_of(&node.handle);
        match change {
            Change::Mode(_) if node.kind() == FileType::Symlink => Err(Errno::OPNOTSUPP),
            Change::Mode(mode) => rustix::fs::chmod(same, Mode::from_raw_mode(mode as u32)),
            Change::Owner(user, group) => {
                rustix::fs::chownat(&node.handle, "", user, group, AtFlags::EMPTY_PATH)
            }
            Change::Times(times) => rustix::fs::utimensat(CWD, same, &times, AtFlags::empty()),
            Change::Length(_) if node.kind() == FileType::Directory => Err(Errno::ISDIR),
            Change::Length(_) if node.kind() != FileType::RegularFile => Err(Errno::INVAL),
            Change::Length(length) => rustix::fs::ftruncate(
                self.deputy.reopen(&node.handle, OFlags::WRONLY, Mode::empty())?,
                length,
            ),
            Change::Attribute { name, value, flags } => rustix::fs::setxattr(same, name, &value, flags),
            Change::NoAttribute(name) => rustix::fs::removexattr(same, name),
        }
        .map(|()| DONE)
    }

    pub fn owner(&self, position: usize) -> Change {
        let given = |position| Some(self.int(position) as u32).filter(|id| *id != u32::MAX);
        Change::Owner(given(position).map(Uid::from_raw), given(position + 1).map(Gid::from_raw))
    }

    /// Two times, each in seconds and then in units of so many nanoseconds. With a unit of 0 there are seconds alone.
    pub fn times(&self, position: usize, unit: i64) -> Result<Change> {
        let numbers = match self.arguments[position] {
            0 => vec![0, UTIME_NOW, 0, UTIME_NOW],
            _ => {
                let bytes = self.bytes(position, if unit == 0 { 16 } else { 32 })?;
                match bytes.as_chunks().0.iter().map(|it| i64::from_ne_bytes(*it)).collect::<Vec<_>>()[..] {
                    [read, written] => vec![read, 0, written, 0],
                    ref pairs => pairs.chunks(2).flat_map(|it| [it[0], it[1].saturating_mul(unit)]).collect(),
                }
            }
        };
        let time = |at: usize| Timespec { tv_sec: numbers[at], tv_nsec: numbers[at + 1] };
        Ok(Change::Times(Timestamps { last_access: time(0), last_modification: time(2) }))
    }

    pub fn attribute(&self) -> Result<Change> {
        let length =
            Some(self.arguments[3] as usize).filter(|it| *it <= MAX_ATTRIBUTE_BYTES).ok_or(Errno::TOOBIG)?;
        let flags = XattrFlags::from_bits_retain(self.int(4) as u32);
        Ok(Change::Attribute { name: self.text(1)?, value: self.bytes(2, length)?, flags })
    }
}
