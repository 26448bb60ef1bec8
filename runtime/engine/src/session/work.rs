//! What a call does once the core lets it.

use std::path::Path;
use std::sync::Arc;

use realm_core::{Call, Class, Code, Permit, Refusal, Reply, Status};
use realm_history::Undo;
use tokio::sync::{oneshot, watch};

use super::hosted::Hosted;
use super::{Asker, Context, Link, Span, history};
use crate::exec::Exec;
use crate::files::Files;
use crate::rules::Proposal;
use crate::{Attached, Listener};

pub enum Work {
    Call(Call, Option<Listener>),
    /// With a way of its own to the user.
    Asking(Box<Work>, Asker),
    Attached(Attached),
    Hosted(Hosted),
    Undo(Undo),
    /// Goes through the core too, so that it is answered and audited like any other.
    Invalid(Refusal),
}

/// What the driver lends to one call.
pub struct Means {
    pub context: Arc<Context>,
    pub link: Option<Arc<Link>>,
    /// How the history shows it.
    pub call: realm_history::Call,
    pub first_checkpoint: watch::Receiver<Option<u64>>,
    pub status: Status,
    pub aborted: oneshot::Receiver<Refusal>,
}

impl Means {
    pub async fn await_first_checkpoint(&mut self) -> Result<(), Refusal> {
        tokio::select! {
            biased;
            _ = self.first_checkpoint.wait_for(Option::is_none) => Ok(()),
            Ok(refusal) = &mut self.aborted => Err(refusal),
        }
    }

    async fn into_exec(mut self, link: Arc<Link>) -> Result<Exec, Refusal> {
        self.await_first_checkpoint().await?;
        Ok(Exec { context: self.context, link, call: self.call, aborted: self.aborted })
    }
}

impl Work {
    pub fn new(parsed: Result<Call, Refusal>, listener: Option<Listener>) -> Self {
        parsed.map_or_else(Self::Invalid, |call| Self::Call(call, listener))
    }

    pub fn class(&self) -> Class {
        match self {
            Self::Call(call, _) => call.tool().class(),
            Self::Asking(work, _) => work.class(),
            Self::Attached(_) => Class::Command,
            Self::Hosted(hosted) => hosted.class(),
            Self::Undo(undo) if !undo.dry_run => Class::Command,
            Self::Undo(_) | Self::Invalid(_) => Class::Observe,
        }
    }

    fn proposal(&mut self, workspace: &Path) -> Option<Proposal> {
        match self {
            Self::Call(call, _) => Proposal::of_call(call, workspace),
            Self::Asking(work, asker) => Some(work.proposal(workspace)?.asking(asker.clone())),
            Self::Attached(attached) => Some(Proposal::of_attached(attached, workspace)),
            Self::Hosted(hosted) => hosted.needs.proposal.take(),
            _ => None,
        }
    }

    pub async fn run(mut self, permit: Option<Permit>, mut means: Means) -> Result<Reply, Refusal> {
        let proposal = self.proposal(&means.context.layout.workspace);
        means.context.check_rules(proposal, &mut means.aborted).await?;
        let (context, link) = (Arc::clone(&means.context), means.link.clone());
        match (if let Self::Asking(work, _) = self { *work } else { self }, permit, link) {
            (Self::Invalid(refusal), ..) => Err(refusal),
            (Self::Hosted(hosted), permit, _) => hosted.run(permit, means).await,
            (Self::Undo(undo), permit, Some(_)) if permit.is_some() || undo.dry_run => {
                history::undo(undo, means).await
            }
            (Self::Call(Call::Status(_), _), _, link) => {
                let footnote =
                    link.as_ref().map(|link| crate::gaps::footnote(&context.layout, &link.strength.borrow()));
                let status =
                    Status { reason: means.status.reason + &footnote.unwrap_or_default(), ..means.status };
                let jobs = link.map(|_| crate::jobs::read(&context.layout)).into_iter().flatten();
                let jobs = jobs.filter(|job| job.background).collect();
                // A checkpoint that is over in a moment is not worth a word.
                let first_checkpoint_files = means.first_checkpoint.borrow().filter(|files| *files > 0);
                Ok(Reply::Status(Status { jobs, first_checkpoint_files, ..status }))
            }
            (Self::Call(Call::Read(args), _), ..) => {
                on_files(context, move |files| files.read(&args)).await.map(Reply::Read)
            }
            (Self::Call(Call::List(args), _), ..) => {
                on_files(context, move |files| files.list(&args)).await.map(Reply::List)
            }
            (Self::Call(Call::Write(args), _), Some(permit), _) => {
                let span = Span::prepare(&mut means, &permit).await?;
                on_files(context, move |files| files.write(permit, span, args)).await.map(Reply::Write)
            }
            (Self::Call(Call::Exec(args), listener), Some(permit), Some(link)) => {
                let _turn = tokio::select! {
                    biased;
                    turn = context.commands.acquire() => turn,
                    Ok(refusal) = &mut means.aborted => return Err(refusal),
                };
                means.into_exec(link).await?.run(permit, args, listener).await
            }
            (Self::Attached(attached), Some(permit), Some(link)) => {
                means.into_exec(link).await?.run_attached(permit, attached).await
            }
            _ => Err(Refusal::new(
                Code::SandboxUnavailable,
                "the call was started without its permit or its realm",
            )),
        }
    }
}

/// A slow disk must not hold up `status`.
pub(super) async fn on_files<T: Send + 'static>(
    context: Arc<Context>,
    tool: impl FnOnce(&Files<'_>) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let done = tokio::task::spawn_blocking(move || tool(&context.files())).await;
    done.unwrap_or_else(|error| Err(Refusal::new(Code::IoFailed, error.to_string())))
}
