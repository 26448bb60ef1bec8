//! Turns moves into a script, and plays them on the core alone to foretell what a surface will show.

use std::collections::VecDeque;

use realm_core::{
    Answer, Call, CallId, Class, Code, Effect, Event, Input, Mode, Phase, Refusal, Settings, State, Timer,
    Timestamp, display_status, step,
};
use serde_json::{Value, json};

use super::files::{Files, Op};
use super::{Move, Opening};
use crate::writer::{Writer, bare};
use crate::{Observed, Script, Step};

pub struct Oracle {
    writer: Writer,
    state: State,
    policy: Option<Mode>,
    files: Files,
    predicted: Observed,
}

/// What the core has said of the call in flight.
#[derive(Default)]
struct Verdict {
    is_admitted: bool,
    is_warned: bool,
    refusal: Option<Code>,
    retried: Option<bool>,
}

impl Oracle {
    pub fn open(mode: Mode, opening: Opening) -> Self {
        let (state, policy) = (State::new(Settings::default(), Timestamp::UNIX_EPOCH), Some(mode));
        let (writer, files, predicted) = Default::default();
        let mut it = Self { writer, state, policy, files, predicted };
        if matches!(opening, Opening::Overrun) {
            it.writer.step(Step::HoldStarts);
        }
        it.save_policy();
        it.feed(Input::Start);
        if matches!(opening, Opening::Slow) {
            let op = Op::Append("a.txt");
            it.writer.step(Step::HoldStarts);
            it.writer.step(Step::Open);
            let number = it.writer.send(op.call());
            it.writer.step(Step::ReleaseStarts);
            it.writer.step(Step::Receive(number));
            it.predict(number, op.call(), |it| op.apply(&mut it.files));
        } else {
            it.writer.step(Step::Open);
        }
        it.settle();
        it
    }

    pub fn take(&mut self, next: Move) {
        let (is_up, is_held) = (self.state.phase().is_up(), self.writer.is_held);
        match next {
            Move::Call(op) => self.call(op.call(), |it| op.apply(&mut it.files)),
            Move::Status => self.call(bare("status"), |it| Ok(it.status())),
            Move::Retry { mends } => {
                if mends && is_held {
                    self.writer.step(Step::ReleaseStarts);
                    self.save_policy();
                }
                self.retry();
            }
            Move::Policy(policy) => {
                self.policy = policy;
                self.save_policy();
                self.settle();
            }
            Move::Down if is_up => self.take_down(),
            Move::Overrun if is_up => {
                self.take_down();
                self.writer.step(Step::HoldStarts);
                self.save_policy();
                self.retry();
            }
            Move::Crash { in_a_call } if is_up => {
                let crash = Input::Down { attempt: self.state.attempt(), cause: String::new() };
                if in_a_call {
                    self.interrupt(|number| (crash, vec![Step::Crash, Step::Receive(number)]));
                } else {
                    self.writer.step(Step::Crash);
                    self.feed(crash);
                }
                self.settle();
            }
            Move::Cancel if is_up => {
                self.interrupt(|number| (Input::Cancel(CallId(number)), vec![Step::Cancel(number)]));
            }
            Move::Down | Move::Overrun | Move::Crash { .. } | Move::Cancel => {}
        }
    }

    pub fn finish(self) -> (Script, Observed) {
        (self.writer.script, Observed { workspace: self.files, ..self.predicted })
    }

    fn save_policy(&mut self) {
        self.writer.policy(self.policy);
        let settings = self.policy.map(|mode| Settings { mode, ..Settings::default() });
        self.feed(Input::Policy(settings.ok_or(Refusal::new(Code::PolicyInvalid, ""))));
    }

    fn take_down(&mut self) {
        self.writer.step(Step::Down);
        self.feed(Input::Stop { reason: String::new() });
        self.settle();
    }

    fn retry(&mut self) {
        self.call(bare("retry"), |it| Ok(it.status()));
        self.settle();
    }

    fn settle(&mut self) {
        self.writer.settle(self.state.phase(), self.state.mode());
        self.predicted.statuses.push(self.status());
    }

    fn status(&self) -> Value {
        let status = display_status(&self.state);
        json!({"label": status.label, "degraded": status.degraded, "state": status.state, "mode": status.mode})
    }

