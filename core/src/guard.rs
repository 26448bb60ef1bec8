//! The one mutation decision.

use crate::{Class, Code, Mode, Phase, Refusal, State, display_status};

/// Whether a mutation may go ahead now, and with which warning.
pub(crate) fn decide(state: &State, class: Class) -> Result<Option<String>, Refusal> {
    if state.phase == Phase::Active {
        return Ok(None);
    }
    let status = display_status(state);
    let way_out = match state.phase {
        _ if state.policy_fault.is_some() => "Mend the policy file.",
        Phase::Connecting | Phase::Stopping => "Try again in a moment.",
        Phase::Unbound => "Use `retry` to start the realm.",
        _ => "Use `retry`; if that does not help, `realm doctor` prints the fix.",
    };
    let lacks_sandbox = class == Class::Command && !state.phase.is_up();
    let code = match (state.mode(), state.phase) {
        (Mode::Advisory, _) if !lacks_sandbox => {
            return Ok(Some(format!("{status}. The call went ahead because the mode is advisory.")));
        }
        (Mode::Advisory, _) => Code::SandboxUnavailable,
        (Mode::Required, Phase::Unbound) => Code::RealmUnbound,
        (Mode::Required, Phase::Stopping) => Code::RealmStopping,
        (Mode::Required, _) => Code::RealmNotActive,
    };
    Err(Refusal::new(code, format!("{status}. Nothing was run or changed. {way_out}")))
}
