//! Calls that a host carries out with tools of its own. Realm judges and records them, and the host acts.

use std::path::PathBuf;
use std::sync::Arc;

use realm_core::{Class, Code, Grant, Kind, Mode, Outcome, Permit, Refusal, Reply};
use realm_sandbox::Denial;
use realm_sandbox::destination::{Destination, Reach};
use serde_json::Value;
use tokio::sync::oneshot;

use super::work::{Means, Work, on_files};
use super::{Session, Span};
use crate::files::Files;

/// What a call of a host's tool would do. Paths are absolute, and the host's.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Needs {
    /// It changes something or runs a program, whether or not `writes` can tell where.
    pub mutates: bool,
    /// Whatever it changes goes through another call, which takes the checkpoints.
    pub is_wrapper: bool,
    pub reads: Vec<PathBuf>,
    /// Each with as much of its new content as is known.
    pub writes: Vec<(PathBuf, Vec<u8>)>,
    pub urls: Vec<String>,
    /// Why it can be neither confined nor checked, and what to do instead.
    pub unchecked: Option<String>,
    /// The surface could not make sense of it, or knows that it leads out of the realm.
    pub refusal: Option<Refusal>,
    /// What the project's rules are to judge.
    #[serde(skip)]
    pub proposal: Option<crate::rules::Proposal>,
}

/// Lets the host carry out one call, which stays open in the core until [`Self::finish`].
pub struct Leave {
    /// Must reach both the user and the model.
    pub warning: Option<String>,
    /// Whether there is a sandbox to run programs in. Only advisory mode gives leave without one.
    pub has_sandbox: bool,
    span: Option<Span>,
    ended: oneshot::Sender<Result<Reply, Refusal>>,
}

/// A call that the host has ended, for [`Session::review`].
pub struct Finished(Option<Span>);

pub struct Hosted {
    pub needs: Needs,
    host: oneshot::Sender<Leave>,
}

impl Session {
    /// The path and network policy alone, at once and with no audit entry. It gives no leave to mutate.
    pub fn check(&self, needs: &Needs) -> Result<(), Refusal> {
        self.door.as_ref().map_or_else(|| needs.check(&self.driver.context.files()), |door| door.check(needs))
    }

    /// Takes a call through the guard, the audit log and the policy. `as_sent` is what the log shows.
    pub async fn admit(&self, as_sent: Value, needs: Needs) -> Result<Leave, Refusal> {
        if let Some(door) = &self.door {
            return door.admit(&as_sent, needs).await;
        }
        let (host, leave) = oneshot::channel();
        let driver = Arc::clone(&self.driver);
        let answer =
            tokio::spawn(async move { driver.submit(Work::Hosted(Hosted { needs, host }), &as_sent).await });
        match leave.await {
            Ok(leave) => Ok(leave),
            Err(_) => match answer.await {
                Ok(Outcome::Refused { refused }) => Err(refused),
                _ => Err(Refusal::new(Code::IoFailed, "the call broke off inside Realm")),
            },
        }
    }
}

impl Leave {
    /// For a call whose checkpoints another session takes. Also returns how it ends.
    pub(super) fn without_span(
        warning: Option<String>,
        has_sandbox: bool,
    ) -> (Self, oneshot::Receiver<Result<Reply, Refusal>>) {
        let (ended, end) = oneshot::channel();
        (Self { warning, has_sandbox, span: None, ended }, end)
    }

    /// Like [`Self::finish`], and returns once the checkpoint after the call stands.
    pub(crate) async fn finish_and_wait(self, failed: Result<bool, Refusal>) {
        let finished = self.finish(failed);
        let _ = tokio::task::spawn_blocking(|| finished.recorded()).await;
    }

    /// Takes whether the host's tool failed, or the refusal that stopped it on its way.
    pub fn finish(mut self, failed: Result<bool, Refusal>) -> Finished {
        self.span.iter_mut().for_each(|span| span.finish(failed == Ok(false)));
        let _ = self.ended.send(failed.map(|failed| Reply::Hosted { failed }));
        Finished(self.span)
    }
}

