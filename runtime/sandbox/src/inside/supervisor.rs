//! Process 1 of the sandbox. When it ends, the kernel kills everything else in there.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Pid, Resource, Signal};
use rustix::thread::UnshareFlags;

use super::{Blueprint, Order, Tested, keeper, self_test, sweep};
use crate::egress::RESOLVER;
use crate::setup_error::During;
use crate::{Channel, Gap, SetupError, Step, confine, mounts, sys};

/// Threads count too. It only has to hold until a runaway command is noticed and ended.
const MAX_TASKS: u64 = 32_768;

pub(crate) fn run(mut channel: Channel) {
    match build(&mut channel) {
        Ok((gaps, handles)) => {
            let sent = channel.send(&Tested::Ok(gaps), &handles.iter().map(AsFd::as_fd).collect::<Vec<_>>());
            drop(handles);
            // An error means that the realm process is gone, and then so must the sandbox be.
            let _ = sent.and_then(|()| serve(channel, BTreeSet::new(), |socket| Ok(new_keeper(socket))));
        }
        Err(error) => drop(channel.send(&Tested::Err(error), &[])),
    }
}

fn build(channel: &mut Channel) -> Result<(BTreeSet<Gap>, Vec<OwnedFd>), SetupError> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL)).during(Step::Privileges)?;
    rustix::process::setsid().during(Step::Privileges)?;
    rustix::thread::set_name(c"realm-super").during(Step::Privileges)?;
    // The slowest namespace is made here, while the realm process works out the mounts.
    let resolver = make_network();
    let (blueprint, _): (Blueprint, _) = channel.receive().during(Step::RealmProcess)?;
    let resolver = resolver.during(Step::Network)?;
    let caches = mounts::enter_new_root(&blueprint.mounts)?;
    let open = |path| File::open(path).map(OwnedFd::from).during(Step::Mount);
    let mut handles = vec![
        open("/proc/self/ns/user")?,
        open("/proc/self/ns/mnt")?,
        open("/")?,
        open("/dev/pts")?,
        resolver,
    ];
    yield_to_the_host().during(Step::Privileges)?;
    let mut gaps = BTreeSet::from_iter(confine::confine(&blueprint)?);
    self_test::run(&blueprint.canary).during(Step::SelfTest)?;
    // Last, since nobody answers its calls yet.
    let listener = confine::hand_to_broker().inspect_err(|_| _ = gaps.insert(Gap::Notification)).ok();
    handles.extend(listener.into_iter().chain(caches));
    Ok((gaps, handles))
}

fn new_keeper(socket: OwnedFd) -> io::Result<i32> {
    let keeper = sys::fork(UnshareFlags::empty(), socket.as_raw_fd(), || keeper::run(Channel::new(socket)))?;
    Ok(keeper.as_raw_pid())
}

/// Returns the resolver's socket.
fn make_network() -> io::Result<OwnedFd> {
    sys::unshare(UnshareFlags::NEWNET)?;
    let resolver = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    sys::raise_loopback(resolver.as_fd())?;
    rustix::net::bind(&resolver, &RESOLVER)?;
    Ok(resolver)
}

/// When the machine runs out of memory or processes, the sandbox's go first.
pub(super) fn yield_to_the_host() -> io::Result<()> {
    let mut limit = rustix::process::getrlimit(Resource::Nproc);
    limit.current = Some(limit.current.map_or(MAX_TASKS, |current| current.min(MAX_TASKS)));
    limit.maximum = limit.current;
    rustix::process::setrlimit(Resource::Nproc, limit)?;
    // It fails only where the launcher is set to go sooner still.
    let _ = std::fs::write("/proc/self/oom_score_adj", "500");
    Ok(())
}

/// A sweep spares the `keepers`. The outer error of `new_keeper` says that there will never be another.
pub(super) fn serve(
    mut channel: Channel,
    mut keepers: BTreeSet<i32>,
    mut new_keeper: impl FnMut(OwnedFd) -> io::Result<io::Result<i32>>,
) -> io::Result<()> {
    loop {
        let (order, mut descriptors) = channel.receive()?;
        let mut made = None;
        let done = match order {
            Order::NewSocket { is_ipv6 } => {
                let family = if is_ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
                rustix::net::socket(family, SocketType::STREAM, None)
                    .map(|socket| made = Some(socket))
                    .map(|()| 0)
                    .map_err(Into::into)
            }
            Order::NewKeeper => new_keeper(descriptors.pop().ok_or(io::ErrorKind::InvalidData)?)?
                .inspect(|keeper| _ = keepers.insert(*keeper)),
            Order::EndKeeper(keeper) => {
                keepers.remove(&keeper);
                sweep::kill_all_but(&keepers).map(|()| keeper)
            }
            Order::Signal { group, signal } => Pid::from_raw(group)
                .zip(Signal::from_named_raw(signal))
                .ok_or(io::ErrorKind::InvalidInput.into())
                .and_then(|(group, signal)| Ok(rustix::process::kill_process_group(group, signal)?))
                .map(|()| group),
        };
        channel.send(&done.map_err(|error| error.to_string()), made.as_ref().map(AsFd::as_fd).as_slice())?;
    }
}
