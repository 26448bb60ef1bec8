//! What the world tells [`step`](crate::step).

use jiff::Timestamp;

use crate::{Attempt, CallId, Class, Refusal, Settings, Timer};

/// An input and the time at which it happened.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub at: Timestamp,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The surface wants a realm. Acts only on an unbound session.
    Start,
    /// The surface is closing, or the user took the realm down.
    Stop {
        reason: String,
    },
    /// The attempt's sandbox is up and self-tested. `gap` names a promised protection that is missing.
    /// The first report answers the launch; later ones have higher numbers.
    Health {
        attempt: Attempt,
        report: u32,
        gap: Option<String>,
    },
    /// The attempt's sandbox could not start, or is gone.
    Down {
        attempt: Attempt,
        cause: String,
    },
    /// Nothing is left of the attempt.
    TornDown(Attempt),
    TimerFired(Timer),
    /// The policy file was read again.
    Policy(Result<Settings, Refusal>),
    Call {
        call: CallId,
        class: Class,
    },
    /// The entry that [`Effect::Audit`](crate::Effect::Audit) asked for is written, or why it is not.
    Audited {
        call: CallId,
        result: Result<(), String>,
    },
    /// The work of a call has ended, well or badly.
    Finished(CallId),
    /// The caller no longer wants the result.
    Cancel(CallId),
}
