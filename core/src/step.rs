//! The transition function.

use jiff::Timestamp;

use crate::{Effect, Event, Input, Phase, State, Timer};

/// The whole lifecycle and guard.
///
/// # The driver's side
///
/// - Feed events one at a time, and carry out the effects of each in order.
/// - Reports about an attempt (`Health`, `Down`, `TornDown`) may come late, twice, out of order or never.
/// - An armed timer fires unless it is disarmed. One that fires in spite of being disarmed does no harm.
/// - `Audit` is always followed by `Audited`, and `Observe` and `Mutate` by `Finished`.
///
/// In return every `Call` gets exactly one `Answer`.
pub fn step(state: State, event: Event) -> (State, Vec<Effect>) {
    let mut next = Transition { state, at: event.at, effects: Vec::new() };
    match event.input {
        Input::Start if next.state.phase == Phase::Unbound => next.connect(),
        Input::Start => {}
        Input::Stop { reason } => next.stop(reason),
        Input::Health { attempt, report, gap } => next.health(attempt, report, gap),
        Input::Down { attempt, cause } => next.down(attempt, cause),
        Input::TornDown(attempt) => next.torn_down(attempt),
        Input::TimerFired(Timer::Queue(call)) => next.stop_waiting(call),
        Input::TimerFired(timer) => next.phase_timer_fired(timer),
        Input::Policy(policy) => next.reload(policy),
        Input::Call { call, class } => next.admit(call, class),
        Input::Audited { call, result } => next.audited(call, result),
        Input::Finished(call) => next.finished(call),
        Input::Cancel(call) => next.cancel(call),
    }
    (next.state, next.effects)
}

/// One step under way.
pub(crate) struct Transition {
    pub state: State,
    pub at: Timestamp,
    pub effects: Vec<Effect>,
}
