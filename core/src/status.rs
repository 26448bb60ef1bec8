//! What the user is told about the realm.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Mode, Phase, State};

/// The only source of the status that any surface shows.
pub fn display_status(state: &State) -> Status {
    Status {
        label: if state.phase.is_up() { Label::Active } else { Label::Disconnected },
        degraded: state.phase == Phase::Degraded,
        state: state.phase,
        mode: state.mode(),
        reason: state.reason.clone(),
        last_transition_at: state.since,
        jobs: Vec::new(),
        first_checkpoint_files: None,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub label: Label,
    /// The realm is up, but a promised protection is missing.
    pub degraded: bool,
    pub state: Phase,
    pub mode: Mode,
    /// Why the realm is in this state.
    pub reason: String,
    /// When the state last changed, in RFC 3339.
    #[schemars(with = "String")]
    pub last_transition_at: Timestamp,
    /// What runs in the background, if anything. The `status` tool fills it in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Job>,
    /// While the first checkpoint is taken, how many files it has seen. Mutations wait for it, and reads do not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_checkpoint_files: Option<u64>,
}

/// A process that runs in the realm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    /// As commands see it, and can signal it.
    pub pid: u32,
    pub command: String,
    /// When the call that started it began, in RFC 3339.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// No call waits for it.
    pub background: bool,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.background { "background" } else { "foreground" };
        write!(f, "{}  {state}  since {:.0}  {}", self.pid, self.started_at, self.command)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}: {}", self.label, if self.degraded { " (degraded)" } else { "" }, self.reason)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Label {
    #[serde(rename = "realm active")]
    Active,
    #[serde(rename = "realm disconnected")]
    Disconnected,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
