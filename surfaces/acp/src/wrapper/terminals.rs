//! `terminal/*`, as calls of `exec`. The editor has never heard of these terminals, so it is shown their text.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use realm_core::{Outcome, Reply};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{Answer, INVALID_PARAMS, RESOURCE_NOT_FOUND, Wrapper, error, fenced, lock, parse};

const MAX_OUTPUT_BYTES: usize = 4 << 20;
const MAX_TERMINALS: usize = 256;
/// An agent may name a terminal in an update after it has released it.
const KEPT_AFTER_RELEASE: usize = 16;
/// The agent keeps the time.
const NO_TIMEOUT_MS: u64 = 365 * 24 * 60 * 60 * 1000;
/// As `realm exec` has it.
const REFUSED: u8 = 125;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Create {
    command: String,
    args: Option<Vec<String>>,
    env: Option<Vec<Variable>>,
    cwd: Option<String>,
    output_byte_limit: Option<u64>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: String,
}

#[derive(Default)]
pub struct Terminals {
    made: u64,
    open: BTreeMap<String, Terminal>,
    released: VecDeque<(String, String)>,
    /// The last content of each unfinished tool call that shows a terminal, by its session and id.
    embedded: VecDeque<([Value; 2], Value)>,
}

struct Terminal {
    screen: watch::Sender<Screen>,
    /// Dropping it kills the command.
    task: JoinSet<()>,
}

#[derive(Default)]
struct Screen {
    bytes: VecDeque<u8>,
    limit: usize,
    is_truncated: bool,
    exit: Option<Value>,
}

impl Screen {
    /// ACP drops from the start, and never part of a character.
    fn print(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        if self.bytes.len() > self.limit {
            let excess = self.bytes.len() - self.limit;
            let rest_of_character =
                self.bytes.range(excess..).take(3).take_while(|byte| **byte & 0xc0 == 0x80).count();
            self.bytes.drain(..excess + rest_of_character);
            self.is_truncated = true;
        }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&Vec::from(self.bytes.clone())).into()
    }
}

impl Wrapper {
    pub(super) fn create_terminal(self: &Arc<Self>, params: &Value) -> Answer {
        let Create { command, args, env, cwd, output_byte_limit } = parse(params)?;
        let env: BTreeMap<_, _> = env.into_iter().flatten().map(|it| (it.name, it.value)).collect();
        let mut exec = json!({ "cwd": cwd, "env": env, "timeoutMs": NO_TIMEOUT_MS });
        // Editors give a command that has no arguments to a shell, and agents count on it.
        match args.filter(|args| !args.is_empty()) {
            Some(args) => exec["argv"] = [command].into_iter().chain(args).collect(),
            None => exec["script"] = command.into(),
        }
        let terminals = &mut *lock(&self.terminals);
        if terminals.open.len() >= MAX_TERMINALS {
            return Err(error(
                INVALID_PARAMS,
                format!("{MAX_TERMINALS} terminals are open; release one first"),
            ));
        }
        let limit =
            output_byte_limit.map_or(MAX_OUTPUT_BYTES, |limit| limit.min(MAX_OUTPUT_BYTES as u64) as usize);
        let (screen, mut task) = (watch::Sender::new(Screen { limit, ..Screen::default() }), JoinSet::new());
        let (wrapper, session, printed, ended) =
            (Arc::clone(self), params["sessionId"].clone(), screen.clone(), screen.clone());
        task.spawn(async move {
            let print = Box::new(move |chunk: &[u8]| printed.send_modify(|screen| screen.print(chunk)));
            let (status, mut notes) = match wrapper.call(&session, json!({ "exec": exec }), Some(print)).await
            {
                Outcome::Ok { ok: Reply::Exec(reply), warning } => {
                    let answer = match &reply.grant {
                        Some(grant) => {
                            let offer = async |asker| wrapper.session.offer(grant, &asker).await;
                            Some(wrapper.asking(&session, offer).await)
                        }
                        None => None,
                    };
                    let unstarted = reply.stderr.strip_prefix("realm: ").map(|it| it.trim_end().to_owned());
                    let unstarted = unstarted.filter(|_| ended.borrow().bytes.is_empty());
                    (
                        reply.exit_code,
                        [unstarted, warning, reply.note, answer].into_iter().flatten().collect(),
                    )
                }
                Outcome::Ok { .. } => (REFUSED, Vec::new()),
                Outcome::Refused { refused } => (REFUSED, vec![refused.to_string()]),
            };
            ended.send_modify(|screen| {
                notes.drain(..).for_each(|note| screen.print(format!("realm: {note}\n").as_bytes()));
                screen.exit = Some(json!({ "exitCode": status, "signal": null }));
            });
        });
        terminals.made += 1;
        let id = format!("realm-terminal-{}", terminals.made);
        terminals.open.insert(id.clone(), Terminal { screen, task });
        Ok(json!({ "terminalId": id }))
    }

