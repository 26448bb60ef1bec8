//! What a run of a script showed, and when two runs agree.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::script::parts;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    /// By the number of the call.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outcomes: BTreeMap<u64, Value>,
    /// One for each time that the session settled.
    pub statuses: Vec<Value>,
    /// A list for each stretch with calls in flight. Within one, entries are sorted by their call.
    pub audit: Vec<Vec<Value>>,
    /// Each file with its content, and each folder with a slash after its name.
    pub workspace: BTreeMap<String, String>,
}

/// How much of an outcome somebody shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    Whole,
    /// Always whether it is a refusal, its code and whether it warns, and perhaps further fields. Calls are
    /// spelt its own way, so of the audit log only the same gist of mutations can be compared.
    Part,
}

impl Observed {
    /// Names the first difference from a run that shows everything.
    pub fn agrees_with(&self, whole: &Self, detail: Detail) -> Result<(), String> {
        self.outcomes_agree_with(whole, detail)?;
        same("the number of statuses", &self.statuses.len(), &whole.statuses.len())?;
        for (index, (status, other)) in self.statuses.iter().zip(&whole.statuses).enumerate() {
            fits(&format!("status {index}"), status, other, detail)?;
        }
        match detail {
            Detail::Whole => same_items("the audit log", &self.audit, &whole.audit)?,
            Detail::Part => same_items("the audit log", &gist(&self.audit), &gist(&whole.audit))?,
        }
        same("the workspace", &self.workspace, &whole.workspace)
    }

    pub fn outcomes_agree_with(&self, whole: &Self, detail: Detail) -> Result<(), String> {
        let numbers = |run: &Self| Vec::from_iter(run.outcomes.keys().copied());
        same("which calls were answered", &numbers(self), &numbers(whole))?;
        for ((number, outcome), other) in self.outcomes.iter().zip(whole.outcomes.values()) {
            let what = format!("the outcome of call {number}");
            fits(&what, outcome, other, detail)?;
            same(&what, &verdict(outcome), &verdict(other))?;
        }
        Ok(())
    }
}

fn fits(what: &str, shown: &Value, whole: &Value, detail: Detail) -> Result<(), String> {
    let agrees = if detail == Detail::Whole { shown == whole } else { is_part(shown, whole) };
    if agrees { Ok(()) } else { Err(format!("{what} differs:\n  {shown}\n  {whole}")) }
}

/// An empty map stands for any value.
fn is_part(part: &Value, whole: &Value) -> bool {
    match part.as_object() {
        Some(fields) => !whole.is_null() && fields.iter().all(|(name, field)| is_part(field, &whole[name])),
        None => part == whole,
    }
}

fn same<T: PartialEq + Debug>(what: &str, one: &T, other: &T) -> Result<(), String> {
    if one == other { Ok(()) } else { Err(format!("{what} differs:\n  {one:?}\n  {other:?}")) }
}

fn same_items<T: PartialEq + Debug>(what: &str, one: &[T], other: &[T]) -> Result<(), String> {
    (0..one.len().max(other.len()))
        .try_for_each(|index| same(&format!("item {index} of {what}"), &one.get(index), &other.get(index)))
}

fn verdict(outcome: &Value) -> String {
    let warned = if outcome.get("warning").is_some() { ", warned" } else { "" };
    format!("{}{warned}", outcome["refused"]["code"].as_str().unwrap_or("ok"))
}

fn gist(audit: &[Vec<Value>]) -> Vec<Vec<String>> {
    let of_entry = |entry: &Value| {
        // OMP's early gate and its `bash` have entries of their own before the call's, unless they refuse it.
        let (call, gate) = (&entry["call"], entry["call"].get("gate"));
        let is_refused = entry["outcome"].get("refused").is_some();
        let tool = match parts(gate.unwrap_or(call))?.0 {
            _ if gate.is_some() && !is_refused => return None,
            "bash" if is_refused => "exec",
            tool @ ("exec" | "write") => tool,
            _ => return None,
        };
        Some(format!("{tool} {}: {}", entry["event"].as_str()?, verdict(&entry["outcome"])))
    };
    let of_burst = |entries: &Vec<Value>| {
        let mut gist: Vec<_> = entries.iter().filter_map(of_entry).collect();
        gist.sort();
        gist
    };
    audit.iter().map(of_burst).filter(|gist| !gist.is_empty()).collect()
}
