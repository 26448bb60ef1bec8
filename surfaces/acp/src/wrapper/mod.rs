//! Stands between an editor and a real agent that runs in a sandbox.
//!
//! The editor would carry out an agent's requests on the host, so Realm answers those for files and terminals itself,
//! and passes on only what is known to do no more than ask or tell the user.

mod files;
mod handshake;
mod questions;
mod terminals;

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use realm_core::{Code, ExecReply, Kind, Refusal};
use realm_engine::{Agent, Asker, Session, Streams, Turn};
use realm_jsonrpc::{Fault, Inbox, Message, Outbox};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use self::questions::Questions;
use self::terminals::Terminals;
use crate::protocol::CANCEL;

/// How long the agent has to end once the editor has left.
const GRACE: Duration = Duration::from_secs(3);
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const RESOURCE_NOT_FOUND: i32 = -32002;
const REQUEST_CANCELLED: i32 = -32800;
/// An editor acts on these.
const ACTING_METHODS: [&str; 3] = ["fs/", "terminal/", "mcp/"];

/// A result, or an error object.
type Answer = Result<Value, Value>;

struct Wrapper {
    session: Session,
    has_plugin: bool,
    editor: Outbox,
    /// `None` once its input is closed.
    agent: Mutex<Option<Arc<Outbox>>>,
    /// The editor's requests whose answers Realm must see, by id.
    awaited: Mutex<HashMap<String, Awaited>>,
    /// The agent's requests that Realm is serving, by id. Taking one out cancels it.
    served: Mutex<HashMap<String, oneshot::Sender<()>>>,
    questions: Mutex<Questions>,
    terminals: Mutex<Terminals>,
}

enum Awaited {
    Initialize,
    Prompt(Box<Turn>),
}

/// Serves the editor on stdin and stdout until it or the agent leaves.
pub async fn wrap(session: Session, agent: Agent) -> Result<ExecReply, Box<dyn Error>> {
    let ((agents_input, input), (output, agents_output)) = (io::pipe()?, io::pipe()?);
    let (from_editor, editor, writing_to_editor) = realm_jsonrpc::stdio()?;
    let (from_agent, to_agent, writing_to_agent) = realm_jsonrpc::over(output.as_fd(), input.as_fd())?;
    drop((input, output));
    let (ask, asked) = Asker::new();
    let wrapper = Arc::new(Wrapper {
        session,
        has_plugin: agent.has_plugin,
        editor,
        agent: Mutex::new(Some(Arc::new(to_agent))),
        awaited: Mutex::default(),
        served: Mutex::default(),
        questions: Mutex::default(),
        terminals: Mutex::default(),
    });
    // An agent that stops reading is about to end, or is ended with the editor.
    tokio::spawn(writing_to_agent);
    let mut writing = tokio::spawn(writing_to_editor);
    let running = agent.run(Streams::Pipes {
        input: agents_input.into(),
        output: agents_output.into(),
        questions: ask,
    });
    let editor_has_left = async {
        let served = wrapper.hear_editor(from_editor).await;
        lock(&wrapper.agent).take();
        tokio::time::sleep(GRACE).await;
        served
    };
    let ended = tokio::select! {
        (ended, _) = async { tokio::join!(running, wrapper.hear_agent(from_agent)) } => ended.map_err(Into::into),
        served = editor_has_left => served.map(|()| ExecReply::default()).map_err(Into::into),
        _ = &mut writing => return Ok(ExecReply::default()),
        never = wrapper.put_questions(asked, &Value::Null) => match never {},
    };
    let open_turns = std::mem::take(&mut *lock(&wrapper.awaited));
    for awaited in open_turns.into_values() {
        if let Awaited::Prompt(turn) = awaited {
            turn.end(true).await;
        }
    }
    *lock(&wrapper.terminals) = Terminals::default();
    drop(wrapper);
    // The agent's last words.
    let _ = tokio::time::timeout(GRACE, writing).await;
    ended
}

