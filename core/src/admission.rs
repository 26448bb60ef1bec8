//! A call's way from arrival to answer: queue, guard, audit entry, permit.

use crate::guard::decide;
use crate::state::{Stage, Tracked};
use crate::step::Transition;
use crate::{Answer, CallId, Class, Code, Effect, Permit, Phase, Refusal, Timer};

impl Transition {
    pub fn admit(&mut self, call: CallId, class: Class) {
        if self.state.calls.contains_key(&call) {
            return;
        }
        match class {
            Class::Observe => self.advance(call, class, Stage::Running, Effect::Observe(call)),
            Class::Retry => self.retry(call),
            _ if self.state.phase != Phase::Connecting => self.judge(call, class),
            _ if self.waiting().len() < self.state.settings.queue_limit => self.wait(call, class),
            _ => {
                let limit = self.state.settings.queue_limit;
                let message = format!("{limit} calls already wait for the realm to connect");
                self.refuse(call, Refusal::new(Code::RealmNotActive, message));
            }
        }
    }

    pub fn stop_waiting(&mut self, call: CallId) {
        let Some(class) = self.class_at(call, Stage::Waiting) else { return };
        self.effects.push(Effect::Disarm(Timer::Queue(call)));
        match class {
            Class::Retry => self.answer(call, Answer::Retried { changed: true }),
            _ => self.judge(call, class),
        }
    }

    pub fn release_queue(&mut self) {
        for call in self.waiting() {
            self.stop_waiting(call);
        }
    }

    pub fn audited(&mut self, call: CallId, result: Result<(), String>) {
        let Some(class) = self.class_at(call, Stage::Auditing) else { return };
        // The realm may have changed while the entry was written, so the guard is asked again.
        let decision = result
            .map_err(|cause| {
                Refusal::new(Code::AuditWriteFailed, format!("{cause}. Nothing was run or changed."))
            })
            .and_then(|()| decide(&self.state, class));
        match decision {
            Ok(warning) => {
                self.advance(call, class, Stage::Running, Effect::Mutate(Permit::new(call, warning)))
            }
            Err(refusal) => self.refuse(call, refusal),
        }
    }

    pub fn finished(&mut self, call: CallId) {
        if self.class_at(call, Stage::Running).or(self.class_at(call, Stage::Aborting)).is_some() {
            self.answer(call, Answer::Result);
        }
    }

    pub fn cancel(&mut self, call: CallId) {
        let Some(&Tracked { class, stage }) = self.state.calls.get(&call) else { return };
        let refusal = Refusal::new(Code::Cancelled, "the caller cancelled the call");
        match stage {
            Stage::Waiting => {
                self.effects.push(Effect::Disarm(Timer::Queue(call)));
                self.refuse(call, refusal);
            }
            Stage::Auditing => self.refuse(call, refusal),
            Stage::Running => self.advance(call, class, Stage::Aborting, Effect::Abort(call, refusal)),
            Stage::Aborting => {}
        }
    }

    /// Commands cannot outlive their sandbox. Their callers learn why it went.
    pub fn abort_commands(&mut self) {
        let code =
            if self.state.phase == Phase::Stopping { Code::RealmStopping } else { Code::SandboxUnavailable };
        let message =
            format!("the command was ended and may have done part of its work: {}", self.state.reason);
        for call in self.calls_where(|it| it.class == Class::Command && it.stage == Stage::Running) {
            self.advance(
                call,
                Class::Command,
                Stage::Aborting,
                Effect::Abort(call, Refusal::new(code, &message)),
            );
        }
    }

    /// A retry waits like a mutation, so that its answer can usually tell how the attempt ended.
    fn retry(&mut self, call: CallId) {
        let changed = matches!(self.state.phase, Phase::Unbound | Phase::Error);
        if changed {
            self.connect();
        }
        if changed && self.state.phase == Phase::Connecting {
            self.wait(call, Class::Retry);
        } else {
            self.answer(call, Answer::Retried { changed });
        }
    }

    fn wait(&mut self, call: CallId, class: Class) {
        self.advance(
            call,
            class,
            Stage::Waiting,
            Effect::Arm(Timer::Queue(call), self.state.settings.queue_wait),
        );
    }

    fn judge(&mut self, call: CallId, class: Class) {
        match decide(&self.state, class) {
            Ok(_) => self.advance(call, class, Stage::Auditing, Effect::Audit(call)),
            Err(refusal) => self.refuse(call, refusal),
        }
    }

    fn advance(&mut self, call: CallId, class: Class, stage: Stage, effect: Effect) {
        self.state.calls.insert(call, Tracked { class, stage });
        self.effects.push(effect);
    }

    fn refuse(&mut self, call: CallId, refusal: Refusal) {
        self.answer(call, Answer::Refused(refusal));
    }

    fn answer(&mut self, call: CallId, answer: Answer) {
        self.state.calls.remove(&call);
        self.effects.push(Effect::Answer(call, answer));
    }

    fn class_at(&self, call: CallId, stage: Stage) -> Option<Class> {
        self.state.calls.get(&call).filter(|it| it.stage == stage).map(|it| it.class)
    }

    fn waiting(&self) -> Vec<CallId> {
        self.calls_where(|it| it.stage == Stage::Waiting)
    }

    fn calls_where(&self, wanted: impl Fn(&Tracked) -> bool) -> Vec<CallId> {
        self.state.calls.iter().filter(|(_, it)| wanted(it)).map(|(call, _)| *call).collect()
    }
}
