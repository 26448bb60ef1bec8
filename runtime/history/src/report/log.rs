//! `realm log`.

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use realm_core::{UndoChange, printable};
use serde::Serialize;

use super::{describe, list, numbers};
use crate::journal::Kind;
use crate::timeline::{Timeline, left_out_of, net_changes};

const MAX_CHANGES_SHOWN: usize = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Logged {
    pub id: u64,
    pub at: Timestamp,
    /// `call`, `undo` or `betweenCalls`.
    pub kind: &'static str,
    pub surface: String,
    pub call: String,
    pub audit_id: String,
    pub result: String,
    pub undone_by: Option<u64>,
    pub changes: Vec<UndoChange>,
    pub not_undoable: Vec<String>,
    /// Other calls that ran, or had a process running, when some of the changes were made.
    pub overlaps: BTreeSet<u64>,
}

/// The last `count` steps, the oldest first. Only in a realm that `is_up` can a step be running.
pub fn log(timeline: &Timeline, count: usize, is_up: bool) -> Vec<Logged> {
    let all = timeline.steps.iter().rev().map(|(id, step)| {
        let batches = timeline.batches_of(&[*id].into());
        let changes = net_changes(&batches);
        let others =
            batches.iter().flat_map(|batch| batch.steps.iter().chain(&batch.jobs)).filter(|it| *it != id);
        let (kind, unfinished) = match step.kind {
            Kind::BetweenCalls => ("betweenCalls", ""),
            ref kind => (
                if *kind == Kind::Call { "call" } else { "undo" },
                if step.is_open && is_up { "running" } else { "outcome unknown" },
            ),
        };
        Logged {
            id: *id,
            at: step.at,
            kind,
            surface: step.call.surface.clone(),
            call: step.summary().into(),
            audit_id: step.call.id.clone(),
            result: step.result.clone().unwrap_or(unfinished.into()),
            undone_by: step.undone_by,
            not_undoable: left_out_of(&changes, &batches).into_keys().collect(),
            changes: describe(&changes),
            overlaps: others.copied().collect(),
        }
    });
    let mut last: Vec<_> =
        all.filter(|it| !it.result.is_empty() || !it.changes.is_empty()).take(count).collect();
    last.reverse();
    last
}

impl fmt::Display for Logged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, at, surface, call, result, changes, .. } = self;
        write!(f, "{id:<4} {at:.0}  {:<3}  {}", printable(surface), printable(call))?;
        let marks = Some(result.clone()).filter(|it| !it.is_empty()).into_iter();
        let marks: Vec<_> = marks.chain(self.undone_by.map(|undo| format!("undone by {undo}"))).collect();
        if !marks.is_empty() {
            write!(f, "  [{}]", printable(&marks.join("; ")))?;
        }
        changes.iter().take(MAX_CHANGES_SHOWN).try_for_each(|change| write!(f, "\n       {change}"))?;
        if changes.len() > MAX_CHANGES_SHOWN {
            write!(f, "\n       and {} more", changes.len() - MAX_CHANGES_SHOWN)?;
        }
        if !self.not_undoable.is_empty() {
            write!(
                f,
                "\n       cannot be undone: {}",
                list(self.not_undoable.iter().map(|it| printable(it)), ", ")
            )?;
        }
        if !self.overlaps.is_empty() {
            write!(
                f,
                "\n       call {} ran too, so who made these changes is not known",
                numbers(self.overlaps.clone())
            )?;
        }
        Ok(())
    }
}
