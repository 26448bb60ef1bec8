//! A session's connection to the realm process.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use realm_core::{Attempt, Input};
use realm_sandbox::{AsyncChannel, Channel, Layout, SetupError, Step, Strength, system};
use tokio::sync::watch;

use super::Context;
use crate::exec::Harness;
use crate::process::REALM_ARGUMENT;
use crate::wire::{self, Greeting, Hello, Notice, Opening, Request, Standing, VERSION};

const MAX_PAUSE: Duration = Duration::from_millis(200);
const DOWN_PATIENCE: Duration = Duration::from_secs(10);

pub struct Link {
    /// When the sandbox came up.
    pub since: Timestamp,
    /// The latest that was reported.
    pub strength: watch::Sender<Strength>,
    pub checkpoints: watch::Sender<Standing>,
    reports: AtomicU32,
    channel: AsyncChannel,
    terminals: OwnedFd,
    spare: Mutex<Option<Harness>>,
}

impl Link {
    /// Joins the realm, or founds it. Tries until the startup budget ends it.
    pub(super) async fn establish(context: &Context) -> Result<Self, SetupError> {
        let failed = |cause: String| Step::RealmProcess.failed(cause);
        let mut pause = Duration::from_millis(1);
        let channel = loop {
            let greeted = match connect_existing(&context.layout) {
                // It may be on its way out.
                Ok(channel) => greet(channel, context).await.ok(),
                Err(_) => Some(
                    found(context)
                        .await
                        .map_err(|error| failed(format!("{:?}: {error}", context.program)))?,
                ),
            };
            match greeted {
                Some((channel, Greeting::Welcome)) => break channel,
                Some((_, Greeting::OtherVersion(other))) => {
                    return Err(failed(format!(
                        "Realm {other} serves this workspace and is in use, and this is {VERSION}"
                    )));
                }
                Some((_, Greeting::TryAgain)) | None => tokio::time::sleep(pause).await,
            }
            pause = MAX_PAUSE.min(pause * 2);
        };
        let (notice, mut attached) = channel.receive().await.map_err(|error| failed(error.to_string()))?;
        match (notice, attached.pop()) {
            (Notice::Health { strength, since, checkpoints }, Some(terminals)) => Ok(Self {
                since,
                strength: watch::Sender::new(strength),
                checkpoints: watch::Sender::new(checkpoints),
                reports: AtomicU32::new(0),
                channel,
                terminals,
                spare: Mutex::default(),
            }),
            (Notice::Failed(error), _) => Err(error),
            _ => Err(failed("it was taken down".into())),
        }
    }

    /// A new report for the core, by the policy as it stands.
    pub(super) fn health(&self, attempt: Attempt, layout: &Layout) -> Input {
        let gap = crate::gaps::unaccepted(layout, &self.strength.borrow());
        let gap = gap.or_else(|| self.checkpoints.borrow().failure.clone());
        Input::Health { attempt, report: self.reports.fetch_add(1, Ordering::Relaxed), gap }
    }

    pub async fn send(&self, request: &Request, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.channel.send(request, descriptors).await
    }

    pub(super) async fn notice(&self) -> io::Result<Notice> {
        Ok(self.channel.receive().await?.0)
    }

    pub fn swap_spare(&self, new: Option<Harness>) -> Option<Harness> {
        std::mem::replace(&mut self.spare.lock().unwrap_or_else(PoisonError::into_inner), new)
    }

    pub fn terminals(&self) -> BorrowedFd<'_> {
        self.terminals.as_fd()
    }
}

pub(super) fn connect_existing(layout: &Layout) -> io::Result<Channel> {
    system::connect(&wire::socket(layout)).map(Channel::new)
}

pub(super) async fn take_down(layout: &Layout) -> io::Result<bool> {
    let channel = match connect_existing(layout) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
            return Ok(false);
        }
        connected => connected?.into_async()?,
    };
    channel.send(&Opening::Down, &[]).await?;
    let closed = tokio::time::timeout(DOWN_PATIENCE, channel.receive::<()>()).await;
    closed.map(|_| true).map_err(|_| io::Error::other("the realm process does not answer"))
}

/// The new process gets its first client as standard input, so nobody has to poll for its socket.
async fn found(context: &Context) -> io::Result<(AsyncChannel, Greeting)> {
    let (channel, far) = Channel::pair()?;
    let program: PathBuf = context.program.clone();
    let spawned = tokio::task::spawn_blocking(move || {
        let mut command = std::process::Command::new(program);
        command.arg(REALM_ARGUMENT).env_clear().current_dir("/");
        // It forks and returns at once, so this leaves neither a child nor a zombie.
        command.stdin(far).stdout(Stdio::null()).stderr(Stdio::null()).status()
    });
    let greeted = greet(channel, context).await;
    spawned.await??;
    greeted
}

async fn greet(channel: Channel, context: &Context) -> io::Result<(AsyncChannel, Greeting)> {
    let channel = channel.into_async()?;
    channel.send(&Opening::Attach { version: VERSION.into() }, &[]).await?;
    // A process of another version may answer and hang up before it has read this.
    let _ = channel
        .send(
            &Hello { layout: context.layout.clone(), env: context.env.clone(), upstream: context.upstream() },
            &[],
        )
        .await;
    let (greeting, _) = channel.receive().await?;
    Ok((channel, greeting))
}
