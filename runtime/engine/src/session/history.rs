//! The user's commands on the history. Only `undo` needs a realm.

use std::io::{self, Write};
use std::os::fd::AsFd;

use realm_core::{Code, Outcome, Refusal, Reply};
use realm_history::report::{self, DiffStyle, Logged};
use realm_history::{AuditLog, Selection, Timeline, Undo};
use realm_sandbox::{AsyncChannel, Secrets};
use serde_json::json;
use tokio::sync::watch;

use super::work::{Means, Work};
use super::{Session, link};
use crate::process::history_folder;
use crate::wire::Request;

impl Session {
    /// The last `count` steps, the oldest first.
    pub fn log(&self, count: usize) -> io::Result<Vec<Logged>> {
        let is_up = link::connect_existing(self.layout()).is_ok();
        Ok(report::log(&Timeline::read(&history_folder(self.layout()))?, count, is_up))
    }

    pub fn diff(
        &self,
        steps: &Selection,
        is_coloured: bool,
        out: &mut dyn Write,
    ) -> io::Result<Result<(), Refusal>> {
        let style = DiffStyle { is_coloured, is_secret: Secrets::is_shaped_like_one };
        report::diff(&history_folder(self.layout()), steps, &style, out)
    }

    pub fn audit_log(&self) -> AuditLog {
        AuditLog::in_folder(&self.layout().own)
    }

    /// Guarded and audited like any mutation, unless it is a dry run.
    pub async fn undo(&self, undo: Undo) -> Outcome {
        let as_sent = json!({ "undo": undo });
        self.driver.submit(Work::Undo(undo), &as_sent).await
    }

    /// While the first checkpoint is taken, how many files it has seen. Mutations wait for it.
    pub fn first_checkpoint(&self) -> watch::Receiver<Option<u64>> {
        self.driver.first_checkpoint.subscribe()
    }
}

/// Once asked for, it is not called off: an undo that stops half-way helps nobody.
pub(super) async fn undo(undo: Undo, mut means: Means) -> Result<Reply, Refusal> {
    means.await_first_checkpoint().await?;
    let asked = async {
        let (channel, far) = AsyncChannel::pair()?;
        means.link.as_ref().ok_or(io::ErrorKind::NotConnected)?.send(&Request::Undo, &[far.as_fd()]).await?;
        drop(far);
        channel.send(&(undo, &means.call), &[]).await?;
        channel.receive::<Result<_, Refusal>>().await
    };
    let lost = |error| {
        let problem = format!("the realm process did not answer ({error}). Run the undo again to finish it");
        Refusal::new(Code::SandboxUnavailable, problem)
    };
    asked.await.map_err(lost)?.0.map(Reply::Undo)
}
