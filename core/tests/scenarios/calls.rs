use realm_core::Effect::{Abort, Arm, Audit, Disarm, Mutate, Publish};
use realm_core::Timer::{Queue, StartupBudget};
use realm_core::{Answer, CallId, Class, Code, Effect, Input, Phase, Refusal};

use crate::session::{CALL, FIRST, Session, ms, refused};

const CANCELLED: &str = "the caller cancelled the call";

#[test]
fn a_mutation_is_audited_then_permitted_then_answered_and_repeats_do_nothing() {
    let mut session = Session::in_phase(Phase::Active);
    assert_eq!(session.call(CALL, Class::Change), [Audit(CALL)]);
    assert!(matches!(&session.audited(CALL)[..], [Mutate(permit)] if permit.call() == CALL));
    assert_eq!(session.audited(CALL), []);
    assert_eq!(session.feed(Input::Finished(CALL)), [Effect::Answer(CALL, Answer::Result)]);
    assert_eq!(session.feed(Input::Finished(CALL)), []);
}

#[test]
fn a_failed_audit_entry_stops_the_mutation() {
    let mut session = Session::in_phase(Phase::Active);
    session.call(CALL, Class::Command);
    assert_eq!(
        session.feed(Input::Audited { call: CALL, result: Err("the disk is full".into()) }),
        [refused(CALL, Code::AuditWriteFailed, "the disk is full. Nothing was run or changed.")]
    );
}

#[test]
fn a_loss_during_the_audit_entry_stops_the_mutation() {
    let mut session = Session::in_phase(Phase::Active);
    session.call(CALL, Class::Change);
    session.down("killed");
    assert!(matches!(
        &session.audited(CALL)[..],
        [Effect::Answer(CALL, Answer::Refused(Refusal { code: Code::RealmNotActive, .. }))]
    ));
}

#[test]
fn calls_wait_two_seconds_for_a_start_and_go_on_in_order() {
    let mut session = Session::in_phase(Phase::Connecting);
    let second = CallId(2);
    assert_eq!(session.call(CALL, Class::Command), [Arm(Queue(CALL), ms(2000))]);
    session.call(second, Class::Change);
    assert_eq!(
        session.report(0, None),
        [
            Disarm(StartupBudget(FIRST)),
            Publish,
            Disarm(Queue(CALL)),
            Audit(CALL),
            Disarm(Queue(second)),
            Audit(second)
        ]
    );
}

#[test]
fn waiting_calls_learn_that_the_budget_ran_out() {
    let mut session = Session::in_phase(Phase::Connecting);
    session.call(CALL, Class::Command);
    assert!(matches!(
        session.fire(StartupBudget(FIRST)).last(),
        Some(Effect::Answer(CALL, Answer::Refused(refusal)))
            if refusal.code == Code::RealmNotActive && refusal.message.contains("STARTUP_BUDGET_EXCEEDED")
    ));
}

#[test]
fn the_queue_holds_256_calls_and_a_cancelled_one_frees_its_place() {
    let mut session = Session::in_phase(Phase::Connecting);
    for call in (1..=256).map(CallId) {
        assert_eq!(session.call(call, Class::Change), [Arm(Queue(call), ms(2000))]);
    }
    assert_eq!(
        session.call(CallId(257), Class::Change),
        [refused(CallId(257), Code::RealmNotActive, "256 calls already wait for the realm to connect")]
    );
    assert_eq!(
        session.feed(Input::Cancel(CALL)),
        [Disarm(Queue(CALL)), refused(CALL, Code::Cancelled, CANCELLED)]
    );
    assert_eq!(session.call(CallId(258), Class::Change), [Arm(Queue(CallId(258)), ms(2000))]);
}

#[test]
fn a_call_cancelled_during_its_audit_entry_never_runs() {
    let mut session = Session::in_phase(Phase::Active);
    session.call(CALL, Class::Command);
    assert_eq!(session.feed(Input::Cancel(CALL)), [refused(CALL, Code::Cancelled, CANCELLED)]);
    assert_eq!(session.audited(CALL), []);
}

#[test]
fn a_running_call_is_aborted_once_and_answered_when_its_work_ends() {
    let mut session = Session::in_phase(Phase::Active);
    assert_eq!(session.mutate(CALL, Class::Command), Ok(None));
    assert_eq!(session.feed(Input::Cancel(CALL)), [Abort(CALL, Refusal::new(Code::Cancelled, CANCELLED))]);
    assert_eq!(session.feed(Input::Cancel(CALL)), []);
    assert_eq!(session.feed(Input::Finished(CALL)), [Effect::Answer(CALL, Answer::Result)]);
}

#[test]
fn a_job_is_shown_in_one_line() {
    let started_at = realm_core::Timestamp::UNIX_EPOCH;
    let job = realm_core::Job { pid: 7, command: "make".into(), started_at, background: true };
    assert_eq!(job.to_string(), "7  background  since 1970-01-01T00:00:00Z  make");
}
