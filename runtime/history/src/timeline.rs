//! The journal as steps: what each changed, and which are undone.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use realm_core::{Code, Refusal};
use serde::{Deserialize, Serialize};

use crate::journal::{self, Batch, Call, Kind, Record};
use crate::version::{Change, LeftOut};

/// The result of a call, other than a command, that did all of its work.
pub const DONE: &str = "done";

pub struct Timeline {
    pub(crate) steps: BTreeMap<u64, Step>,
    /// In the order in which they were found.
    pub(crate) batches: Vec<Batch>,
}

pub(crate) struct Step {
    pub at: Timestamp,
    pub kind: Kind,
    pub call: Call,
    pub is_open: bool,
    pub result: Option<String>,
    pub undone_by: Option<u64>,
    batches: Vec<usize>,
    /// How many batches there were when it began.
    began_after: usize,
}

/// Which steps the user means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Selection {
    /// The last call that changed something and is not undone.
    Last,
    /// The last undo that is in force.
    LastUndo,
    These(Vec<u64>),
    /// This step, and every later call.
    Since(u64),
}

impl Timeline {
    /// With no history yet, it is empty.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let (mut steps, mut batches) = (BTreeMap::new(), Vec::new());
        for (_, record) in journal::read(folder)? {
            match record {
                Record::Began { step, at, kind, call } => {
                    let (is_open, began_after) = (kind != Kind::BetweenCalls, batches.len());
                    steps.insert(
                        step,
                        Step {
                            at,
                            kind,
                            call,
                            is_open,
                            result: None,
                            undone_by: None,
                            batches: Vec::new(),
                            began_after,
                        },
                    );
                }
                Record::Changed(batch) => {
                    for number in &batch.steps {
                        steps.entry(*number).and_modify(|step: &mut Step| step.batches.push(batches.len()));
                    }
                    batches.push(Arc::unwrap_or_clone(batch));
                }
                Record::Ended { step, result } => {
                    steps.entry(step).and_modify(|step| (step.is_open, step.result) = (false, result));
                }
            }
        }
        let mut undone = BTreeMap::new();
        for (number, step) in steps.iter_mut().rev() {
            // A call that was undone while it ran may have gone on.
            let last_own = step.batches.iter().rfind(|it| batches[**it].steps.len() == 1);
            let is_whole = |(_, began_after): &&(u64, usize)| last_own.is_none_or(|it| it < began_after);
            step.undone_by = undone.get(number).filter(is_whole).map(|(undo, _)| *undo);
            if let (Kind::Undo(reverted), None, Some(DONE)) =
                (&step.kind, step.undone_by, step.result.as_deref())
            {
                for reverted in reverted {
                    undone.entry(*reverted).or_insert((*number, step.began_after));
                }
            }
        }
        Ok(Self { steps, batches })
    }

    pub(crate) fn select(&self, selection: &Selection) -> Result<BTreeSet<u64>, Refusal> {
        let missing = |problem: String| Refusal::new(Code::NotFound, problem);
        let known = |number: &u64| match self.steps.contains_key(number) {
            true => Ok(*number),
            false => {
                Err(missing(format!("there is no step {number}; `realm log` lists those that are kept")))
            }
        };
        let mut in_force = self.steps.iter().rev().filter(|(_, step)| step.undone_by.is_none());
        match selection {
            Selection::These(numbers) => numbers.iter().map(known).collect(),
            Selection::Since(first) => {
                let later = self.steps.range(known(first)?..);
                let calls =
                    later.filter(|(number, step)| step.kind != Kind::BetweenCalls || *number == first);
                Ok(calls.map(|(number, _)| *number).collect())
            }
            Selection::Last => {
                let has_changed = |number: u64| {
                    let batches = self.batches_of(&[number].into());
                    !net_changes(&batches).is_empty() || batches.iter().any(|batch| !batch.touched.is_empty())
                };
                // A call that is still running may be a server that has only overlapped the others.
                let is_own = |step: &Step| {
                    !step.is_open || step.batches.iter().any(|it| self.batches[*it].steps.len() == 1)
                };
                let last = in_force
                    .find(|(number, step)| step.kind == Kind::Call && is_own(step) && has_changed(**number));
                last.map(|(number, _)| [*number].into())
                    .ok_or_else(|| missing("no call has changed anything that is not undone".into()))
            }
            Selection::LastUndo => {
                let (number, last) = in_force
                    .find(|(_, step)| self.is_undo(step))
                    .ok_or_else(|| missing("there is no undo to reverse".into()))?;
                // Attempts that broke off did the first part of its work.
                let attempts = in_force
                    .filter(|(_, step)| step.kind == last.kind && step.result.as_deref() != Some(DONE));
                Ok(attempts.map(|(number, _)| *number).chain([*number]).collect())
            }
        }
    }

    /// An undo that reverts only undos is a redo.
    fn is_undo(&self, step: &Step) -> bool {
        let is_an_undo = |number| self.steps.get(number).is_some_and(|it| matches!(it.kind, Kind::Undo(_)));
        matches!(&step.kind, Kind::Undo(reverted) if !reverted.iter().all(is_an_undo))
    }

    pub(crate) fn batches_of(&self, steps: &BTreeSet<u64>) -> Vec<&Batch> {
        self.indices_of(steps).into_iter().map(|index| &self.batches[index]).collect()
    }

    /// What others have changed since the first change of these steps.
    pub(crate) fn batches_beside(&self, steps: &BTreeSet<u64>) -> Vec<&Batch> {
        let own = self.indices_of(steps);
        let later = own.first().map_or(0..0, |first| *first..self.batches.len());
        later.filter(|index| !own.contains(index)).map(|index| &self.batches[index]).collect()
    }

    fn indices_of(&self, steps: &BTreeSet<u64>) -> BTreeSet<usize> {
        steps
            .iter()
            .filter_map(|number| self.steps.get(number))
            .flat_map(|step| step.batches.clone())
            .collect()
    }
}

impl Step {
    pub fn summary(&self) -> &str {
        if self.kind == Kind::BetweenCalls { "changes between calls" } else { &self.call.summary }
    }
}

/// Each path's first and last state, and whether someone else changed it in between.
pub(crate) fn fold<'a>(batches: &[&'a Batch]) -> BTreeMap<&'a Path, (Change, bool)> {
    let mut folded: BTreeMap<&Path, (Change, bool)> = BTreeMap::new();
    for change in batches.iter().flat_map(|batch| &batch.changes) {
        let extend = |(net, is_interleaved): &mut (Change, bool)| {
            *is_interleaved |= net.after != change.before;
            net.after = change.after;
        };
        folded.entry(&change.path).and_modify(extend).or_insert_with(|| (change.clone(), false));
    }
    folded
}

/// Sorted by path.
pub(crate) fn net_changes(batches: &[&Batch]) -> Vec<Change> {
    fold(batches).into_values().map(|(net, _)| net).filter(|net| net.before != net.after).collect()
}

/// The names of what changed and is left out. A folder that was only written to has no reason at hand.
pub(crate) fn left_out_of(changes: &[Change], batches: &[&Batch]) -> BTreeMap<String, Option<LeftOut>> {
    let touched =
        batches.iter().flat_map(|batch| &batch.touched).map(|it| (format!("{}/", it.display()), None));
    touched
        .chain(changes.iter().filter_map(|change| Some((change.name(), Some(change.left_out()?)))))
        .collect()
}
