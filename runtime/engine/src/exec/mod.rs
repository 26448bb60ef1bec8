//! The `exec` tool, as the session sees it: prepares the streams, hands the command to the realm process and
//! waits for its end.

mod agent;
mod attached;
mod capture;
mod captured;
mod explain;
mod harness;
mod relay;
mod stream;
mod terminal;

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use realm_core::{Code, ExecReply, Refusal};
use realm_history::Call;
use realm_sandbox::{AsyncChannel, SpawnError};
use tokio::sync::oneshot;

pub(crate) use self::agent::{attach_agent, conclude_agent, pipe_agent};
pub use self::attached::Attached;
pub(crate) use self::attached::{listen, pass_signals};
pub use self::capture::{Listener, Progress};
pub(crate) use self::harness::Harness;
pub(crate) use self::relay::pass_on_for_good;
use crate::session::{Context, Link};
use crate::wire::{Aftermath, Ending, Interrupt, Job, Request};

/// How long a killed command's end is waited for. Closing its channel kills it in any case.
const KILL_PATIENCE: Duration = Duration::from_secs(3);

/// One permitted command.
pub struct Exec {
    pub context: Arc<Context>,
    pub link: Arc<Link>,
    /// Its id also names its files.
    pub call: Call,
    pub aborted: oneshot::Receiver<Refusal>,
}

impl Exec {
    async fn submit(&self, job: &Job, stdio: [BorrowedFd<'_>; 3]) -> Result<AsyncChannel, Refusal> {
        let channel = open_channel(&self.link).await?;
        channel.send(job, &stdio).await.map_err(unavailable)?;
        Ok(channel)
    }

    /// Returns when the command has ended, also if it is aborted.
    async fn ending(&mut self, channel: &AsyncChannel) -> Result<(Ending, Aftermath), Refusal> {
        tokio::select! {
            biased;
            Ok(refusal) = &mut self.aborted => {
                if channel.send(&Interrupt::Kill, &[]).await.is_ok() {
                    let _ = tokio::time::timeout(KILL_PATIENCE, channel.receive::<(Ending, Aftermath)>()).await;
                }
                Err(refusal)
            }
            received = channel.receive() => match received {
                Ok((ending, _)) => Ok(ending),
                // The session is about to hear why. Its word keeps the answer and the status in step.
                Err(_) => Err(match tokio::time::timeout(KILL_PATIENCE, &mut self.aborted).await {
                    Ok(Ok(refusal)) => refusal,
                    _ => unavailable("the realm process lost the command, which may have done part of its work"),
                }),
            },
        }
    }
}

async fn open_channel(link: &Link) -> Result<AsyncChannel, Refusal> {
    let (channel, far) = AsyncChannel::pair().map_err(unavailable)?;
    link.send(&Request::Exec, &[far.as_fd()]).await.map_err(unavailable)?;
    Ok(channel)
}

/// A program that cannot be run is a result, with the status that `env` would give.
fn conclude(ending: Ending, timeout: Option<Duration>) -> Result<ExecReply, Refusal> {
    let failed = |exit_code, problem| {
        Ok(ExecReply { exit_code, stderr: format!("realm: {problem}\n"), ..ExecReply::default() })
    };
    match ending {
        Ending::Exited(exit_code) => Ok(ExecReply { exit_code, ..ExecReply::default() }),
        Ending::NotStarted(SpawnError::NotFound(problem)) => failed(127, problem),
        Ending::NotStarted(SpawnError::NotRunnable(problem)) => failed(126, problem),
        Ending::NotStarted(SpawnError::NoFolder(problem)) => Err(Refusal::new(Code::NotFound, problem)),
        Ending::NotStarted(error @ SpawnError::TooLong) => {
            Err(Refusal::new(Code::LimitExceeded, error.to_string()))
        }
        Ending::NotStarted(error @ SpawnError::Sandbox(_)) => Err(unavailable(error)),
        Ending::Refused(refusal) => Err(refusal),
        Ending::InBackground { .. } => Err(unavailable("the realm process gave an answer that does not fit")),
        Ending::TimedOut => {
            let limit = timeout.unwrap_or_default();
            Err(Refusal::new(
                Code::ToolTimeout,
                format!("the command and all that it started were ended after {limit:?}"),
            ))
        }
    }
}

fn unavailable(cause: impl ToString) -> Refusal {
    Refusal::new(Code::SandboxUnavailable, cause.to_string())
}

fn stream_failed(error: std::io::Error) -> Refusal {
    if error.kind() == std::io::ErrorKind::FileTooLarge {
        return Refusal::new(Code::LimitExceeded, format!("the command was ended: {error}"));
    }
    Refusal::new(Code::IoFailed, format!("the command's input or output failed: {error}"))
}
