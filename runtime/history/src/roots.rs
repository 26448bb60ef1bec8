//! The folders that checkpoints cover. Commands can write them, so every path is opened beneath a handle.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, StatxFlags, makedev};
use rustix::io::Errno;

use crate::tree::Stamp;

/// ext4, XFS, Btrfs, tmpfs, F2FS and ZFS, where no name comes or goes without moving its folder's change time.
const EXACT_FILE_SYSTEMS: [u32; 6] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0xf2f5_2010, 0x2fc1_2fc1];

pub struct Roots {
    pub workspace: PathBuf,
    /// The workspace has the empty path, and a repository outside it an absolute one.
    handles: Vec<(PathBuf, OwnedFd)>,
    /// The workspace's, if its file system is among [`EXACT_FILE_SYSTEMS`].
    exact_device: Option<u64>,
}

impl Roots {
    /// A repository that is gone is passed over.
    pub fn open(workspace: &Path, repositories: impl IntoIterator<Item = PathBuf>) -> io::Result<Self> {
        let open = |path: &Path| {
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
            rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
        };
        let top = open(workspace)?;
        let is_exact = EXACT_FILE_SYSTEMS.contains(&(rustix::fs::fstatfs(&top)?.f_type as u32));
        let exact_device = is_exact.then_some(rustix::fs::fstat(&top)?.st_dev);
        let mut handles = vec![(PathBuf::new(), top)];
        handles.extend(repositories.into_iter().filter_map(|path| open(&path).ok().map(|it| (path, it))));
        Ok(Self { workspace: workspace.to_owned(), handles, exact_device })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.handles.iter().map(|(path, _)| path.as_path())
    }

    pub fn is_root(&self, path: &Path) -> bool {
        self.paths().any(|root| root == path)
    }

    /// The path by which history knows an absolute one.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.workspace).unwrap_or(path)
    }

    pub fn root_of(&self, path: &Path) -> Option<&Path> {
        self.find(path).map(|(root, _)| root.as_path())
    }

    /// Follows no link, the last name included.
    pub fn open_beneath(&self, path: &Path, flags: OFlags) -> rustix::io::Result<OwnedFd> {
        let (root, handle) = self.find(path).ok_or(Errno::NOENT)?;
        let rest = Path::new(".").join(path.strip_prefix(root).unwrap_or(path));
        let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        rustix::fs::openat2(handle, rest, flags | OFlags::CLOEXEC, Mode::empty(), resolve)
    }

    pub fn open_folder(&self, path: &Path) -> rustix::io::Result<OwnedFd> {
        self.open_beneath(path, OFlags::RDONLY | OFlags::DIRECTORY)
    }

    /// While it stays the same, so do the folder's names. Zero if there is no such time.
    pub fn time_of_names(&self, folder: &OwnedFd) -> u64 {
        let exact = rustix::fs::fstat(folder).ok().filter(|it| Some(it.st_dev) == self.exact_device);
        exact.map_or(0, |stat| Stamp::new(&stat).changed)
    }

    /// In nanoseconds. Zero where it may not last: overlayfs renews a folder's at the first write beneath it.
    pub fn birth_time(&self, parent: BorrowedFd<'_>, name: &Path) -> u64 {
        let how = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH;
        let found = rustix::fs::statx(parent, name, how, StatxFlags::BTIME).ok();
        let lasting =
            found.filter(|it| Some(makedev(it.stx_dev_major, it.stx_dev_minor)) == self.exact_device);
        lasting.map_or(0, |it| {
            (it.stx_btime.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(it.stx_btime.tv_nsec.into())
        })
    }

    fn find(&self, path: &Path) -> Option<&(PathBuf, OwnedFd)> {
        self.handles
            .iter()
            .find(|(root, _)| root.is_absolute() == path.is_absolute() && path.starts_with(root))
    }
}
