//! The plugin in the real, pinned OMP.
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod commands;
mod confined;
mod context;
mod files;
mod grants;
mod packaging;
mod rules;
mod semantic;
mod status;
mod storm;
mod terminal;
mod undo;

use std::path::{Path, PathBuf};

use realm_omp_rig::{Rpc, Stage, ToolResult, Turn};
use serde_json::{Value, json};

const SECRET: &str = "hunter2-sesame";

/// Prints `inside` only there.
const WHERE: &str = "test -d /run/realm/output && echo in''side";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn active(stage: &Stage) -> Rpc {
    let mut omp = stage.rpc();
    omp.await_status("realm", "realm active");
    omp
}

fn call(tool: &str, input: Value) -> Turn {
    vec![(tool.into(), input)]
}

fn bash(command: &str) -> Turn {
    call("bash", json!({ "command": command }))
}

fn write(path: &str, content: &str) -> Turn {
    call("write", json!({ "path": path, "content": content }))
}

fn read(path: &str) -> Turn {
    call("read", json!({ "path": path }))
}

fn device(name: &str, input: Value) -> Turn {
    write(&format!("xd://{name}"), &input.to_string())
}

trait Expect {
    fn one(&mut self, turn: Turn) -> ToolResult;

    /// The call succeeds and its text holds `part`. Returns the text.
    #[track_caller]
    fn gives(&mut self, turn: Turn, part: &str) -> String {
        let result = self.one(turn.clone());
        assert!(!result.is_error && result.text.contains(part), "{turn:?} gave {result:#?}");
        assert!(!format!("{result:?}").contains(SECRET), "{turn:?} gave {result:#?}");
        result.text
    }

    /// The call fails and its text holds `part`. Returns the text.
    #[track_caller]
    fn fails(&mut self, turn: Turn, part: &str) -> String {
        let result = self.one(turn.clone());
        assert!(result.is_error && result.text.contains(part), "{turn:?} gave {result:#?}");
        assert!(!format!("{result:?}").contains(SECRET), "{turn:?} gave {result:#?}");
        result.text
    }
}

impl Expect for Rpc {
    #[track_caller]
    fn one(&mut self, turn: Turn) -> ToolResult {
        self.run([turn]).remove(0)
    }
}

fn audit(stage: &Stage) -> Vec<Value> {
    let realms = stage.home.join(".local/state/realm/workspaces").read_dir().unwrap();
    let logs: String = realms.filter_map(|it| stage.read(it.unwrap().path().join("audit.jsonl"))).collect();
    logs.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
