use std::time::Duration;

use realm_core::Effect::{Abort, Arm, Disarm, Launch, Publish, TearDown};
use realm_core::Timer::{Backoff, StartupBudget};
use realm_core::{CallId, Class, Code, Effect, Phase, Refusal};

use crate::session::{CALL, FIRST, SECOND, Session, ms};

fn pause(effects: &[Effect]) -> Option<Duration> {
    effects.iter().find_map(|effect| match effect {
        Arm(Backoff(_), after) => Some(*after),
        _ => None,
    })
}

#[test]
fn a_lost_realm_is_disconnected_at_once_and_comes_back_by_itself() {
    let mut session = Session::in_phase(Phase::Active);
    assert_eq!(session.down("killed"), [TearDown(FIRST), Arm(Backoff(FIRST), ms(250)), Publish]);
    assert_eq!(session.status().to_string(), "realm disconnected: SANDBOX_UNAVAILABLE: killed");
    assert_eq!(
        session.fire(Backoff(FIRST)),
        [Disarm(Backoff(FIRST)), Launch(SECOND), Arm(StartupBudget(SECOND), ms(10_000)), Publish]
    );
    assert_eq!(session.status().reason, "reconnecting after the realm was lost");
    session.report(0, None);
    assert_eq!(session.state.phase(), Phase::Active);
}

#[test]
fn the_pauses_double_and_end_after_five_attempts() {
    let mut session = Session::in_phase(Phase::Active);
    for millis in [250, 500, 1000, 2000, 4000] {
        assert_eq!(pause(&session.down("gone")), Some(ms(millis)));
        session.fire(Backoff(session.state.attempt()));
    }
    assert_eq!(pause(&session.down("gone")), None);
    assert_eq!(session.fire(Backoff(session.state.attempt())), []);
    assert_eq!(session.state.phase(), Phase::Error);
}

#[test]
fn a_spent_budget_counts_as_a_failed_attempt_and_a_success_begins_the_count_anew() {
    let mut session = Session::in_phase(Phase::Active);
    session.down("gone");
    session.fire(Backoff(FIRST));
    assert_eq!(pause(&session.fire(StartupBudget(SECOND))), Some(ms(500)));
    session.fire(Backoff(SECOND));
    session.report(0, None);
    assert_eq!(pause(&session.down("gone again")), Some(ms(250)));
}

#[test]
fn a_start_that_someone_asked_for_is_not_tried_again() {
    assert_eq!(pause(&Session::in_phase(Phase::Connecting).down("no user namespaces")), None);

    let mut session = Session::in_phase(Phase::Active);
    session.down("gone");
    assert!(session.call(CALL, Class::Retry).starts_with(&[Disarm(Backoff(FIRST)), Launch(SECOND)]));
    assert_eq!(pause(&session.down("still gone")), None);
}

#[test]
fn a_loss_aborts_commands_and_lets_file_changes_finish() {
    let mut session = Session::in_phase(Phase::Active);
    assert_eq!(session.mutate(CALL, Class::Command), Ok(None));
    assert_eq!(session.mutate(CallId(2), Class::Change), Ok(None));
    let why = "the command was ended and may have done part of its work: SANDBOX_UNAVAILABLE: killed";
    assert_eq!(
        session.down("killed"),
        [
            Abort(CALL, Refusal::new(Code::SandboxUnavailable, why)),
            TearDown(FIRST),
            Arm(Backoff(FIRST), ms(250)),
            Publish
        ]
    );
}

#[test]
fn a_realm_degrades_and_recovers_by_its_newest_report() {
    let mut session = Session::in_phase(Phase::Active);
    assert_eq!(session.report(2, Some("the watcher overflowed")), [Publish]);
    assert_eq!(session.report(1, None), []);
    assert_eq!(session.report(3, Some("the watcher overflowed")), []);
    assert_eq!(session.report(4, Some("no Landlock")), [Publish]);
    assert_eq!(session.status().to_string(), "realm active (degraded): no Landlock");
    assert_eq!(session.report(5, None), [Publish]);
    assert_eq!(session.state.phase(), Phase::Active);
}
