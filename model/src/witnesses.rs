//! Situations that each scope must reach, so that no law holds merely because its case never arises.

use realm_core::{Answer, Attempt, Class, Code, Effect, MAX_RECONNECTS, Phase, Timer};

use crate::check::witness;
use crate::world::{Audit, Cover};
use crate::{Action, Check, Policy, Report, Step};

pub const LIFECYCLE: &[Check] = &[
    witness!("the budget of a later attempt runs out", |step| {
        step.action == Action::Tick && step.after.ticks_left() == 0 && step.after.newest > Attempt(1)
    }),
    witness!("a late start is torn down while the next one connects", |step| {
        matches!(step.action, Action::Deliver(Report::Health { .. }))
            && step.phases() == (Phase::Connecting, Phase::Connecting)
            && matches!(step.effects, [Effect::TearDown(_)])
    }),
    witness!("an earlier attempt's budget timer fires while the next one connects", |step| {
        matches!(step.action, Action::Fire(Timer::StartupBudget(_)))
            && step.phases() == (Phase::Connecting, Phase::Connecting)
    }),
    witness!("an overtaken report of full health arrives while degraded", |step| {
        matches!(step.action, Action::Deliver(Report::Health { attempt, gap: false, .. })
            if attempt == step.after.newest)
            && step.phases() == (Phase::Degraded, Phase::Degraded)
    }),
    witness!("a degraded realm recovers", |step| step.phases() == (Phase::Degraded, Phase::Active)),
    witness!("a stop ends without word of the teardown", |step| {
        matches!(step.action, Action::Fire(_)) && step.phases() == (Phase::Stopping, Phase::Unbound)
    }),
    witness!("a broken policy takes down an active realm", |step| {
        step.action == Action::Reload(Policy::Broken) && step.phases() == (Phase::Active, Phase::Error)
    }),
    witness!("a mended policy starts an attempt", |step| {
        matches!(step.action, Action::Reload(_)) && step.launches()
    }),
    witness!("a retry of a failed realm is answered as active", |step| {
        step.answers().any(|(_, answer)| *answer == Answer::Retried { changed: true })
            && step.after.cover() == Cover::Whole
            && step.after.newest > Attempt(1)
    }),
];

pub const BACKOFF: &[Check] = &[
    witness!("the last automatic attempt succeeds", |step| {
        step.before.unasked_launches == MAX_RECONNECTS && step.after.cover() == Cover::Whole
    }),
    witness!("the automatic attempts run out", |step| {
        step.before.unasked_launches == MAX_RECONNECTS
            && step.action == Action::Tick
            && step.after.timers.is_empty()
    }),
    witness!("a retry follows the last automatic attempt", |step| {
        step.before.unasked_launches == MAX_RECONNECTS && retries(step)
    }),
    witness!("a retry cuts a pause short", |step| {
        step.before.timers.contains_key(&Timer::Backoff(step.before.newest)) && retries(step)
    }),
];

pub const CALLS: &[Check] = &[
    witness!("two guarded mutations run at once in required mode", |step| {
        let running = step.after.flights.values().filter(|it| it.audit == Audit::Written);
        step.permits().count() == 1 && step.after.policy == Policy::Required && running.count() == 2
    }),
    witness!("a command runs with a warning in a degraded realm", |step| {
        step.permits().any(|permit| {
            permit.warning().is_some()
                && step.after.flights.get(&permit.call()).is_some_and(|it| it.class == Class::Command)
        })
    }),
    witness!("a change is made with a warning and no sandbox", |step| {
        step.permits().count() == 1 && step.after.cover() == Cover::None
    }),
    witness!("leave is withdrawn while the audit entry is written", |step| {
        matches!(step.action, Action::WriteAudit(_)) && step.refuses(Code::RealmUnbound)
    }),
    witness!("a failed audit entry stops a guarded mutation", |step| {
        step.refuses(Code::AuditWriteFailed) && step.after.cover() == Cover::Whole
    }),
    witness!("an audit entry is written after its call was cancelled", |step| {
        matches!(step.action, Action::WriteAudit(_))
            && step.effects.is_empty()
            && step.after.cover() == Cover::Whole
    }),
    witness!("a loss aborts a running command", |step| {
        matches!(step.action, Action::Deliver(Report::Down(_)))
            && step.effects.iter().any(|effect| matches!(effect, Effect::Abort(..)))
    }),
    witness!("a read runs while the realm stops", |step| {
        matches!(step.effects, [Effect::Observe(_)]) && step.after.session.phase() == Phase::Stopping
    }),
];

pub const QUEUE: &[Check] = &[
    witness!("a full queue refuses a call", |step| {
        matches!(step.action, Action::Call(_))
            && step.before.queue_length() == step.model.scope.queue_limit
            && step.refuses(Code::RealmNotActive)
    }),
    witness!("a start lets two waiting calls through", |step| {
        step.effects.iter().filter(|effect| matches!(effect, Effect::Audit(_))).count() == 2
            && step.after.cover() == Cover::Whole
    }),
    witness!("a call waits in vain", |step| {
        matches!(step.action, Action::Fire(Timer::Queue(_))) && step.refuses(Code::RealmNotActive)
    }),
    witness!("a waiting call is cancelled", |step| {
        step.refuses(Code::Cancelled) && step.after.queue_length() < step.before.queue_length()
    }),
    witness!("a stop refuses the waiting calls", |step| {
        step.action == Action::Stop && step.refuses(Code::RealmStopping)
    }),
];

fn retries(step: &Step) -> bool {
    step.action == Action::Call(Class::Retry) && step.launches()
}