impl Wrapper {
    async fn hear_editor(&self, mut inbox: Inbox) -> io::Result<()> {
        while let Some(message) = inbox.next().await? {
            let body = match message {
                Ok(Message::Request { id, mut body, .. }) => {
                    match self.before_request(&id, &mut body).await {
                        Ok(()) => body,
                        Err(error) => {
                            self.tell_editor(&response(id, Err(error)));
                            continue;
                        }
                    }
                }
                Ok(Message::Response(body)) if lock(&self.questions).take_answer(&body) => continue,
                Ok(Message::Response(body) | Message::Notification(body)) => body,
                Err(fault) => {
                    self.tell_editor(&faulty(fault));
                    continue;
                }
            };
            self.tell_agent(&body).await;
        }
        Ok(())
    }

    async fn before_request(&self, id: &Value, body: &mut Value) -> Result<(), Value> {
        let (method, params) = (body["method"].as_str().unwrap_or_default(), &body["params"]);
        let awaited = match method {
            "initialize" => {
                handshake::offer(&mut body["params"], self.has_plugin);
                Awaited::Initialize
            }
            "session/prompt" => {
                lock(&self.questions).session = params["sessionId"].clone();
                let texts = params["prompt"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|block| block["text"].as_str());
                Awaited::Prompt(
                    self.session
                        .begin_turn(&texts.collect::<Vec<_>>().join(" "))
                        .await
                        .map_err(refused)?
                        .into(),
                )
            }
            "session/new" | "session/load" | "session/resume" | "session/fork" => {
                return self.check_folders(params).map_err(|problem| error(INVALID_PARAMS, problem));
            }
            _ => return Ok(()),
        };
        lock(&self.awaited).insert(id.to_string(), awaited);
        Ok(())
    }

    /// An agent would find a folder that the realm does not show to be empty, and not know why.
    fn check_folders(&self, params: &Value) -> Result<(), String> {
        let workspace = &self.session.layout().workspace;
        let is_inside = |cwd: &str| Path::new(cwd).canonicalize().is_ok_and(|it| it.starts_with(workspace));
        if let Some(cwd) = params["cwd"].as_str().filter(|cwd| !is_inside(cwd)) {
            return Err(format!(
                "{cwd:?} is not in the realm's workspace, {workspace:?}; start Realm there, or with --workspace"
            ));
        }
        let others = params["additionalDirectories"].as_array().into_iter().flatten();
        others.filter_map(Value::as_str).try_for_each(|folder| {
            let verdict = self.session.why(Kind::Read, folder, workspace).map_err(|it| it.to_string())?;
            if verdict.allowed {
                Ok(())
            } else {
                Err(format!("the additional directory {folder:?} is {verdict}"))
            }
        })
    }

    async fn hear_agent(self: &Arc<Self>, mut inbox: Inbox) -> io::Result<()> {
        let mut serving = JoinSet::new();
        while let Some(message) = inbox.next().await? {
            match message {
                Ok(Message::Request { body, .. }) if only_asks(&body) => {
                    self.pass_to_editor(body, &["id", "method", "params"])
                }
                Ok(Message::Request { id, body, .. }) => {
                    let (wrapper, (keep, cancelled)) = (Arc::clone(self), oneshot::channel());
                    lock(&self.served).insert(id.to_string(), keep);
                    serving.spawn(async move {
                        let answer = tokio::select! {
                            biased;
                            answer = wrapper.serve(&body) => answer,
                            _ = cancelled => Err(error(REQUEST_CANCELLED, "the agent cancelled the request")),
                        };
                        lock(&wrapper.served).remove(&id.to_string());
                        wrapper.tell_agent(&response(id, answer)).await
                    });
                }
                Ok(Message::Notification(body))
                    if method_of(&body) == CANCEL
                        && lock(&self.served).remove(&body["params"]["requestId"].to_string()).is_some() => {}
                Ok(Message::Notification(body))
                    if ACTING_METHODS.iter().any(|it| method_of(&body).starts_with(it)) => {}
                Ok(Message::Notification(body)) => self.pass_to_editor(body, &["method", "params"]),
                Ok(Message::Response(mut body)) => {
                    let awaited = lock(&self.awaited).remove(&body["id"].to_string());
                    match awaited {
                        Some(Awaited::Initialize) => handshake::accept(&mut body),
                        Some(Awaited::Prompt(turn)) => turn.end(body.get("error").is_some()).await,
                        None => {}
                    }
                    self.pass_to_editor(body, &["id", "result", "error"]);
                }
                Err(fault) => self.tell_agent(&faulty(fault)).await,
            }
            while serving.try_join_next().is_some() {}
            self.editor.has_room().await;
        }
        Ok(())
    }

