//! What a session knows between two events.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Refusal;

/// The whole state of one session. Only [`step`](crate::step) changes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub(crate) phase: Phase,
    pub(crate) reason: String,
    pub(crate) since: Timestamp,
    pub(crate) settings: Settings,
    pub(crate) policy_fault: Option<Refusal>,
    pub(crate) attempt: Attempt,
    /// The budget that this attempt began with, which a policy reload does not change.
    pub(crate) budget: Duration,
    /// The newest health report of this attempt, so that an older one cannot overrule it.
    pub(crate) newest_report: Option<u32>,
    /// Automatic attempts made since a running realm was lost; `None` unless another may follow.
    pub(crate) reconnects: Option<u32>,
    pub(crate) calls: BTreeMap<CallId, Tracked>,
}

impl State {
    /// An unbound session.
    pub fn new(settings: Settings, at: Timestamp) -> Self {
        Self {
            phase: Phase::Unbound,
            reason: "not started".into(),
            since: at,
            settings,
            policy_fault: None,
            attempt: Attempt(0),
            budget: settings.startup_budget,
            newest_report: None,
            reconnects: None,
            calls: BTreeMap::new(),
        }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The mode in force. A broken policy cannot loosen it.
    pub fn mode(&self) -> Mode {
        if self.policy_fault.is_some() { Mode::Required } else { self.settings.mode }
    }

    /// The latest attempt; zero before the first.
    pub fn attempt(&self) -> Attempt {
        self.attempt
    }
}

/// Where a session is in its lifecycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Unbound,
    Connecting,
    Active,
    Degraded,
    Error,
    Stopping,
}

impl Phase {
    /// Whether the sandbox is running and has passed its self-test.
    pub fn is_up(self) -> bool {
        matches!(self, Self::Active | Self::Degraded)
    }

    pub(crate) fn holds_sandbox(self) -> bool {
        self == Self::Connecting || self.is_up()
    }
}

/// What a mutation meets while the realm is not active: a refusal (`required`) or a warning (`advisory`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Required,
    Advisory,
}

/// The part of the user's policy that the lifecycle depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    pub mode: Mode,
    pub startup_budget: Duration,
    /// How long a call waits for a realm that is still connecting.
    pub queue_wait: Duration,
    /// How many calls may wait at once.
    pub queue_limit: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            startup_budget: Duration::from_secs(10),
            queue_wait: Duration::from_secs(2),
            queue_limit: 256,
        }
    }
}

/// Numbers one try at reaching a sandbox. Replies carry it, which fences off those of earlier tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attempt(pub u32);

/// Names one call. The driver never uses an id twice, and a later call gets a higher one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub u64);

/// All that the guard sees of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Changes nothing, so no state holds it back.
    Observe,
    /// Asks for a new attempt.
    Retry,
    /// Changes files, and could do so without a sandbox.
    Change,
    /// Runs a program, which never happens outside the sandbox.
    Command,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tracked {
    pub class: Class,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    Waiting,
    Auditing,
    Running,
    Aborting,
}