impl Finished {
    /// Waits for the checkpoint after the call.
    pub(crate) fn recorded(self) -> crate::wire::Recorded {
        self.0.map(Span::recorded).unwrap_or_default()
    }
}

impl Needs {
    /// Whether the call is one that no state of the realm holds back.
    pub fn only_observes(&self) -> bool {
        !self.mutates && self.writes.is_empty() && self.unchecked.is_none()
    }

    /// The files that it changes, if it names them.
    fn scope(&self, files: &Files<'_>) -> Option<Vec<PathBuf>> {
        let resolved = self.writes.iter().map(|(path, _)| Some(files.resolve(path).ok()?.path));
        resolved.collect::<Option<Vec<_>>>().filter(|paths| !paths.is_empty() && self.unchecked.is_none())
    }

    fn check(&self, files: &Files<'_>) -> Result<(), Refusal> {
        self.refusal.clone().map_or(Ok(()), Err)?;
        self.urls.iter().try_for_each(|url| check_url(url, files))?;
        self.reads.iter().try_for_each(|path| files.resolve_on_host(path).map(drop))?;
        self.writes
            .iter()
            .try_for_each(|(path, content)| files.resolve_on_host(path)?.check_writable(content))
    }
}

impl Hosted {
    /// Never `Command`: the host's own tool can run without a sandbox, and does in advisory mode.
    pub fn class(&self) -> Class {
        if self.needs.only_observes() { Class::Observe } else { Class::Change }
    }

    pub async fn run(self, permit: Option<Permit>, mut means: Means) -> Result<Reply, Refusal> {
        let (Self { needs, host }, context) = (self, Arc::clone(&means.context));
        let (mode, has_sandbox) = (means.status.mode, means.status.state.is_up());
        let mut warning = permit.as_ref().and_then(Permit::warning).map(str::to_owned);
        match (&needs.unchecked, mode) {
            (None, _) => {}
            (Some(why), Mode::Required) => {
                return Err(Refusal::new(Code::PolicyDenied, format!("off in required mode: {why}")));
            }
            (Some(why), Mode::Advisory) => {
                warning.get_or_insert(format!("the call went ahead because the mode is advisory, but {why}"));
            }
        }
        let mut span = match permit.filter(|_| !needs.is_wrapper) {
            Some(permit) => Some(Span::prepare(&mut means, &permit).await?),
            None => None,
        };
        if needs.reads.is_empty() && needs.writes.is_empty() && span.is_none() {
            needs.check(&context.files())?;
        } else {
            let begin = move |files: &Files<'_>| {
                needs.check(files)?;
                span.as_mut().map(|span| span.begin(needs.scope(files))).transpose().map(|_| span)
            };
            span = on_files(context, begin).await?;
        }
        let (ended, end) = oneshot::channel();
        let _ = host.send(Leave { warning, has_sandbox, span, ended });
        end.await.unwrap_or_else(|_| Err(Refusal::new(Code::Cancelled, "the host did not tell how it ended")))
    }
}

/// The network policy, for a fetch that the host would make itself. The host also resolves the name itself, so a
/// wildcard, which depends on the address, is not enough.
fn check_url(url: &str, files: &Files<'_>) -> Result<(), Refusal> {
    let refuse =
        |problem: String| Refusal::new(Code::EgressDenied, format!("{url:?} cannot be reached: {problem}"));
    let Destination { host, port } = url.parse().map_err(refuse)?;
    let port = port.ok_or_else(|| refuse("only http and https can be granted to the host's tools".into()))?;
    let exact = Grant::new(Kind::Net, format!("{host}:{port}"));
    match files.grants.check_destination(&host, Some(port)) {
        Ok(Reach::Private) if url.to_ascii_lowercase().starts_with("http") => Ok(()),
        Ok(_) => Err(refuse(
            Denial::new("it", "the host's tools need http or https and an exact name", Some(exact))
                .to_string(),
        )),
        Err(denial) => Err(refuse(denial.to_string())),
    }
}
