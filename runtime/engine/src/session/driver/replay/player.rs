//! Leads a real session along one path, on a paused clock.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use realm_core::{CallId, Class, Input, Mode};
use realm_model::{Policy, RealmModel};
use serde_json::{Value, json};
use tokio::task::{AbortHandle, yield_now};

use super::facts::{Facts, Forecast, gist};
use super::paths::{Move, Position, Turn};
use super::stand_in::StandIn;
use crate::{Options, Session, policy};

/// The grain of the runtime's timers.
const INSTANT: Duration = Duration::from_millis(1);
/// Enough for a chain of tasks that should not have started to show itself.
const YIELDS: usize = 8;

/// `patience` is real time, for each move. The error tells where the session left the path.
pub fn replay(model: &RealmModel, path: &[Turn], patience: Duration) -> Result<(), String> {
    let root = tempfile::tempdir().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
    runtime.unwrap().block_on(async {
        let mut player = Player::new(model, root.path(), patience);
        for &turn in path.iter().chain(&[Turn { play: Move::Close, disk_is_full: false }]) {
            player.take(turn).await.map_err(|problem| format!("at {turn:?} of {path:#?}\n{problem}"))?;
        }
        let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
        until(patience, || (tasks() == 0).then_some(()).ok_or(format!("a task outlives {path:#?}"))).await
    })
}

type Answered = (CallId, String);

struct Player<'a> {
    model: &'a RealmModel,
    patience: Duration,
    position: Position,
    forecast: Forecast,
    session: Session,
    realm: StandIn,
    callers: BTreeMap<CallId, AbortHandle>,
    outcomes: (mpsc::Sender<Answered>, mpsc::Receiver<Answered>),
    seen: Facts,
}

impl<'a> Player<'a> {
    fn new(model: &'a RealmModel, home: &std::path::Path, patience: Duration) -> Self {
        let cwd = home.join("workspace");
        fs::create_dir(&cwd).unwrap();
        let variables = [("HOME".into(), home.into())].into();
        let options =
            Options { workspace: None, cwd, variables, program: "unused".into(), surface: "replay" };
        let session = Session::open(options).unwrap();
        let (position, realm) = (Position::first(model), StandIn::new(session.layout()));
        let (forecast, callers, seen) = Default::default();
        let player = Self {
            model,
            patience,
            position,
            forecast,
            session,
            realm,
            callers,
            outcomes: mpsc::channel(),
            seen,
        };
        player.save(Policy::Required);
        player
    }

    async fn take(&mut self, turn: Turn) -> Result<(), String> {
        if let Move::Wait(time) = turn.play {
            tokio::time::advance(time - INSTANT).await;
            self.check().await.map_err(|problem| format!("before the deadline: {problem}"))?;
        }
        let log = self.session.layout().own.join("audit.jsonl");
        if turn.disk_is_full {
            let _ = fs::remove_file(&log);
            fs::create_dir(&log).unwrap();
        }
        self.make(turn.play).await;
        let effects = self.position.take(self.model, turn).unwrap();
        self.forecast.update(turn, &effects, &self.position);
        let checked = self.check().await;
        if turn.disk_is_full {
            fs::remove_dir(log).unwrap();
        }
        checked
    }

    async fn make(&mut self, play: Move) {
        let session = self.session.clone();
        match play {
            Move::Start => session.start(),
            Move::Close => drop(tokio::spawn(async move { session.close().await })),
            Move::Down => self.realm.take_down(),
            Move::Reload(policy) => {
                self.save(policy);
                // The driver reads the file ahead of an input, and this one means nothing.
                session.driver.reload_and_dispatch(Input::Cancel(CallId(0)));
            }
            Move::Call(class) => {
                let (call, outcomes) = (CallId(self.position.calls_made + 1), self.outcomes.0.clone());
                let caller = tokio::spawn(async move {
                    let _ = outcomes.send((call, gist(&json!(session.call(example(class, call)).await))));
                });
                self.callers.insert(call, caller.abort_handle());
            }
            Move::Cancel(call) => self.callers[&call].abort(),
            Move::Finish(call) => self.realm.finish(call),
            Move::Health { gap } => self.realm.report(gap),
            Move::Die if self.position.world.session.phase().is_up() => self.realm.die(),
            Move::Die => self.realm.fail_to_start(),
            Move::Wait(_) => tokio::time::advance(INSTANT).await,
        }
    }

    fn save(&self, policy: Policy) {
        let settings = self.model.scope.settings(Mode::Required);
        let (budget, wait) = (settings.startup_budget.as_millis(), settings.queue_wait.as_millis());
        // "Broken" is no mode, which makes the file so.
        let text = format!("mode = \"{policy:?}\"\nstartupBudgetMs = {budget}\ntoolQueueMs = {wait}\n");
        fs::create_dir_all(&self.session.layout().config).unwrap();
        fs::write(policy::path(self.session.layout()), text).unwrap();
    }

    async fn check(&mut self) -> Result<(), String> {
        until(self.patience, || {
            self.look();
            let (seen, expected) = (&self.seen, &self.forecast.facts);
            if seen == expected { Ok(()) } else { Err(format!("seen     {seen:?}\nexpected {expected:?}")) }
        })
        .await
    }

    fn look(&mut self) {
        let (seen, layout) = (&mut self.seen, self.session.layout());
        let status = self.session.watch().borrow().clone();
        seen.published = Some((status.state, status.mode));
        seen.timers = self.session.driver.lock().timers.keys().copied().collect::<BTreeSet<_>>();
        (seen.links, seen.commands) = self.realm.attend();
        let written = self.callers.keys().filter(|call| layout.workspace.join(call.0.to_string()).exists());
        seen.mutations.extend(written.chain(&seen.commands));
        seen.answers.extend(self.outcomes.1.try_iter());
        for line in fs::read_to_string(layout.own.join("audit.jsonl")).unwrap_or_default().lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            let number = entry["id"].as_str().unwrap().rsplit('-').next().unwrap().parse().unwrap();
            seen.audit.insert((CallId(number), entry["event"].as_str().unwrap().into()));
        }
    }
}

fn example(class: Class, CallId(number): CallId) -> Value {
    match class {
        Class::Observe => json!({"status": {}}),
        Class::Retry => json!({"retry": {}}),
        Class::Change => json!({"write": {"path": number.to_string(), "content": ""}}),
        Class::Command => json!({"exec": {"argv": [number.to_string()]}}),
    }
}

/// The runtime never goes idle here, so the paused clock does not jump ahead by itself.
async fn until(patience: Duration, mut check: impl FnMut() -> Result<(), String>) -> Result<(), String> {
    let began = Instant::now();
    loop {
        for _ in 0..YIELDS {
            yield_now().await;
        }
        match check() {
            Err(_) if began.elapsed() < patience => std::thread::sleep(Duration::from_micros(100)),
            verdict => return verdict,
        }
    }
}
