//! Lends the workspace's history to one task at a time, and keeps slow work off the realm's one thread.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use realm_core::{Code, Kind, Refusal, UndoReply};
use realm_history::{Call, Guarded, History, Settings, Undo};
use realm_sandbox::environment::Environment;
use realm_sandbox::grants::Grants;
use realm_sandbox::{Layout, Sandbox, Secrets, View};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};
use tokio::task::{spawn_blocking, spawn_local};

use crate::wire::{Recorded, Standing};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);
/// What is cut short is made good at the next start.
const CLOSE_PATIENCE: Duration = Duration::from_secs(5);

pub struct Historian {
    layout: Arc<Layout>,
    sandbox: Rc<Sandbox>,
    /// None before the first checkpoint, and after one has failed.
    history: Arc<Mutex<Option<History>>>,
    pub standing: watch::Sender<Standing>,
}

/// Whether work may run on the realm's own thread, if the workspace is as it was.
#[derive(Clone, Copy)]
enum Weight {
    Light { ending: Option<u64> },
    Heavy,
}

impl Historian {
    /// Takes the first checkpoint in the background, once the sandbox knows what to hide.
    pub fn start(layout: &Layout, sandbox: &Rc<Sandbox>, env: Environment) -> io::Result<Rc<Self>> {
        let historian = Rc::new(Self {
            layout: Arc::new(layout.clone()),
            sandbox: Rc::clone(sandbox),
            history: Arc::default(),
            standing: watch::Sender::new(Standing { failure: None, progress: Some(0) }),
        });
        let first_turn = Arc::clone(&historian.history).try_lock_owned().map_err(io::Error::other)?;
        let this = Rc::clone(&historian);
        spawn_local(async move {
            // A command meets its failure again.
            let _ = this.sandbox.prepare(&env).await;
            let _ = this.in_turn(first_turn, Weight::Heavy, |_, _| Ok(())).await;
            loop {
                tokio::time::sleep(UPKEEP_INTERVAL).await;
                while this.with(Weight::Heavy, History::tend).await == Ok(true) {}
            }
        });
        Ok(historian)
    }

    /// None if there is no checkpoint, and the call `is_warned` that it goes ahead all the same.
    pub async fn begin(&self, call: Call, is_warned: bool) -> Result<Option<u64>, Refusal> {
        // A call with no id is part of a turn, which has the checkpoints.
        if call.id.is_empty() || is_warned && self.standing.borrow().failure.is_some() {
            return Ok(None);
        }
        let weight = if call.scope.is_none() { Weight::Light { ending: None } } else { Weight::Heavy };
        match self.with(weight, |history, guarded| history.begin(call, guarded)).await {
            Err(failure) if !is_warned => Err(failed(&failure)),
            step => Ok(step.ok()),
        }
    }

    pub async fn end(&self, step: Option<u64>, result: Option<String>, has_job: bool) -> Recorded {
        let Some(step) = step else { return Recorded::default() };
        let end =
            move |history: &mut History, guarded: &dyn Guarded| history.end(step, result, has_job, guarded);
        match self.with(Weight::Light { ending: Some(step) }, end).await {
            Ok(ended) => Recorded::new(step, ended),
            Err(failure) => Recorded { note: Some(format!("{failure}.")), ..Recorded::default() },
        }
    }

    pub async fn job_ended(&self, step: u64) {
        let _ =
            self.with(Weight::Light { ending: None }, move |it, guarded| it.job_ended(step, guarded)).await;
    }

    pub async fn undo(&self, undo: Undo, call: Call) -> Result<UndoReply, Refusal> {
        let undone = self.with(Weight::Heavy, move |history, guarded| history.undo(&undo, call, guarded));
        undone.await.map_err(|failure| Refusal::new(Code::CheckpointFailed, failure))?
    }

    pub async fn grants_changed(&self) {
        let _ = self.with(Weight::Heavy, History::reconsider_secrets).await;
    }

    /// After a failure, sees whether its cause is gone.
    pub async fn retry(self: Rc<Self>) {
        let _ = self.with(Weight::Heavy, |_, _| Ok(())).await;
    }

