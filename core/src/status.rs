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
