//! Moves between the six phases.

use std::time::Duration;

use crate::step::Transition;
use crate::{Attempt, Code, Effect, Phase, Refusal, Settings, State, Timer};

/// The pause before the first automatic attempt after a loss. Each further pause is twice the last.
pub const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// After this many automatic attempts in a row have failed, only `retry` starts another.
pub const MAX_RECONNECTS: u32 = 5;
/// How long a stop waits to hear that the sandbox is torn down.
pub const STOP_BUDGET: Duration = Duration::from_secs(1);

impl State {
    /// The timer that runs for as long as this phase lasts.
    fn phase_timer(&self) -> Option<(Timer, Duration)> {
        match (self.phase, self.reconnects) {
            (Phase::Connecting, _) => Some((Timer::StartupBudget(self.attempt), self.budget)),
            (Phase::Error, Some(made)) => {
                Some((Timer::Backoff(self.attempt), FIRST_BACKOFF * 2u32.pow(made)))
            }
            (Phase::Stopping, _) => Some((Timer::StopBudget(self.attempt), STOP_BUDGET)),
            _ => None,
        }
    }
}

impl Transition {
    /// Begins an attempt that someone asked for, which also ends any series of automatic ones.
    pub fn connect(&mut self) {
        match self.state.policy_fault.clone() {
            Some(fault) => self.enter(Phase::Error, fault.to_string(), None),
            None => self.enter(Phase::Connecting, "starting the sandbox".into(), None),
        }
    }

    pub fn stop(&mut self, reason: String) {
        match self.state.phase {
            Phase::Unbound | Phase::Stopping => {}
            Phase::Error => self.enter(Phase::Unbound, reason, None),
            _ => self.enter(Phase::Stopping, reason, None),
        }
    }

    pub fn health(&mut self, attempt: Attempt, report: u32, gap: Option<String>) {
        if !self.holds(attempt) {
            return self.effects.push(Effect::TearDown(attempt));
        }
        if Some(report) <= self.state.newest_report {
            return;
        }
        self.state.newest_report = Some(report);
        match gap {
            Some(gap) if self.state.phase == Phase::Degraded && self.state.reason == gap => {}
            Some(gap) => self.enter(Phase::Degraded, gap, None),
            None if self.state.phase == Phase::Active => {}
            None => self.enter(Phase::Active, "the sandbox passed its self-test".into(), None),
        }
    }

    pub fn down(&mut self, attempt: Attempt, cause: String) {
        if self.holds(attempt) {
            self.fail(Refusal::new(Code::SandboxUnavailable, cause));
        }
    }

    pub fn torn_down(&mut self, attempt: Attempt) {
        if self.state.phase == Phase::Stopping && self.state.attempt == attempt {
            self.enter(Phase::Unbound, self.state.reason.clone(), None);
        }
    }

    pub fn phase_timer_fired(&mut self, timer: Timer) {
        if self.state.phase_timer().is_none_or(|(running, _)| running != timer) {
            return;
        }
        match self.state.phase {
            Phase::Connecting => {
                let budget = self.state.budget.as_millis();
                let message = format!("the sandbox was not ready within startupBudgetMs ({budget} ms)");
                self.fail(Refusal::new(Code::StartupBudgetExceeded, message));
            }
            Phase::Error => {
                let made = self.state.reconnects.map(|made| made + 1);
                self.enter(Phase::Connecting, "reconnecting after the realm was lost".into(), made);
            }
            _ => self.torn_down(self.state.attempt),
        }
    }

    pub fn reload(&mut self, policy: Result<Settings, Refusal>) {
        let mode = self.state.mode();
        let earlier_fault = std::mem::replace(&mut self.state.policy_fault, policy.clone().err());
        if let Ok(settings) = policy {
            self.state.settings = settings;
        }
        let wanted = !matches!(self.state.phase, Phase::Unbound | Phase::Stopping);
        if wanted && earlier_fault != self.state.policy_fault {
            self.connect();
        } else if mode != self.state.mode() {
            self.effects.push(Effect::Publish);
        }
    }

    fn holds(&self, attempt: Attempt) -> bool {
        self.state.phase.holds_sandbox() && self.state.attempt == attempt
    }

    /// A first start that fails stays failed, since its cause is rarely passing. A loss is tried again.
    fn fail(&mut self, cause: Refusal) {
        let reconnects = if self.state.phase.is_up() { Some(0) } else { self.state.reconnects };
        self.enter(Phase::Error, cause.to_string(), reconnects.filter(|made| *made < MAX_RECONNECTS));
    }

    /// The only place where the phase changes, so no path can forget a timer, a sandbox or a waiting call.
    fn enter(&mut self, phase: Phase, reason: String, reconnects: Option<u32>) {
        if let Some((timer, _)) = self.state.phase_timer() {
            self.effects.push(Effect::Disarm(timer));
        }
        let releases_sandbox = self.state.phase.holds_sandbox() && !phase.holds_sandbox();
        self.state.phase = phase;
        self.state.reason = reason;
        self.state.since = self.at;
        self.state.reconnects = reconnects;
        if releases_sandbox {
            self.state.newest_report = None;
            self.abort_commands();
            self.effects.push(Effect::TearDown(self.state.attempt));
        }
        if phase == Phase::Connecting {
            self.state.attempt.0 = self.state.attempt.0.wrapping_add(1);
            self.state.budget = self.state.settings.startup_budget;
            self.effects.push(Effect::Launch(self.state.attempt));
        }
        if let Some((timer, after)) = self.state.phase_timer() {
            self.effects.push(Effect::Arm(timer, after));
        }
        self.effects.push(Effect::Publish);
        if phase != Phase::Connecting {
            self.release_queue();
        }
    }
}
