//! A session and the ground truth around it. The truth follows from actions and effects alone.

use std::collections::BTreeMap;

use realm_core::{Attempt, CallId, Class, Code, Effect, Input, Mode, Refusal, State, Timer, Timestamp};

use crate::{Action, Policy, Report, Scope, TICK};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    pub session: State,
    /// The laws that the last step broke.
    pub broken: Vec<&'static str>,
    /// The witnesses that the last step showed.
    pub shown: Vec<&'static str>,
    pub(crate) policy: Policy,
    /// The attempt that was launched last.
    pub(crate) newest: Attempt,
    /// Launches and sandboxes that nobody was told to tear down.
    pub(crate) sandboxes: BTreeMap<Attempt, Sandbox>,
    /// Armed timers, with the whole ticks that each has left.
    pub(crate) timers: BTreeMap<Timer, u32>,
    /// Launches in a row that only a timer asked for.
    pub(crate) unasked_launches: u32,
    pub(crate) calls_made: u64,
    /// Calls that lack their answer, or for which the driver still works.
    pub(crate) flights: BTreeMap<CallId, Flight>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sandbox {
    /// For each self-test so far, whether it found a gap.
    pub gaps: Vec<bool>,
    pub dead: bool,
    /// The latest self-test whose report has arrived.
    pub reported: Option<u32>,
    pub death_reported: bool,
}

/// What the newest sandbox protects, by the latest facts that have reached the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cover {
    None,
    Partial,
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Flight {
    pub class: Class,
    pub answered: bool,
    pub audit: Audit,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Audit {
    Absent,
    Due,
    Written,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Idle,
    Running,
    Aborting,
}

impl Flight {
    pub fn is_working(&self) -> bool {
        self.work != Work::Idle
    }
}

impl World {
    pub(crate) fn new(scope: &Scope) -> Self {
        Self {
            session: State::new(scope.settings(Mode::Required), Timestamp::UNIX_EPOCH),
            broken: Vec::new(),
            shown: Vec::new(),
            policy: Policy::Required,
            newest: Attempt(0),
            sandboxes: BTreeMap::new(),
            timers: BTreeMap::new(),
            unasked_launches: 0,
            calls_made: 0,
            flights: BTreeMap::new(),
        }
    }

    pub(crate) fn cover(&self) -> Cover {
        let sandbox = self.sandboxes.get(&self.newest).filter(|it| !it.death_reported);
        match sandbox.and_then(|it| it.gaps.get(it.reported? as usize)) {
            None => Cover::None,
            Some(true) => Cover::Partial,
            Some(false) => Cover::Whole,
        }
    }

    /// The rank of the budget argument. It is zero when no budget timer runs.
    pub(crate) fn ticks_left(&self) -> u32 {
        self.timers.get(&Timer::StartupBudget(self.newest)).copied().unwrap_or(0)
    }

    pub(crate) fn queue_length(&self) -> usize {
        self.timers.keys().filter(|timer| matches!(timer, Timer::Queue(_))).count()
    }

    /// Lets the action happen, and returns what the session is told of it.
    pub(crate) fn undergo(&mut self, scope: &Scope, action: Action) -> Option<Input> {
        Some(match action {
            Action::Start => Input::Start,
            Action::Stop => Input::Stop { reason: "stopped".into() },
            Action::Reload(policy) => self.reload(scope, policy),
            Action::Call(class) => {
                self.calls_made += 1;
                let call = CallId(self.calls_made);
                let flight = Flight { class, answered: false, audit: Audit::Absent, work: Work::Idle };
                self.flights.insert(call, flight);
                Input::Call { call, class }
            }
            Action::Cancel(call) => Input::Cancel(call),
            Action::WriteAudit(call) => {
                self.update(call, |it| it.audit = Audit::Written);
                Input::Audited { call, result: Ok(()) }
            }
            Action::FailAudit(call) => {
                self.update(call, |it| it.audit = Audit::Absent);
                Input::Audited { call, result: Err("the disk is full".into()) }
            }
            Action::Finish(call) => {
                self.update(call, |it| it.work = Work::Idle);
                Input::Finished(call)
            }
            Action::SelfTest { gap } => {
                self.sandboxes.get_mut(&self.newest)?.gaps.push(gap);
                return None;
            }
            Action::Die => {
                self.sandboxes.get_mut(&self.newest)?.dead = true;
                return None;
            }
            Action::Deliver(report) => self.deliver(report),
            Action::Tick => {
                let budget = Timer::StartupBudget(self.newest);
                let left = self.timers.get_mut(&budget)?;
                *left = left.saturating_sub(1);
                return (*left == 0).then(|| self.fire(budget));
            }
            Action::Fire(timer) => self.fire(timer),
        })
    }

    /// Does what a driver does with the effects of one action.
    pub(crate) fn carry_out(&mut self, action: Action, effects: &[Effect]) {
        for effect in effects {
            match effect {
                Effect::Launch(attempt) => {
                    self.newest = *attempt;
                    self.sandboxes.insert(*attempt, Sandbox::default());
                    let asked = matches!(action, Action::Start | Action::Call(_) | Action::Reload(_));
                    self.unasked_launches = if asked { 0 } else { self.unasked_launches + 1 };
                }
                Effect::TearDown(attempt) => _ = self.sandboxes.remove(attempt),
                Effect::Arm(timer, after) => {
                    self.timers.insert(*timer, after.div_duration_f32(TICK).ceil() as u32);
                }
                Effect::Disarm(timer) => _ = self.timers.remove(timer),
                Effect::Publish => {}
                Effect::Audit(call) => self.update(*call, |it| it.audit = Audit::Due),
                Effect::Observe(call) => self.update(*call, |it| it.work = Work::Running),
                Effect::Mutate(permit) => self.update(permit.call(), |it| it.work = Work::Running),
                Effect::Abort(call, _) => self.update(*call, |it| {
                    if it.is_working() {
                        it.work = Work::Aborting;
                    }
                }),
                Effect::Answer(call, _) => self.update(*call, |it| it.answered = true),
            }
        }
        self.flights.retain(|_, it| !it.answered || it.audit == Audit::Due || it.is_working());
        if self.cover() != Cover::None {
            self.unasked_launches = 0;
        }
    }

    fn reload(&mut self, scope: &Scope, policy: Policy) -> Input {
        self.policy = policy;
        Input::Policy(match policy {
            Policy::Required => Ok(scope.settings(Mode::Required)),
            Policy::Advisory => Ok(scope.settings(Mode::Advisory)),
            Policy::Broken => Err(Refusal::new(Code::PolicyInvalid, "unknown key")),
        })
    }

    fn deliver(&mut self, report: Report) -> Input {
        match report {
            Report::Health { attempt, report, gap } => {
                // If the attempt was given up, its launch outran the teardown and left a sandbox after all.
                let sandbox = self.sandboxes.entry(attempt).or_default();
                sandbox.reported = sandbox.reported.max(Some(report));
                Input::Health { attempt, report, gap: gap.then(|| "no Landlock".into()) }
            }
            Report::Down(attempt) => {
                self.sandboxes.entry(attempt).and_modify(|it| it.death_reported = true);
                Input::Down { attempt, cause: "it exited".into() }
            }
            Report::TornDown(attempt) => Input::TornDown(attempt),
        }
    }

    fn fire(&mut self, timer: Timer) -> Input {
        self.timers.remove(&timer);
        Input::TimerFired(timer)
    }

    fn update(&mut self, call: CallId, change: impl FnOnce(&mut Flight)) {
        self.flights.entry(call).and_modify(change);
    }
}
