//! The steps of one decision.

use std::sync::PoisonError;

use realm_core::Refusal;

use super::card::Cause;
use super::{Call, Clearance, Fallback, Hearing, Operation, Settings};
use crate::judge::Finding;
use crate::rule::{Force, Kind, Rule};
use crate::semantic::{self, Assessment, Evidence};
use crate::snapshot::Snapshot;

/// A call on its way through the gate.
pub(super) struct Case<'a> {
    pub hearing: &'a Hearing<'a>,
    pub call: &'a Call,
    pub clearance: &'a mut Clearance,
    /// For the audit.
    pub by: &'static str,
    pub scores: serde_json::Value,
}

/// Why a call is stopped, and by which rule.
type Stop<'a> = Option<(Cause, Option<&'a Rule>)>;

impl Case<'_> {
    pub fn hear<'a>(&mut self, snapshot: &'a Snapshot) -> Result<Stop<'a>, Refusal> {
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
