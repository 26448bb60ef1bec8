//! Feeds events to the core and carries out its effects. It decides nothing.

#[cfg(test)]
mod replay;

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use realm_core::{
    Answer, Attempt, CallId, Code, Effect, Event, Input, Outcome, Permit, Refusal, Reply, RetryReply,
    Settings, State, Status, Timer, display_status, step,
};
use realm_sandbox::SetupError;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::{Notify, broadcast, oneshot, watch};
use tokio::task::AbortHandle;

use super::record::Record;
use super::work::{Means, Work};
use super::{Context, Link};
use crate::policy;
use crate::wire::{Notice, Request};

const UNREAD_TRANSITIONS: usize = 64;

pub struct Driver {
    pub context: Arc<Context>,
    pub status: watch::Sender<Status>,
    pub transitions: broadcast::Sender<Status>,
    pub first_checkpoint: watch::Sender<Option<u64>>,
    pub only_looks_in: AtomicBool,
    pub runtime: Handle,
    inner: Mutex<Inner>,
    answered: Notify,
}

struct Inner {
    state: State,
    policy: Result<Settings, Refusal>,
    timers: HashMap<Timer, AbortHandle>,
    attempts: HashMap<Attempt, Tether>,
    setup_error: Option<SetupError>,
    calls: HashMap<CallId, Pending>,
    last_call: u64,
}

struct Tether {
    task: AbortHandle,
    link: Option<Arc<Link>>,
}

struct Pending {
    record: Record,
    work: Option<Work>,
    abort: Option<oneshot::Sender<Refusal>>,
    outcome: Option<Outcome>,
    caller: oneshot::Sender<Outcome>,
}

impl Driver {
    pub fn new(context: Context) -> Arc<Self> {
        let state = State::new(Settings::default(), Timestamp::now());
        Arc::new(Self {
            context: Arc::new(context),
            status: watch::Sender::new(display_status(&state)),
            transitions: broadcast::Sender::new(UNREAD_TRANSITIONS),
            first_checkpoint: watch::Sender::new(None),
            only_looks_in: AtomicBool::new(false),
            runtime: Handle::current(),
            answered: Notify::new(),
            inner: Mutex::new(Inner {
                state,
                policy: Ok(Settings::default()),
                timers: HashMap::new(),
                attempts: HashMap::new(),
                setup_error: None,
                calls: HashMap::new(),
                last_call: 0,
            }),
        })
    }

    pub async fn submit(self: &Arc<Self>, work: Work, as_sent: &Value) -> Outcome {
        self.submit_titled(work, as_sent, None).await
    }

    pub async fn submit_titled(
        self: &Arc<Self>,
        work: Work,
        as_sent: &Value,
        title: Option<&str>,
    ) -> Outcome {
        let (caller, answer) = oneshot::channel();
        let class = work.class();
        let call = {
            let mut inner = self.lock();
            inner.last_call += 1;
            let call = CallId(inner.last_call);
            let record = self.context.recorder.describe(call, as_sent, title);
            inner
                .calls
                .insert(call, Pending { record, work: Some(work), abort: None, outcome: None, caller });
            call
        };
        let _cancel_if_dropped = Cancel { driver: self, call };
        self.reload_and_dispatch(Input::Call { call, class });
        answer.await.unwrap_or_else(|_| Outcome::Refused { refused: lost_result() })
    }

    pub fn reload_and_dispatch(self: &Arc<Self>, input: Input) {
        let mut inner = self.lock();
        let policy = policy::load(&self.context.layout);
        if policy != inner.policy {
            inner.policy = policy.clone();
            self.dispatch_in(&mut inner, Input::Policy(policy));
        }
        // The user may have accepted a gap since, or taken that back.
        if let Some(link) = inner.link().filter(|link| !link.strength.borrow().gaps.is_empty()) {
            let health = link.health(inner.state.attempt(), &self.context.layout);
            self.dispatch_in(&mut inner, health);
        }
        self.dispatch_in(&mut inner, input);
    }

