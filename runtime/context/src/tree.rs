//! The only way to a file: beneath the root's handle, through no link, and past the policy.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use realm_core::encoding::{Utf16, decode};
use realm_core::{Code, Refusal};
use rustix::fs::{Mode, OFlags, ResolveFlags};

/// What may be read. Paths are relative to the root.
pub trait Policy: Sync {
    /// Asked of every entry, ignored or not. What a refused name leads to is left out under any other name too.
    fn admits_name(&self, path: &Path) -> bool;
    /// Asked of every file before it is read or listed.
    fn admits_file(&self, path: &Path, inode: u64) -> bool;
}

/// A folder to select from, for one call.
pub struct Tree<'a> {
    /// The open folder.
    pub handle: File,
    /// Its absolute path, free of links.
    pub path: &'a Path,
    pub policy: &'a dyn Policy,
    /// Ignore patterns from outside the root, weakest first, each with the folder that it is relative to.
    pub outer_ignores: Vec<(PathBuf, Vec<u8>)>,
    /// Once it is set, the call ends at its next file.
    pub cancelled: &'a AtomicBool,
}

/// Changes whenever a file's content may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub identity: (u64, u64),
    pub size: u64,
    /// The inode's time of change, which no program can set back.
    pub changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            identity: (file.dev(), file.ino()),
            size: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    pub fn at(folder: impl AsFd, name: &str) -> io::Result<Self> {
        let it = rustix::fs::statat(folder, name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(Self {
            identity: (it.st_dev, it.st_ino),
            size: it.st_size as u64,
            changed: (it.st_ctime, it.st_ctime_nsec as i64),
        })
    }
}

impl Tree<'_> {
    pub(crate) fn open_folder(&self, path: &str) -> io::Result<File> {
        open_beneath(&self.handle, if path.is_empty() { "." } else { path }, OFlags::DIRECTORY)
    }

    /// `name` is `path` as seen from `folder`.
    pub(crate) fn open_file(&self, folder: &File, name: &str, path: &str) -> Option<(File, Stamp)> {
        let file = open_beneath(folder, name, OFlags::empty()).ok()?;
        let stamp = Stamp::of(&file.metadata().ok().filter(Metadata::is_file)?);
        self.policy.admits_file(path.as_ref(), stamp.identity.1).then_some((file, stamp))
    }

    /// The text of its first `limit` bytes.
    pub(crate) fn read(&self, path: &str, limit: u64) -> Option<(Vec<u8>, Stamp)> {
        let (file, stamp) = self.open_file(&self.handle, path, path)?;
        let mut bytes = Vec::new();
        read_up_to(&file, stamp.size.min(limit), &mut bytes).ok()?;
        to_utf8(&mut bytes);
        Some((bytes, stamp))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), Refusal> {
        if self.is_cancelled() {
            Err(Refusal::new(Code::Cancelled, "the selection was cancelled"))
        } else {
            Ok(())
        }
    }
}

/// Tells whether it was UTF-16. Any other encoding stays as it is.
pub(crate) fn to_utf8(bytes: &mut Vec<u8>) -> bool {
    Utf16::marked(bytes).inspect(|_| *bytes = decode(bytes).into_owned().into()).is_some()
}

/// A file's text, without a byte order mark.
pub(crate) fn unmarked(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Reads on until `bytes` has this length, or the file ends.
pub(crate) fn read_up_to(mut file: &File, length: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    let mut filled = bytes.len();
    bytes.resize(filled.max(length as usize), 0);
    while filled < bytes.len() {
        match file.read(&mut bytes[filled..])? {
            0 => bytes.truncate(filled),
            count => filled += count,
        }
    }
    Ok(())
}

/// Does not wait for a pipe that has taken a file's place.
fn open_beneath(folder: &File, path: &str, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let how = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    Ok(rustix::fs::openat2(folder, path, flags, Mode::empty(), how)?.into())
}
