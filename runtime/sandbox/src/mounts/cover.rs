//! Mounts over single entries of a guarded folder.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::tree::{self, READ_ONLY};
use crate::guard::{Identity, folder_identity};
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

/// A cover to be made.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Order {
    /// The folder that held the entry when it was judged.
    pub folder: Identity,
    /// What stands goes first. Otherwise the cover goes on top, so there is no moment without.
    pub lifts: bool,
    pub cover: Cover,
}

pub(super) fn make_all(root: BorrowedFd<'_>, orders: &[(OsString, Order)]) -> io::Result<()> {
    orders.iter().try_for_each(|(path, order)| match make(root, Path::new(path), order) {
        // It has moved since, and the watcher will say where to.
        Err(error) if handle::is_gone(&error) => Ok(()),
        made => made.map_err(|error| io::Error::other(format!("{path:?}: {error}"))),
    })
}

fn make(root: BorrowedFd<'_>, path: &Path, order: &Order) -> io::Result<()> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let parent = File::from(handle::open_beneath(root, parent, OFlags::PATH)?);
    if folder_identity(&parent)? != order.folder {
        return Err(Errno::NOENT.into());
    }
    while order.lifts && tree::detach(parent.as_fd(), name).is_ok() {}
    let open = || handle::open_beneath(parent.as_fd(), Path::new(name), OFlags::PATH).map(File::from);
    let mount = match &order.cover {
        Cover::None => return Ok(()),
        Cover::Hidden => tree::hidden(open()?.metadata()?.is_dir())?,
        Cover::ReadOnly => tree::clone_of(open()?.as_fd(), READ_ONLY)?,
        Cover::StandIn(file) => {
            tree::clone(&Path::new(STAND_IN_FOLDER).join(file.file_name().ok_or(Errno::INVAL)?), READ_ONLY)?
        }
    };
    tree::attach(mount, open()?.as_fd())
}
