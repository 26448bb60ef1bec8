//! Turns the view into mounts.

pub mod cover;
pub mod helper;
mod pin;
pub mod point;
mod tree;

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::FileType;
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags};

use self::tree::{PLAIN, READ_ONLY};
use crate::setup_error::During;
use crate::view::{SOCKET_FOLDER, Source};
use crate::{SetupError, Step, handle};

/// A place in the sandbox and what appears there.
pub(crate) type Mount = (OsString, Source);

/// Makes the realm's own folders and copies that the mounts refer to. Runs on the host.
pub(crate) fn prepare_sources(mounts: &[Mount]) -> io::Result<()> {
    let make_folder = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path);
    for (_, source) in mounts {
        match source {
            Source::Own(folder) => {
                make_folder(folder)?;
                // Copying a read-only folder's content into it gives it that folder's mode.
                std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700))?;
            }
            Source::Cache { own, .. } => {
                ["upper", "work"].iter().try_for_each(|name| make_folder(&own.join(name)))?;
                // A volatile overlay leaves a mark that forbids the next mount, in folders that it has closed.
                for folder in ["work/work", "work/work/incompat", "work/work/incompat/volatile"] {
                    let _ = std::fs::set_permissions(own.join(folder), PermissionsExt::from_mode(0o700));
                }
                let _ = std::fs::remove_dir_all(own.join("work/work/incompat"));
            }
            Source::Settings { copy, text, .. }
                if std::fs::read(copy).is_ok_and(|found| found == text.as_bytes()) => {}
            Source::Settings { copy, text, .. } => {
                copy.parent().map_or(Ok(()), make_folder)?;
                std::fs::write(copy, text)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Replaces this process's root with one that holds the mounts and nothing else. Returns the caches' handles.
pub(crate) fn enter_new_root(mounts: &[Mount]) -> Result<Vec<OwnedFd>, SetupError> {
    let (trees, caches) = detach_all(mounts)?;
    let (root, _) =
        tree::new_filesystem("tmpfs", &[("mode", "755"), ("size", "1m")], PLAIN).during(Step::Mount)?;
    let on_old_root = || tree::attach(root.try_clone()?, handle::open("/")?.as_fd());
    rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .during(Step::Mount)?;
    on_old_root().during(Step::Mount)?;
    attach_all(root.as_fd(), mounts, trees)?;
    // With the old root stacked on the new one, no folder is needed to hold it.
    let enter = || {
        rustix::process::fchdir(&root)?;
        rustix::process::pivot_root(".", ".")?;
        rustix::mount::unmount(".", UnmountFlags::DETACH)?;
        rustix::process::chdir("/")?;
        std::fs::create_dir_all(SOCKET_FOLDER)?;
        // An outer user namespace may have given the host's root another number, or another user root's.
        if std::fs::metadata("/proc/sys")?.uid() == rustix::process::getuid().as_raw() {
            freeze_kernel_settings()?;
        }
        remount_root(MountFlags::RDONLY)
    };
    enter().during(Step::Mount).map(|()| caches)
}

fn remount_root(flags: MountFlags) -> io::Result<()> {
    Ok(rustix::mount::mount_remount(
        "/",
        flags | MountFlags::BIND | MountFlags::NOSUID | MountFlags::NODEV,
        "",
    )?)
}

/// Root owns the kernel's knobs in `/proc` and needs no capability to turn them.
fn freeze_kernel_settings() -> io::Result<()> {
    for entry in std::fs::read_dir("/proc")? {
        let entry = entry?;
        let is_process = entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
        let metadata = entry.metadata()?;
        if !is_process && (metadata.is_dir() || metadata.is_file() && metadata.mode() & 0o222 != 0) {
            let knob = handle::open(entry.path())?;
            tree::attach(tree::clone_of(knob.as_fd(), READ_ONLY)?, knob.as_fd())?;
        }
    }
    Ok(())
}

/// The first half, done where the host's files can be seen. Also returns the caches' handles.
fn detach_all(mounts: &[Mount]) -> Result<(Vec<Option<OwnedFd>>, Vec<OwnedFd>), SetupError> {
    let mut caches = Vec::new();
    let trees = mounts
        .iter()
        .map(|(at, source)| tree::of(Path::new(at), source, &mut caches).map_err(|error| failed(at, &error)));
    Ok((trees.collect::<Result<_, _>>()?, caches))
}

/// The second half, done in the sandbox's mount namespace.
fn attach_all(root: BorrowedFd<'_>, mounts: &[Mount], trees: Vec<Option<OwnedFd>>) -> Result<(), SetupError> {
    let attach = |at: &Path, source: &Source, tree: Option<OwnedFd>| -> io::Result<()> {
        if matches!(source, Source::Granted { .. }) {
            pin::folders_above(root, at)?;
        }
        let (parent, name) = point::make_parent(root, at)?;
        if let Source::Link(target) = source {
            return point::make_link(parent.as_fd(), name, target);
        }
        let tree = tree.ok_or(io::ErrorKind::NotFound)?;
        let is_folder = FileType::from_raw_mode(rustix::fs::fstat(&tree)?.st_mode).is_dir();
        let attach =
            || tree::attach(tree.try_clone()?, point::make(parent.as_fd(), name, is_folder)?.as_fd());
        match attach() {
            // Nothing can be mounted on a folder that the host has deleted, and it holds nothing to cover.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                tree::detach(parent.as_fd(), name).and_then(|()| attach())
            }
            attached => attached,
        }
    };
    std::iter::zip(mounts, trees).try_for_each(|((at, source), tree)| {
        attach(Path::new(at), source, tree).map_err(|error| failed(at, &error))
    })
}

fn failed(at: &OsString, error: &io::Error) -> SetupError {
    Step::Mount.failed(format!("{at:?}: {error}"))
}
