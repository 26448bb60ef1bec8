//! Decides on a call: the local checks, then the user where a rule wants them asked, then an evaluator.

mod call;
mod card;
mod rulebook;
mod settings;
mod store;
mod workflow;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use realm_core::{Code, Refusal};

pub use self::call::{Call, Clearance, Conversation, Headless, Host};
use self::card::{Card, Cause};
use self::rulebook::Rulebook;
pub use self::settings::{EvaluatorKind, Fallback, Operation, Settings};
pub use self::store::{Decision, Store};
use self::workflow::Work;
use crate::judge::{Action, Finding, ReadBans, findings};
use crate::rule::{Force, Kind, Rule};
use crate::semantic::{self, Assessment, Evaluator, Evidence, SessionModel, TypeSafe};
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

/// A call on its way through the gate.
struct Case<'a> {
    hearing: &'a Hearing<'a>,
    call: &'a Call,
    clearance: &'a mut Clearance,
    /// For the audit.
    by: &'static str,
    scores: serde_json::Value,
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

/// Why a call is stopped, and by which rule.
type Stop<'a> = Option<(Cause, Option<&'a Rule>)>;

impl Case<'_> {
    fn hear<'a>(&mut self, snapshot: &'a Snapshot) -> Result<Stop<'a>, Refusal> {
        let Hearing { gate, settings, .. } = self.hearing;
        let operation = settings.operation(&self.call.tool);
        if operation == Some(Operation::Unknown) {
            return Ok(Some((Cause::Unclassified, None)));
        }
        if self.call.is_incomplete() && !snapshot.rules.is_empty() {
            return Ok(Some((Cause::Incomplete, None)));
        }
        let findings = gate.findings(snapshot, &self.call.actions)?;
        if gate.store.take_approval(&self.call.fingerprint()) {
            (self.clearance.is_approved, self.by) = (true, "maintenance");
            return Ok(None);
        }
        for Finding { rule, force, .. } in findings {
            let stop = if force == Force::Deny {
                Some((Cause::Broken, Some(rule)))
            } else {
                self.ask(Cause::NeedsApproval, Some(rule))
            };
            if stop.is_some() {
                return Ok(stop);
            }
        }
        let is_due = !self.call.is_preview && gate.looks_closer(&self.call.tool, settings);
        Ok(operation.filter(|_| is_due).and_then(|operation| self.evaluate(snapshot, operation)))
    }

    fn evaluate<'a>(&mut self, snapshot: &'a Snapshot, operation: Operation) -> Stop<'a> {
        let evidence =
            Evidence::new(self.hearing, snapshot, self.call, operation, &self.clearance.confirmed)?;
        let assessment = match self.hearing.evaluator() {
            Ok(evaluator) => semantic::assess(&*evaluator, &evidence, &mut self.scores),
            Err(why) => Err(why),
        };
        self.by = "evaluator";
        let (why, confidence) = match assessment {
            Ok(Assessment::Allow) => return None,
            Ok(Assessment::Deny(rule)) if rule.kind == Kind::AskFirst => {
                return self.ask(Cause::NeedsApproval, Some(rule));
            }
            Ok(Assessment::Deny(rule)) => return Some((Cause::Broken, Some(rule))),
            Ok(Assessment::Uncertain { confidence }) => ("the evaluator is not sure".to_owned(), confidence),
            Err(why) => (self.hearing.around.mask(&why), 0.0),
        };
        self.scores["unsettled"] = why.clone().into();
        self.by = "fallback";
        let Settings { confirmation_threshold: threshold, confirmation_default: fallback, .. } =
            self.hearing.settings;
        if *threshold < 1.0 && confidence >= *threshold {
            return self.ask(Cause::NobodyToAsk(why), None);
        }
        (*fallback == Fallback::Deny).then_some((Cause::Unsettled(why), None))
    }

    /// `cause` stops the call if there is nobody to ask.
    fn ask<'a>(&mut self, cause: Cause, rule: Option<&'a Rule>) -> Stop<'a> {
        let wording = rule.map(Rule::wording).unwrap_or_default();
        if self.clearance.confirmed.contains(&wording) {
            return None;
        }
        let _turn = self.hearing.gate.dialog.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(is_allowed) =
            self.hearing.host.confirm(&self.hearing.card(self.call, rule).question(&cause))
        else {
            return Some((cause, rule));
        };
        self.by = "user";
        self.clearance.confirmed.extend(is_allowed.then_some(wording));
        (!is_allowed).then_some((Cause::Declined, rule))
    }
}
