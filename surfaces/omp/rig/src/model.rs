//! A provider that speaks OpenAI's streamed chat completions, and says what the test has scripted.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use serde_json::{Value, json};

use crate::typesafe::TypeSafe;

/// One reply of the model: tool calls, by name and input, which OMP runs as one batch.
pub type Turn = Vec<(String, Value)>;

#[derive(Clone, Default)]
pub struct Model(Arc<Mutex<Script>>, TypeSafe);

#[derive(Default)]
struct Script {
    turns: VecDeque<Turn>,
    subagents: Vec<(String, VecDeque<Turn>)>,
    calls: u64,
    last_request: Value,
    subagents_request: Value,
    fetched: Vec<String>,
    verdicts: VecDeque<String>,
}

impl Model {
    /// Serves every listener that arrives at `socket`.
    pub(crate) fn serve(socket: &Path) -> Self {
        let (model, arrivals) = (Self::default(), UnixListener::bind(socket).unwrap());
        let serving = model.clone();
        thread::spawn(move || {
            for listener in arrivals.incoming().flatten().filter_map(receive_listener) {
                let model = serving.clone();
                thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(model.answer(it))));
            }
        });
        model
    }

    /// Queues replies. When they run out, the model says `done`.
    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        self.0.lock().unwrap().turns.extend(turns);
    }

    /// Queues the replies for the subagent whose task holds `marker`. The last should call `yield`.
    pub fn script_subagent(&self, marker: &str, turns: impl IntoIterator<Item = Turn>) {
        self.0.lock().unwrap().subagents.push((marker.into(), turns.into_iter().collect()));
    }

    /// Queues the replies to Realm's own questions.
    pub fn script_verdicts(&self, replies: impl IntoIterator<Item = String>) {
        self.0.lock().unwrap().verdicts.extend(replies);
    }

    pub fn typesafe(&self) -> &TypeSafe {
        &self.1
    }

    /// What the model was last sent by an agent: its messages and tools.
    pub fn last_request(&self) -> Value {
        self.0.lock().unwrap().last_request.clone()
    }

    /// What a scripted subagent last sent.
    pub fn subagents_request(&self) -> Value {
        self.0.lock().unwrap().subagents_request.clone()
    }

    /// The request lines of all that was fetched with `GET`.
    pub fn fetched(&self) -> Vec<String> {
        self.0.lock().unwrap().fetched.clone()
    }

    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> =
            (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let length = |line: &String| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok();
        let mut body = vec![0; head.iter().find_map(length).unwrap_or(0)];
        reader.read_exact(&mut body)?;

        let request: Value = serde_json::from_slice(&body).unwrap_or_default();
        if head.first().is_some_and(|line| line.starts_with("POST /v1/systemone ")) {
            return self.1.answer(&head.join("\n"), request, stream);
        }

        let mut script = self.0.lock().unwrap();
        let is_realms = request["messages"].to_string().contains("Answer each of `questions`");
        let text = is_realms.then(|| script.verdicts.pop_front()).flatten().unwrap_or("done".into());
        script.fetched.extend(head.first().filter(|line| line.starts_with("GET")).cloned());
        let calls = script.next_calls(request);
        drop(script);
        let (delta, finish) = if calls.is_empty() {
            (json!({ "role": "assistant", "content": text }), "stop")
        } else {
            (json!({ "role": "assistant", "tool_calls": calls }), "tool_calls")
        };
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        let chunk = json!({ "id": "scripted", "object": "chat.completion.chunk", "choices": [choice] });
        let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close";
        stream.write_all(format!("{head}\r\n\r\ndata: {chunk}\n\ndata: [DONE]\n\n").as_bytes())
    }
}

impl Script {
    fn next_calls(&mut self, request: Value) -> Vec<Value> {
        // A request with no tools asks for a title or a summary.
        if request["tools"].as_array().is_none_or(Vec::is_empty) {
            return Vec::new();
        }
        let mut messages = request["messages"].as_array().into_iter().flatten();
        let task = messages.find(|it| it["role"] == "user").map(Value::to_string).unwrap_or_default();
        let subagent = self.subagents.iter_mut().find(|(marker, _)| task.contains(marker));
        if subagent.is_some() {
            self.subagents_request = request.clone();
        }
        let turn = subagent.map_or(&mut self.turns, |(_, turns)| turns).pop_front().unwrap_or_default();
        self.last_request = request;
        let call = |(index, (name, input)): (usize, (String, Value))| {
            self.calls += 1;
            let function = json!({ "name": name, "arguments": input.to_string() });
            json!({ "index": index, "id": format!("call_{}", self.calls), "type": "function", "function": function })
        };
        turn.into_iter().enumerate().map(call).collect()
    }
}

fn receive_listener(stream: UnixStream) -> Option<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(stream, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::CMSG_CLOEXEC)
        .ok()?;
    let RecvAncillaryMessage::ScmRights(mut descriptors) = attached.drain().next()? else { return None };
    descriptors.next().map(TcpListener::from)
}
