//! Watches over one command: its timeout, its limits, its caller, and what it leaves behind.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use realm_sandbox::{AsyncChannel, CHECK_INTERVAL, Limits, Running, SpawnError};
use rustix::process::Signal;
use tokio::time::{Instant, sleep_until};

use super::realm::Use;
use super::room;
use crate::jobs::Listing;
use crate::wire::{Aftermath, Ending, Hello, Interrupt, Job};

/// What a shell reports for a command that was killed.
const KILLED: u8 = 128 + Signal::KILL.as_raw() as u8;

/// A caller who sends one of these wants all of the command gone, not only the part that obeys.
const ENDING_SIGNALS: [Signal; 4] = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];

/// After waiting this long for its checkpoint, a command first makes sure that it is still wanted.
const LONG_WAIT: Duration = Duration::from_millis(20);

struct Watch<'a> {
    running: Running,
    listing: Listing<'a>,
    limits: Limits,
    deadline: Option<Instant>,
    next_check: Instant,
    /// The limit that the command ran into.
    excess: Option<String>,
    /// Its caller went away with no word.
    is_orphaned: bool,
}

/// The realm process keeps the time, so a timeout holds even while the caller is suspended.
pub async fn run(realm: Use, channel: AsyncChannel, launcher: Rc<Hello>) -> io::Result<()> {
    let (mut job, stdio): (Job, _) = channel.receive().await?;
    let (timeout, limits, in_background) = (job.timeout, job.limits, job.in_background);
    let (historian, is_job) = (&realm.historian, in_background || job.serves_host);
    let asked = Instant::now();
    let place = match room::take_place(is_job).await {
        Ok(place) => place,
        Err(refusal) => return channel.send(&(Ending::Refused(refusal), Aftermath::default()), &[]).await,
    };
    let step = match historian.begin(std::mem::take(&mut job.call), job.is_warned).await {
        Ok(step) => step,
        Err(refusal) => return channel.send(&(Ending::Refused(refusal), Aftermath::default()), &[]).await,
    };
    let started = if asked.elapsed() > LONG_WAIT && is_called_off(&channel).await {
        Err(SpawnError::Sandbox("the command was called off before it started".into()))
    } else {
        start(&realm, job, stdio, &launcher).await
    };
    let running = match started {
        Ok(running) => running,
        Err(error) => {
            historian.end(step, Some("not started".into()), false).await;
            return channel.send(&(Ending::NotStarted(error), Aftermath::default()), &[]).await;
        }
    };
    if is_job {
        historian.end(step, Some("in the background".into()), true).await;
    }
    let mut has_job = is_job;
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let next_check = Instant::now() + CHECK_INTERVAL;
    let mut watch = Watch {
        running,
        listing: realm.jobs.listing(),
        limits,
        deadline,
        next_check,
        excess: None,
        is_orphaned: false,
    };
    let answer = if in_background {
        watch.running.leave_to_itself();
        (Ending::InBackground { pid: watch.running.pid }, Aftermath::default())
    } else {
        let ending = watch.follow(&channel).await;
        if !place.may_hold_a_job && watch.running.lingers() {
            watch.running.kill().await;
            watch.excess = Some(format!("it left a process running, and {}", room::limit()));
        }
        watch.deadline = None;
        let (denials, attempts) = watch.running.conclude().await;
        let result = match ending {
            _ if realm.is_ending() => Some("ended with the realm".into()),
            _ if watch.is_orphaned => None,
            Ending::Exited(status) => Some(format!("exit {status}")),
            _ => Some("timed out".into()),
        };
        has_job |= watch.running.lingers();
        let recorded = historian.end(step, result, has_job).await;
        (
            ending,
            Aftermath {
                denials,
                attempts: attempts.into_iter().map(Into::into).collect(),
                excess: watch.excess.take(),
                recorded,
            },
        )
    };
    watch.list(Duration::ZERO, true);
    // If the realm is ending, the session is about to be told why.
    let is_answered = !realm.is_ending() && channel.send(&answer, &[]).await.is_ok();
    drop(channel);
    if watch.running.lingers() {
        if is_answered {
            watch.linger(in_background).await;
        }
        watch.running.kill().await;
        watch.running.abandon().await;
        watch.excess.inspect(|excess| watch.running.report_excess(excess));
    }
    watch.running.finish().await;
    if let Some(step) = step.filter(|_| has_job) {
        historian.job_ended(step).await;
    }
    Ok(())
}