    pub(super) async fn use_terminal(&self, method: &str, params: &Value) -> Answer {
        let id = params["terminalId"].as_str().unwrap_or_default();
        let mut screen = {
            let terminals = &mut *lock(&self.terminals);
            let terminal = terminals
                .open
                .get_mut(id)
                .ok_or_else(|| error(RESOURCE_NOT_FOUND, "there is no such terminal"))?;
            let screen = terminal.screen.subscribe();
            if matches!(method, "terminal/kill" | "terminal/release") {
                terminal.task.abort_all();
                terminal.screen.send_modify(|it| {
                    _ = it.exit.get_or_insert(json!({ "exitCode": null, "signal": "SIGKILL" }))
                });
            }
            if method == "terminal/release" {
                terminals.open.remove(id);
                terminals.released.truncate(KEPT_AFTER_RELEASE - 1);
                terminals.released.push_front((id.into(), screen.borrow().text()));
            }
            screen
        };
        Ok(match method {
            "terminal/wait_for_exit" => screen
                .wait_for(|it| it.exit.is_some())
                .await
                .ok()
                .and_then(|it| it.exit.clone())
                .unwrap_or_default(),
            "terminal/output" => {
                let screen = screen.borrow();
                json!({ "output": screen.text(), "truncated": screen.is_truncated, "exitStatus": screen.exit })
            }
            _ => json!({}),
        })
    }
}

impl Terminals {
    pub fn put_text_for_terminals(&mut self, message: &mut Value) {
        self.repeat_embedded(message);
        for place in ["/params/update/content", "/params/toolCall/content"] {
            for block in message.pointer_mut(place).and_then(Value::as_array_mut).into_iter().flatten() {
                let Some(id) = own_terminal(block) else { continue };
                let released =
                    || self.released.iter().find(|(known, _)| known == id).map(|(_, text)| text.clone());
                let text = self.open.get(id).map(|it| it.screen.borrow().text()).or_else(released);
                *block = fenced(&text.unwrap_or_default());
            }
        }
    }

    /// An editor keeps a terminal up to date by itself, so an agent may name it just once, while it is still empty.
    fn repeat_embedded(&mut self, message: &mut Value) {
        let call =
            [&message["params"]["sessionId"], &message["params"]["update"]["toolCallId"]].map(Value::clone);
        let Some(update) = message.pointer_mut("/params/update").filter(|_| call[1].is_string()) else {
            return;
        };
        let earlier = self.embedded.iter().position(|(known, _)| *known == call);
        if let Some((_, content)) = earlier.and_then(|index| self.embedded.remove(index))
            && update["content"].is_null()
        {
            update["content"] = content;
        }
        let has_terminal =
            update["content"].as_array().into_iter().flatten().any(|it| own_terminal(it).is_some());
        if has_terminal && update["status"] != "completed" && update["status"] != "failed" {
            self.embedded.truncate(MAX_TERMINALS - 1);
            self.embedded.push_front((call, update["content"].clone()));
        }
    }
}

fn own_terminal(block: &Value) -> Option<&str> {
    block["terminalId"].as_str().filter(|id| id.starts_with("realm-terminal-"))
}
