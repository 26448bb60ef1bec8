//! What an undo reports. It is the user's command and no tool, so it has no schema.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::printable;

const MAX_CHANGES_SHOWN: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UndoReply {
    /// The undo's own number. A dry run has none.
    pub step: Option<u64>,
    pub is_redo: bool,
    pub steps: Vec<Reverted>,
    /// What it did to the workspace, or would do.
    pub changes: Vec<UndoChange>,
    /// How many further changes are not listed.
    pub more_changes: usize,
    /// What stays as it is, what was forced, and what is in doubt.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reverted {
    pub step: u64,
    pub call: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UndoChange {
    /// `added`, `deleted`, `changed`, `mode` or `renamed`.
    pub change: String,
    pub path: String,
}

impl fmt::Display for UndoChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<7} {}", self.change, printable(&self.path))
    }
}

impl fmt::Display for UndoReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match (self.step, self.is_redo) {
            (Some(_), false) => "undid",
            (Some(_), true) => "redid",
            (None, false) => "would undo",
            (None, true) => "would redo",
        };
        let steps = self.steps.iter().rev().map(|it| format!("{verb} {}: {}", it.step, printable(&it.call)));
        let shown =
            self.changes.iter().take(if self.step.is_some() { MAX_CHANGES_SHOWN } else { usize::MAX });
        let more = self.changes.len() + self.more_changes - shown.len();
        let lines: Vec<_> = steps
            .chain(shown.map(|change| format!("  {change}")))
            .chain((more > 0).then(|| format!("  and {more} more")))
            .chain(self.changes.is_empty().then(|| "  no file to change".into()))
            .chain(self.notes.iter().map(|note| printable(note)))
            .collect();
        f.write_str(&lines.join("\n"))
    }
}

/// How far the first checkpoint has come, for those who wait.
pub fn first_checkpoint(files: u64) -> String {
    format!("taking the first checkpoint, {files} files so far")
}
