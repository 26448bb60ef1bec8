//! The handle that every surface holds.

mod asking;
mod context;
pub(crate) mod door;
mod driver;
mod granting;
mod history;
mod hosted;
mod link;
mod record;
mod selecting;
mod span;
mod turn;
mod work;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use realm_core::{Call, Input, Job, Outcome, Phase, Status};
use realm_sandbox::environment::Environment;
use realm_sandbox::{Layout, SetupError};
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

pub use self::asking::{Asked, Asker, Question};
pub(crate) use self::context::Context;
use self::door::{DOOR_VARIABLE, Door};
use self::driver::Driver;
pub use self::granting::Verdict;
pub use self::hosted::{Finished, Leave, Needs};
pub(crate) use self::link::Link;
pub(crate) use self::record::egress_witness;
pub(crate) use self::span::Span;
pub use self::turn::Turn;
use self::work::Work;
use crate::wire::Request;
use crate::{Attached, LayoutError, Listener};

/// One surface's hold on a workspace's realm. Every tool call of every surface goes through it.
#[derive(Clone)]
pub struct Session {
    driver: Arc<Driver>,
    /// Inside an agent's sandbox, calls go through it.
    pub(crate) door: Option<Door>,
}

/// Where a surface runs. All of it is the user's, and none of it a call's.
pub struct Options {
    /// Without it, the git worktree around `cwd`, else `cwd`.
    pub workspace: Option<PathBuf>,
    pub cwd: PathBuf,
    /// The launcher's whole environment.
    pub variables: Environment,
    /// The `realm` binary.
    pub program: PathBuf,
    /// Named in the audit log.
    pub surface: &'static str,
}

impl Session {
    /// An unbound session. Must be called inside a tokio runtime, on which the session's work then runs.
    pub fn open(options: Options) -> Result<Self, LayoutError> {
        let door = options.variables.get(std::ffi::OsStr::new(DOOR_VARIABLE)).map(|path| Door(path.into()));
        Ok(Self { driver: Driver::new(Context::new(crate::layout::find(&options)?, options)), door })
    }

    pub fn layout(&self) -> &Layout {
        &self.driver.context.layout
    }

    /// Joins the workspace's realm, starting one if there is none. Returns at once.
    pub fn start(&self) {
        match &self.door {
            Some(door) => door.join(&self.driver),
            None => self.driver.reload_and_dispatch(Input::Start),
        }
    }

    /// For a session that only looks in: it starts no realm, and dates the status by the realm's own start.
    pub async fn join_if_running(&self) {
        self.driver.only_looks_in.store(true, Ordering::Relaxed);
        if link::connect_existing(self.layout()).is_ok() || crate::policy::load(self.layout()).is_err() {
            self.start();
        }
        self.settled().await;
    }

    /// Follows the status through every change.
    pub fn watch(&self) -> watch::Receiver<Status> {
        self.driver.status.subscribe()
    }

    /// Unlike [`Self::watch`], also yields a status that the next has replaced before it was read.
    pub fn transitions(&self) -> broadcast::Receiver<Status> {
        self.driver.transitions.subscribe()
    }

    /// The status once it is no longer connecting, which the startup budget bounds.
    pub async fn settled(&self) -> Status {
        let mut status = self.watch();
        let _ = status.wait_for(|status| status.state != Phase::Connecting).await;
        status.borrow().clone()
    }

    /// Makes a tool call. Dropping the future cancels it, and kills its command.
    pub async fn call(&self, call: Value) -> Outcome {
        self.submit_call(call, None, None).await
    }

    /// Like [`Self::call`], with its output passed on, for a call that wraps what the history should show as `title`.
    pub async fn call_titled(&self, call: Value, listener: Listener, title: &str) -> Outcome {
        self.submit_call(call, Some(listener), Some(title)).await
    }

    async fn submit_call(&self, call: Value, listener: Option<Listener>, title: Option<&str>) -> Outcome {
        match &self.door {
            Some(door) => door.call(&call, listener, title).await,
            None => self.driver.submit_titled(self.work(&call, listener), &call, title).await,
        }
    }

    fn work(&self, call: &Value, listener: Option<Listener>) -> Work {
        Work::new(Call::parse(call).map(|call| call.at_home(&self.layout().home_as_given)), listener)
    }

    /// `exec` with this process's own streams, terminal and signals. The reply holds no output but Realm's own note.
    pub async fn exec_attached(&self, attached: Attached) -> Outcome {
        if let Some(door) = &self.door {
            return door.exec(attached).await;
        }
        let argv: Vec<_> = attached.argv.iter().map(|word| word.to_string_lossy()).collect();
        let call = json!({ "exec": { "argv": argv, "cwd": attached.cwd.to_string_lossy() } });
        self.driver.submit(Work::Attached(attached), &call).await
    }

    /// What runs in the realm: in the background, or for longer than a moment.
    pub fn jobs(&self) -> Vec<Job> {
        self.driver.link().map(|_| crate::jobs::read(self.layout())).unwrap_or_default()
    }

    /// Keeps the realm up until [`Self::take_down`], with or without clients.
    pub async fn pin(&self) -> io::Result<()> {
        self.driver.link().ok_or(io::ErrorKind::NotConnected)?.send(&Request::Pin, &[]).await
    }

    /// Ends the workspace's realm for all sessions, with all that runs in it. Tells whether there was one.
    pub async fn take_down(&self) -> io::Result<bool> {
        link::take_down(self.layout()).await
    }

    /// Cancels this session's calls and waits until they have ended. The realm goes on for others.
    pub async fn close(&self) {
        self.driver.close().await;
    }

    pub(crate) fn strength(&self) -> Option<realm_sandbox::Strength> {
        self.driver.link().map(|link| link.strength.borrow().clone())
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.driver.context
    }

    pub(crate) fn setup_error(&self) -> Option<SetupError> {
        self.driver.setup_error()
    }
}
