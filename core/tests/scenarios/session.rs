//! One session on a simulated clock.

use std::time::Duration;

use realm_core::{
    Answer, Attempt, CallId, Class, Code, Effect, Event, Input, Mode, Phase, Refusal, Settings, State,
    Status, Timer, Timestamp, display_status, step,
};

pub const FIRST: Attempt = Attempt(1);
pub const SECOND: Attempt = Attempt(2);
pub const CALL: CallId = CallId(1);
pub const PHASES: [Phase; 6] =
    [Phase::Unbound, Phase::Connecting, Phase::Active, Phase::Degraded, Phase::Error, Phase::Stopping];

pub struct Session {
    pub state: State,
    pub now: Timestamp,
}

impl Session {
    pub fn new(settings: Settings) -> Self {
        Self { state: State::new(settings, Timestamp::UNIX_EPOCH), now: Timestamp::UNIX_EPOCH }
    }

    /// A session with the default settings, brought to the phase by its first attempt.
    pub fn in_phase(phase: Phase) -> Self {
        let mut session = Self::new(Settings::default());
        if phase != Phase::Unbound {
            session.feed(Input::Start);
        }
        match phase {
            Phase::Unbound | Phase::Connecting => {}
            Phase::Active => _ = session.report(0, None),
            Phase::Degraded => _ = session.report(0, Some("no Landlock")),
            Phase::Error => _ = session.down("no user namespaces"),
            Phase::Stopping => _ = session.stop(),
        }
        assert_eq!(session.state.phase(), phase);
        session
    }

    pub fn feed(&mut self, input: Input) -> Vec<Effect> {
        let (state, effects) = step(self.state.clone(), Event { at: self.now, input });
        self.state = state;
        effects
    }

    pub fn after(&mut self, millis: u64) -> &mut Self {
        self.now += ms(millis);
        self
    }

    pub fn status(&self) -> Status {
        display_status(&self.state)
    }

    pub fn report(&mut self, report: u32, gap: Option<&str>) -> Vec<Effect> {
        self.feed(Input::Health { attempt: self.state.attempt(), report, gap: gap.map(Into::into) })
    }

    pub fn down(&mut self, cause: &str) -> Vec<Effect> {
        self.feed(Input::Down { attempt: self.state.attempt(), cause: cause.into() })
    }

    pub fn stop(&mut self) -> Vec<Effect> {
        self.feed(Input::Stop { reason: "taken down".into() })
    }

    pub fn fire(&mut self, timer: Timer) -> Vec<Effect> {
        self.feed(Input::TimerFired(timer))
    }

    pub fn set_mode(&mut self, mode: Mode) -> Vec<Effect> {
        self.feed(Input::Policy(Ok(Settings { mode, ..Settings::default() })))
    }

    pub fn call(&mut self, call: CallId, class: Class) -> Vec<Effect> {
        self.feed(Input::Call { call, class })
    }

    pub fn audited(&mut self, call: CallId) -> Vec<Effect> {
        self.feed(Input::Audited { call, result: Ok(()) })
    }

    /// Takes a mutation through queue and audit to the guard's last word: a permit's warning, or a refusal.
    pub fn mutate(&mut self, call: CallId, class: Class) -> Result<Option<String>, Refusal> {
        let mut effects = self.call(call, class);
        loop {
            effects = match effects.pop() {
                Some(Effect::Arm(timer, _)) => self.fire(timer),
                Some(Effect::Audit(call)) => self.audited(call),
                Some(Effect::Mutate(permit)) => return Ok(permit.warning().map(Into::into)),
                Some(Effect::Answer(_, Answer::Refused(refusal))) => return Err(refusal),
                other => unreachable!("a mutation led to {other:?}"),
            };
        }
    }
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn refused(call: CallId, code: Code, message: &str) -> Effect {
    Effect::Answer(call, Answer::Refused(Refusal::new(code, message)))
}

pub fn retried(call: CallId, changed: bool) -> Effect {
    Effect::Answer(call, Answer::Retried { changed })
}
