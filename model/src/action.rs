//! What the environment can do, and when.

use realm_core::{Attempt, CallId, Class, Timer};

use crate::world::Audit;
use crate::{Scope, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Start,
    Stop,
    /// The user saves the policy file and the driver reads it.
    Reload(Policy),
    /// A new call arrives. Calls are numbered from 1.
    Call(Class),
    Cancel(CallId),
    /// The call's audit entry is written.
    WriteAudit(CallId),
    FailAudit(CallId),
    /// The call's work ends.
    Finish(CallId),
    /// The newest sandbox tests itself and sends a report, which the session has yet to receive.
    SelfTest {
        gap: bool,
    },
    /// The newest sandbox fails to start or dies, and the session has yet to hear of it.
    Die,
    /// A report arrives. It stays deliverable, and nothing forces it to arrive, so reports are reordered,
    /// repeated and lost.
    Deliver(Report),
    /// One tick of the newest attempt's startup budget passes. The last one fires its timer.
    Tick,
    /// Any other timer fires, whether it is armed or not.
    Fire(Timer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Report {
    Health { attempt: Attempt, report: u32, gap: bool },
    Down(Attempt),
    TornDown(Attempt),
}

/// What the policy file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Policy {
    Required,
    Advisory,
    Broken,
}

impl World {
    /// Adds every action that is possible in this world.
    pub(crate) fn offer(&self, scope: &Scope, actions: &mut Vec<Action>) {
        actions.extend([Action::Start, Action::Stop]);
        actions.extend([Policy::Required, Policy::Advisory, Policy::Broken].map(Action::Reload));
        self.offer_for_calls(scope, actions);
        self.offer_for_newest_sandbox(scope, actions);
        for attempt in (1..=self.newest.0).map(Attempt) {
            actions.extend(self.deliverable(scope, attempt).into_iter().map(Action::Deliver));
            let budget = Timer::StartupBudget(attempt);
            let counts_down = attempt == self.newest && self.timers.contains_key(&budget);
            actions.push(if counts_down { Action::Tick } else { Action::Fire(budget) });
            actions.extend([Timer::Backoff(attempt), Timer::StopBudget(attempt)].map(Action::Fire));
        }
    }

    fn offer_for_calls(&self, scope: &Scope, actions: &mut Vec<Action>) {
        if self.calls_made < scope.calls {
            actions.extend(scope.classes.iter().copied().map(Action::Call));
        }
        for call in (1..=self.calls_made).map(CallId) {
            actions.extend([Action::Cancel(call), Action::Fire(Timer::Queue(call))]);
        }
        for (&call, flight) in &self.flights {
            if flight.audit == Audit::Due {
                actions.extend([Action::WriteAudit(call), Action::FailAudit(call)]);
            }
            if flight.is_working() {
                actions.push(Action::Finish(call));
            }
        }
    }

    fn offer_for_newest_sandbox(&self, scope: &Scope, actions: &mut Vec<Action>) {
        let Some(sandbox) = self.sandboxes.get(&self.newest).filter(|it| !it.dead) else { return };
        actions.push(Action::Die);
        if sandbox.gaps.len() < scope.reports as usize {
            actions.extend([false, true].map(|gap| Action::SelfTest { gap }));
        }
    }

    /// An attempt that was given up may still say anything at all. That covers whatever it really sent,
    /// and lets worlds that differ only in their past count as one.
    fn deliverable(&self, scope: &Scope, attempt: Attempt) -> Vec<Report> {
        let health = |(report, gap)| Report::Health { attempt, report, gap };
        match self.sandboxes.get(&attempt) {
            Some(sandbox) => (0..)
                .zip(sandbox.gaps.iter().copied())
                .map(health)
                .chain(sandbox.dead.then_some(Report::Down(attempt)))
                .collect(),
            None => (0..scope.reports)
                .flat_map(|report| [(report, false), (report, true)])
                .map(health)
                .chain([Report::Down(attempt), Report::TornDown(attempt)])
                .collect(),
        }
    }
}
