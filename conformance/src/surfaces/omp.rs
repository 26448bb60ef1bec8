//! The plugin in the real OMP. The model calls OMP's own tools, and the user types `/realm`.

use std::collections::HashMap;

use realm_core::{Call, ExecArgs, Mode, ReadArgs, WriteArgs};
use realm_omp_rig::{Rpc, Turn};
use regex_lite::Regex;
use serde_json::{Value, json};

use super::{POLL, put_messages};
use crate::runner::poll;
use crate::transcript::{self, Entry, Meaning};
use crate::writer::{bare, read, shell, write};
use crate::{Detail, Kind, Script, Standing, Surface, World};

pub const OMP: Kind = Kind {
    name: "the OMP plugin",
    detail: Detail::Part,
    sayable,
    open: |world| Box::new(Plugin { agent: Agent::new(world), notices: HashMap::new() }),
};

/// With no sandbox, advisory mode lets OMP's own `bash` run, where `exec` is refused.
fn sayable(script: &Script) -> Script {
    script.keeping(|call, Standing { state, mode }| {
        let is_unconfined = call.get("exec").is_some() && mode == Mode::Advisory && !state.is_up();
        frame(0, call).is_some() && !is_unconfined
    })
}

/// What OMP is given: a tool call of the model, or a prompt of the user.
fn frame(id: u64, call: &Value) -> Option<Value> {
    let (tool, args) = match Call::parse(call).ok()? {
        Call::Exec(ExecArgs { script: Some(script), .. }) if *call == shell(&script) => {
            ("bash", json!({"command": script}))
        }
        Call::Write(WriteArgs { path, content: Some(content), .. }) if *call == write(&path, &content) => {
            ("write", call["write"].clone())
        }
        Call::Read(ReadArgs { path, .. }) if *call == read(&path) => ("read", call["read"].clone()),
        call @ (Call::Status(_) | Call::Retry(_)) => {
            return Some(
                json!({"id": id, "type": "prompt", "message": format!("/realm {}", call.tool().name())}),
            );
        }
        _ => return None,
    };
    Some(json!({"id": id, "type": "tool_call", "toolName": tool, "args": args}))
}

pub fn meaning(frame: &Value) -> Option<Meaning> {
    let (id, text) = (frame["id"].as_u64(), frame["message"].as_str().unwrap_or_default());
    Some(match (frame["type"].as_str()?, frame["toolName"].as_str()) {
        ("abort", _) => Meaning::Cancel(frame["params"]["requestId"].as_u64()?),
        ("prompt", _) => Meaning::Call(id?, bare(text.strip_prefix("/realm ")?)),
        ("extension_ui_request", _) => Meaning::Outcome(id?, json!({"ok": status(text)?})),
        ("tool_call", Some("bash")) => Meaning::Call(id?, shell(frame["args"]["command"].as_str()?)),
        ("tool_call", Some(tool)) => Meaning::Call(id?, json!({tool: frame["args"]})),
        ("tool_execution_end", Some(tool)) => {
            Meaning::Outcome(id?, outcome(tool, &result_text(frame), frame["isError"] == true))
        }
        _ => return None,
    })
}

fn find<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    Some(Regex::new(pattern).unwrap().captures(text)?.get(1)?.as_str())
}

pub fn result_text(end: &Value) -> String {
    let blocks = end["result"]["content"].as_array().into_iter().flatten();
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// What the model can tell from a tool's result.
fn outcome(tool: &str, text: &str, is_error: bool) -> Value {
    let exit_code =
        find(r"(?m)^Command exited with code (\d+)", text).map(|code| code.parse::<u8>().unwrap());
    let mut outcome = match (find(r"(?m)^(?:realm: )?([A-Z][A-Z_]{5,}): ", text), tool) {
        (Some(code), _) => json!({"refused": {"code": code}}),
        (_, "bash") if exit_code.is_some() || !is_error => {
            let stdout = find(r"(?s)^(.*?)\n*Wall time", text).filter(|shown| *shown != "(no output)");
            let stdout = stdout.map(|shown| format!("{shown}\n")).unwrap_or_default();
            let mut outcome = json!({"ok": {"exitCode": exit_code.unwrap_or(0)}});
            put_messages(&mut outcome["ok"], "stdout", &stdout);
            outcome
        }
        _ if !is_error => json!({"ok": {}}),
        (_, "read") if text.contains("not found") => json!({"refused": {"code": "NOT_FOUND"}}),
        _ => json!({"refused": {"code": text}}),
    };
    if let Some(warning) = find(r"(?m)^realm: warning: (.*)", text) {
        outcome["warning"] = warning.into();
    }
    outcome
}

/// What the user can tell from the notice of `/realm status` or `/realm retry`.
fn status(notice: &str) -> Option<Value> {
    let [item, detail, mode, note @ ..] = &notice.lines().collect::<Vec<_>>()[..] else { return None };
    let (reason, mode) = (detail.split_once(' ')?.1, mode.strip_prefix("mode: ")?);
    let mut status = json!({"mode": mode, "reason": reason});
    read_label(item, &mut status);
    note.iter().for_each(|note| status["note"] = json!(note));
    Some(status)
}

fn read_label(item: &str, status: &mut Value) {
    let words = item.trim_start_matches(|it: char| !it.is_ascii_alphabetic());
    let flagged = words.strip_suffix(" (degraded)");
    (status["label"], status["degraded"]) = (flagged.unwrap_or(words).into(), flagged.is_some().into());
}

/// OMP shows the reason but not the state.
fn state(status: &Value) -> &'static str {
    if status["degraded"] == true {
        return "degraded";
    }
    let reason = status["reason"].as_str().unwrap();
    let states = [("^(the sandbox passed)", "active"), ("^([A-Z_]+):", "error"), ("^(stopped)", "unbound")];
    states.into_iter().find(|(pattern, _)| find(pattern, reason).is_some()).map_or("connecting", |it| it.1)
}

