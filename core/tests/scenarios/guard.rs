use realm_core::{Class, Code, Effect, Mode, Phase, Refusal};

use crate::session::{CALL, PHASES, Session};

fn decision(mode: Mode, phase: Phase, class: Class) -> Result<Option<String>, Refusal> {
    let mut session = Session::in_phase(phase);
    session.set_mode(mode);
    session.mutate(CALL, class)
}

#[test]
fn an_active_realm_permits_without_a_warning() {
    for mode in [Mode::Required, Mode::Advisory] {
        for class in [Class::Change, Class::Command] {
            assert_eq!(decision(mode, Phase::Active, class), Ok(None));
        }
    }
}

#[test]
fn required_mode_refuses_elsewhere_with_the_status_and_a_way_out() {
    let doctor = "Use `retry`; if that does not help, `realm doctor` prints the fix.";
    for (phase, code, way_out) in [
        (Phase::Unbound, Code::RealmUnbound, "Use `retry` to start the realm."),
        (Phase::Connecting, Code::RealmNotActive, "Try again in a moment."),
        (Phase::Degraded, Code::RealmNotActive, doctor),
        (Phase::Error, Code::RealmNotActive, doctor),
        (Phase::Stopping, Code::RealmStopping, "Try again in a moment."),
    ] {
        let message = format!("{}. Nothing was run or changed. {way_out}", Session::in_phase(phase).status());
        let refusal = Refusal { code, message, retryable: true };
        for class in [Class::Change, Class::Command] {
            assert_eq!(decision(Mode::Required, phase, class), Err(refusal.clone()));
        }
    }
}

#[test]
fn advisory_mode_makes_changes_elsewhere_with_a_warning() {
    for phase in PHASES.into_iter().filter(|phase| *phase != Phase::Active) {
        let status = Session::in_phase(phase).status();
        let warning = format!("{status}. The call went ahead because the mode is advisory.");
        assert_eq!(decision(Mode::Advisory, phase, Class::Change), Ok(Some(warning)));
    }
}

#[test]
fn advisory_mode_runs_commands_only_in_a_sandbox() {
    let warning = "realm active (degraded): no Landlock. The call went ahead because the mode is advisory.";
    assert_eq!(decision(Mode::Advisory, Phase::Degraded, Class::Command), Ok(Some(warning.into())));
    for phase in [Phase::Unbound, Phase::Connecting, Phase::Error, Phase::Stopping] {
        assert_eq!(
            decision(Mode::Advisory, phase, Class::Command).unwrap_err().code,
            Code::SandboxUnavailable
        );
    }
}

#[test]
fn no_phase_holds_back_a_call_that_changes_nothing() {
    for phase in PHASES {
        assert_eq!(Session::in_phase(phase).call(CALL, Class::Observe), [Effect::Observe(CALL)]);
    }
}
