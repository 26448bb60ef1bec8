//! One admitted call, from its admission to its end.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use napi_derive::napi;
use realm_core::Refusal;
use realm_engine::rules::{Action, Proposal};
use realm_engine::{Finished, Leave, Needs, Session};
use serde_json::Value;

use crate::confine::Confined;
use crate::{refused, view};

/// A file that `edit` or `write` is about to change, in the shape of OMP's `EditWriteRequest`.
#[napi(object)]
pub struct FileWrite {
    pub path: String,
    pub display_path: String,
    pub move_to: Option<String>,
    pub content: Option<String>,
}

#[napi]
pub struct Ticket {
    session: Session,
    leave: Option<Leave>,
    confined: Confined,
    proposal: Option<Proposal>,
    refusal: Mutex<Option<Refusal>>,
    finished: Mutex<Option<Finished>>,
}

/// What the shim does before it lets the tool run.
#[napi(object)]
pub struct Terms {
    pub warning: Option<String>,
    pub input: Option<Value>,
    pub python: Option<String>,
}

impl Ticket {
    fn stop(&self, refusal: Refusal) -> napi::Error {
        refused(self.refusal.lock().unwrap_or_else(PoisonError::into_inner).insert(refusal))
    }

    pub fn new(session: Session, leave: Leave, confined: Confined, proposal: Option<Proposal>) -> Self {
        Self {
            session,
            leave: Some(leave),
            confined,
            proposal,
            refusal: Mutex::default(),
            finished: Mutex::default(),
        }
    }
}

#[napi]
impl Ticket {
    #[napi(catch_unwind)]
    pub fn terms(&self) -> Terms {
        let warning = self.leave.as_ref().and_then(|leave| leave.warning.as_deref());
        Terms {
            warning: warning.map(|warning| format!("realm: warning: {}", view::printable(warning))),
            input: self.confined.input.clone(),
            python: self.confined.python.clone(),
        }
    }

    /// Judges a file by the path and content that OMP has worked out, however the call spelled them.
    #[napi(catch_unwind)]
    pub fn check_write(&self, write: FileWrite) -> napi::Result<()> {
        // Such a name, and where it moves to, was judged at admission.
        if write.display_path.starts_with("local:/")
            && !Path::new(&write.path).starts_with(&self.session.layout().workspace)
        {
            return Ok(());
        }
        let content = write.content.unwrap_or_default().into_bytes();
        let files = [write.path].into_iter().chain(write.move_to);
        let writes = files.map(|file| (PathBuf::from(file), content.clone())).collect();
        let checked = self.session.check(&Needs { writes, ..Needs::default() });
        checked.map_err(|refusal| self.stop(refusal))
    }

    /// Puts an edit through the instruction gate again, now that its text is known.
    #[napi(catch_unwind)]
    pub async fn check_rules(&self, write: FileWrite) -> napi::Result<()> {
        let Some(mut proposal) = self.proposal.clone() else { return Ok(()) };
        let path = PathBuf::from(write.path);
        proposal.call.is_preview = false;
        proposal.call.actions = match (write.content, write.move_to) {
            (None, _) => vec![Action::Delete { path }],
            (content, None) => vec![Action::Write { path, content }],
            // What a file held before it moved is not new.
            (content, Some(to)) => vec![
                Action::Write { path: path.clone(), content },
                Action::Write { path: to.into(), content: None },
                Action::Delete { path },
            ],
        };
        self.session.judge(proposal).await.map_err(|refusal| self.stop(refusal))
    }

    /// Throws the refusal that stopped the tool on its way, if one did.
    #[napi(catch_unwind)]
    pub fn finish(&mut self, failed: bool) -> napi::Result<()> {
        let ending =
            self.refusal.get_mut().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(failed), Err);
        if let Some(leave) = self.leave.take() {
            // What `write` and `edit` change was judged in full beforehand.
            let is_opaque = self.proposal.as_ref().is_some_and(|it| {
                !matches!(it.call.tool.as_str(), "bash" | "edit")
                    && !it.call.actions.iter().any(|it| matches!(it, Action::Write { content: Some(_), .. }))
            });
            self.finished = Mutex::new(Some(leave.finish(ending.clone())).filter(|_| is_opaque));
        }
        ending.map(drop).map_err(|refusal| refused(&refusal))
    }

    #[napi(catch_unwind)]
    pub fn needs_review(&self) -> bool {
        self.finished.lock().is_ok_and(|it| it.is_some())
    }

    /// The note for a call that broke a rule in a way that its input did not show.
    #[napi(catch_unwind)]
    pub async fn review(&self) -> Option<String> {
        let finished = self.finished.lock().ok()?.take()?;
        Some(format!("realm: {}", self.session.review(finished, self.proposal.clone()?).await?))
    }
}
