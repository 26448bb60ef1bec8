use realm_core::Effect::{Abort, Arm, Disarm, Publish, TearDown};
use realm_core::Timer::{Backoff, StopBudget};
use realm_core::{Class, Code, Input, Phase, Refusal};

use crate::session::{CALL, FIRST, SECOND, Session, ms, refused};

#[test]
fn a_stop_aborts_commands_and_ends_with_the_teardown() {
    let mut session = Session::in_phase(Phase::Active);
    assert_eq!(session.mutate(CALL, Class::Command), Ok(None));
    let why = "the command was ended and may have done part of its work: taken down";
    assert_eq!(
        session.stop(),
        [
            Abort(CALL, Refusal::new(Code::RealmStopping, why)),
            TearDown(FIRST),
            Arm(StopBudget(FIRST), ms(1000)),
            Publish
        ]
    );
    assert_eq!(session.feed(Input::TornDown(FIRST)), [Disarm(StopBudget(FIRST)), Publish]);
    assert_eq!((session.state.phase(), session.status().reason.as_str()), (Phase::Unbound, "taken down"));
}

#[test]
fn a_stop_ends_even_if_the_teardown_is_never_confirmed() {
    let mut session = Session::in_phase(Phase::Stopping);
    assert_eq!(session.stop(), []);
    session.fire(StopBudget(FIRST));
    assert_eq!(session.state.phase(), Phase::Unbound);
}

#[test]
fn a_stop_while_connecting_refuses_the_waiting_calls() {
    let mut session = Session::in_phase(Phase::Connecting);
    session.call(CALL, Class::Change);
    let why = "realm disconnected: taken down. Nothing was run or changed. Try again in a moment.";
    assert_eq!(session.stop().last(), Some(&refused(CALL, Code::RealmStopping, why)));
    assert_eq!(session.report(0, None), [TearDown(FIRST)]);
}

#[test]
fn a_stop_ends_reconnecting() {
    let mut session = Session::in_phase(Phase::Active);
    session.down("killed");
    assert_eq!(session.stop(), [Disarm(Backoff(FIRST)), Publish]);
    assert_eq!(session.fire(Backoff(FIRST)), []);
    assert_eq!(session.state.phase(), Phase::Unbound);
}

#[test]
fn only_the_awaited_teardown_ends_a_stop() {
    assert_eq!(Session::in_phase(Phase::Stopping).feed(Input::TornDown(SECOND)), []);
    assert_eq!(Session::in_phase(Phase::Active).feed(Input::TornDown(FIRST)), []);
}