async fn is_called_off(channel: &AsyncChannel) -> bool {
    match tokio::time::timeout(Duration::ZERO, channel.receive()).await {
        Ok(Ok((Interrupt::Signal(signal), _))) => is_ending(signal),
        received => received.is_ok(),
    }
}

fn is_ending(signal: i32) -> bool {
    ENDING_SIGNALS.iter().any(|it| it.as_raw() == signal)
}

async fn start(realm: &Use, job: Job, stdio: Vec<OwnedFd>, launcher: &Hello) -> Result<Running, SpawnError> {
    let stdio: [OwnedFd; 3] = stdio.try_into().map_err(|_| io::Error::from(io::ErrorKind::InvalidData))?;
    if !realm.is_sound() {
        return Err(SpawnError::Sandbox("the realm is ending, or its workspace was moved or deleted".into()));
    }
    realm.sandbox.set_upstream(launcher.upstream.clone());
    realm.sandbox.spawn(job.command, &launcher.env, stdio.each_ref().map(AsFd::as_fd)).await
}

impl Watch<'_> {
    /// Until the command itself ends. What it started goes on only after a normal exit.
    async fn follow(&mut self, channel: &AsyncChannel) -> Ending {
        let mut may_linger = true;
        let ending = loop {
            let due = self.due();
            tokio::select! {
                biased;
                status = self.running.exited() => match status {
                    Some(status) if may_linger => return Ending::Exited(status),
                    status => break Ending::Exited(status.unwrap_or(KILLED)),
                },
                () = sleep_until(due) => if let Some(ending) = self.check(false).await {
                    break ending;
                },
                interrupt = channel.receive() => match interrupt {
                    Ok((Interrupt::Signal(signal), _)) => {
                        may_linger &= !is_ending(signal);
                        self.running.signal(signal).await;
                    }
                    // The channel also closes when the caller dies, however it dies.
                    killed => {
                        self.is_orphaned = killed.is_err();
                        break Ending::Exited(KILLED);
                    }
                },
            }
        };
        self.running.kill().await;
        ending
    }

    /// Until the whole tree has ended, or must.
    async fn linger(&mut self, mut has_command: bool) {
        while self.running.lingers() {
            let due = self.due();
            let next = async {
                if has_command {
                    return self.running.exited().await.is_some();
                }
                self.running.vacated().await;
                false
            };
            let goes_on = match tokio::time::timeout_at(due, next).await {
                Ok(goes_on) => {
                    has_command = false;
                    goes_on
                }
                Err(_) => self.check(true).await.is_none(),
            };
            if !goes_on {
                return;
            }
        }
    }

    fn due(&self) -> Instant {
        self.deadline.map_or(self.next_check, |deadline| deadline.min(self.next_check))
    }

    async fn check(&mut self, in_background: bool) -> Option<Ending> {
        if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Some(Ending::TimedOut);
        }
        self.excess = self.running.check(self.limits).await;
        self.list(CHECK_INTERVAL / 2, in_background);
        self.next_check = Instant::now() + CHECK_INTERVAL;
        self.excess.as_ref().map(|_| Ending::Exited(KILLED))
    }

    fn list(&mut self, max_age: Duration, in_background: bool) {
        let leaders = if self.running.lingers() { self.running.leaders(max_age) } else { Vec::new() };
        self.listing.set(leaders, in_background);
    }
}
