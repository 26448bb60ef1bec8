//! Wrappers that each give the shipped `step` one bug.

use realm_core::{
    Answer, Attempt, Class, Effect, Event, Input, Mode, Phase, Settings, State, Timer, Timestamp, step,
};
use realm_model::{BUDGET_TICKS, TICK};

pub type Stepped = (State, Vec<Effect>);

fn feed(state: State, input: Input) -> Stepped {
    step(state, Event { at: Timestamp::UNIX_EPOCH, input })
}

fn then((state, mut effects): Stepped, input: Input) -> Stepped {
    let (state, more) = feed(state, input);
    effects.extend(more);
    (state, effects)
}

fn without((state, mut effects): Stepped, lost: impl Fn(&Effect) -> bool) -> Stepped {
    effects.retain(|effect| !lost(effect));
    (state, effects)
}

fn with((state, mut effects): Stepped, extra: Effect) -> Stepped {
    effects.push(extra);
    (state, effects)
}

fn healthy(state: &State) -> Input {
    Input::Health { attempt: state.attempt(), report: 0, gap: None }
}

pub fn ignores_a_reload_to_required(state: State, input: Input) -> Stepped {
    match input {
        Input::Policy(Ok(Settings { mode: Mode::Required, .. })) if state.mode() == Mode::Advisory => {
            (state, Vec::new())
        }
        _ => feed(state, input),
    }
}

/// A permit cannot be forged, so this one is taken from a copy of the session that is active.
pub fn omits_the_warning(state: State, input: Input) -> Stepped {
    let is_audited = matches!(input, Input::Audited { .. });
    if !is_audited || state.mode() == Mode::Required || state.phase() != Phase::Unbound {
        return feed(state, input);
    }
    let (connecting, _) = feed(state.clone(), Input::Start);
    let (active, _) = feed(connecting.clone(), healthy(&connecting));
    (feed(state, input.clone()).0, feed(active, input).1)
}

pub fn takes_a_command_for_a_change(state: State, input: Input) -> Stepped {
    match input {
        Input::Call { call, class: Class::Command } => {
            feed(state, Input::Call { call, class: Class::Change })
        }
        _ => feed(state, input),
    }
}

pub fn does_not_wait_for_the_audit_entry(state: State, input: Input) -> Stepped {
    match input {
        Input::Call { call, .. } => then(feed(state, input), Input::Audited { call, result: Ok(()) }),
        _ => feed(state, input),
    }
}

pub fn overlooks_a_failed_audit_entry(state: State, input: Input) -> Stepped {
    match input {
        Input::Audited { call, .. } => feed(state, Input::Audited { call, result: Ok(()) }),
        _ => feed(state, input),
    }
}

pub fn answers_a_retry_again_when_its_wait_ends(state: State, input: Input) -> Stepped {
    match input {
        Input::TimerFired(Timer::Queue(call)) if state.phase() == Phase::Active => {
            with(feed(state, input), Effect::Answer(call, Answer::Retried { changed: true }))
        }
        _ => feed(state, input),
    }
}

pub fn forgets_to_answer_after_a_failed_audit_entry(state: State, input: Input) -> Stepped {
    let failed = matches!(input, Input::Audited { result: Err(_), .. });
    without(feed(state, input), |effect| failed && matches!(effect, Effect::Answer(..)))
}

pub fn lets_a_call_wait_again(state: State, input: Input) -> Stepped {
    match input {
        Input::TimerFired(timer @ Timer::Queue(_)) if state.phase() == Phase::Connecting => {
            (state, vec![Effect::Arm(timer, TICK)])
        }
        _ => feed(state, input),
    }
}

pub fn never_aborts(state: State, input: Input) -> Stepped {
    without(feed(state, input), |effect| matches!(effect, Effect::Abort(..)))
}

pub fn loses_the_queue_limit_on_reload(state: State, input: Input) -> Stepped {
    match input {
        Input::Policy(Ok(it)) => feed(state, Input::Policy(Ok(Settings { queue_limit: usize::MAX, ..it }))),
        _ => feed(state, input),
    }
}

/// A cycle, which `eventually` would miss.
pub fn grants_one_more_tick(state: State, input: Input) -> Stepped {
    let budget = Timer::StartupBudget(state.attempt());
    if state.phase() == Phase::Connecting && input == Input::TimerFired(budget) {
        return (state, vec![Effect::Arm(budget, TICK)]);
    }
    feed(state, input)
}

pub fn refills_the_budget_on_retry(state: State, input: Input) -> Stepped {
    if state.phase() == Phase::Connecting && matches!(input, Input::Call { class: Class::Retry, .. }) {
        let refill = Effect::Arm(Timer::StartupBudget(state.attempt()), TICK * BUDGET_TICKS);
        return with(feed(state, input), refill);
    }
    feed(state, input)
}

pub fn gives_only_the_first_attempt_a_budget(state: State, input: Input) -> Stepped {
    without(feed(state, input), |effect| matches!(effect, Effect::Arm(Timer::StartupBudget(Attempt(2..)), _)))
}

pub fn has_no_fence(state: State, input: Input) -> Stepped {
    match input {
        Input::Health { attempt, .. } if attempt < state.attempt() && state.phase() == Phase::Connecting => {
            with(feed(state.clone(), healthy(&state)), Effect::TearDown(attempt))
        }
        _ => feed(state, input),
    }
}

pub fn believes_an_overtaken_report(state: State, input: Input) -> Stepped {
    match input {
        Input::Health { attempt, gap: None, .. } if state.phase() == Phase::Degraded => {
            feed(state, Input::Health { attempt, report: u32::MAX, gap: None })
        }
        _ => feed(state, input),
    }
}

pub fn keeps_a_reload_quiet(state: State, input: Input) -> Stepped {
    let reloads = matches!(input, Input::Policy(_));
    without(feed(state, input), |effect| reloads && *effect == Effect::Publish)
}

pub fn obeys_an_earlier_budget(state: State, input: Input) -> Stepped {
    let newest = Input::TimerFired(Timer::StartupBudget(state.attempt()));
    feed(state, if matches!(input, Input::TimerFired(Timer::StartupBudget(_))) { newest } else { input })
}

pub fn keeps_a_late_start(state: State, input: Input) -> Stepped {
    let is_late = matches!(input, Input::Health { .. }) && state.phase() == Phase::Error;
    without(feed(state, input), |effect| is_late && matches!(effect, Effect::TearDown(_)))
}

pub fn keeps_the_sandbox_on_stop(state: State, input: Input) -> Stepped {
    let stops = matches!(input, Input::Stop { .. });
    without(feed(state, input), |effect| stops && matches!(effect, Effect::TearDown(_)))
}

pub fn keeps_the_backoff_timer(state: State, input: Input) -> Stepped {
    without(feed(state, input), |effect| matches!(effect, Effect::Disarm(Timer::Backoff(_))))
}

/// Takes every failure for the loss of a running realm, which begins the count anew.
pub fn reconnects_for_ever(state: State, input: Input) -> Stepped {
    match input {
        Input::Down { attempt, .. } if attempt == state.attempt() => {
            then(feed(state.clone(), healthy(&state)), input)
        }
        _ => feed(state, input),
    }
}

pub fn retries_only_when_unbound(state: State, input: Input) -> Stepped {
    match input {
        Input::Call { call, class: Class::Retry } if state.phase() == Phase::Error => {
            (state, vec![Effect::Answer(call, Answer::Retried { changed: false })])
        }
        _ => feed(state, input),
    }
}
