//! Runs one command at a time and adopts whatever it leaves behind.
//!
//! A keeper is already confined, and has started the next command's process, so a command costs one `execve`.

use std::io;

use rustix::io::{Errno, retry_on_intr};
use rustix::process::WaitOptions;

use super::Report;
use super::understudy::Understudy;
use crate::{Channel, sys};

pub(super) fn run(channel: Channel) {
    // Whatever ends the loop closes the channel, which tells the realm process.
    let _ = serve(channel);
}

fn serve(mut channel: Channel) -> io::Result<()> {
    rustix::thread::set_name(c"realm-keeper")?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    sys::shrug_off_signals();
    let mut understudy = Understudy::new();
    loop {
        let started = understudy.await_command(&mut channel)?;
        channel.send(&Report::Started(started.clone()), &[])?;
        let Ok(pid) = started else {
            reap(WaitOptions::empty())?;
            continue;
        };
        let status = wait_for(pid)?;
        let lingers = reap(WaitOptions::NOHANG)?;
        channel.send(&Report::Exited { status, lingers }, &[])?;
        if lingers {
            reap(WaitOptions::empty())?;
            channel.send(&Report::Vacant, &[])?;
        }
    }
}

fn wait_for(pid: i32) -> io::Result<u8> {
    loop {
        if let Some((ended, status)) = retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))?
            && ended.as_raw_pid() == pid
            && let Some(status) =
                status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal))
        {
            return Ok(status as u8);
        }
    }
}

/// Collects ended children, and tells whether any still run.
fn reap(options: WaitOptions) -> io::Result<bool> {
    loop {
        match retry_on_intr(|| rustix::process::wait(options)) {
            Ok(Some(_)) => {}
            Ok(None) => return Ok(true),
            Err(Errno::CHILD) => return Ok(false),
            Err(error) => return Err(error.into()),
        }
    }
}
