//! Adds mounts to a running sandbox.
//!
//! Nothing inside can mount, and the realm process must stay outside, so a short-lived process joins the
//! sandbox's namespaces. It stays out of the pid namespace, where commands could reach it.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Stdio;

use rustix::mount::UnmountFlags;
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

use super::{Mount, attach_all, detach_all, open_handle, point};
use crate::setup_error::During;
use crate::{AsyncChannel, Channel, SetupError, Step, sys};

/// The argument on which the program that holds a sandbox must call [`run_mount_helper`].
pub const HELPER_ARGUMENT: &str = "__mount";

pub(crate) struct Namespaces {
    pub user: OwnedFd,
    pub mount: OwnedFd,
}

/// `stale` are places whose present mount goes first.
pub(crate) async fn mount(
    namespaces: &Namespaces,
    stale: &[Mount],
    fresh: &[Mount],
) -> Result<(), SetupError> {
    let ask = async {
        let (channel, far) = AsyncChannel::pair()?;
        let mut command = std::process::Command::new("/proc/self/exe");
        let mut helper = command.arg(HELPER_ARGUMENT).stdin(Stdio::from(far)).spawn()?;
        drop(command);
        let sent = channel.send(&(stale, fresh), &[namespaces.user.as_fd(), namespaces.mount.as_fd()]).await;
        let answer =
            if sent.is_ok() { channel.receive().await } else { Err(io::ErrorKind::BrokenPipe.into()) };
        drop(channel);
        helper.wait()?;
        answer
    };
    ask.await.during(Step::Mount)?.0
}

pub fn run_mount_helper() -> io::Result<()> {
    let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?);
    let ((stale, fresh), descriptors): ((Vec<Mount>, Vec<Mount>), _) = channel.receive()?;
    let [user, mount] = <[OwnedFd; 2]>::try_from(descriptors).map_err(|_| io::ErrorKind::InvalidData)?;
    channel.send(&apply(&Namespaces { user, mount }, &stale, &fresh), &[])
}

fn apply(namespaces: &Namespaces, stale: &[Mount], fresh: &[Mount]) -> Result<(), SetupError> {
    move_into_link_name_space(namespaces.user.as_fd(), Some(LinkNameSpaceType::User)).during(Step::Mount)?;
    // Trees can be cloned only from a mount namespace that this user namespace owns.
    sys::unshare(UnshareFlags::NEWNS).during(Step::Mount)?;
    let trees = detach_all(fresh)?;
    move_into_link_name_space(namespaces.mount.as_fd(), Some(LinkNameSpaceType::Mount))
        .during(Step::Mount)?;
    let root = open_handle("/").during(Step::Mount)?;
    for (at, _) in stale.iter().rev() {
        let (parent, name) = point::make_parent(root.as_fd(), Path::new(at)).during(Step::Mount)?;
        rustix::process::fchdir(parent).during(Step::Mount)?;
        // It fails if the host has deleted the mount point, which took the mount with it.
        let _ = rustix::mount::unmount(name, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW);
    }
    attach_all(root.as_fd(), fresh, trees)
}
