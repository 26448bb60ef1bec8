//! What [`step`](crate::step) asks of its driver.

use std::time::Duration;

use crate::{Attempt, CallId, Refusal};

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// Reach a sandbox in the background. Report `Health` or `Down`.
    Launch(Attempt),
    /// Give up the attempt's launch or sandbox, whichever exists. Report `TornDown`. May be repeated.
    TearDown(Attempt),
    /// Report `TimerFired` after this long.
    Arm(Timer, Duration),
    Disarm(Timer),
    /// What [`display_status`](crate::display_status) returns has changed.
    Publish,
    /// Write the call's audit entry. Report `Audited`.
    Audit(CallId),
    /// Carry out a call that changes nothing. Report `Finished`.
    Observe(CallId),
    /// Carry out a mutation. Report `Finished`.
    Mutate(Permit),
    /// End the call's work early if that is safe, with this as its result. `Finished` is still due.
    Abort(CallId, Refusal),
    /// Record the call's outcome and hand it to the caller.
    Answer(CallId, Answer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    StartupBudget(Attempt),
    Backoff(Attempt),
    StopBudget(Attempt),
    Queue(CallId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// Whatever the call's work gave.
    Result,
    /// The present status, and whether this `retry` began an attempt.
    Retried {
        changed: bool,
    },
    Refused(Refusal),
}

/// Leave for one mutation. Only the guard makes one, it cannot be copied, and mutating tools take it by value.
///
/// ```compile_fail
/// let forged = realm_core::Permit { call: realm_core::CallId(1), warning: None };
/// ```
#[derive(Debug, PartialEq, Eq)]
pub struct Permit {
    call: CallId,
    warning: Option<String>,
}

impl Permit {
    pub(crate) fn new(call: CallId, warning: Option<String>) -> Self {
        Self { call, warning }
    }

    pub fn call(&self) -> CallId {
        self.call
    }

    /// Present if the realm is not active. It must reach the caller with the outcome.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }
}
