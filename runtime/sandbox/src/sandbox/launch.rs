//! Starts the supervisor in new namespaces.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;

use rustix::process::{Pid, PidfdFlags};
use rustix::thread::{CapabilitySet, UnshareFlags};
use tokio::io::Interest;
use tokio::sync::Mutex;

use super::appeals::hear_appeals;
use super::protection::Protection;
use super::shown::Shown;
use super::{Sandbox, Supervisor};
use crate::broker::{self, ledger::Ledger};
use crate::egress::Egress;
use crate::inside::self_test::Bait;
use crate::inside::{Blueprint, Built, Strength, supervisor};
use crate::mounts::helper::Namespaces;
use crate::mounts::{self, Mount};
use crate::policy::environment::Environment;
use crate::policy::grants::Grants;
use crate::setup_error::During;
use crate::{Channel, Layout, SetupError, Step, View, Watched, sys};

const NAMESPACES: UnshareFlags = UnshareFlags::NEWUSER
    .union(UnshareFlags::NEWPID)
    .union(UnshareFlags::NEWNS)
    .union(UnshareFlags::NEWIPC)
    .union(UnshareFlags::NEWUTS);

/// A sandbox that is building itself.
pub struct Launching {
    layout: Layout,
    pid: Pid,
    process: OwnedFd,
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
        let process = rustix::process::pidfd_open(pid, PidfdFlags::empty()).during(Step::RealmProcess)?;
        map_ids(pid).during(Step::IdMap)?;

        let grants = Grants::load(layout).during(Step::StateFolder)?;
        let view = View::discover(layout, env, &grants);
        let mounts: Vec<Mount> =
            view.mounts().iter().map(|(at, source)| (at.into(), source.clone())).collect();
        std::fs::create_dir_all(layout.output()).during(Step::StateFolder)?;
        // They were for files that may be long gone.
        let _ = std::fs::remove_dir_all(layout.stand_ins());
        mounts::prepare_sources(&mounts).during(Step::StateFolder)?;
        let bait = Bait::set(layout).during(Step::StateFolder)?;
        channel
            .send(
                &Blueprint { mounts, workspace: layout.workspace.clone(), canary: bait.canary.clone() },
                &[],
            )
            .during(Step::RealmProcess)?;
        Ok(Self {
            layout: layout.clone(),
            pid,
            process,
            channel,
            shown: Shown::new(layout, env, grants, view),
            bait,
        })
    }

    /// Completes once the sandbox has passed its self-test.
    pub async fn finish(mut self) -> Result<Rc<Sandbox>, SetupError> {
        let channel = self.channel.into_async().during(Step::RealmProcess)?;
        let (built, handles): (Built, _) = channel.receive().await.during(Step::RealmProcess)?;
        drop(self.bait);
        let Strength { gaps, has_broker } = built?;
        let mut handles = handles.into_iter();
        let mut next = || handles.next().ok_or_else(|| Step::RealmProcess.failed("a short answer"));
        let (namespaces, root, terminals, resolver) =
            (Namespaces { user: next()?, mount: next()? }, next()?, next()?, next()?);
        let ledger = Arc::new(Ledger::new(self.layout.workspace.clone()));
        let appeals = has_broker
            .then(|| broker::start(next()?, Arc::clone(&ledger)).during(Step::Seccomp))
            .transpose()?;
        self.shown.caches.extend(handles);
        let process = Watched::new(self.process, Interest::READABLE).during(Step::RealmProcess)?;
        let supervisor = Rc::new(Supervisor::new(self.pid.as_raw_pid(), process, channel));
        let sandbox = Rc::new(Sandbox {
            gap: (!gaps.is_empty()).then(|| gaps.join("; ")),
            egress: Egress::start(Rc::clone(&supervisor), resolver).during(Step::Network)?,
            protection: Mutex::new(Protection::new(self.layout, namespaces, self.shown)),
            supervisor,
            root,
            terminals,
            ledger,
            idle: Default::default(),
            trees: Default::default(),
            awaited: Default::default(),
            snapshot: Default::default(),
        });
        appeals.map(|appeals| tokio::task::spawn_local(hear_appeals(Rc::downgrade(&sandbox), appeals)));
        Ok(sandbox)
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
