//! What a call does once the core lets it.

use std::sync::Arc;

use realm_core::{Call, Class, Code, Permit, Refusal, Reply, Status};
use tokio::sync::oneshot;

use super::hosted::Hosted;
use super::{Context, Link};
use crate::exec::Exec;
use crate::files::Files;
use crate::{Attached, Listener};

pub enum Work {
    Call(Call, Option<Listener>),
    Attached(Attached),
    Hosted(Hosted),
    /// Goes through the core too, so that it is answered and audited like any other.
    Invalid(Refusal),
}

/// What the driver lends to one call.
pub struct Means {
    pub context: Arc<Context>,
    pub link: Option<Arc<Link>>,
    pub id: String,
    pub status: Status,
    pub aborted: oneshot::Receiver<Refusal>,
}

impl Work {
    pub fn new(parsed: Result<Call, Refusal>, listener: Option<Listener>) -> Self {
        parsed.map_or_else(Self::Invalid, |call| Self::Call(call, listener))
    }

    pub fn class(&self) -> Class {
        match self {
            Self::Call(call, _) => call.tool().class(),
            Self::Attached(_) => Class::Command,
            Self::Hosted(hosted) => hosted.class(),
            Self::Invalid(_) => Class::Observe,
        }
    }

    pub async fn run(self, permit: Option<Permit>, means: Means) -> Result<Reply, Refusal> {
        let Means { context, link, id, status, aborted } = means;
        let exec = |context, link| Exec { context, link, id, aborted };
        match (self, permit, link) {
            (Self::Invalid(refusal), ..) => Err(refusal),
            (Self::Hosted(hosted), permit, _) => hosted.run(permit, context, status).await,
            (Self::Call(Call::Status(_), _), _, link) => {
                let footnote =
                    link.as_ref().map(|link| crate::gaps::footnote(&context.layout, &link.strength.borrow()));
                let status = Status { reason: status.reason + &footnote.unwrap_or_default(), ..status };
                let jobs = link.map(|_| crate::jobs::read(&context.layout)).into_iter().flatten();
                Ok(Reply::Status(Status { jobs: jobs.filter(|job| job.background).collect(), ..status }))
            }
            (Self::Call(Call::Read(args), _), ..) => {
                on_files(context, move |files| files.read(&args)).await.map(Reply::Read)
            }
            (Self::Call(Call::List(args), _), ..) => {
                on_files(context, move |files| files.list(&args)).await.map(Reply::List)
            }
            (Self::Call(Call::Write(args), _), Some(permit), _) => {
                on_files(context, move |files| files.write(permit, args)).await.map(Reply::Write)
            }
            (Self::Call(Call::Exec(args), listener), Some(permit), Some(link)) => {
                exec(context, link).run(permit, args, listener).await
            }
            (Self::Attached(attached), Some(permit), Some(link)) => {
                exec(context, link).run_attached(permit, attached).await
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
