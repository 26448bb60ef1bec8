//! Process 1 of the sandbox. When it ends, the kernel kills everything else in there.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Pid, Resource, Signal};
use rustix::thread::UnshareFlags;

use super::{Blueprint, Built, Order, Strength, keeper, self_test, sweep};
use crate::egress::RESOLVER;
use crate::setup_error::During;
use crate::{Channel, SetupError, Step, confine, mounts, sys};

/// Threads count too. It only has to hold until a runaway command is noticed and ended.
const MAX_TASKS: u64 = 32_768;

pub(crate) fn run(mut channel: Channel) {
    match build(&mut channel) {
        Ok((strength, handles)) => {
            let sent =
                channel.send(&Built::Ok(strength), &handles.iter().map(AsFd::as_fd).collect::<Vec<_>>());
            drop(handles);
            // An error means that the realm process is gone, and then so must the sandbox be.
            let _ = sent.and_then(|()| serve(channel));
        }
        Err(error) => drop(channel.send(&Built::Err(error), &[])),
    }
}

fn build(channel: &mut Channel) -> Result<(Strength, Vec<OwnedFd>), SetupError> {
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
    let mut gaps = Vec::from_iter(confine::confine(&blueprint.workspace)?);
    self_test::run(&blueprint.canary).during(Step::SelfTest)?;
    // Last, since nobody answers its calls yet.
    let listener =
        confine::hand_to_broker().map_err(|error| gaps.push(format!("{BROKER_GAP}: {error}"))).ok();
    let strength = Strength { gaps, has_broker: listener.is_some() };
    handles.extend(listener.into_iter().chain(caches));
    Ok((strength, handles))
}

const BROKER_GAP: &str =
    "seccomp notification, which guards git and control files and opens granted hosts, is unavailable";

/// Returns the resolver's socket.
fn make_network() -> io::Result<OwnedFd> {
    sys::unshare(UnshareFlags::NEWNET)?;
    let resolver = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    sys::raise_loopback(resolver.as_fd())?;
    rustix::net::bind(&resolver, &RESOLVER)?;
    Ok(resolver)
}

/// When the machine runs out of memory or processes, the sandbox's go first.
fn yield_to_the_host() -> io::Result<()> {
    let mut limit = rustix::process::getrlimit(Resource::Nproc);
    limit.current = Some(limit.current.map_or(MAX_TASKS, |current| current.min(MAX_TASKS)));
    limit.maximum = limit.current;
    rustix::process::setrlimit(Resource::Nproc, limit)?;
    // It fails only where the launcher is set to go sooner still.
    let _ = std::fs::write("/proc/self/oom_score_adj", "500");
    Ok(())
}

fn serve(mut channel: Channel) -> io::Result<()> {
    let mut keepers = BTreeSet::new();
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
            Order::NewKeeper => {
                descriptors.pop().ok_or(io::ErrorKind::InvalidData.into()).and_then(|socket| {
                    let keeper = sys::fork(UnshareFlags::empty(), socket.as_raw_fd(), || {
                        keeper::run(Channel::new(socket))
                    })?;
                    keepers.insert(keeper.as_raw_pid());
                    Ok(keeper.as_raw_pid())
                })
            }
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
