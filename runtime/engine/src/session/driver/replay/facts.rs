//! What can be seen of a session between two moves, and what the model's effects say that should be.

use std::collections::{BTreeMap, BTreeSet};

use realm_core::{Answer, CallId, Effect, Mode, Phase, Timer};
use serde_json::Value;

use super::paths::{Position, Turn};

#[derive(Debug, Default, PartialEq)]
pub struct Facts {
    pub published: Option<(Phase, Mode)>,
    pub timers: BTreeSet<Timer>,
    pub links: usize,
    pub commands: Vec<CallId>,
    /// Calls whose work was done: a file written, or a command started.
    pub mutations: BTreeSet<CallId>,
    /// What each caller got, as [`gist`] gives it.
    pub answers: BTreeMap<CallId, String>,
    /// Each entry's call and `event`.
    pub audit: BTreeSet<(CallId, String)>,
}

#[derive(Default)]
pub struct Forecast {
    pub facts: Facts,
    /// What the work of a call will give, where that is not a plain `ok`.
    results: BTreeMap<CallId, String>,
}

impl Forecast {
    pub fn update(&mut self, turn: Turn, effects: &[Effect], position: &Position) {
        let (facts, session) = (&mut self.facts, &position.world.session);
        facts.published = Some((session.phase(), session.mode()));
        facts.timers = position.timers.keys().copied().collect();
        facts.commands = position.running.iter().copied().collect();
        let mut log = |call, event: &str| !turn.disk_is_full && facts.audit.insert((call, event.into()));
        for effect in effects {
            match effect {
                Effect::Launch(_) => facts.links += 1,
                Effect::TearDown(_) => facts.links -= 1,
                Effect::Audit(call) => _ = log(*call, "admitted"),
                Effect::Mutate(permit) => {
                    facts.mutations.insert(permit.call());
                    self.results.extend(permit.warning().map(|_| (permit.call(), "warned".into())));
                }
                Effect::Abort(call, refusal) => _ = self.results.insert(*call, refusal.code.to_string()),
                Effect::Answer(call, answer) => {
                    log(*call, "answered");
                    let answer = match answer {
                        Answer::Result => self.results.remove(call).unwrap_or("ok".into()),
                        Answer::Retried { changed } => format!("changed: {changed}"),
                        Answer::Refused(refusal) => refusal.code.to_string(),
                    };
                    // Whoever cancelled is no longer there.
                    facts.answers.extend((answer != "CANCELLED").then_some((*call, answer)));
                }
                Effect::Arm(..) | Effect::Disarm(_) | Effect::Publish | Effect::Observe(_) => {}
            }
        }
    }
}

pub fn gist(outcome: &Value) -> String {
    match (outcome["refused"]["code"].as_str(), outcome["ok"].get("changed"), outcome.get("warning")) {
        (Some(code), ..) => code.into(),
        (_, Some(changed), _) => format!("changed: {changed}"),
        (.., Some(_)) => "warned".into(),
        _ => "ok".into(),
    }
}
