//! The bounds that keep an exploration finite. They limit what is counted, never how long a path is.

use std::time::Duration;

use realm_core::{Class, MAX_RECONNECTS, Mode, Settings};

use crate::{Check, witnesses};

/// The unit in which the startup budget passes.
pub const TICK: Duration = Duration::from_secs(1);
/// Two, so that there is a moment at which the budget is partly spent.
pub const BUDGET_TICKS: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub name: &'static str,
    /// Launches in all.
    pub attempts: u32,
    /// Self-tests of each sandbox.
    pub reports: u32,
    /// Calls in all. They may all be in flight at once.
    pub calls: u64,
    pub classes: &'static [Class],
    pub queue_limit: usize,
    pub witnesses: &'static [Check],
}

impl Scope {
    /// Health that comes and goes, and reports that overtake one another.
    pub const LIFECYCLE: Self = Self {
        name: "lifecycle",
        attempts: 3,
        reports: 3,
        calls: 2,
        classes: &[Class::Retry],
        queue_limit: 1,
        witnesses: witnesses::LIFECYCLE,
    };

    /// A first start, every automatic attempt, and one attempt more.
    pub const BACKOFF: Self = Self {
        name: "backoff",
        attempts: MAX_RECONNECTS + 2,
        reports: 2,
        calls: 1,
        witnesses: witnesses::BACKOFF,
        ..Self::CALLS
    };

    /// Every pair of calls, through a loss, a degradation or a recovery.
    pub const CALLS: Self = Self {
        name: "calls",
        attempts: 3,
        reports: 2,
        calls: 2,
        classes: &[Class::Observe, Class::Retry, Class::Change, Class::Command],
        queue_limit: 1,
        witnesses: witnesses::CALLS,
    };

    /// Several calls that wait together, and one too many.
    pub const QUEUE: Self = Self {
        name: "queue",
        attempts: 2,
        reports: 1,
        calls: 3,
        classes: &[Class::Retry, Class::Change, Class::Command],
        queue_limit: 2,
        witnesses: witnesses::QUEUE,
    };

    pub const ALL: [Self; 4] = [Self::LIFECYCLE, Self::BACKOFF, Self::CALLS, Self::QUEUE];

    pub fn settings(&self, mode: Mode) -> Settings {
        Settings {
            mode,
            startup_budget: TICK * BUDGET_TICKS,
            queue_wait: TICK,
            queue_limit: self.queue_limit,
        }
    }
}