    async fn serve(self: &Arc<Self>, request: &Value) -> Answer {
        let params = &request["params"];
        match method_of(request) {
            "fs/read_text_file" => self.read_file(params).await,
            "fs/write_text_file" => self.write_file(params).await,
            "terminal/create" => self.create_terminal(params),
            "terminal/output" | "terminal/wait_for_exit" | "terminal/kill" | "terminal/release" => {
                self.use_terminal(method_of(request), params).await
            }
            method => Err(error(
                METHOD_NOT_FOUND,
                format!("Realm does not pass {method:.64} on to the editor, which runs outside the sandbox"),
            )),
        }
    }

    /// With only these members, so that the editor cannot read it as another kind of message than Realm did.
    fn pass_to_editor(&self, mut body: Value, members: &[&str]) {
        if let Some(body) = body.as_object_mut() {
            body.retain(|name, _| name == "jsonrpc" || members.contains(&name.as_str()));
        }
        if let Some(session) =
            body.pointer("/params/update/toolCallId").and(body.pointer("/params/sessionId"))
        {
            lock(&self.questions).session = session.clone();
        }
        lock(&self.terminals).put_text_for_terminals(&mut body);
        self.tell_editor(&body);
    }

    /// An editor that has left is noticed where its writing is awaited.
    fn tell_editor(&self, message: &Value) {
        let _ = self.editor.send(message.to_string().into());
    }

    async fn tell_agent(&self, message: &Value) {
        let agent = lock(&self.agent).clone();
        if let Some(agent) = agent
            && agent.send(message.to_string().into()).is_ok()
        {
            agent.has_room().await;
        }
    }
}

/// A form asks the user. A URL would be opened on the host.
fn only_asks(request: &Value) -> bool {
    match method_of(request) {
        "session/request_permission" => true,
        "elicitation/create" => request["params"]["mode"] == "form" && request["params"].get("url").is_none(),
        _ => false,
    }
}

/// A tool call's content. Editors read it as Markdown, so the fence is longer than any run of backticks in it.
fn fenced(text: &str) -> Value {
    let fence = "`".repeat(text.split(|it| it != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let text = format!("{fence}\n{}\n{fence}", text.trim_end());
    json!({ "type": "content", "content": { "type": "text", "text": text } })
}

fn method_of(message: &Value) -> &str {
    message["method"].as_str().unwrap_or_default()
}

fn response(id: Value, answer: Answer) -> Value {
    match answer {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
    }
}

fn faulty(Fault { id, code, message }: Fault) -> Value {
    response(id.unwrap_or_default(), Err(error(code, message)))
}

fn error(code: i32, message: impl Into<String>) -> Value {
    json!({ "code": code, "message": message.into() })
}

fn refused(refusal: Refusal) -> Value {
    let code = match refusal.code {
        Code::NotFound => RESOURCE_NOT_FOUND,
        Code::SchemaInvalid => INVALID_PARAMS,
        _ => INTERNAL_ERROR,
    };
    json!({ "code": code, "message": refusal.to_string(), "data": { "refused": refusal } })
}

fn parse<'a, T: serde::Deserialize<'a>>(params: &'a Value) -> Result<T, Value> {
    T::deserialize(params).map_err(|problem| error(INVALID_PARAMS, format!("params: {problem}")))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
