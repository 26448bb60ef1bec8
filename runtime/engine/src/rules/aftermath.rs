//! Tells, from the checkpoints around a call, which rules it broke.

use std::sync::Arc;

use realm_history::Contents;
use realm_rules::Action;
use realm_rules::aftermath::{self, Changed};
use realm_sandbox::Command;

use super::Proposal;
use crate::Session;
use crate::process::history_folder;
use crate::session::{Context, Finished};
use crate::wire::Recorded;

impl Context {
    /// Adds to the note of a command that has ended.
    pub(crate) async fn review_command(self: &Arc<Self>, command: &Command, recorded: &mut Recorded) {
        if !recorded.changes.is_empty() {
            let argv = command.argv.iter().map(|word| word.to_string_lossy().into()).collect();
            let action =
                Action::Argv { argv, stdin: String::new(), cwd: command.cwd.clone(), variables: Vec::new() };
            let broken = self.review(Some(action), recorded).await;
            recorded.note = [recorded.note.take(), broken]
                .into_iter()
                .flatten()
                .reduce(|first, second| first + " Also, " + &second);
        }
    }

    async fn review(self: &Arc<Self>, action: Option<Action>, recorded: &mut Recorded) -> Option<String> {
        let (step, changes) = (recorded.step?, std::mem::take(&mut recorded.changes));
        if self.rules.gate.is_warm() && !aftermath::is_watched(&self.rules.gate.snapshot().ok()?.rules) {
            return None;
        }
        let contents = Contents::new(history_folder(&self.layout));
        let review = self.hear_apart(move |hearing| {
            let changed = |it: &realm_history::Change| Changed {
                path: hearing.gate.site.workspace.join(&it.path),
                existed: it.before.is_some(),
                exists: it.after.is_some(),
            };
            let before = |index: usize| contents.text(changes[index].before.as_ref()?);
            hearing.after(action.as_ref(), changes.iter().map(changed).collect(), &before, step)
        });
        review.await.ok()?
    }
}

impl Session {
    /// The note for a call that a host carried out, if that broke a rule.
    pub async fn review(&self, finished: Finished, proposal: Proposal) -> Option<String> {
        let mut recorded = tokio::task::spawn_blocking(|| finished.recorded()).await.ok()?;
        self.context().review(proposal.call.actions.into_iter().next(), &mut recorded).await
    }
}