    fn call(&mut self, call: Value, work: impl FnOnce(&mut Self) -> Result<Value, Code>) {
        let number = self.writer.call(call.clone());
        self.predict(number, call, work);
    }

    fn predict(&mut self, number: u64, call: Value, work: impl FnOnce(&mut Self) -> Result<Value, Code>) {
        let class = Call::parse(&call).map_or(Class::Observe, |call| call.tool().class());
        let verdict = self.feed(Input::Call { call: CallId(number), class });
        self.feed(Input::Finished(CallId(number)));
        let mut outcome = match verdict.refusal.map_or_else(|| work(self), Err) {
            Ok(ok) if verdict.is_warned => json!({"ok": ok, "warning": {}}),
            Ok(ok) => json!({"ok": ok}),
            Err(code) => refused(code),
        };
        if let Some(changed) = verdict.retried {
            outcome["ok"]["changed"] = changed.into();
        }
        self.log(call, verdict.is_admitted, &outcome);
        self.predicted.outcomes.insert(number, outcome);
    }

    /// Starts a command that never ends by itself. `by` gives what then happens, to the core and in the script.
    fn interrupt(&mut self, by: impl FnOnce(u64) -> (Input, Vec<Step>)) {
        let held = self.writer.held_command();
        let number = self.writer.send(held.call.clone());
        let is_admitted = self.feed(Input::Call { call: CallId(number), class: Class::Command }).is_admitted;
        self.files.insert(held.begun.clone(), String::new());
        self.writer.step(Step::AwaitFile(held.begun));

        let (input, steps) = by(number);
        let outcome = refused(self.feed(input).refusal.expect("the core let the command run on"));
        self.feed(Input::Finished(CallId(number)));
        self.log(held.call, is_admitted, &outcome);
        self.predicted.outcomes.extend(steps.contains(&Step::Receive(number)).then_some((number, outcome)));
        steps.into_iter().for_each(|step| self.writer.step(step));
        // The command is told to go on, so that one that survived shows in the workspace.
        self.files.insert(held.go.clone(), String::new());
        self.writer.step(Step::Touch(held.go));
    }

    fn log(&mut self, call: Value, is_admitted: bool, outcome: &Value) {
        let admitted = is_admitted.then(|| json!({"call": call, "event": "admitted"}));
        let answered = json!({"call": call, "event": "answered", "outcome": outcome});
        self.predicted.audit.push(admitted.into_iter().chain([answered]).collect());
    }

    /// The simplest driver that there can be. It goes on until only a call's own work is left.
    fn feed(&mut self, input: Input) -> Verdict {
        let (mut inputs, mut verdict) = (VecDeque::from([input]), Verdict::default());
        while let Some(input) = inputs.pop_front() {
            let (state, effects) = step(self.state.clone(), Event { at: Timestamp::UNIX_EPOCH, input });
            self.state = state;
            inputs.extend(effects.into_iter().filter_map(|effect| self.carry_out(effect, &mut verdict)));
        }
        assert!(
            !matches!(self.state.phase(), Phase::Connecting | Phase::Stopping),
            "the core has not settled"
        );
        verdict
    }

    fn carry_out(&self, effect: Effect, verdict: &mut Verdict) -> Option<Input> {
        match effect {
            Effect::Launch(attempt) if self.writer.is_held => {
                return Some(Input::TimerFired(Timer::StartupBudget(attempt)));
            }
            Effect::Launch(attempt) => return Some(Input::Health { attempt, report: 0, gap: None }),
            Effect::TearDown(attempt) => return Some(Input::TornDown(attempt)),
            Effect::Arm(timer @ Timer::Backoff(_), _) => return Some(Input::TimerFired(timer)),
            Effect::Audit(call) => {
                verdict.is_admitted = true;
                return Some(Input::Audited { call, result: Ok(()) });
            }
            Effect::Mutate(permit) => verdict.is_warned = permit.warning().is_some(),
            Effect::Abort(_, refusal) | Effect::Answer(_, Answer::Refused(refusal)) => {
                verdict.refusal = Some(refusal.code);
            }
            Effect::Answer(_, Answer::Retried { changed }) => verdict.retried = Some(changed),
            _ => {}
        }
        None
    }
}

fn refused(code: Code) -> Value {
    json!({"refused": {"code": code}})
}