    pub async fn close(&self) {
        if *self.standing.borrow() == Standing::default() {
            let closed =
                self.with(Weight::Heavy, |history, guarded| history.close("ended with the realm", guarded));
            let _ = tokio::time::timeout(CLOSE_PATIENCE, closed).await;
        }
    }

    async fn with<T: Send + 'static>(
        &self,
        weight: Weight,
        act: impl FnOnce(&mut History, &dyn Guarded) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        self.in_turn(Arc::clone(&self.history).lock_owned().await, weight, act).await
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        mut turn: OwnedMutexGuard<Option<History>>,
        weight: Weight,
        act: impl FnOnce(&mut History, &dyn Guarded) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        // A policy with a mistake disconnects every session, and must not shrink the history meanwhile.
        let settings = crate::policy::undo(&self.layout).ok();
        let is_quiet = turn.as_mut().is_some_and(|history| {
            settings.as_ref().inspect(|settings| history.configure(settings));
            matches!(weight, Weight::Light { ending } if history.is_quiet(ending))
        });
        let (layout, seen) = (Arc::clone(&self.layout), Arc::new(AtomicU64::new(0)));
        let counted = Arc::clone(&seen);
        let work = move || {
            let guarded = Protections { layout, secrets: OnceLock::new() };
            let mut history = match turn.take() {
                Some(history) => history,
                None => open(&guarded, settings, counted)?,
            };
            act(&mut history, &guarded).inspect(|_| *turn = Some(history))
        };
        let result = if is_quiet {
            work()
        } else {
            // A failure is met again, and reported, before the next command.
            let _ = self.sandbox.catch_up().await;
            self.showing_progress(spawn_blocking(work), &seen).await.unwrap_or_else(|it| Err(it.into()))
        };
        let result = result
            .map_err(|error| format!("no checkpoint can be kept in {:?}: {error}", folder(&self.layout)));
        self.publish(Standing { failure: result.as_ref().err().cloned(), progress: None });
        result
    }

    async fn showing_progress<T>(&self, work: impl Future<Output = T>, seen: &AtomicU64) -> T {
        let mut work = std::pin::pin!(work);
        while self.standing.borrow().progress.is_some() {
            match tokio::time::timeout(PROGRESS_INTERVAL, &mut work).await {
                Ok(done) => return done,
                Err(_) => {
                    self.publish(Standing { failure: None, progress: Some(seen.load(Ordering::Relaxed)) })
                }
            }
        }
        work.await
    }

    fn publish(&self, standing: Standing) {
        self.standing.send_if_modified(|old| std::mem::replace(old, standing) != *old);
    }
}

pub fn folder(layout: &Layout) -> std::path::PathBuf {
    layout.own.join("history")
}

fn open(guarded: &Protections, settings: Option<Settings>, seen: Arc<AtomicU64>) -> io::Result<History> {
    let layout = &guarded.layout;
    let settings = settings.ok_or_else(|| io::Error::other("the policy file has a mistake"))?;
    History::open(
        &folder(layout),
        (&layout.workspace, View::outside_repository(layout)),
        &settings,
        guarded,
        seen,
    )
}

fn failed(failure: &str) -> Refusal {
    Refusal::new(Code::CheckpointFailed, format!("{failure}. Nothing was run or changed."))
}

/// Loaded only if a checkpoint meets a new file.
struct Protections {
    layout: Arc<Layout>,
    secrets: OnceLock<Secrets>,
}

impl Protections {
    fn grants(&self) -> Grants {
        Grants::load(&self.layout).unwrap_or_default()
    }
}

impl Guarded for Protections {
    fn hides(&self, path: &Path) -> bool {
        self.secrets.get_or_init(|| Secrets::load(&self.layout, &self.grants())).hides(path)
    }

    fn protects(&self, path: &Path) -> bool {
        let view = match path.starts_with(&self.layout.workspace) {
            true => View::of_workspace(&self.layout, &self.grants()),
            false => View::discover(&self.layout, &Environment::new(), &self.grants()),
        };
        view.judge(Kind::Write, path).is_err()
    }
}
