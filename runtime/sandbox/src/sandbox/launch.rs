//! Starts the supervisor in new namespaces.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::process::{Pid, PidfdFlags};
use rustix::thread::{CapabilitySet, UnshareFlags};
use tokio::io::Interest;
use tokio::sync::Mutex;

use super::Sandbox;
use super::shown::Shown;
use crate::environment::Environment;
use crate::inside::self_test::Bait;
use crate::inside::{Blueprint, Built, supervisor};
use crate::mounts::helper::Namespaces;
use crate::mounts::{self, Mount};
use crate::setup_error::During;
use crate::{Channel, Layout, SetupError, Step, View, Watched, sys};

const NAMESPACES: UnshareFlags = UnshareFlags::NEWUSER
    .union(UnshareFlags::NEWPID)
    .union(UnshareFlags::NEWNS)
    .union(UnshareFlags::NEWIPC)
    .union(UnshareFlags::NEWUTS);

/// A sandbox that is building itself.
pub struct Launching {
    supervisor: OwnedFd,
    channel: Channel,
    shown: Shown,
    bait: Bait,
}

impl Launching {
    /// Must be called on the main thread before any other exists: the supervisor is a copy of this process,
    /// and is killed when the calling thread ends.
    pub fn begin(layout: &Layout, env: &Environment) -> Result<Self, SetupError> {
        let (channel, far) = Channel::pair().during(Step::RealmProcess)?;
        let pid = sys::fork(NAMESPACES, far.as_raw_fd(), || supervisor::run(Channel::new(far)))
            .during(Step::UserNamespace)?;
        let supervisor = rustix::process::pidfd_open(pid, PidfdFlags::empty()).during(Step::RealmProcess)?;
        map_ids(pid).during(Step::IdMap)?;

        let view = View::discover(layout, env);
        let mounts: Vec<Mount> =
            view.mounts().iter().map(|(at, source)| (at.into(), source.clone())).collect();
        std::fs::create_dir_all(layout.output()).during(Step::StateFolder)?;
        mounts::prepare_sources(&mounts).during(Step::StateFolder)?;
        let bait = Bait::set(layout).during(Step::StateFolder)?;
        channel.send(&Blueprint { mounts, canary: bait.canary.clone() }, &[]).during(Step::RealmProcess)?;
        Ok(Self { supervisor, channel, shown: Shown::new(layout, env, view), bait })
    }

    /// Completes once the sandbox has passed its self-test.
    pub async fn finish(self) -> Result<Sandbox, SetupError> {
        let channel = self.channel.into_async().during(Step::RealmProcess)?;
        let (built, handles): (Built, _) = channel.receive().await.during(Step::RealmProcess)?;
        drop(self.bait);
        let gap = built?;
        let [user, mount, terminals] =
            handles.try_into().map_err(|_| Step::RealmProcess.failed("a short answer"))?;
        Ok(Sandbox {
            gap,
            supervisor: Watched::new(self.supervisor, Interest::READABLE).during(Step::RealmProcess)?,
            orders: Mutex::new(channel),
            namespaces: Namespaces { user, mount },
            terminals,
            shown: Mutex::new(self.shown),
            idle: Default::default(),
        })
    }
}

/// Everyone keeps their own ids. Root may map all that it has, and so sees the true owners of files.
fn map_ids(pid: Pid) -> io::Result<()> {
    let may_map_all =
        rustix::thread::capabilities(None)?.effective.contains(CapabilitySet::SETUID | CapabilitySet::SETGID);
    std::fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
    for (file, own) in
        [("uid_map", rustix::process::geteuid().as_raw()), ("gid_map", rustix::process::getegid().as_raw())]
    {
        let map = if may_map_all {
            let ranges = std::fs::read_to_string(format!("/proc/self/{file}"))?;
            let fields: Vec<_> = ranges.split_whitespace().collect();
            fields
                .as_chunks()
                .0
                .iter()
                .map(|[first, _, count]| format!("{first} {first} {count}\n"))
                .collect()
        } else {
            format!("{own} {own} 1")
        };
        std::fs::write(format!("/proc/{pid}/{file}"), map)?;
    }
    Ok(())
}
