//! Where there are no namespaces, the supervisor must stay out of the commands' reach, and so stays unconfined. Its
//! nursery is the confined process of which every keeper is a copy.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::process::Resource;
use rustix::thread::UnshareFlags;

use super::supervisor::{serve, yield_to_the_host};
use super::{Plan, Tested, keeper, self_test, sweep};
use crate::setup_error::During;
use crate::{Channel, Step, confine, sys};

/// Adopts whatever a keeper leaves, and ends it all when the realm process is gone.
pub(crate) fn supervise(channel: Channel) {
    // Any failure closes the channel, which tells the realm process.
    let _ = found_and_serve(channel);
    let _ = sweep::kill_all_but(&Default::default());
}

fn found_and_serve(mut channel: Channel) -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::thread::set_name(c"realm-super")?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    sys::shrug_off_signals();
    let (plan, _): (Plan, _) = channel.receive()?;
    let (mut nursery, far) = Channel::pair()?;
    let pid = sys::fork(UnshareFlags::empty(), far.as_raw_fd(), || drop(run(Channel::new(far), &plan)))?;
    let ((), listener) = nursery.receive()?;
    channel.send(&(), &listener.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
    drop(listener);
    channel.send(&nursery.receive::<Tested>()?.0, &[])?;
    serve(channel, [pid.as_raw_pid()].into(), |socket| {
        let born = nursery.send(&(), &[socket.as_fd()]).and_then(|()| nursery.receive::<Option<i32>>());
        Ok(born?.0.ok_or(io::ErrorKind::WouldBlock.into()))
    })
}

fn run(mut channel: Channel, plan: &Plan) -> io::Result<()> {
    rustix::thread::set_name(c"realm-nursery")?;
    let mut limit = rustix::process::getrlimit(Resource::Nofile);
    limit.current = plan.descriptors;
    rustix::process::setrlimit(Resource::Nofile, limit)?;
    yield_to_the_host()?;
    rustix::thread::set_no_new_privs(true)?;
    let listener =
        plan.may_delegate.then(|| confine::hand_to_deputy(plan.delegates_status)).and_then(Result::ok);
    channel.send(&(), listener.as_ref().map(AsFd::as_fd).as_slice())?;
    let has_deputy = listener.map(drop).is_some();
    let tested: Tested = confine::confine_without_namespaces(plan, has_deputy)
        .and_then(|()| self_test::run_without_namespaces(&plan.canary).during(Step::SelfTest));
    channel.send(&tested, &[])?;
    if tested.is_err() {
        return Ok(());
    }
    loop {
        let ((), mut sockets) = channel.receive()?;
        let socket: OwnedFd = sockets.pop().ok_or(io::ErrorKind::InvalidData)?;
        let keeper = sys::fork_sibling(socket.as_raw_fd(), || {
            // Out of the supervisor's group, which a command could otherwise join and signal.
            if rustix::process::setsid().is_ok() {
                keeper::run(Channel::new(socket));
            }
        });
        channel.send(&keeper.ok().map(|it| it.as_raw_pid()), &[])?;
    }
}
