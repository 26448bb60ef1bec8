//! A mock of TypeSafe AI's System One, on the model's port. It proves the wiring, and nothing about accuracy.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

pub const TYPESAFE_KEY: &str = "ts-rig-0123456789";
/// The service takes 32k tokens of state.
const MAX_STATE_BYTES: usize = 96 << 10;

#[derive(Clone, Default)]
pub struct TypeSafe(Arc<Mutex<Script>>);

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    /// The head and body of each.
    requests: Vec<(String, Value)>,
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// By question: a probability, or a label and the confidence in it. Other questions get their first label, or no.
    Answers(Value),
    /// A status, further header lines and a body.
    Raw(u16, &'static str, &'static str),
    /// Says nothing until the client gives up.
    Stall,
    CutBody,
}

impl TypeSafe {
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.0.lock().unwrap().replies.extend(replies);
    }

    /// Those since the last call.
    pub fn take_requests(&self) -> Vec<(String, Value)> {
        std::mem::take(&mut self.0.lock().unwrap().requests)
    }

    pub(crate) fn answer(&self, head: &str, request: Value, mut stream: TcpStream) -> io::Result<()> {
        let mut script = self.0.lock().unwrap();
        script.requests.push((head.into(), request.clone()));
        let error =
            |kind| json!({ "detail": { "error_type": kind, "message": "refused by the mock" } }).to_string();
        let (status, headers, body) =
            if !head.to_lowercase().contains(&format!("authorization: bearer {TYPESAFE_KEY}")) {
                (401, "", error("authentication_error"))
            } else if !is_well_formed(&request) {
                (
                    422,
                    "",
                    json!({ "detail": [{ "loc": ["body"], "msg": "wrong shape", "type": "missing" }] })
                        .to_string(),
                )
            } else if !request["model"].as_str().is_some_and(|it| it.starts_with("jev-")) {
                (400, "", error("api_usage_error"))
            } else if request["state"].to_string().len() > MAX_STATE_BYTES {
                (400, "", error("max_tokens_exceeded"))
            } else {
                match script.replies.pop_front().unwrap_or(Reply::Answers(Value::Null)) {
                    Reply::Answers(given) => (200, "x-typesafe-request-id: 1\r\n", answers(&request, &given)),
                    Reply::Raw(status, headers, body) => (status, headers, body.into()),
                    Reply::Stall => {
                        std::thread::spawn(move || stream.read(&mut [0]));
                        return Ok(());
                    }
                    Reply::CutBody => {
                        return stream
                            .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"answers\"");
                    }
                }
            };
        let kind = if body.starts_with('{') { "application/json" } else { "text/plain" };
        let head =
            format!("HTTP/1.1 {status} Scripted\r\n{headers}Content-Type: {kind}\r\nConnection: close");
        stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
    }
}

fn is_well_formed(request: &Value) -> bool {
    let is_question = |it: &Value| match it["type"].as_str() {
        Some("noul") => !it["instructions"].is_null() || it["criteria"].is_object(),
        Some("choice") => it["criteria"].as_object().is_some_and(|labels| (1..=255).contains(&labels.len())),
        _ => false,
    };
    request
        .as_object()
        .is_some_and(|it| it.len() == 3 && it.contains_key("model") && it.contains_key("state"))
        && request["questions"].as_object().is_some_and(|it| !it.is_empty() && it.values().all(is_question))
}

fn answers(request: &Value, given: &Value) -> String {
    let answer = |(name, question): (&String, &Value)| {
        let Some(labels) = question["criteria"].as_object().filter(|_| question["type"] == "choice") else {
            return (name.clone(), json!({ "type": "noul", "noul": given[name].as_f64().unwrap_or(0.0) }));
        };
        let choice = given[name][0].as_str().or(labels.keys().next().map(String::as_str)).unwrap();
        let (confidence, count) = (given[name][1].as_f64().unwrap_or(1.0), labels.len() as f64);
        let probability =
            |label: &str| (1.0 - confidence) / count + if label == choice { confidence } else { 0.0 };
        let rounded: Map<_, _> = labels
            .keys()
            .map(|it| (it.clone(), ((probability(it) * 100.0).round() / 100.0).into()))
            .collect();
        (
            name.clone(),
            json!({ "type": "choice", "choice": choice, "confidence": confidence, "probabilities": rounded }),
        )
    };
    let answers: Map<_, _> = request["questions"].as_object().unwrap().iter().map(answer).collect();
    json!({ "model": "jev-1.14.0", "answers": answers, "usage": { "input_tokens": 310, "output_tokens": null } }).to_string()
}
