//! Reaches into a guarded folder from outside. No path is followed through a link or out of the folder.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use crate::deputy::covers::Covers;
use crate::handle;
use crate::mounts::cover::Cover;
use crate::policy::credentials::INSPECTED_BYTES;

const OVERLAYFS: rustix::fs::FsWord = 0x794c_7630;

/// One file for as long as it exists. An inode's number alone is reused at once.
pub(crate) type Identity = (u64, Option<SystemTime>);

/// A name in one folder, wherever that folder is moved.
pub(crate) type Slot = (Identity, OsString);

pub(crate) fn identity(metadata: &Metadata) -> Identity {
    (metadata.ino(), metadata.created().ok())
}

/// Overlayfs gives a folder a new birth time when something beneath it first changes, so there it has none.
pub(crate) fn folder_identity(folder: &File) -> io::Result<Identity> {
    let metadata = folder.metadata()?;
    let is_in_overlay = rustix::fs::fstatfs(folder)?.f_type == OVERLAYFS;
    Ok(if is_in_overlay { (metadata.ino(), None) } else { identity(&metadata) })
}

/// The [`folder_identity`] of what a path leads to.
pub(crate) fn identify(folder: &Path) -> io::Result<Identity> {
    folder_identity(&handle::open(folder)?.into())
}

pub(super) struct Root {
    pub path: PathBuf,
    /// The folder as the host has it.
    outer: OwnedFd,
    /// The same as commands have it, with its covers.
    pub inner: OwnedFd,
    /// The covers, where they are not mounts.
    pub table: Option<Arc<Covers>>,
    pub held: Option<Held>,
    /// Folders that are known by their number alone. While one is open, no other gets that number.
    reserved: HashMap<Identity, File>,
}

/// A command can put another folder at a path at any moment. Paths beneath a held folder keep to that one.
pub(super) struct Held {
    path: PathBuf,
    outer: Option<File>,
    /// Missing where commands do not have the same folder at this path.
    inner: Option<File>,
}

