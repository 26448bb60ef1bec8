//! `realm acp -- omp acp` between real editors and the real OMP, with a scripted model.

use std::path::PathBuf;

use realm_omp_rig::Stage;
use realm_omp_rig::build::{BUILT, succeed};
use serde_json::{Value, json};

use crate::hosts;
use crate::transcript::{Entry, Transcript};

const PROMPT: &str = "Add the numbers.";

#[derive(Clone, Copy)]
pub struct Editor {
    pub name: &'static str,
    is_acpx: bool,
    /// Without it, OMP asks for terminals.
    has_plugin: bool,
}

pub const ALL: [Editor; 3] = [
    Editor { name: "acp-sdk", is_acpx: false, has_plugin: false },
    Editor { name: "acpx", is_acpx: true, has_plugin: false },
    Editor { name: "acp-sdk-plugin", is_acpx: false, has_plugin: true },
];

impl Editor {
    pub fn file(self) -> PathBuf {
        Transcript::folder().join("wrapped").join(self.name).with_added_extension("jsonl")
    }

    /// The model writes and runs a program, fails to write outside, and reads a file once the user has granted it.
    pub fn record(self, stage: &Stage) -> Transcript {
        let outside = stage.home.join("outside");
        stage.write(&outside, "granted\n");
        let call = |tool: &str, input: Value| vec![(tool.to_owned(), input)];
        stage.model.script([
            call("write", json!({ "path": "sum.py", "content": "print(40 + 2)\n" })),
            call("bash", json!({ "command": "python3 sum.py | tee result" })),
            call("write", json!({ "path": outside, "content": "changed\n" })),
            call("bash", json!({ "command": "cat ~/outside" })),
            call("bash", json!({ "command": "cat ~/outside > copy" })),
        ]);
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("recording");
        let mut agent = [hosts::recorder(), file.clone(), BUILT.realm.clone()]
            .map(|it| it.display().to_string())
            .to_vec();
        agent.extend(["acp", "--", "omp", "acp", "--model", "rig/scripted"].map(str::to_owned));
        agent.extend(self.has_plugin.then(|| format!("--extension={}", BUILT.plugin.display())));
        let mut editor = stage.isolated(hosts::node_program());
        if self.is_acpx {
            editor.arg(hosts::installed().join("node_modules/acpx/dist/cli.js"));
            editor.args(["--approve-all", "--agent", &agent.join(" "), "exec", PROMPT]);
        } else {
            editor.arg(hosts::installed().join("dist/editor.js")).arg(PROMPT).args(agent);
        }
        succeed(&mut editor);
        let mut transcript = Transcript::load(&file);
        transcript.entries.retain(|entry| entry.frame().is_some_and(|frame| !is_aside(frame)));
        transcript
    }
}

/// OMP's list of commands, its titles and its counts of tokens, which come when they will.
fn is_aside(frame: &Value) -> bool {
    let kind = crate::transcript::content(frame)["params"]["update"]["sessionUpdate"].take();
    kind.as_str().is_some_and(|kind| !kind.starts_with("tool_call") && kind != "agent_message_chunk")
}

impl Transcript {
    /// Who said what, without ids, times and the updates on a call's way, of which there may be any number.
    pub fn gist(&self) -> Vec<String> {
        let line = |entry: &Entry| {
            let frame = crate::transcript::content(entry.frame()?);
            let (params, update) = (&frame["params"], &frame["params"]["update"]);
            let side = if matches!(entry, Entry::Host(_)) { "editor" } else { "realm" };
            let parts = [
                &frame["method"],
                &params["toolCall"]["title"],
                &update["sessionUpdate"],
                &update["status"],
                &frame["result"]["outcome"]["outcome"],
                &frame["result"]["stopReason"],
                &frame["error"]["message"],
            ];
            let parts: Vec<_> = parts.into_iter().filter_map(Value::as_str).collect();
            (update["status"] != "in_progress").then(|| format!("{side}: {}", parts.join(" ")))
        };
        let mut gist: Vec<_> = self.entries.iter().filter_map(line).collect();
        // A question and the update that announces its call travel apart.
        gist.sort();
        gist
    }
}
