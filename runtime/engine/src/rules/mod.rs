//! Puts the instruction gate in a session's pipeline.

mod aftermath;
mod command;
mod export;
mod proposal;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use realm_core::{Code, Refusal};
pub use realm_rules::{Action, Conversation, Host, check_key, report};
use realm_rules::{Gate, Headless, Hearing, ReadBans, Settings, Site, Snapshot, Surroundings};
use realm_sandbox::Layout;
use serde_json::{Map, Value};
use tokio::sync::oneshot;

pub use self::command::PolicyCommand;
pub use self::proposal::Proposal;
use crate::Session;
use crate::session::Context;

/// A session's part of the gate.
pub struct Rules {
    gate: Gate,
    host: OnceLock<Box<dyn Host>>,
    /// The host's own settings, which go before those of the policy file.
    overrides: Mutex<Map<String, Value>>,
    are_commands_judged: AtomicBool,
}

impl Rules {
    /// A session that serves one command must not search the workspace for it.
    pub fn new(layout: &Layout, is_brief: bool) -> Self {
        let site = Site { workspace: layout.workspace.clone(), home: layout.home.clone() };
        Self {
            gate: Gate::new(site, layout.own.join("rules"), !is_brief),
            host: OnceLock::new(),
            overrides: Mutex::default(),
            are_commands_judged: AtomicBool::new(false),
        }
    }

    pub(crate) fn read_bans(&self) -> Result<ReadBans, Refusal> {
        self.gate.read_bans()
    }
}

impl Surroundings for Context {
    fn mask(&self, text: &str) -> String {
        self.recorder.mask(text)
    }

    fn may_read(&self, path: &Path) -> bool {
        self.files().resolve(path).is_ok()
    }

    fn variable(&self, name: &str) -> Option<String> {
        Context::variable(self, name)?.into_string().ok()
    }
}

impl Context {
    fn hear<T>(&self, work: impl FnOnce(&Hearing<'_>) -> T) -> Result<T, Refusal> {
        // A broken policy file stops every mutation by itself, and must not stop reads.
        let mut settings = crate::policy::rules(&self.layout).unwrap_or_default();
        for (key, value) in &*self.rules.overrides.lock().unwrap_or_else(PoisonError::into_inner) {
            let invalid = |expected| {
                Refusal::new(Code::PolicyInvalid, format!("the plugin's setting `{key}` must be {expected}"))
            };
            settings.set(key, value).map_err(invalid)?;
        }
        let host = self.rules.host.get().map_or(&Headless as &dyn Host, AsRef::as_ref);
        Ok(work(&Hearing { gate: &self.rules.gate, settings: &settings, host, around: self }))
    }

    /// For what may wait on a disk, the user or a model.
    async fn hear_apart<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Hearing<'_>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let context = Arc::clone(self);
        let done = tokio::task::spawn_blocking(move || context.hear(work)?).await;
        done.unwrap_or_else(|error| Err(Refusal::new(Code::IoFailed, error.to_string())))
    }

    async fn pass(self: &Arc<Self>, proposal: Proposal) -> Result<(), Refusal> {
        if self.rules.gate.is_warm()
            && proposal.is_small()
            && self.hear(|it| it.passes_at_once(&proposal.call))?
        {
            return Ok(());
        }
        self.hear_apart(move |hearing| {
            Hearing { host: proposal.asker.as_ref().map_or(hearing.host, |it| it), ..*hearing }
                .pass(&proposal.call, &mut proposal.clearance.lock().unwrap_or_else(PoisonError::into_inner))
        })
        .await
    }

    /// The pipeline's step. A call that is cancelled waits no longer for the user.
    pub(crate) async fn check_rules(
        self: &Arc<Self>,
        proposal: Option<Proposal>,
        aborted: &mut oneshot::Receiver<Refusal>,
    ) -> Result<(), Refusal> {
        let is_judged =
            |it: &Proposal| it.call.input.is_null() && self.rules.are_commands_judged.load(Ordering::Relaxed);
        let Some(proposal) = proposal.filter(|it| !is_judged(it)) else { return Ok(()) };
        tokio::select! {
            biased;
            passed = self.pass(proposal) => passed,
            refusal = aborted => Err(refusal.unwrap_or_else(|_| Refusal::new(Code::Cancelled, "the session has ended"))),
        }
    }
}

impl Session {
    /// Gives the gate its way to the user. Only the first host counts.
    pub fn set_host(&self, host: impl Host + 'static) {
        if let Some(door) = &self.door {
            return door.lend(host, self);
        }
        self.context().rules.host.get_or_init(|| Box::new(host));
    }

    pub fn set_rule_settings(&self, settings: Map<String, Value>) {
        *self.context().rules.overrides.lock().unwrap_or_else(PoisonError::into_inner) = settings;
    }

    pub fn rule_settings(&self) -> Result<Settings, Refusal> {
        self.context().hear(|hearing| hearing.settings.clone())
    }

    /// For a session whose own `exec` only carries out what [`Session::admit`] has let through.
    pub fn trust_commands(&self) {
        self.context().rules.are_commands_judged.store(true, Ordering::Relaxed);
    }

    /// The rules in force, onboarded if need be.
    pub async fn rules(&self) -> Result<Arc<Snapshot>, Refusal> {
        self.context().hear_apart(|hearing| hearing.gate.snapshot()).await
    }

    /// Whether a call that changes nothing may skip [`Session::admit`].
    pub fn rules_pass_at_once(&self, proposal: &Proposal) -> bool {
        if let Some(door) = &self.door {
            return door.rules_pass_at_once(proposal);
        }
        self.context().hear(|hearing| hearing.passes_at_once(&proposal.call)).unwrap_or(false)
    }

    /// For a tool that finds files by itself.
    pub fn read_bans(&self) -> Result<ReadBans, Refusal> {
        self.context().rules.read_bans()
    }

    /// Judges an admitted call again, once the host knows what it would write.
    pub async fn judge(&self, proposal: Proposal) -> Result<(), Refusal> {
        if let Some(door) = &self.door {
            return door.judge(&proposal).await;
        }
        self.context().pass(proposal).await
    }

    /// What an agent with no user at hand must still do before it stops.
    pub async fn work_left(&self, is_repeat: bool) -> Option<String> {
        if let Some(door) = &self.door {
            return door.work_left(is_repeat).await;
        }
        self.context().hear_apart(move |hearing| Ok(hearing.at_stop(is_repeat))).await.ok()?
    }
}
