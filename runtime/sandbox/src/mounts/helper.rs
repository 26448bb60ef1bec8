//! Changes the mounts of a running sandbox.
//!
//! Nothing inside can mount, and the realm process must stay outside, so a short-lived process joins the
//! sandbox's namespaces. It stays out of the pid namespace, where commands could reach it.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::process::Stdio;

use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::mount::MountFlags;
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};
use serde::{Deserialize, Serialize};

use super::cover::{self, Order};
use super::{Mount, attach_all, detach_all, remount_root, tree};
use crate::setup_error::During;
use crate::{AsyncChannel, Channel, SetupError, Step, handle, sys};

/// The argument on which the program that holds a sandbox must call [`run_mount_helper`].
pub const HELPER_ARGUMENT: &str = "__mount";

pub(crate) struct Namespaces {
    pub user: OwnedFd,
    pub mount: OwnedFd,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    /// The mounts at the `stale` places go first. The answer carries the handles of new caches.
    Mount {
        stale: Vec<OsString>,
        fresh: Vec<Mount>,
    },
    Cover(Vec<(OsString, Order)>),
    /// Hides the folder itself, wherever it is by now.
    Hide,
}

/// `folder` is what the paths of covers are relative to, as the sandbox has it.
pub(crate) async fn run(
    namespaces: &Namespaces,
    task: &Task,
    folder: BorrowedFd<'_>,
) -> Result<Vec<OwnedFd>, SetupError> {
    let ask = async {
        let (channel, far) = AsyncChannel::pair()?;
        let mut helper = std::process::Command::new("/proc/self/exe")
            .arg(HELPER_ARGUMENT)
            .stdin(Stdio::from(far))
            .spawn()?;
        let sent = channel.send(task, &[namespaces.user.as_fd(), namespaces.mount.as_fd(), folder]).await;
        let answer =
            if sent.is_ok() { channel.receive().await } else { Err(io::ErrorKind::BrokenPipe.into()) };
        // Leaving its namespaces takes the helper longer than its work did.
        tokio::task::spawn_blocking(move || helper.wait());
        answer
    };
    let (done, caches): (Result<(), SetupError>, _) = ask.await.during(Step::Mount)?;
    done.map(|()| caches)
}

pub fn run_mount_helper() -> io::Result<()> {
    let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?);
    let (task, descriptors) = channel.receive()?;
    let [user, mount, folder] =
        <[OwnedFd; 3]>::try_from(descriptors).map_err(|_| io::ErrorKind::InvalidData)?;
    let done = carry_out(&Namespaces { user, mount }, task, folder.as_fd());
    let caches: Vec<_> = done.iter().flatten().map(AsFd::as_fd).collect();
    channel.send(&done.as_ref().map(drop), &caches)
}

fn carry_out(
    namespaces: &Namespaces,
    task: Task,
    folder: BorrowedFd<'_>,
) -> Result<Vec<OwnedFd>, SetupError> {
    let join = |namespace: &OwnedFd, kind| {
        move_into_link_name_space(namespace.as_fd(), Some(kind)).during(Step::Mount)
    };
    join(&namespaces.user, LinkNameSpaceType::User)?;
    let (stale, fresh) = match task {
        Task::Mount { stale, fresh } => (stale, fresh),
        Task::Hide => {
            join(&namespaces.mount, LinkNameSpaceType::Mount)?;
            return match tree::hidden(true).and_then(|empty| tree::attach(empty, folder)) {
                // Its mount has gone with the host's folder.
                Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::NOENT | Errno::INVAL)) => {
                    Ok(Vec::new())
                }
                hidden => hidden.during(Step::Mount).map(|()| Vec::new()),
            };
        }
        Task::Cover(covers) => {
            join(&namespaces.mount, LinkNameSpaceType::Mount)?;
            return cover::make_all(folder, &covers).during(Step::Mount).map(|()| Vec::new());
        }
    };
    // Trees can be cloned only from a mount namespace that this user namespace owns.
    sys::unshare(UnshareFlags::NEWNS).during(Step::Mount)?;
    let (trees, caches) = detach_all(&fresh)?;
    join(&namespaces.mount, LinkNameSpaceType::Mount)?;
    remount_root(MountFlags::empty()).during(Step::Mount)?;
    stale.iter().for_each(|at| _ = unmount(folder, Path::new(at)));
    let attached = attach_all(folder, &fresh, trees);
    remount_root(MountFlags::RDONLY).during(Step::Mount)?;
    attached.map(|()| caches)
}

/// It fails if the host has deleted the mount point, which took the mount with it.
fn unmount(root: BorrowedFd<'_>, at: &Path) -> Option<()> {
    let (parent, name) = at.strip_prefix("/").ok()?.parent().zip(at.file_name())?;
    tree::detach(handle::open_beneath(root, parent, OFlags::PATH).ok()?.as_fd(), name).ok()
}