/// Has the scripted model make calls, and finds their results.
pub struct Agent {
    rpc: Rpc,
    /// The model numbers its calls from 1.
    calls_made: u64,
    ids: HashMap<u64, String>,
    /// The first frame of the turn that is under way.
    turn: Option<usize>,
}

impl Agent {
    pub fn new(world: &World) -> Self {
        Self { rpc: world.stage.rpc(), calls_made: 0, ids: HashMap::new(), turn: None }
    }

    pub fn begin(&mut self, calls: Vec<(u64, (String, Value))>) {
        self.await_end();
        let (numbers, turn): (Vec<_>, Turn) = calls.into_iter().unzip();
        for number in numbers {
            self.calls_made += 1;
            self.ids.insert(number, format!("call_{}", self.calls_made));
        }
        self.turn = Some(self.rpc.frames.len());
        self.rpc.begin([turn]);
    }

    pub fn result(&mut self, number: u64) -> Value {
        let id = self.ids[&number].clone();
        self.frame_since(0, |frame| frame["type"] == "tool_execution_end" && frame["toolCallId"] == id)
    }

    fn abort(&mut self) {
        self.rpc.send(json!({"type": "abort"}));
        self.await_end();
    }

    fn await_end(&mut self) {
        if let Some(start) = self.turn.take() {
            self.frame_since(start, |frame| frame["type"] == "agent_end" && frame["isTerminal"] != false);
        }
    }

    fn frame_since(&mut self, start: usize, wanted: impl Fn(&Value) -> bool) -> Value {
        let earlier = self.rpc.frames[start..].iter().find(|frame| wanted(frame)).cloned();
        earlier.unwrap_or_else(|| self.rpc.await_frame("it gave the awaited frame", wanted))
    }
}

struct Plugin {
    agent: Agent,
    /// For each command, the first frame that may be its notice.
    notices: HashMap<u64, usize>,
}

impl Surface for Plugin {
    fn send(&mut self, world: &World, calls: &[(u64, Value)]) {
        let frames: Vec<_> =
            calls.iter().map(|(number, call)| (*number, frame(*number, call).unwrap())).collect();
        frames.iter().for_each(|(_, frame)| note(world, Entry::Host, frame));
        let (commands, tools): (Vec<_>, Vec<_>) = frames.into_iter().partition(|it| it.1["type"] == "prompt");
        if !tools.is_empty() {
            let as_called =
                |frame: Value| (frame["toolName"].as_str().unwrap().into(), frame["args"].clone());
            self.agent.begin(tools.into_iter().map(|(number, frame)| (number, as_called(frame))).collect());
        }
        for (number, prompt) in commands {
            self.notices.insert(number, self.agent.rpc.frames.len());
            self.agent.rpc.send(json!({"type": "prompt", "message": prompt["message"]}));
        }
    }

    fn receive(&mut self, world: &World, number: u64) -> Value {
        let is_status = |frame: &Value| {
            frame["method"] == "notify" && frame["message"].as_str().and_then(status).is_some()
        };
        let mut frame = match self.notices.remove(&number) {
            Some(start) => self.agent.frame_since(start, is_status),
            None => self.agent.result(number),
        };
        // The rest is for OMP's renderers, and full of times.
        frame["id"] = number.into();
        frame.as_object_mut().unwrap().shift_remove("toolCallId");
        frame.get_mut("result").and_then(Value::as_object_mut).map(|result| result.shift_remove("details"));
        let frame: Value = serde_json::from_str(&world.hear(&frame.to_string())).unwrap();
        note(world, Entry::Realm, &frame);
        let Some(Meaning::Outcome(_, outcome)) = meaning(&frame) else { panic!("{frame} holds no outcome") };
        outcome
    }

    fn cancel(&mut self, world: &World, number: u64) {
        note(world, Entry::Host, &json!({"type": "abort", "params": {"requestId": number}}));
        self.agent.abort();
    }

    /// The label is taken from the status item, which is what the user sees without asking.
    fn settle(&mut self, world: &World, standing: Standing) -> Value {
        let mut status = poll(standing, || {
            self.send(world, &[(POLL, bare("status"))]);
            let mut status = self.receive(world, POLL)["ok"].take();
            status["state"] = state(&status).into();
            status
        });
        self.agent.rpc.await_status("realm.detail", status["reason"].as_str().unwrap());
        read_label(&world.hear(self.agent.rpc.statuses("realm").last().unwrap()), &mut status);
        status
    }
}

fn note(world: &World, side: fn(Value) -> Entry, frame: &Value) {
    transcript::note(world, &side(world.normaliser.normalise(frame.clone())));
}
