//! Decides on a call: the local checks, then the user where a rule wants them asked, then an evaluator.

mod call;
mod card;
mod case;
mod rulebook;
mod settings;
mod store;
mod workflow;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use realm_core::{Code, Refusal};

pub use self::call::{Call, Clearance, Conversation, Headless, Host};
use self::card::{Card, Cause};
use self::case::Case;
use self::rulebook::Rulebook;
pub use self::settings::{EvaluatorKind, Fallback, Operation, Settings};
pub use self::store::{Decision, Store};
use self::workflow::Work;
use crate::judge::{Action, Finding, ReadBans, findings};
use crate::rule::{Force, Rule};
use crate::semantic::{Evaluator, SessionModel, TypeSafe};
use crate::site::Site;
use crate::snapshot::Snapshot;

const MAX_LOGGED_BYTES: usize = 500;

/// What the gate needs of the sandbox and of the launcher.
pub trait Surroundings: Send + Sync {
    /// Hides credentials.
    fn mask(&self, text: &str) -> String;
    /// The path policy's word on a file whose content would be sent to an evaluator.
    fn may_read(&self, path: &Path) -> bool;
    /// One of the launcher's variables.
    fn variable(&self, name: &str) -> Option<String>;
}

/// One session's gate. Its methods block.
pub struct Gate {
    pub site: Site,
    pub store: Store,
    rulebook: Rulebook,
    work: Mutex<Work>,
    /// One question at a time.
    dialog: Mutex<()>,
}

/// All that goes into one decision.
pub struct Hearing<'a> {
    pub gate: &'a Gate,
    pub settings: &'a Settings,
    pub host: &'a dyn Host,
    pub around: &'a dyn Surroundings,
}

impl Gate {
    /// With `walks`, the first use searches the whole workspace for instruction files that are new.
    pub fn new(site: Site, folder: PathBuf, walks: bool) -> Self {
        let store = Store { folder };
        Self {
            site,
            rulebook: Rulebook::new(store.snapshot(), walks),
            store,
            work: Mutex::default(),
            dialog: Mutex::default(),
        }
    }

    pub fn is_warm(&self) -> bool {
        self.rulebook.is_warm()
    }

    pub fn snapshot(&self) -> Result<Arc<Snapshot>, Refusal> {
        self.rulebook.current(&self.site, false)
    }

    /// Like [`Self::snapshot`], with the rules of instruction files that are new anywhere.
    pub fn searched(&self) -> Result<Arc<Snapshot>, Refusal> {
        self.rulebook.current(&self.site, true)
    }

    pub fn onboard(&self) -> Result<Arc<Snapshot>, Refusal> {
        self.rulebook.onboard(&self.site)
    }

    /// Stores nothing in a workspace that is not onboarded yet.
    pub fn read_bans(&self) -> Result<ReadBans, Refusal> {
        let snapshot = if self.store.snapshot().exists() {
            self.snapshot()?
        } else {
            Snapshot::onboard(&self.site).into()
        };
        Ok(ReadBans::new(&snapshot.rules, self.site.clone()))
    }

    /// Whether more than the local checks decides on this tool's calls.
    pub fn looks_closer(&self, tool: &str, settings: &Settings) -> bool {
        settings.operation(tool).is_some_and(|operation| {
            operation == Operation::Unknown
                || settings.confirmation_default == Fallback::Deny
                || settings.confirmation_threshold == 0.0
                || self.store.has_consent()
        })
    }

    /// What the local checks find, the denials first.
    pub fn findings<'a>(
        &self,
        snapshot: &'a Snapshot,
        actions: &[Action],
    ) -> Result<Vec<Finding<'a>>, Refusal> {
        let mut all = Vec::new();
        for action in actions {
            let found = findings(&snapshot.rules, action, &self.site);
            all.extend(found.map_err(|error| Refusal::new(Code::LimitExceeded, error.to_string()))?);
        }
        all.sort_by_key(|finding| finding.force != Force::Deny);
        Ok(all)
    }
}

