//! Starts the supervisor in new namespaces, or finds that the host allows none.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;

use rustix::process::{Pid, Resource, Signal, WaitOptions};
use rustix::thread::{CapabilitySet, UnshareFlags};
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;

use super::appeals::hear_appeals;
use super::protection::Protection;
use super::shown::{Enforcer, Shown};
use super::{Sandbox, Supervisor, fallback};
use crate::broker::{self, Appeal, ledger::Ledger};
use crate::egress::{Egress, Network};
use crate::inside::self_test::Bait;
use crate::inside::{Blueprint, Tested, supervisor};
use crate::mounts::helper::Namespaces;
use crate::mounts::{self, Mount};
use crate::policy::environment::Environment;
use crate::policy::grants::Grants;
use crate::setup_error::During;
use crate::{Channel, Gap, Layout, Means, SetupError, Step, Strength, Tier, View, sys};

const NAMESPACES: UnshareFlags = UnshareFlags::NEWUSER
    .union(UnshareFlags::NEWPID)
    .union(UnshareFlags::NEWNS)
    .union(UnshareFlags::NEWIPC)
    .union(UnshareFlags::NEWUTS);

/// A sandbox that is building itself.
pub struct Launching {
    ground: Ground,
    /// The supervisor in its namespaces, or why there are none.
    supervisor: Result<(Pid, Channel), String>,
}

/// What both tiers start from.
pub(super) struct Ground {
    pub layout: Layout,
    pub shown: Shown,
    pub bait: Bait,
    pub landlock_abi: u8,
    /// The launcher's limit on open files.
    pub descriptors: Option<u64>,
}

/// What each tier makes in its own way.
pub(super) struct Parts {
    pub strength: Strength,
    pub enforcer: Enforcer,
    pub supervisor: Rc<Supervisor>,
    pub root: OwnedFd,
    pub terminals: OwnedFd,
    pub egress: Rc<Egress>,
    pub ledger: Arc<Ledger>,
    pub appeals: Option<UnboundedReceiver<Appeal>>,
}

impl Launching {
    /// This and [`Self::finish`] must be called on the main thread before any other exists: the supervisor is a copy
    /// of this process, and is killed when the calling thread ends.
    pub fn begin(layout: &Layout, env: &Environment, means: Means) -> Result<Self, SetupError> {
        let supervisor = match means.namespaces {
            true => start_supervisor().map_err(|error| error.to_string()),
            false => Err("the policy says `namespaces = false`".into()),
        };
        let grants = Grants::load(layout).during(Step::StateFolder)?;
        let view = View::discover(layout, env, &grants);
        let mounts: Vec<Mount> =
            view.mounts().iter().map(|(at, source)| (at.into(), source.clone())).collect();
        std::fs::create_dir_all(layout.output()).during(Step::StateFolder)?;
        // They were for files that may be long gone.
        let _ = [layout.stand_ins(), layout.outlines()].map(std::fs::remove_dir_all);
        mounts::prepare_sources(&mounts).during(Step::StateFolder)?;
        let bait = Bait::set(layout).during(Step::StateFolder)?;
        let landlock_abi = sys::landlock_abi().min(means.max_landlock_abi);
        if let Ok((_, channel)) = &supervisor {
            let (workspace, canary) = (layout.workspace.clone(), bait.canary.clone());
            channel
                .send(&Blueprint { mounts, workspace, canary, landlock_abi }, &[])
                .during(Step::RealmProcess)?;
        }
        let (shown, descriptors) =
            (Shown::new(layout, env, grants, view), rustix::process::getrlimit(Resource::Nofile).current);
        Ok(Self {
            ground: Ground { layout: layout.clone(), shown, bait, landlock_abi, descriptors },
            supervisor,
        })
    }

    /// Completes once the sandbox has passed its self-test.
    pub async fn finish(self) -> Result<Rc<Sandbox>, SetupError> {
        let Self { mut ground, supervisor } = self;
        let (pid, channel) = match supervisor {
            Ok((pid, channel)) => (pid, channel.into_async().during(Step::RealmProcess)?),
            Err(why) => return fallback::launch(ground, why).await,
        };
        let (tested, handles): (Tested, _) = channel.receive().await.during(Step::RealmProcess)?;
        let gaps = match tested {
            // AppArmor and containers let a namespace be made, and then forbid its use.
            Err(error) if error.is_forbidden_by_the_host() => {
                discard(pid);
                return fallback::launch(ground, error.to_string()).await;
            }
            tested => tested?,
        };
        let mut handles = handles.into_iter();
        let mut next = || handles.next().ok_or_else(|| Step::RealmProcess.failed("a short answer"));
        let (namespaces, root, terminals, resolver) =
            (Namespaces { user: next()?, mount: next()? }, next()?, next()?, next()?);
        let ledger = Arc::new(Ledger::new(ground.layout.workspace.clone()));
        let has_broker = !gaps.contains(&Gap::Notification);
        let appeals = has_broker
            .then(|| broker::start(next()?, Arc::clone(&ledger)).during(Step::Seccomp))
            .transpose()?;
        ground.shown.caches.extend(handles);
        let supervisor = Rc::new(Supervisor::new(pid, channel, true).during(Step::RealmProcess)?);
        let egress = Egress::start(Rc::clone(&supervisor), Network::private(resolver).during(Step::Network)?);
        let strength =
            Strength { tier: Tier::Namespaces, gaps, landlock_abi: ground.landlock_abi, has_broker };
        let enforcer = Enforcer::Mounts(namespaces);
        Ok(ground.build(Parts { strength, enforcer, supervisor, root, terminals, egress, ledger, appeals }))
    }
}

impl Ground {
    pub fn build(self, parts: Parts) -> Rc<Sandbox> {
        let Parts { strength, enforcer, supervisor, root, terminals, egress, ledger, appeals } = parts;
        // It writes the list of hosts, and has no port to publish yet.
        let _ = egress.apply(&Grants::default());
        let sandbox = Rc::new(Sandbox {
            strength,
            egress,
            protection: Mutex::new(Protection::new(self.layout, enforcer, self.shown)),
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
        sandbox
    }
}

fn start_supervisor() -> Result<(Pid, Channel), SetupError> {
    let (channel, far) = Channel::pair().during(Step::RealmProcess)?;
    let pid = sys::fork(NAMESPACES, far.as_raw_fd(), || supervisor::run(Channel::new(far)))
        .during(Step::UserNamespace)?;
    map_ids(pid).inspect_err(|_| discard(pid)).during(Step::IdMap).map(|()| (pid, channel))
}

fn discard(supervisor: Pid) {
    // It is a child that nobody has waited for, so neither call can fail.
    let _ = rustix::process::kill_process(supervisor, Signal::KILL);
    let _ = rustix::process::waitpid(Some(supervisor), WaitOptions::empty());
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
