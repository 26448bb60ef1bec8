//! Process 1 of the sandbox. When it ends, the kernel kills everything else in there.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::process::{Pid, Signal};
use rustix::thread::UnshareFlags;

use super::{Blueprint, Built, Order, keeper, self_test, sweep};
use crate::setup_error::During;
use crate::{Channel, SetupError, Step, confine, mounts, sys};

pub(crate) fn run(mut channel: Channel) {
    match build(&mut channel) {
        Ok((gap, handles)) => {
            let sent = channel.send(&Built::Ok(gap), &handles.each_ref().map(AsFd::as_fd));
            drop(handles);
            // An error means that the realm process is gone, and then so must the sandbox be.
            let _ = sent.and_then(|()| serve(channel));
        }
        Err(error) => drop(channel.send(&Built::Err(error), &[])),
    }
}

fn build(channel: &mut Channel) -> Result<(Option<String>, [OwnedFd; 3]), SetupError> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL)).during(Step::Privileges)?;
    rustix::process::setsid().during(Step::Privileges)?;
    rustix::thread::set_name(c"realm-super").during(Step::Privileges)?;
    // The slowest namespace is made here, while the realm process works out the mounts.
    let network = sys::unshare(UnshareFlags::NEWNET).and_then(|()| sys::raise_loopback());
    let (blueprint, _): (Blueprint, _) = channel.receive().during(Step::RealmProcess)?;
    network.during(Step::Network)?;
    mounts::enter_new_root(&blueprint.mounts)?;
    let open = |path| File::open(path).map(OwnedFd::from).during(Step::Mount);
    let handles = [open("/proc/self/ns/user")?, open("/proc/self/ns/mnt")?, open("/dev/pts")?];
    let gap = confine::confine(&blueprint.mounts)?;
    self_test::run(&blueprint.canary).during(Step::SelfTest)?;
    Ok((gap, handles))
}

fn serve(mut channel: Channel) -> io::Result<()> {
    let mut keepers = BTreeSet::new();
    loop {
        let (order, mut descriptors) = channel.receive()?;
        let done = match order {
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
        channel.send(&done.map_err(|error| error.to_string()), &[])?;
    }
}
