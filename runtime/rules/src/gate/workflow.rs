//! Rules such as "run the tests before you finish", which can be judged only when the agent stops.

use std::collections::VecDeque;
use std::sync::PoisonError;

use serde_json::{Value, json};

use super::{Call, Decision, Fallback, Hearing};
use crate::judge::Action;
use crate::rule::Kind;
use crate::semantic::{self, Assessment, Evidence};

const MAX_REMEMBERED_CALLS: usize = 60;
/// How often one stop is refused before the agent is let go.
const MAX_REPEATS: u8 = 2;

/// What the session has done.
#[derive(Default)]
pub struct Work {
    calls: VecDeque<String>,
    forgotten: usize,
    repeats: u8,
}

impl Work {
    pub fn note(&mut self, call: &Call, summary: &str) {
        if call.actions.iter().any(|it| matches!(it, Action::Read { .. })) {
            return;
        }
        self.calls.push_back(summary.into());
        if self.calls.len() > MAX_REMEMBERED_CALLS {
            self.calls.pop_front();
            self.forgotten += 1;
        }
    }
}

impl Hearing<'_> {
    /// What the agent must still do. `is_repeat` if it stops again after such an answer.
    pub fn at_stop(&self, is_repeat: bool) -> Option<String> {
        let snapshot = self.gate.snapshot().ok()?;
        let mut work = self.gate.work.lock().unwrap_or_else(PoisonError::into_inner);
        work.repeats = if is_repeat { work.repeats.saturating_add(1) } else { 0 };
        let rules: Vec<_> =
            snapshot.rules.iter().filter(|rule| rule.kind == Kind::Workflow && !rule.is_unvetted).collect();
        if rules.is_empty() || work.calls.is_empty() || work.repeats >= MAX_REPEATS {
            return None;
        }
        let done = json!({ "oldestFirst": work.calls, "earlierCallsLeftOut": work.forgotten, "results": "left out" });
        drop(work);

        let (evidence, mut scores) = (Evidence::of_stop(self, rules, done), Value::Null);
        let assessment = self.evaluator().and_then(|it| semantic::assess(&*it, &evidence, &mut scores));
        let (rule, by) = match assessment {
            Ok(Assessment::Allow) => (None, "evaluator"),
            Ok(Assessment::Deny(rule)) => (Some(rule), "evaluator"),
            _ => (
                evidence
                    .rules
                    .first()
                    .copied()
                    .filter(|_| self.settings.confirmation_default == Fallback::Deny),
                "fallback",
            ),
        };
        let decision = Decision::new("end the session".into(), rule.is_none(), by);
        let _ = self.gate.store.record(&Decision { rule: rule.map(|it| it.cited()), scores, ..decision });
        rule.map(|rule| format!("Before you finish, the project's rules ask for this: {}. Do it, or say why it does not apply.", rule.cited()))
    }
}
