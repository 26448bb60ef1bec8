//! Writes scripts whose result does not depend on the machine's speed.

use realm_core::{Mode, Phase};
use serde_json::{Value, json};

use crate::{Script, Standing, Step};

/// No start on a busy machine overruns it.
const LONG_MS: u32 = 60_000;
/// Only for starts that are held, so it runs out on any machine.
const SHORT_MS: u32 = 100;

#[derive(Default)]
pub struct Writer {
    pub script: Script,
    calls: u64,
    pub is_held: bool,
}

impl Writer {
    pub fn step(&mut self, step: Step) {
        self.is_held = step == Step::HoldStarts || self.is_held && step != Step::ReleaseStarts;
        self.script.0.push(step);
    }

    /// With a budget that a start overruns if starts are held now. `None` saves a broken file.
    pub fn policy(&mut self, mode: Option<Mode>) {
        let budget = if self.is_held { SHORT_MS } else { LONG_MS };
        let mode = mode.map_or(json!("off"), |mode| json!(mode));
        self.step(Step::Policy(format!(
            "mode = {mode}\nstartupBudgetMs = {budget}\ntoolQueueMs = {LONG_MS}\n"
        )));
    }

    pub fn settle(&mut self, state: Phase, mode: Mode) {
        self.step(Step::Settle(Standing { state, mode }));
    }

    pub fn send(&mut self, call: Value) -> u64 {
        self.calls += 1;
        self.step(Step::Send(self.calls, call));
        self.calls
    }

    pub fn call(&mut self, call: Value) -> u64 {
        let number = self.send(call);
        self.step(Step::Receive(number));
        number
    }

    /// They must give the same in any order.
    pub fn side_by_side(&mut self, calls: impl IntoIterator<Item = Value>) {
        let numbers: Vec<_> = calls.into_iter().map(|call| self.send(call)).collect();
        numbers.into_iter().for_each(|number| self.step(Step::Receive(number)));
    }

    /// A command that runs until it is let go, and only then makes its last file.
    pub fn held_command(&self) -> Held {
        let [begun, go, ended] = ["begun", "go", "ended"].map(|name| format!("{name}-{}", self.calls + 1));
        let call = shell(&format!(": > {begun}; until [ -e {go} ]; do sleep 0.01; done; : > {ended}"));
        Held { call, begun, go }
    }
}

pub struct Held {
    pub call: Value,
    pub begun: String,
    pub go: String,
}

pub fn shell(script: &str) -> Value {
    json!({"exec": {"script": script}})
}

pub fn write(path: &str, content: &str) -> Value {
    json!({"write": {"path": path, "content": content}})
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"write": {"path": path, "edits": [{"old": old, "new": new}]}})
}

pub fn read(path: &str) -> Value {
    json!({"read": {"path": path}})
}

pub fn bare(tool: &str) -> Value {
    json!({tool: {}})
}
