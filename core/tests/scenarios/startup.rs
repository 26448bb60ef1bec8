use realm_core::Effect::{Arm, Disarm, Launch, Publish, TearDown};
use realm_core::Timer::{Queue, StartupBudget};
use realm_core::{Class, Input, Label, Phase};
use serde_json::json;

use crate::session::{CALL, FIRST, PHASES, SECOND, Session, ms, retried};

#[test]
fn a_start_launches_in_the_background_with_ten_seconds_to_spend() {
    let mut session = Session::in_phase(Phase::Unbound);
    assert_eq!(session.feed(Input::Start), [Launch(FIRST), Arm(StartupBudget(FIRST), ms(10_000)), Publish]);
    assert_eq!(session.feed(Input::Start), []);
    assert_eq!(session.after(1500).report(0, None), [Disarm(StartupBudget(FIRST)), Publish]);
    assert_eq!(
        json!(session.status()),
        json!({
            "label": "realm active",
            "degraded": false,
            "state": "active",
            "mode": "required",
            "reason": "the sandbox passed its self-test",
            "lastTransitionAt": "1970-01-01T00:00:01.5Z",
        })
    );
}

#[test]
fn each_phase_shows_one_of_two_labels_and_its_reason() {
    assert_eq!(
        PHASES.map(|phase| Session::in_phase(phase).status().to_string()),
        [
            "realm disconnected: not started",
            "realm disconnected: starting the sandbox",
            "realm active: the sandbox passed its self-test",
            "realm active (degraded): no Landlock",
            "realm disconnected: SANDBOX_UNAVAILABLE: no user namespaces",
            "realm disconnected: taken down",
        ]
    );
}

#[test]
fn only_a_transition_moves_the_timestamp() {
    let mut session = Session::in_phase(Phase::Active);
    let before = session.status();
    session.after(10).call(CALL, Class::Observe);
    session.after(10).report(1, None);
    session.after(10).fire(StartupBudget(FIRST));
    assert_eq!(session.status(), before);
    session.after(10).down("killed");
    assert_eq!(session.status().last_transition_at, before.last_transition_at + ms(40));
}

#[test]
fn a_spent_budget_settles_and_a_late_start_is_torn_down() {
    let mut session = Session::in_phase(Phase::Connecting);
    let effects = session.after(10_000).fire(StartupBudget(FIRST));
    assert_eq!(effects, [Disarm(StartupBudget(FIRST)), TearDown(FIRST), Publish]);
    let settled = session.status();
    assert_eq!((settled.label, settled.state), (Label::Disconnected, Phase::Error));
    assert_eq!(
        settled.reason,
        "STARTUP_BUDGET_EXCEEDED: the sandbox was not ready within startupBudgetMs (10000 ms)"
    );
    assert_eq!(settled.last_transition_at, session.now);

    assert_eq!(session.after(1).report(0, None), [TearDown(FIRST)]);
    assert_eq!(session.status(), settled);
}

#[test]
fn an_earlier_attempt_cannot_settle_a_later_one() {
    let mut session = Session::in_phase(Phase::Error);
    session.call(CALL, Class::Retry);
    assert_eq!(session.feed(Input::Health { attempt: FIRST, report: 0, gap: None }), [TearDown(FIRST)]);
    assert_eq!(session.feed(Input::Down { attempt: FIRST, cause: "old news".into() }), []);
    assert_eq!(session.fire(StartupBudget(FIRST)), []);
    assert_eq!((session.state.phase(), session.state.attempt()), (Phase::Connecting, SECOND));
}

#[test]
fn a_retry_from_unbound_or_error_is_answered_when_its_attempt_ends() {
    for (phase, attempt) in [(Phase::Unbound, FIRST), (Phase::Error, SECOND)] {
        for end in [Phase::Active, Phase::Error] {
            let mut session = Session::in_phase(phase);
            assert_eq!(
                session.call(CALL, Class::Retry),
                [
                    Launch(attempt),
                    Arm(StartupBudget(attempt), ms(10_000)),
                    Publish,
                    Arm(Queue(CALL), ms(2000))
                ]
            );
            assert_eq!(session.state.phase(), Phase::Connecting);
            let effects = if end == Phase::Active { session.report(0, None) } else { session.down("again") };
            assert_eq!(effects.last(), Some(&retried(CALL, true)));
            assert_eq!(session.state.phase(), end);
        }
    }
}

#[test]
fn a_retry_does_not_wait_out_a_slow_start() {
    let mut session = Session::in_phase(Phase::Unbound);
    session.call(CALL, Class::Retry);
    assert_eq!(session.fire(Queue(CALL)), [Disarm(Queue(CALL)), retried(CALL, true)]);
    assert_eq!(session.state.phase(), Phase::Connecting);
}

#[test]
fn a_retry_in_any_other_phase_changes_nothing_and_says_so() {
    for phase in [Phase::Connecting, Phase::Active, Phase::Degraded, Phase::Stopping] {
        let mut session = Session::in_phase(phase);
        let before = session.state.clone();
        assert_eq!(session.after(5).call(CALL, Class::Retry), [retried(CALL, false)]);
        assert_eq!(session.state, before);
    }
}
