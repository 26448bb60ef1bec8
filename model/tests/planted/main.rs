//! Every law can fail: each planted bug is caught by the law meant for it, with a known counterexample.

mod bugs;

use realm_core::Class::{Change, Command, Observe, Retry};
use realm_core::{Attempt, CallId, Input, State, Timer};
use realm_model::Action::{
    Call, Cancel, Deliver, Die, FailAudit, Fire, Reload, SelfTest, Start, Stop, Tick, WriteAudit,
};
use realm_model::Policy::{Advisory, Required};
use realm_model::{Action, LAWS, RealmModel, Report, Scope};
use stateright::{Checker, HasDiscoveries, Model};

const CALL: CallId = CallId(1);
const PASS: Action = SelfTest { gap: false };

const fn health(attempt: u32, report: u32, gap: bool) -> Action {
    Deliver(Report::Health { attempt: Attempt(attempt), report, gap })
}

const fn down(attempt: u32) -> Action {
    Deliver(Report::Down(Attempt(attempt)))
}

const fn backoff(attempt: u32) -> Action {
    Fire(Timer::Backoff(Attempt(attempt)))
}

/// The search must find the bug unaided. Which path it reports varies, so the given one is checked as well.
fn assert_caught(scope: Scope, bug: fn(State, Input) -> bugs::Stepped, law: &'static str, path: &[Action]) {
    let model = RealmModel::with_step(scope, move |state, event| bug(state, event.input));
    let checker = model.checker().finish_when(HasDiscoveries::AnyOf([law].into())).spawn_bfs().join();
    checker.assert_any_discovery(law);
    checker.assert_discovery(law, path.to_vec());
}

macro_rules! planted {
    ($($bug:ident in $scope:ident breaks $law:ident: $path:expr;)*) => {
        $(#[test]
        fn $bug() {
            assert_caught(Scope::$scope, bugs::$bug, stringify!($law), &$path);
        })*

        #[test]
        fn every_law_has_a_planted_bug() {
            for law in LAWS {
                assert!([$(stringify!($law)),*].contains(&law.name), "no bug breaks {}", law.name);
            }
        }
    };
}

planted! {
    ignores_a_reload_to_required in CALLS breaks required_mutations_are_guarded:
        [Reload(Advisory), Reload(Required), Call(Change), WriteAudit(CALL)];
    omits_the_warning in CALLS breaks advisory_mutations_are_warned:
        [Reload(Advisory), Call(Change), WriteAudit(CALL)];
    takes_a_command_for_a_change in CALLS breaks commands_stay_in_the_sandbox:
        [Reload(Advisory), Call(Command), WriteAudit(CALL)];
    does_not_wait_for_the_audit_entry in CALLS breaks permits_follow_their_audit_entry:
        [Reload(Advisory), Call(Change)];
    overlooks_a_failed_audit_entry in CALLS breaks permits_follow_their_audit_entry:
        [Reload(Advisory), Call(Change), FailAudit(CALL)];

    answers_a_retry_again_when_its_wait_ends in LIFECYCLE breaks calls_are_answered_at_most_once:
        [Call(Retry), PASS, health(1, 0, false), Fire(Timer::Queue(CALL))];
    forgets_to_answer_after_a_failed_audit_entry in CALLS breaks calls_move_towards_their_answer:
        [Reload(Advisory), Call(Change), FailAudit(CALL)];
    lets_a_call_wait_again in CALLS breaks calls_move_towards_their_answer:
        [Call(Retry), Fire(Timer::Queue(CALL))];
    never_aborts in CALLS breaks cancelling_ends_the_call:
        [Call(Observe), Cancel(CALL)];
    loses_the_queue_limit_on_reload in QUEUE breaks the_queue_is_bounded:
        [Reload(Required), Call(Retry), Call(Change), Call(Change)];

    grants_one_more_tick in LIFECYCLE breaks a_tick_lowers_the_rank:
        [Start, Tick, Tick];
    refills_the_budget_on_retry in LIFECYCLE breaks nothing_raises_the_rank:
        [Start, Tick, Call(Retry)];
    gives_only_the_first_attempt_a_budget in LIFECYCLE breaks rank_zero_is_settled:
        [Start, Tick, Tick, Call(Retry)];

    has_no_fence in LIFECYCLE breaks the_label_is_true:
        [Start, Tick, Tick, Call(Retry), health(1, 0, false)];
    believes_an_overtaken_report in LIFECYCLE breaks the_label_is_true:
        [Start, PASS, SelfTest { gap: true }, health(1, 1, true), health(1, 0, false)];
    keeps_a_reload_quiet in LIFECYCLE breaks status_changes_are_published:
        [Reload(Advisory)];

    obeys_an_earlier_budget in LIFECYCLE breaks stale_events_change_nothing:
        [Start, Die, down(1), Call(Retry), Fire(Timer::StartupBudget(Attempt(1)))];
    keeps_a_late_start in LIFECYCLE breaks abandoned_starts_are_torn_down:
        [Start, Tick, Tick, health(1, 0, false)];
    keeps_the_sandbox_on_stop in LIFECYCLE breaks stop_leaves_nothing:
        [Start, Stop];
    keeps_the_backoff_timer in LIFECYCLE breaks stop_leaves_nothing:
        [Start, PASS, Die, health(1, 0, false), down(1), Stop];
    reconnects_for_ever in BACKOFF breaks reconnecting_is_bounded: [
        Start, Die, down(1), backoff(1), Die, down(2), backoff(2), Die, down(3), backoff(3),
        Die, down(4), backoff(4), Die, down(5), backoff(5), Die, down(6), backoff(6),
    ];
    retries_only_when_unbound in LIFECYCLE breaks retry_can_reach_active:
        [Start, Die, down(1)];
}
