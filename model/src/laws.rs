//! What must hold on every step. The laws compare what the session does and shows with the ground truth.

use realm_core::{Answer, CallId, Class, Code, Effect, Label, MAX_RECONNECTS, Phase, Timer, display_status};

use crate::check::law;
use crate::world::{Audit, Cover, Work};
use crate::{Action, BUDGET_TICKS, Check, Policy, Report, Step, World};

pub const LAWS: &[Check] = &[
    law!(required_mutations_are_guarded),
    law!(advisory_mutations_are_warned),
    law!(commands_stay_in_the_sandbox),
    law!(permits_follow_their_audit_entry),
    law!(calls_are_answered_at_most_once),
    law!(calls_move_towards_their_answer),
    law!(cancelling_ends_the_call),
    law!(the_queue_is_bounded),
    law!(a_tick_lowers_the_rank),
    law!(nothing_raises_the_rank),
    law!(rank_zero_is_settled),
    law!(the_label_is_true),
    law!(status_changes_are_published),
    law!(stale_events_change_nothing),
    law!(abandoned_starts_are_torn_down),
    law!(stop_leaves_nothing),
    law!(reconnecting_is_bounded),
    law!(retry_can_reach_active),
];

fn required_mutations_are_guarded(step: &Step) -> bool {
    step.permits().all(|_| step.after.policy == Policy::Advisory || step.after.cover() == Cover::Whole)
}

fn advisory_mutations_are_warned(step: &Step) -> bool {
    let needs_warning = step.after.policy == Policy::Advisory && step.after.cover() != Cover::Whole;
    step.permits().all(|permit| permit.warning().is_some() == needs_warning)
}

fn commands_stay_in_the_sandbox(step: &Step) -> bool {
    let runs = step.after.flights.values().any(|it| it.class == Class::Command && it.work == Work::Running);
    !runs || step.after.cover() != Cover::None
}

/// One entry buys one permit, and only a call that changes nothing runs without one.
fn permits_follow_their_audit_entry(step: &Step) -> bool {
    let paid_for = |call| {
        step.after.flights.get(&call).is_some_and(|it| it.audit == Audit::Written && !it.answered)
            && step.before.flights.get(&call).is_some_and(|it| it.audit == Audit::Due)
            && step.permits().filter(|permit| permit.call() == call).count() == 1
    };
    step.effects.iter().all(|effect| match effect {
        Effect::Mutate(permit) => paid_for(permit.call()),
        Effect::Observe(call) => step.after.flights.get(call).is_some_and(|it| it.class == Class::Observe),
        _ => true,
    })
}

/// Also, no answer comes while the work goes on, and only work that has ended gives a result.
fn calls_are_answered_at_most_once(step: &Step) -> bool {
    step.answers().all(|(call, answer)| {
        let is_new = matches!(step.action, Action::Call(_)) && call.0 == step.after.calls_made;
        (is_new || step.before.flights.get(&call).is_some_and(|it| !it.answered))
            && step.answers().filter(|(other, _)| *other == call).count() == 1
            && step.after.flights.get(&call).is_none_or(|it| !it.is_working())
            && (*answer == Answer::Result) == (step.action == Action::Finish(call))
    })
}

/// A ranking argument: an open call always waits for something that the driver owes, and gets nearer to its
/// answer when that arrives. So it is answered after three such events at most.
fn calls_move_towards_their_answer(step: &Step) -> bool {
    step.after.flights.iter().filter(|(_, it)| !it.answered).all(|(&call, _)| {
        match (owed(step.before, call), owed(step.after, call)) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(before), Some(after)) if before.is_paid_by(step.action, call) => after < before,
            (Some(before), Some(after)) => after <= before,
        }
    })
}

/// What the driver owes for a call, nearest to the answer first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Debt {
    Finish,
    Audit,
    Timer,
}

impl Debt {
    fn is_paid_by(self, action: Action, call: CallId) -> bool {
        match self {
            Self::Finish => action == Action::Finish(call),
            Self::Audit => action == Action::WriteAudit(call) || action == Action::FailAudit(call),
            Self::Timer => action == Action::Fire(Timer::Queue(call)),
        }
    }
}

fn owed(world: &World, call: CallId) -> Option<Debt> {
    let flight = world.flights.get(&call)?;
    let timer = world.timers.contains_key(&Timer::Queue(call)).then_some(Debt::Timer);
    let audit = (flight.audit == Audit::Due).then_some(Debt::Audit);
    timer.or(audit).or(flight.is_working().then_some(Debt::Finish))
}

