//! Keeps commands from moving a granted place, whose mount could then no longer be found and taken back.
//!
//! A folder cannot be renamed while it is a mount point anywhere in the namespace. So it is made one out of sight,
//! where that changes nothing else.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use rustix::fs::{Mode, StatVfsMountFlags};
use rustix::io::Errno;
use rustix::mount::OpenTreeFlags;

use super::point;
use super::tree::{self, PLAIN, READ_ONLY};
use crate::{handle, sys};

const PINS: &str = "/run/realm-pins";

pub(super) fn folders_above(root: BorrowedFd<'_>, at: &Path) -> io::Result<()> {
    let mut above = root.try_clone_to_owned()?;
    for name in at.parent().into_iter().flatten().skip(1) {
        let folder = point::make(above.as_fd(), name, true)?;
        let device = |folder| rustix::fs::fstat(folder).map(|it| it.st_dev);
        // The root is writable only while mounts are made.
        let is_fixed = device(above.as_fd())? == device(root)?
            || rustix::fs::fstatvfs(&above)?.f_flag.contains(StatVfsMountFlags::RDONLY);
        if !is_fixed && !handle::is_mount_root(&folder) {
            pin(root, above.as_fd(), name)?;
        }
        // A command may have been quicker than the pin.
        above = point::make(above.as_fd(), name, true)?;
    }
    Ok(())
}

fn pin(root: BorrowedFd<'_>, parent: BorrowedFd<'_>, name: &OsStr) -> io::Result<()> {
    let pins = || {
        point::make_parent(root, Path::new(PINS)).and_then(|(run, name)| point::make(run.as_fd(), name, true))
    };
    let how =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_EMPTY_PATH;
    let second = match rustix::mount::open_tree(parent, "", how) {
        // It holds a mount of the host's, so it is a granted folder itself, and nothing can be moved out of it.
        Err(Errno::INVAL) => return Ok(()),
        cloned => cloned?,
    };
    // The second view of the parent has no covers, so it lies in a folder that no command can enter.
    let (closed, _) = tree::new_filesystem("tmpfs", &[("mode", "0")], PLAIN)?;
    rustix::fs::mkdirat(&closed, "parent", Mode::empty())?;
    sys::restrict_tree(closed.as_fd(), READ_ONLY)?;
    tree::attach(closed.try_clone()?, pins()?.as_fd())?;
    tree::attach(second.try_clone()?, point::make(closed.as_fd(), "parent".as_ref(), true)?.as_fd())?;
    tree::attach(tree::hidden(true)?, point::make(second.as_fd(), name, true)?.as_fd())?;
    // A search of all files would stop at the closed folder.
    tree::attach(tree::hidden(true)?, pins()?.as_fd())
}
