//! Watches over one command: its timeout, its caller, and what it leaves behind.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;

use realm_sandbox::environment::Environment;
use realm_sandbox::{AsyncChannel, Running, SpawnError};
use rustix::process::Signal;
use tokio::time::Instant;

use super::realm::Use;
use crate::wire::{Ending, Interrupt, Job};

/// What a shell reports for a command that was killed.
const KILLED: u8 = 128 + Signal::KILL.as_raw() as u8;

/// A caller who sends one of these wants all of the command gone, not only the part that obeys.
const ENDING_SIGNALS: [Signal; 4] = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];

/// The realm process keeps the time, so a timeout holds even while the caller is suspended.
pub async fn run(realm: Use, channel: AsyncChannel, env: Rc<Environment>) -> io::Result<()> {
    let (job, stdio): (Job, _) = channel.receive().await?;
    let mut running = match start(&realm, &job, stdio, &env).await {
        Ok(running) => running,
        Err(error) => return channel.send(&Ending::NotStarted(error), &[]).await,
    };
    let deadline = job.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    if job.in_background {
        if channel.send(&Ending::InBackground { pid: running.pid }, &[]).await.is_ok() {
            drop(channel);
            tokio::select! {
                () = async { if running.exited().await.is_some() { running.vacated().await } } => {}
                () = expiry(deadline) => {}
            }
        }
        running.finish().await;
        return Ok(());
    }
    let (ending, may_linger) = follow(&mut running, &channel, deadline).await;
    if may_linger {
        if channel.send(&ending, &[]).await.is_ok() {
            drop(channel);
            running.vacated().await;
        }
        running.finish().await;
        return Ok(());
    }
    running.finish().await;
    if realm.is_sound() { channel.send(&ending, &[]).await } else { Ok(()) }
}

async fn start(
    realm: &Use,
    job: &Job,
    stdio: Vec<OwnedFd>,
    env: &Environment,
) -> Result<Running, SpawnError> {
    let stdio: [OwnedFd; 3] = stdio.try_into().map_err(|_| io::Error::from(io::ErrorKind::InvalidData))?;
    if !realm.is_sound() {
        return Err(SpawnError::Sandbox("the realm is ending, or its workspace was moved or deleted".into()));
    }
    realm.sandbox.refresh(env).await.map_err(|error| SpawnError::Sandbox(error.to_string()))?;
    realm.sandbox.spawn(&job.command, stdio.each_ref().map(AsFd::as_fd)).await
}

/// Also tells whether what the command started may go on.
async fn follow(running: &mut Running, channel: &AsyncChannel, deadline: Option<Instant>) -> (Ending, bool) {
    let mut may_linger = true;
    loop {
        tokio::select! {
            biased;
            status = running.exited() => return (Ending::Exited(status.unwrap_or(KILLED)), may_linger && status.is_some()),
            () = expiry(deadline) => return (Ending::TimedOut, false),
            interrupt = channel.receive() => match interrupt {
                Ok((Interrupt::Signal(signal), _)) => {
                    may_linger &= !ENDING_SIGNALS.iter().any(|it| it.as_raw() == signal);
                    running.signal(signal).await;
                }
                // The channel also closes when the caller dies, however it dies.
                Ok((Interrupt::Kill, _)) | Err(_) => return (Ending::Exited(KILLED), false),
            },
        }
    }
}

async fn expiry(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
