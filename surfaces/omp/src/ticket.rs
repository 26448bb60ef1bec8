//! One admitted call, from its admission to its end.

use std::path::{Path, PathBuf};

use napi_derive::napi;
use realm_core::Refusal;
use realm_engine::{Leave, Needs, Session};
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
    refusal: Option<Refusal>,
}

/// What the shim does before it lets the tool run.
#[napi(object)]
pub struct Terms {
    pub warning: Option<String>,
    pub input: Option<Value>,
    pub python: Option<String>,
}

impl Ticket {
    pub fn new(session: Session, leave: Leave, confined: Confined) -> Self {
        Self { session, leave: Some(leave), confined, refusal: None }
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
    pub fn check_write(&mut self, write: FileWrite) -> napi::Result<()> {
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
        checked.map_err(|refusal| refused(self.refusal.insert(refusal)))
    }

    /// Throws the refusal that stopped the tool on its way, if one did.
    #[napi(catch_unwind)]
    pub fn finish(&mut self, failed: bool) -> napi::Result<()> {
        let ending = self.refusal.take().map_or(Ok(failed), Err);
        if let Some(leave) = self.leave.take() {
            leave.finish(ending.clone());
        }
        ending.map(drop).map_err(|refusal| refused(&refusal))
    }
}