fn cancelling_ends_the_call(step: &Step) -> bool {
    let Action::Cancel(call) = step.action else { return true };
    step.after.flights.get(&call).is_none_or(|it| it.answered || it.work == Work::Aborting)
}

fn the_queue_is_bounded(step: &Step) -> bool {
    step.after.queue_length() <= step.model.scope.queue_limit
}

/// A tick is on offer wherever the rank is above zero, so with `rank_zero_is_settled` it is always possible
/// while connecting.
fn a_tick_lowers_the_rank(step: &Step) -> bool {
    step.action != Action::Tick || step.after.ticks_left() < step.before.ticks_left()
}

/// This holds across attempts too, so replacing one attempt with another cannot put off settling.
fn nothing_raises_the_rank(step: &Step) -> bool {
    let was_connecting = step.before.session.phase() == Phase::Connecting;
    step.after.ticks_left() <= if was_connecting { step.before.ticks_left() } else { BUDGET_TICKS }
}

fn rank_zero_is_settled(step: &Step) -> bool {
    if step.after.ticks_left() > 0 {
        true
    } else if step.action == Action::Tick {
        let status = display_status(&step.after.session);
        status.state == Phase::Error && status.reason.contains(&Code::StartupBudgetExceeded.to_string())
    } else {
        step.after.session.phase() != Phase::Connecting
    }
}

fn the_label_is_true(step: &Step) -> bool {
    let status = display_status(&step.after.session);
    (status.label, status.degraded)
        == match step.after.cover() {
            Cover::None => (Label::Disconnected, false),
            Cover::Partial => (Label::Active, true),
            Cover::Whole => (Label::Active, false),
        }
}

fn status_changes_are_published(step: &Step) -> bool {
    step.effects.contains(&Effect::Publish)
        || display_status(&step.before.session) == display_status(&step.after.session)
}

fn stale_events_change_nothing(step: &Step) -> bool {
    let is_stale = match step.action {
        Action::Fire(timer) => !step.before.timers.contains_key(&timer),
        Action::Deliver(Report::Health { attempt, .. } | Report::Down(attempt)) => {
            !step.before.sandboxes.contains_key(&attempt)
        }
        Action::Deliver(Report::TornDown(attempt)) => attempt != step.before.newest,
        _ => false,
    };
    !is_stale || step.after.session == step.before.session
}

fn abandoned_starts_are_torn_down(step: &Step) -> bool {
    let failed = step.after.session.phase() == Phase::Error;
    step.after.sandboxes.keys().all(|attempt| *attempt == step.after.newest && !failed)
}

/// A stop takes hold at once, ends when its own timer fires at the latest, and lasts until a start or a retry.
fn stop_leaves_nothing(step: &Step) -> bool {
    let is_stopped = |phase| matches!(phase, Phase::Stopping | Phase::Unbound);
    let (before, after) = step.phases();
    if !is_stopped(after) {
        let asked = matches!(step.action, Action::Start | Action::Call(Class::Retry));
        return step.action != Action::Stop && (asked || !is_stopped(before));
    }
    let stop_budget = Timer::StopBudget(step.after.newest);
    let lingers = after == Phase::Stopping;
    step.after.sandboxes.is_empty()
        && step.after.timers.keys().eq(lingers.then_some(&stop_budget))
        && !(lingers && step.action == Action::Fire(stop_budget))
}

fn reconnecting_is_bounded(step: &Step) -> bool {
    step.after.unasked_launches <= MAX_RECONNECTS
}

/// Plays the way out, whatever the scope has left: mend the policy if it is broken, retry, pass the self-test.
fn retry_can_reach_active(step: &Step) -> bool {
    // An unchanged session was tried on the step that led to it.
    if step.after.session.phase() != Phase::Error || step.after.session == step.before.session {
        return true;
    }
    let mut world = step.after.clone();
    if world.policy == Policy::Broken {
        step.model.play(&mut world, Action::Reload(Policy::Required));
    }
    step.model.play(&mut world, Action::Call(Class::Retry));
    step.model.play(&mut world, Action::SelfTest { gap: false });
    let passed = Report::Health { attempt: world.newest, report: 0, gap: false };
    step.model.play(&mut world, Action::Deliver(passed));
    world.session.phase() == Phase::Active && world.cover() == Cover::Whole
}