impl Hearing<'_> {
    /// Whether the call goes ahead with no need of [`Self::pass`], which may wait for the user or an evaluator.
    pub fn passes_at_once(&self, call: &Call) -> bool {
        let is_plain = || {
            let snapshot = self.gate.snapshot().ok()?;
            self.gate.findings(&snapshot, &call.actions).ok()?.is_empty().then_some(snapshot)
        };
        let may_be_plain = !self.gate.looks_closer(&call.tool, self.settings) && !call.is_incomplete();
        let Some(snapshot) = may_be_plain.then(is_plain).flatten() else { return false };
        if !snapshot.rules.is_empty()
            && !call.is_preview
            && !call.actions.iter().all(|it| matches!(it, Action::Read { .. }))
        {
            self.note_allowed(call, Decision::new(self.summary(call), true, "local"));
        }
        true
    }

    pub fn pass(&self, call: &Call, clearance: &mut Clearance) -> Result<(), Refusal> {
        if clearance.is_approved {
            return Ok(());
        }
        let snapshot = self.gate.snapshot()?;
        let mut case = Case { hearing: self, call, clearance, by: "local", scores: serde_json::Value::Null };
        let stopped = case.hear(&snapshot)?;
        let Case { by, scores, .. } = case;
        let mut decision = Decision { scores, ..Decision::new(self.summary(call), stopped.is_none(), by) };
        if by == "maintenance"
            || stopped
                .as_ref()
                .is_some_and(|(cause, _)| !matches!(cause, Cause::Unclassified | Cause::Incomplete))
        {
            decision.fingerprint = call.fingerprint();
        }
        let Some((cause, rule)) = stopped else {
            if !call.is_preview || by != "local" {
                self.note_allowed(call, decision);
            }
            return Ok(());
        };
        // The call's own audit entry tells of the refusal even if this fails.
        let _ = self.gate.store.record(&Decision { rule: rule.map(Rule::cited), ..decision });
        Err(Refusal::new(Code::RuleViolated, self.card(call, rule).refusal(&cause)))
    }

    /// The evaluator that the user has chosen and consented to, or why there is none.
    pub fn evaluator(&self) -> Result<Box<dyn Evaluator + '_>, String> {
        if !self.gate.store.has_consent() {
            return Err("semantic checks are off".into());
        }
        if self.settings.evaluator == EvaluatorKind::Session {
            return Ok(Box::new(SessionModel(self.host)));
        }
        let variable =
            |name| self.around.variable(name).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let key = self.host.credential().or_else(|| variable("TYPESAFE_API_KEY"));
        let key = key.ok_or("there is no TypeSafe AI credential")?;
        Ok(Box::new(TypeSafe::new(&key, variable("TYPESAFE_BASE_URL"), variable("TYPESAFE_DEFAULT_MODEL"))?))
    }

    fn note_allowed(&self, call: &Call, decision: Decision) {
        self.gate.work.lock().unwrap_or_else(PoisonError::into_inner).note(call, &decision.action);
        // The call has an audit entry of its own, without which it does not run.
        let _ = self.gate.store.record(&decision);
    }

    fn summary(&self, call: &Call) -> String {
        let text = self.around.mask(&call.describe(&self.gate.site).1);
        let end = text.floor_char_boundary(MAX_LOGGED_BYTES);
        if end < text.len() {
            format!("{} [and {} more bytes]", &text[..end], text.len() - end)
        } else {
            text
        }
    }

    fn card<'a>(&self, call: &Call, rule: Option<&'a Rule>) -> Card<'a> {
        let (variables, action) = call.describe(&self.gate.site);
        let folder = call.cwd.to_string_lossy().into();
        Card { action: self.around.mask(&action), folder, variables, rule, command: self.host.command() }
    }
}
