//! Starts a sandbox on Landlock and seccomp alone.

use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::thread::UnshareFlags;
use tokio::task::spawn_local;

use super::launch::{Ground, Parts};
use super::shown::Enforcer;
use super::{Sandbox, Supervisor};
use crate::broker::ledger::Ledger;
use crate::deputy::areas::Areas;
use crate::deputy::covers::Covers;
use crate::deputy::{Deputy, Kin, furnish};
use crate::egress::{Egress, Loopback, Network};
use crate::inside::{Plan, Tested, nursery};
use crate::policy::grants::Grants;
use crate::setup_error::During;
use crate::{Channel, Gap, SetupError, Step, Strength, Tier, guard, handle, sys};

/// `why` there are no namespaces. No other thread may exist yet, since the supervisor is a copy of this process.
pub(super) async fn launch(mut ground: Ground, why: String) -> Result<Rc<Sandbox>, SetupError> {
    let Ground { layout, shown, bait, landlock_abi, descriptors } = &mut ground;
    // A file's time can lag behind the clock.
    let since = SystemTime::now() - Duration::from_millis(20);
    let (channel, far) = Channel::pair().during(Step::RealmProcess)?;
    // Should the supervisor be killed, its orphans come here.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).during(Step::RealmProcess)?;
    let pid = sys::fork(UnshareFlags::empty(), far.as_raw_fd(), || nursery::supervise(Channel::new(far)))
        .during(Step::RealmProcess)?;

    furnish::make_links(shown.mounted()).during(Step::StateFolder)?;
    let has_outer_index =
        Grants::load(layout).is_ok_and(|it| it.worktree_around(&layout.workspace).is_some());
    let (areas, covers) = (
        Areas::of(layout, shown.mounted()),
        Arc::new(Covers::new(has_outer_index || guard::may_track_secrets(&layout.workspace))),
    );
    bait.widen(layout, &covers).during(Step::StateFolder)?;
    // The copy has this constant at the same address.
    let may_delegate = sys::read_memory(pid.as_raw_pid() as u32, "realm".as_ptr() as u64, &mut [0]).is_ok();
    let plan = Plan {
        canary: bait.canary.clone(),
        rules: areas.rules(),
        landlock_abi: *landlock_abi,
        descriptors: *descriptors,
        may_delegate,
        delegates_status: covers.cover_status,
    };
    channel.send(&plan, &[]).during(Step::RealmProcess)?;
    let channel = channel.into_async().during(Step::RealmProcess)?;
    let ((), mut listener) = channel.receive().await.during(Step::RealmProcess)?;

    let (ledger, loopback) = (Arc::new(Ledger::new(layout.workspace.clone())), Loopback::choose());
    let kin = Kin { supervisor: pid.as_raw_pid() };
    let start = |listener| {
        Deputy::start(listener, layout, (areas, Arc::clone(&covers)), (kin, loopback), Arc::clone(&ledger))
    };
    let (deputy, lines) = listener.pop().map(start).transpose().during(Step::Seccomp)?.unzip();
    let (appeals, passages) = lines.map(|it| (it.appeals, it.passages)).unzip();

    let supervisor = Rc::new(Supervisor::new(pid, channel, false).during(Step::RealmProcess)?);
    let egress =
        Egress::start(Rc::clone(&supervisor), Network::Shared { loopback, hosts: layout.granted_hosts() });
    passages.map(|passages| spawn_local(Rc::clone(&egress).open_passages(passages)));
    let mut gaps = supervisor.hear::<Tested>().await.during(Step::RealmProcess)??;
    // The self-test's own connections.
    supervisor.take_denials(0, true);
    gaps.extend(deputy.is_none().then_some(Gap::Notification));
    // Root passes that probe by its lack of capabilities alone.
    gaps.extend((*landlock_abi == 0).then_some(Gap::Landlock));
    let parts = Parts {
        strength: Strength {
            tier: Tier::Landlock(why),
            gaps,
            landlock_abi: *landlock_abi,
            has_broker: deputy.is_some(),
        },
        enforcer: Enforcer::Tables { covers, deputy, mirrors: Default::default(), since },
        root: handle::open("/").during(Step::RealmProcess)?,
        terminals: handle::open("/dev").during(Step::RealmProcess)?,
        supervisor,
        egress,
        ledger,
        appeals,
    };
    Ok(ground.build(parts))
}
