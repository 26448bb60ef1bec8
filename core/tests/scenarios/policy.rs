use realm_core::Effect::{Arm, Launch, Publish, TearDown};
use realm_core::Timer::StartupBudget;
use realm_core::{CallId, Class, Code, Input, Mode, Phase, Refusal, Settings};

use crate::session::{CALL, FIRST, SECOND, Session, ms};

fn broken() -> Input {
    Input::Policy(Err(Refusal::new(Code::PolicyInvalid, "policy.toml:1: unknown key `mod`")))
}

#[test]
fn a_new_mode_holds_from_the_next_decision_and_is_no_transition() {
    let mut session = Session::in_phase(Phase::Degraded);
    let since = session.status().last_transition_at;
    assert_eq!(session.after(5).set_mode(Mode::Advisory), [Publish]);
    assert_eq!(session.set_mode(Mode::Advisory), []);
    assert_eq!((session.status().mode, session.status().last_transition_at), (Mode::Advisory, since));
    assert!(session.mutate(CALL, Class::Change).is_ok());
    session.set_mode(Mode::Required);
    assert!(session.mutate(CallId(2), Class::Change).is_err());
}

#[test]
fn a_broken_policy_disconnects_and_forces_required_until_it_is_mended() {
    let mut session = Session::in_phase(Phase::Active);
    session.set_mode(Mode::Advisory);
    assert_eq!(session.feed(broken()), [TearDown(FIRST), Publish]);
    assert_eq!(session.feed(broken()), []);
    assert_eq!(session.status().mode, Mode::Required);
    assert_eq!(
        session.mutate(CALL, Class::Change).unwrap_err().to_string(),
        "REALM_NOT_ACTIVE: realm disconnected: POLICY_INVALID: policy.toml:1: unknown key `mod`. \
         Nothing was run or changed. Mend the policy file."
    );
    session.call(CallId(2), Class::Retry);
    assert_eq!((session.state.phase(), session.state.attempt()), (Phase::Error, FIRST));

    assert_eq!(
        session.set_mode(Mode::Advisory),
        [Launch(SECOND), Arm(StartupBudget(SECOND), ms(10_000)), Publish]
    );
    assert_eq!(session.status().mode, Mode::Advisory);
}

#[test]
fn a_policy_starts_no_realm_that_nobody_wants() {
    let mut session = Session::in_phase(Phase::Unbound);
    assert_eq!(session.feed(broken()), []);
    assert_eq!(session.set_mode(Mode::Required), []);
    assert_eq!(session.state.phase(), Phase::Unbound);
}

#[test]
fn a_start_under_a_broken_policy_launches_nothing_and_names_the_mistake() {
    let mut session = Session::in_phase(Phase::Unbound);
    session.feed(broken());
    assert_eq!(session.feed(Input::Start), [Publish]);
    assert_eq!(session.status().reason, "POLICY_INVALID: policy.toml:1: unknown key `mod`");
}

#[test]
fn a_new_budget_holds_from_the_next_attempt() {
    let mut session = Session::in_phase(Phase::Connecting);
    assert_eq!(
        session.feed(Input::Policy(Ok(Settings { startup_budget: ms(50), ..Settings::default() }))),
        []
    );
    session.fire(StartupBudget(FIRST));
    assert!(session.status().reason.ends_with("(10000 ms)"), "{}", session.status());
    assert!(session.call(CALL, Class::Retry).contains(&Arm(StartupBudget(SECOND), ms(50))));
    session.fire(StartupBudget(SECOND));
    assert!(session.status().reason.ends_with("(50 ms)"), "{}", session.status());
}
