//! Trees of mounts that are not attached anywhere yet.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};

use crate::view::Source;
use crate::{handle, sys};

pub(super) const PLAIN: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
pub(super) const READ_ONLY: MountAttrFlags = PLAIN.union(MountAttrFlags::MOUNT_ATTR_RDONLY);

/// A link needs no tree. A cache adds the handle by which it can be refreshed to `caches`.
pub(super) fn of(at: &Path, source: &Source, caches: &mut Vec<OwnedFd>) -> io::Result<Option<OwnedFd>> {
    let fresh = |kind, options, flags| new_filesystem(kind, options, flags).map(|(tree, _)| tree);
    let tree = match source {
        Source::Link(_) => return Ok(None),
        Source::Workspace(from) | Source::Own(from) => clone(from, PLAIN),
        Source::Shown { from, .. } | Source::Settings { copy: from, .. } => clone(from, READ_ONLY),
        Source::Granted { is_writable, .. } => clone(at, if *is_writable { PLAIN } else { READ_ONLY }),
        // Where the state folder's file system cannot carry an overlay, memory does. At the least, the cache shows.
        Source::Cache { from, own, .. } => overlay(from, own, caches)
            .or_else(|_| mount_memory(own).and_then(|()| overlay(from, own, caches)))
            .or_else(|_| clone(from, READ_ONLY)),
        Source::Hidden { is_folder } => hidden(*is_folder),
        // A read-only mount still lets a device be written, but not its mode be changed.
        Source::Device => clone(at, READ_ONLY - MountAttrFlags::MOUNT_ATTR_NODEV),
        Source::SharedMemory => fresh("tmpfs", &[("mode", "1777")], PLAIN),
        Source::Terminals => {
            fresh("devpts", &[("ptmxmode", "666"), ("mode", "620")], MountAttrFlags::MOUNT_ATTR_NOSUID)
        }
        Source::Processes => fresh("proc", &[], PLAIN | MountAttrFlags::MOUNT_ATTR_NOEXEC),
    };
    tree.map(Some)
}

/// An empty folder, or a device on a `nodev` mount, which not even root can open.
pub(super) fn hidden(is_folder: bool) -> io::Result<OwnedFd> {
    if is_folder {
        Ok(new_filesystem("tmpfs", &[("mode", "555")], READ_ONLY)?.0)
    } else {
        clone(Path::new("/dev/null"), READ_ONLY)
    }
}

pub(super) fn clone(from: &Path, flags: MountAttrFlags) -> io::Result<OwnedFd> {
    clone_of(handle::open(from)?.as_fd(), flags)
}

pub(super) fn clone_of(from: BorrowedFd<'_>, flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let how = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree = rustix::mount::open_tree(from, "", how | OpenTreeFlags::AT_EMPTY_PATH)?;
    sys::restrict_tree(tree.as_fd(), flags)?;
    Ok(tree)
}

pub(super) fn attach(tree: OwnedFd, point: BorrowedFd<'_>) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(rustix::mount::move_mount(tree, "", point, "", flags)?)
}

/// Takes off the topmost mount at a name. It changes the working folder.
pub(super) fn detach(folder: BorrowedFd<'_>, name: &OsStr) -> io::Result<()> {
    rustix::process::fchdir(folder)?;
    Ok(rustix::mount::unmount(name, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW)?)
}

/// The host's cache below, the realm's own changes above. `volatile` spares a flush of the whole disk at the end.
fn overlay(lower: &Path, own: &Path, caches: &mut Vec<OwnedFd>) -> io::Result<OwnedFd> {
    // By descriptor, since these options have a syntax and a length limit of their own.
    let folders = [handle::open(lower)?, handle::open(own.join("upper"))?, handle::open(own.join("work"))?];
    let [lower, upper, work] =
        folders.each_ref().map(|folder| handle::path_of(folder).to_string_lossy().into_owned());
    let options = [
        ("lowerdir", &*lower),
        ("upperdir", &upper),
        ("workdir", &work),
        ("index", "off"),
        ("userxattr", ""),
        ("volatile", ""),
    ];
    let (tree, context) = new_filesystem("overlay", &options, PLAIN)?;
    caches.push(context);
    Ok(tree)
}

/// Puts an overlay's folders in memory, in this mount namespace alone.
fn mount_memory(own: &Path) -> io::Result<()> {
    let (tree, _) = new_filesystem("tmpfs", &[("mode", "700"), ("size", "25%")], PLAIN)?;
    attach(tree, handle::open(own)?.as_fd())?;
    ["upper", "work"].iter().try_for_each(|name| std::fs::create_dir(own.join(name)))
}

/// The tree, and the context that it was made from. An option with no value is a flag.
pub(super) fn new_filesystem(
    kind: &str,
    options: &[(&str, &str)],
    flags: MountAttrFlags,
) -> io::Result<(OwnedFd, OwnedFd)> {
    let context = rustix::mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for &(key, value) in options {
        match value {
            "" => rustix::mount::fsconfig_set_flag(&context, key)?,
            value => rustix::mount::fsconfig_set_string(&context, key, value)?,
        }
    }
    rustix::mount::fsconfig_create(&context)?;
    Ok((rustix::mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, flags)?, context))
}
