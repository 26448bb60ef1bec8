//! Drives `omp --mode rpc`.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::{Model, PATIENCE, Running, Turn};

pub struct Rpc {
    /// All that OMP has sent so far.
    pub frames: Vec<Value>,
    /// The answers to the next dialogs that offer a choice. Later ones are cancelled.
    pub choices: VecDeque<String>,
    incoming: Receiver<Value>,
    model: Model,
    omp: Running,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
    pub details: Value,
}

impl Rpc {
    pub(crate) fn start(mut command: Command, model: Model) -> Self {
        let mut omp = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let (lines, (sender, incoming)) =
            (BufReader::new(omp.0.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .flat_map(|line| serde_json::from_str(&line))
                .try_for_each(|it| sender.send(it))
        });
        let mut rpc = Self { frames: Vec::new(), choices: VecDeque::new(), incoming, model, omp };
        rpc.await_frame("it is ready", |frame| frame["type"] == "ready");
        rpc
    }

    pub fn send(&mut self, frame: Value) {
        self.omp.0.stdin.as_ref().unwrap().write_all(format!("{frame}\n").as_bytes()).unwrap();
    }

    /// Reads on until a new frame is the wanted one.
    #[track_caller]
    pub fn await_frame(&mut self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let Ok(frame) = self.incoming.recv_timeout(PATIENCE) else {
                let last = &self.frames[self.frames.len().saturating_sub(5)..];
                panic!(
                    "OMP ended or fell silent before {what}; its last frames: {:.4000}",
                    json!(last).to_string()
                );
            };
            assert_ne!(frame["type"], "extension_error", "{frame}");
            self.frames.push(frame.clone());
            if wanted(&frame) {
                return frame;
            }
            if frame["method"] == "select" {
                let mut answer = self
                    .choices
                    .pop_front()
                    .map_or(json!({ "cancelled": true }), |it| json!({ "value": it }));
                (answer["type"], answer["id"]) = ("extension_ui_response".into(), frame["id"].clone());
                self.send(answer);
            }
        }
    }

    /// Sends one of OMP's RPC commands, and returns its response.
    #[track_caller]
    pub fn request(&mut self, command: Value) -> Value {
        self.send(command.clone());
        self.await_frame("it responded", |it| it["type"] == "response" && it["command"] == command["type"])
    }

    /// Types a slash command, and returns the notice that it gives.
    #[track_caller]
    pub fn slash(&mut self, line: &str) -> String {
        self.send(json!({ "type": "prompt", "message": line }));
        self.await_frame("it gave notice", |it| it["method"] == "notify")["message"].as_str().unwrap().into()
    }

    /// Has the model take these turns. The results come in the order in which the calls ended.
    #[track_caller]
    pub fn run(&mut self, turns: impl IntoIterator<Item = Turn>) -> Vec<ToolResult> {
        let start = self.frames.len();
        self.begin(turns);
        self.await_end();
        let ends = self.frames[start..].iter().filter(|frame| frame["type"] == "tool_execution_end");
        ends.map(ToolResult::of).collect()
    }

    /// Like [`Self::run`], without waiting.
    pub fn begin(&mut self, turns: impl IntoIterator<Item = Turn>) {
        self.model.script(turns);
        self.send(json!({ "type": "prompt", "message": "Go on.", "streamingBehavior": "followUp" }));
    }

    #[track_caller]
    pub fn await_end(&mut self) {
        self.await_frame("the agent ended", |it| it["type"] == "agent_end" && it["isTerminal"] != false);
    }

    #[track_caller]
    pub fn tool(&mut self, name: &str, input: Value) -> ToolResult {
        self.run([vec![(name.into(), input)]]).into_iter().next().expect("the tool was not called")
    }

    /// Every text that a status item has had.
    pub fn statuses(&self, key: &str) -> Vec<&str> {
        let set = self.frames.iter().filter(|it| it["method"] == "setStatus" && it["statusKey"] == key);
        set.map(|frame| frame["statusText"].as_str().unwrap_or_default()).collect()
    }

    /// Returns the status item's text once that holds `part`.
    #[track_caller]
    pub fn await_status(&mut self, key: &str, part: &str) -> String {
        loop {
            if let Some(text) = self.statuses(key).pop().filter(|text| text.contains(part)) {
                return text.into();
            }
            self.await_frame(&format!("`{key}` showed `{part}`"), |it| it["method"] == "setStatus");
        }
    }
}

impl ToolResult {
    fn of(end: &Value) -> Self {
        let blocks = end["result"]["content"].as_array().unwrap();
        let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
        Self {
            text: texts.join("\n"),
            is_error: end["isError"] == true,
            details: end["result"]["details"].clone(),
        }
    }
}