impl Root {
    pub fn new(path: &Path, sandbox_root: BorrowedFd<'_>, table: Option<Arc<Covers>>) -> io::Result<Self> {
        let how = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        let inner =
            rustix::fs::openat2(sandbox_root, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), how)?;
        let outer = handle::open(path)?;
        if rustix::fs::fstat(&inner)?.st_ino != rustix::fs::fstat(&outer)?.st_ino {
            return Err(io::Error::other("it was moved inside the sandbox; run `realm down`"));
        }
        Ok(Self { path: path.to_owned(), outer, inner, table, held: None, reserved: HashMap::new() })
    }

    pub fn hold(&self, folder: &Path) -> Held {
        let flags = OFlags::PATH | OFlags::DIRECTORY;
        let which = |folder: &File| folder_identity(folder).ok();
        let outer = self.open(folder, flags).ok();
        let inner = self.inside(folder).filter(|it| which(it) == outer.as_ref().and_then(which));
        Held { path: folder.to_owned(), outer, inner }
    }

    fn outside(&self, path: &Path, flags: OFlags) -> rustix::io::Result<File> {
        self.reach(&self.outer, |held| &held.outer, path, flags)
    }

    fn inside(&self, path: &Path) -> Option<File> {
        self.reach(&self.inner, |held| &held.inner, path, OFlags::PATH).ok()
    }

    fn reach(
        &self,
        top: &OwnedFd,
        side: fn(&Held) -> &Option<File>,
        path: &Path,
        flags: OFlags,
    ) -> rustix::io::Result<File> {
        let (start, rest) =
            match self.held.as_ref().and_then(|it| Some((it, path.strip_prefix(&it.path).ok()?))) {
                Some((held, rest)) => (side(held).as_ref().ok_or(Errno::NOENT)?.as_fd(), rest),
                None => (top.as_fd(), path),
            };
        // A closed folder cannot be opened through itself.
        let is_itself = rest.as_os_str().is_empty() && flags.contains(OFlags::PATH);
        let opened = if is_itself {
            rustix::io::fcntl_dupfd_cloexec(start, 0)
        } else {
            handle::open_beneath(start, rest, flags)
        };
        opened.map(File::from)
    }

    pub fn open(&self, path: &Path, flags: OFlags) -> io::Result<File> {
        match self.outside(path, flags) {
            // A command can close a folder of the user's to hide what it put there.
            Err(Errno::ACCESS) if self.unlock_folders_above(path) => Ok(self.outside(path, flags)?),
            opened => Ok(opened?),
        }
    }

    pub fn parent<'a>(&self, path: &'a Path) -> io::Result<(File, &'a OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok((self.open(parent, OFlags::PATH | OFlags::DIRECTORY)?, name))
    }

    /// Of the entry itself, also if it is a link.
    pub fn metadata(&self, path: &Path) -> Option<Metadata> {
        self.open(path, OFlags::PATH).ok()?.metadata().ok()
    }

    pub fn slot(&self, path: &Path) -> Option<Slot> {
        let (parent, name) = self.parent(path).ok()?;
        Some((folder_identity(&parent).ok()?, name.to_owned()))
    }

    /// As [`Self::slot`], for one that is to be remembered.
    pub fn lasting_slot(&mut self, path: &Path) -> Option<Slot> {
        let (parent, name) = self.parent(path).ok()?;
        let folder = folder_identity(&parent).ok()?;
        self.reserved.extend(folder.1.is_none().then_some((folder, parent)));
        Some((folder, name.to_owned()))
    }

    /// Lets go of the reserved folders that were deleted, whose slots must be forgotten.
    pub fn release_deleted(&mut self) -> HashSet<Identity> {
        let is_deleted = |_: &Identity, folder: &mut File| folder.metadata().is_ok_and(|it| it.nlink() == 0);
        self.reserved.extract_if(is_deleted).map(|(folder, _)| folder).collect()
    }

    /// A regular file of modest size.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.read_up_to(path, INSPECTED_BYTES)
    }

    pub fn read_up_to(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let handle = self.open(path, OFlags::PATH).ok()?;
        handle.metadata().ok().filter(|it| it.is_file() && it.len() <= limit)?;
        let mut bytes = Vec::new();
        File::open(handle::path_of(&handle)).ok()?.take(limit).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// Puts a new file in an entry's place, in one step.
    pub fn replace(&self, path: &Path, mode: Permissions, mut content: impl Read) -> io::Result<()> {
        let (parent, name) = self.parent(path)?;
        let staged = PathBuf::from(format!(".realm-{:016x}", RandomState::new().hash_one(name)));
        let mut file = File::from(handle::open_beneath(
            parent.as_fd(),
            &staged,
            OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL,
        )?);
        io::copy(&mut content, &mut file)
            .and_then(|_| file.set_permissions(mode))
            .and_then(|()| Ok(rustix::fs::renameat(&parent, &staged, &parent, name)?))
            .inspect_err(|_| _ = rustix::fs::unlinkat(&parent, &staged, AtFlags::empty()))
    }

    pub fn read_link(&self, path: &Path) -> Option<PathBuf> {
        let (parent, name) = self.parent(path).ok()?;
        handle::path_of(&parent).join(name).read_link().ok()
    }

    pub fn names_in(&self, folder: &Path) -> Vec<OsString> {
        let entries = self
            .open(folder, OFlags::PATH | OFlags::DIRECTORY)
            .and_then(|it| handle::path_of(&it).read_dir());
        entries.into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
    }

    /// Where a path that is written in `folder` leads, by its names alone.
    pub fn absolute(&self, folder: &Path, target: &Path) -> PathBuf {
        crate::view::without_dots(&self.path.join(folder).join(target))
    }

    /// What commands find at the path, if it is a cover.
    pub fn cover(&self, path: &Path) -> Option<Metadata> {
        if let Some(table) = &self.table {
            let covered = self.metadata(path)?;
            return match table.get(&self.slot(path)?)? {
                Cover::None => None,
                Cover::Hidden => Path::new("/dev/null").metadata().ok(),
                Cover::ReadOnly => Some(covered),
                Cover::StandIn(file) => file.metadata().ok(),
            };
        }
        let seen = self.inside(path)?;
        let is_read_only = || {
            rustix::fs::fstatvfs(&seen)
                .is_ok_and(|it| it.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY))
        };
        (handle::is_mount_root(&seen) && is_read_only()).then(|| seen.metadata().ok())?
    }

    /// Whether commands surely find the entry itself.
    pub fn is_bare(&self, path: &Path) -> bool {
        self.inside(path).is_some() && self.cover(path).is_none()
    }

    /// Gives the owner back the right to list, enter and change a folder. Tells whether that changed anything.
    pub fn unlock(&self, folder: &Path) -> bool {
        let Ok(handle) = self.outside(folder, OFlags::PATH | OFlags::DIRECTORY) else { return false };
        let mode = handle.metadata().map_or(0o700, |it| it.mode());
        mode & 0o700 != 0o700
            && std::fs::set_permissions(handle::path_of(&handle), PermissionsExt::from_mode(mode | 0o700))
                .is_ok()
    }

    fn unlock_folders_above(&self, path: &Path) -> bool {
        let is_closed = |folder: &&Path| {
            self.outside(folder, OFlags::PATH)
                .and_then(|it| handle::open_beneath(it.as_fd(), Path::new(""), OFlags::PATH))
                .is_err()
        };
        let above: Vec<_> = path.ancestors().skip(1).collect();
        above.into_iter().rev().filter(is_closed).filter(|folder| self.unlock(folder)).count() > 0
    }
}
