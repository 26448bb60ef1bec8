//! Turns the view into mounts.

pub mod helper;
mod point;

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags};
use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags};
use rustix::mount::{OpenTreeFlags, UnmountFlags};

use crate::setup_error::During;
use crate::view::Source;
use crate::{SetupError, Step, sys};

/// A place in the sandbox and what appears there.
pub(crate) type Mount = (OsString, Source);

const PLAIN: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
const READ_ONLY: MountAttrFlags = PLAIN.union(MountAttrFlags::MOUNT_ATTR_RDONLY);

/// Makes the realm's own folders and copies that the mounts refer to. Runs on the host.
pub(crate) fn prepare_sources(mounts: &[Mount]) -> io::Result<()> {
    let make_folder = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path);
    for (_, source) in mounts {
        match source {
            Source::Own(folder) => make_folder(folder)?,
            Source::Settings { copy, text }
                if std::fs::read(copy).is_ok_and(|found| found == text.as_bytes()) => {}
            Source::Settings { copy, text } => {
                copy.parent().map_or(Ok(()), make_folder)?;
                std::fs::write(copy, text)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Replaces this process's root with one that holds the mounts and nothing else.
pub(crate) fn enter_new_root(mounts: &[Mount]) -> Result<(), SetupError> {
    let propagation = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    rustix::mount::mount_change("/", propagation).during(Step::Mount)?;
    let trees = detach_all(mounts)?;
    let root = new_filesystem("tmpfs", &[("mode", "555"), ("size", "1m")], PLAIN).during(Step::Mount)?;
    rustix::mount::move_mount(&root, "", CWD, "/", MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)
        .during(Step::Mount)?;
    attach_all(root.as_fd(), mounts, trees)?;
    // With the old root stacked on the new one, no folder is needed to hold it.
    rustix::process::fchdir(&root)
        .and_then(|()| rustix::process::pivot_root(".", "."))
        .and_then(|()| rustix::mount::unmount(".", UnmountFlags::DETACH))
        .during(Step::Mount)?;
    if rustix::process::getuid().is_root() {
        freeze_kernel_settings().during(Step::Mount)?;
    }
    rustix::process::chdir("/").during(Step::Mount)
}

/// Root owns the kernel's knobs in `/proc` and needs no capability to turn them.
fn freeze_kernel_settings() -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    for entry in std::fs::read_dir("/proc")? {
        let entry = entry?;
        let is_process = entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
        let metadata = entry.metadata()?;
        if !is_process && (metadata.is_dir() || metadata.is_file() && metadata.mode() & 0o222 != 0) {
            let frozen = clone_tree(&entry.path(), READ_ONLY)?;
            rustix::mount::move_mount(
                frozen,
                "",
                CWD,
                entry.path(),
                MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
            )?;
        }
    }
    Ok(())
}

/// The first half, done where the host's files can be seen. A link needs no tree.
fn detach_all(mounts: &[Mount]) -> Result<Vec<Option<OwnedFd>>, SetupError> {
    let detach = |at: &Path, source: &Source| match source {
        Source::Link(_) => Ok(None),
        Source::Workspace(from) | Source::Own(from) => clone_tree(from, PLAIN).map(Some),
        Source::Shown { from, .. } | Source::Settings { copy: from, .. } => {
            clone_tree(from, READ_ONLY).map(Some)
        }
        // A device on a `nodev` mount cannot be opened, not even by root.
        Source::Hidden { is_folder: false } => clone_tree(Path::new("/dev/null"), READ_ONLY).map(Some),
        Source::Hidden { is_folder: true } => {
            new_filesystem("tmpfs", &[("mode", "555")], READ_ONLY).map(Some)
        }
        // A read-only mount still lets a device be written, but not its mode be changed.
        Source::Device => clone_tree(at, READ_ONLY - MountAttrFlags::MOUNT_ATTR_NODEV).map(Some),
        Source::SharedMemory => new_filesystem("tmpfs", &[("mode", "1777")], PLAIN).map(Some),
        Source::Terminals => new_filesystem(
            "devpts",
            &[("ptmxmode", "666"), ("mode", "620")],
            MountAttrFlags::MOUNT_ATTR_NOSUID,
        )
        .map(Some),
        Source::Processes => new_filesystem("proc", &[], PLAIN | MountAttrFlags::MOUNT_ATTR_NOEXEC).map(Some),
    };
    mounts
        .iter()
        .map(|(at, source)| detach(Path::new(at), source).map_err(|error| failed(at, &error)))
        .collect()
}

/// The second half, done in the sandbox's mount namespace.
fn attach_all(root: BorrowedFd<'_>, mounts: &[Mount], trees: Vec<Option<OwnedFd>>) -> Result<(), SetupError> {
    let attach = |at: &Path, source: &Source, tree: Option<OwnedFd>| -> io::Result<()> {
        let (parent, name) = point::make_parent(root, at)?;
        if let Source::Link(target) = source {
            return point::make_link(parent.as_fd(), name, target);
        }
        let tree = tree.ok_or(io::ErrorKind::NotFound)?;
        let is_folder = FileType::from_raw_mode(rustix::fs::fstat(&tree)?.st_mode).is_dir();
        let point = point::make(parent.as_fd(), name, is_folder)?;
        let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(rustix::mount::move_mount(tree, "", point, "", flags)?)
    };
    std::iter::zip(mounts, trees).try_for_each(|((at, source), tree)| {
        attach(Path::new(at), source, tree).map_err(|error| failed(at, &error))
    })
}

fn clone_tree(from: &Path, flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let how = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree = rustix::mount::open_tree(CWD, from, how)?;
    sys::restrict_tree(tree.as_fd(), flags)?;
    Ok(tree)
}

fn new_filesystem(kind: &str, options: &[(&str, &str)], flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let context = rustix::mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for (key, value) in options {
        rustix::mount::fsconfig_set_string(&context, *key, *value)?;
    }
    rustix::mount::fsconfig_create(&context)?;
    Ok(rustix::mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, flags)?)
}

pub(crate) fn open_handle(path: impl rustix::path::Arg) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
}

fn failed(at: &OsString, error: &io::Error) -> SetupError {
    Step::Mount.failed(format!("{at:?}: {error}"))
}