    pub async fn close(self: &Arc<Self>) {
        self.dispatch(Input::Stop { reason: "the session has ended".into() });
        loop {
            let answered = self.answered.notified();
            if self.lock().calls.is_empty() {
                return;
            }
            answered.await;
        }
    }

    pub fn link(&self) -> Option<Arc<Link>> {
        self.lock().link()
    }

    pub fn setup_error(&self) -> Option<SetupError> {
        self.lock().setup_error.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn dispatch(self: &Arc<Self>, input: Input) {
        self.dispatch_in(&mut self.lock(), input);
    }

    fn dispatch_in(self: &Arc<Self>, inner: &mut Inner, input: Input) {
        self.dispatch_at(inner, Timestamp::now(), input);
    }

    fn dispatch_at(self: &Arc<Self>, inner: &mut Inner, at: Timestamp, input: Input) {
        let mut inputs = VecDeque::from([input]);
        while let Some(input) = inputs.pop_front() {
            let before = std::mem::replace(&mut inner.state, State::new(Settings::default(), at));
            let (after, effects) = step(before, Event { at, input });
            inner.state = after;
            inputs.extend(effects.into_iter().filter_map(|effect| self.carry_out(inner, effect)));
        }
    }

    /// Returns the report of an effect that is done at once.
    fn carry_out(self: &Arc<Self>, inner: &mut Inner, effect: Effect) -> Option<Input> {
        #[cfg(test)]
        let effect = replay::with_planted_bug(effect)?;
        match effect {
            Effect::Launch(attempt) => {
                // The doctor would give an earlier attempt's fix for this one's failure.
                inner.setup_error = None;
                let task = self.runtime.spawn(Arc::clone(self).follow(attempt)).abort_handle();
                inner.attempts.insert(attempt, Tether { task, link: None });
            }
            Effect::TearDown(attempt) => {
                inner.attempts.remove(&attempt).inspect(|tether| tether.task.abort());
                if inner.attempts.is_empty() {
                    self.first_checkpoint.send_replace(None);
                }
                return Some(Input::TornDown(attempt));
            }
            Effect::Arm(timer, after) => {
                let _runtime = self.runtime.enter();
                let (driver, elapsed) = (Arc::clone(self), tokio::time::sleep(after));
                let task = tokio::spawn(async move {
                    elapsed.await;
                    driver.dispatch(Input::TimerFired(timer));
                });
                inner.timers.insert(timer, task.abort_handle());
            }
            Effect::Disarm(timer) => inner.timers.remove(&timer)?.abort(),
            Effect::Publish => {
                let _ = self.transitions.send(display_status(&inner.state));
                self.status.send_replace(display_status(&inner.state));
            }
            Effect::Audit(call) => {
                return Some(Input::Audited {
                    call,
                    result: self.context.recorder.admitted(&inner.calls.get(&call)?.record),
                });
            }
            Effect::Observe(call) => self.run(inner, call, None)?,
            Effect::Mutate(permit) => self.run(inner, permit.call(), Some(permit))?,
            // A file tool does not listen: it is quick, and stopping it half-way would gain nothing.
            Effect::Abort(call, refusal) => drop(inner.calls.get_mut(&call)?.abort.take()?.send(refusal)),
            Effect::Answer(call, answer) => self.answer(inner.calls.remove(&call)?, answer, &inner.state),
        }
        None
    }

    fn run(self: &Arc<Self>, inner: &mut Inner, call: CallId, permit: Option<Permit>) -> Option<()> {
        let (link, status) = (inner.link(), display_status(&inner.state));
        let pending = inner.calls.get_mut(&call)?;
        let (abort, aborted) = oneshot::channel();
        pending.abort = Some(abort);
        let warning = permit.as_ref().and_then(Permit::warning).map(str::to_owned);
        let means = Means {
            context: Arc::clone(&self.context),
            link,
            call: permit
                .as_ref()
                .filter(|_| !self.context.turns.are_open())
                .map(|_| self.context.recorder.for_history(&pending.record))
                .unwrap_or_default(),
            first_checkpoint: self.first_checkpoint.subscribe(),
            status,
            aborted,
        };
        let work = self.runtime.spawn(pending.work.take()?.run(permit, means));
        let driver = Arc::clone(self);
        // A task of its own, so that even work that panics is answered.
        self.runtime.spawn(async move {
            let result = work.await.unwrap_or_else(|_| Err(lost_result()));
            let mut inner = driver.lock();
            if let Some(pending) = inner.calls.get_mut(&call) {
                pending.outcome =
                    Some(result.map_or_else(
                        |refused| Outcome::Refused { refused },
                        |ok| Outcome::Ok { ok, warning },
                    ));
            }
            driver.dispatch_in(&mut inner, Input::Finished(call));
        });
        Some(())
    }

    fn answer(&self, pending: Pending, answer: Answer, state: &State) {
        let mut outcome = match answer {
            Answer::Result => pending.outcome.unwrap_or_else(|| Outcome::Refused { refused: lost_result() }),
            Answer::Retried { changed } => Outcome::Ok {
                ok: Reply::Retry(RetryReply::new(display_status(state), changed)),
                warning: None,
            },
            Answer::Refused(refused) => Outcome::Refused { refused },
        };
        if let Err(problem) = self.context.recorder.answered(&pending.record, &outcome)
            && let Outcome::Ok { warning, .. } = &mut outcome
        {
            *warning =
                Some(warning.take().map_or(problem.clone(), |earlier| format!("{earlier} Also, {problem}")));
        }
        // A caller that cancelled is no longer there.
        let _ = pending.caller.send(outcome);
        self.answered.notify_waiters();
    }

    /// Reports on one attempt, from its launch until it is lost or torn down.
    async fn follow(self: Arc<Self>, attempt: Attempt) {
        let link = match Link::establish(&self.context).await {
            Ok(link) => Arc::new(link),
            Err(error) => return self.failed(attempt, error),
        };
        let health = || link.health(attempt, &self.context.layout);
        if self
            .lock()
            .attempts
            .get_mut(&attempt)
            .map(|tether| tether.link = Some(Arc::clone(&link)))
            .is_some()
        {
            // If this fails, so does the next receive.
            let _ = link.send(&Request::Accept, &[]).await;
        }
        let at = if self.only_looks_in.load(Ordering::Relaxed) { link.since } else { Timestamp::now() };
        self.first_checkpoint.send_replace(link.checkpoints.borrow().progress);
        self.dispatch_at(&mut self.lock(), at, health());
        loop {
            match link.notice().await {
                Ok(Notice::Health { strength, checkpoints, .. }) => {
                    let progress = checkpoints.progress;
                    link.strength.send_replace(strength);
                    link.checkpoints.send_replace(checkpoints);
                    self.dispatch(health());
                    self.first_checkpoint.send_replace(progress);
                }
                Ok(Notice::Failed(error)) => return self.failed(attempt, error),
                Ok(Notice::Stopped) => {
                    return self.dispatch(Input::Stop { reason: "stopped by `realm down`".into() });
                }
                Err(_) => {
                    let is_there = crate::layout::check_workspace(&self.context.layout).is_ok();
                    let why = if is_there { "" } else { ", as its workspace was moved or deleted" };
                    return self.dispatch(Input::Down {
                        attempt,
                        cause: format!("the realm process has ended{why}"),
                    });
                }
            }
        }
    }

    fn failed(self: &Arc<Self>, attempt: Attempt, error: SetupError) {
        let cause = error.to_string();
        self.lock().setup_error = Some(error);
        self.dispatch(Input::Down { attempt, cause });
    }
}

impl Inner {
    fn link(&self) -> Option<Arc<Link>> {
        self.attempts.get(&self.state.attempt())?.link.clone()
    }
}

/// The core ignores it for a call that has its answer.
struct Cancel<'a> {
    driver: &'a Arc<Driver>,
    call: CallId,
}

impl Drop for Cancel<'_> {
    fn drop(&mut self) {
        self.driver.dispatch(Input::Cancel(self.call));
    }
}

fn lost_result() -> Refusal {
    Refusal::new(Code::IoFailed, "the call broke off inside Realm, and its result is unknown")
}
