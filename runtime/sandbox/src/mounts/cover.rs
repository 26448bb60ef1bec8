//! Mounts over single entries of a guarded folder.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::mount::UnmountFlags;
use serde::{Deserialize, Serialize};

use super::tree::{self, READ_ONLY};
use crate::handle;
use crate::view::STAND_IN_FOLDER;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Cover {
    None,
    Hidden,
    ReadOnly,
    /// A read-only file of the realm's own, by its path on the host.
    StandIn(#[serde(with = "crate::os_path")] PathBuf),
}

/// A cover that hides goes on top of an old one, so there is no moment without.
pub(super) fn make_all(root: BorrowedFd<'_>, covers: &[(OsString, Cover)]) -> io::Result<()> {
    covers.iter().try_for_each(|(path, cover)| match make(root, Path::new(path), cover) {
        // It has moved since, and the watcher will say where to.
        Err(error)
            if matches!(Errno::from_io_error(&error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP)) =>
        {
            Ok(())
        }
        made => made.map_err(|error| io::Error::other(format!("{path:?}: {error}"))),
    })
}

fn make(root: BorrowedFd<'_>, path: &Path, cover: &Cover) -> io::Result<()> {
    let open = || handle::open_beneath(root, path, OFlags::PATH).map(File::from);
    let mount = match cover {
        Cover::None => return uncover(root, path),
        Cover::Hidden => tree::hidden(open()?.metadata()?.is_dir())?,
        Cover::ReadOnly => uncover(root, path).and_then(|()| tree::clone_of(open()?.as_fd(), READ_ONLY))?,
        Cover::StandIn(file) => {
            tree::clone(&Path::new(STAND_IN_FOLDER).join(file.file_name().ok_or(Errno::INVAL)?), READ_ONLY)?
        }
    };
    tree::attach(mount, open()?.as_fd())
}

fn uncover(root: BorrowedFd<'_>, path: &Path) -> io::Result<()> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    rustix::process::fchdir(handle::open_beneath(root, parent, OFlags::PATH)?)?;
    while rustix::mount::unmount(name, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW).is_ok() {}
    Ok(())
}
