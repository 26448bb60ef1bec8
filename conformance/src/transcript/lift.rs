//! Reads a transcript as calls and events that any surface can be given.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Entry, Numbering, Protocol, Transcript, content};
use crate::surfaces::jsonrpc::Dialect;
use crate::surfaces::omp;
use crate::{Detail, Observed, Script, Step};

/// What a frame says about a tool call. Handshakes, listings and progress say nothing.
pub enum Meaning {
    Call(u64, Value),
    Cancel(u64),
    Outcome(u64, Value),
}

impl Transcript {
    pub fn script(&self) -> Script {
        self.lift().0
    }

    /// Whether a run of [`Self::script`] that shows everything did what was recorded.
    pub fn agrees_with(&self, run: &Observed) -> Result<(), String> {
        let detail = if self.dialect().is_some() { Detail::Whole } else { Detail::Part };
        let mut recorded = self.end().cloned().unwrap_or_default();
        recorded.outcomes.extend(self.lift().1);
        match self.end() {
            // A host's quick call may be answered before the next of its batch is seen, which cuts the stretches anew.
            Some(_) if self.dialect().is_some() => {
                in_one_stretch(&recorded).agrees_with(&in_one_stretch(run), detail)
            }
            Some(_) => recorded.agrees_with(run, detail),
            None => recorded.outcomes_agree_with(run, detail),
        }
    }

    /// Takes out the asking while the session settled, and progress, which both depend on the machine's speed.
    pub(crate) fn tidy(&mut self) {
        let (mut is_settling, mut polls) = (false, BTreeSet::new());
        let mut entries = std::mem::take(&mut self.entries);
        entries.retain(|entry| match (entry, self.meaning(entry)) {
            (Entry::Step(Step::Settle(_)) | Entry::Settled, _) => {
                is_settling = *entry != Entry::Settled;
                is_settling
            }
            (_, Some(Meaning::Call(id, _))) if is_settling => {
                polls.insert(id);
                false
            }
            (_, Some(Meaning::Outcome(id, _))) => !polls.remove(&id),
            (Entry::Realm(frame), _) => frame["method"] != "notifications/progress",
            _ => true,
        });
        let mut numbering = Numbering::default();
        entries.iter_mut().for_each(|entry| numbering.renumber(entry));
        self.entries = entries;
    }

    pub(super) fn end(&self) -> Option<&Observed> {
        self.entries.iter().find_map(|entry| if let Entry::End(end) = entry { Some(end) } else { None })
    }

    pub(super) fn dialect(&self) -> Option<Dialect> {
        match self.protocol {
            Protocol::Acp => Some(Dialect::Acp),
            Protocol::Mcp => Some(Dialect::Mcp),
            Protocol::Omp | Protocol::Steps => None,
        }
    }

    pub(super) fn meaning(&self, entry: &Entry) -> Option<Meaning> {
        let frame = content(entry.frame()?);
        self.dialect().map_or_else(|| omp::meaning(&frame), |dialect| dialect.meaning(&frame))
    }

    /// Calls are numbered from 1, so that hosts that did the same give the same script.
    fn lift(&self) -> (Script, BTreeMap<u64, Value>) {
        let (mut steps, mut outcomes) = (Vec::new(), BTreeMap::new());
        let (mut in_flight, mut numbers) = (BTreeMap::new(), 1..);
        for entry in &self.entries {
            match (entry, self.meaning(entry)) {
                (Entry::Step(step), _) => steps.push(step.clone()),
                (_, Some(Meaning::Call(id, call))) => {
                    steps.push(Step::Send(
                        *in_flight.entry(id).insert_entry(numbers.next().unwrap()).get(),
                        call,
                    ));
                }
                (_, Some(Meaning::Cancel(id))) => steps.extend(in_flight.remove(&id).map(Step::Cancel)),
                (_, Some(Meaning::Outcome(id, outcome))) => {
                    let Some(number) = in_flight.remove(&id) else { continue };
                    steps.push(Step::Receive(number));
                    outcomes.insert(number, outcome);
                }
                _ => {}
            }
        }
        // A host that leaves gives up what it has not been answered.
        steps.extend(in_flight.into_values().map(Step::Cancel));
        // Which of several calls ended first is chance, and a driver takes them in any order.
        for run in steps.chunk_by_mut(|one, next| matches!((one, next), (Step::Receive(_), Step::Receive(_))))
        {
            run.sort_by_key(|step| if let Step::Receive(number) = step { *number } else { 0 });
        }
        (Script(steps), outcomes)
    }
}

fn in_one_stretch(run: &Observed) -> Observed {
    let mut entries = run.audit.concat();
    entries.sort_by_cached_key(|entry| entry["call"].to_string());
    Observed { audit: entries.into_iter().map(|entry| vec![entry]).collect(), ..run.clone() }
}
