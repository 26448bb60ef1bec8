//! Tells what kind of JSON-RPC message a line is, or why it is none.

use serde_json::{Value, json};

use super::id_finder::{Found, IdFinder};
use super::lines::Line;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;

pub enum Message {
    /// `bytes` is the length of its line.
    Request {
        id: Value,
        body: Value,
        bytes: usize,
    },
    Notification(Value),
    Response(Value),
}

/// The error that a line is to be answered with.
pub struct Fault {
    pub id: Option<Value>,
    pub code: i32,
    pub message: String,
}

impl Fault {
    pub fn invalid_request(id: Option<Value>, message: impl ToString) -> Self {
        Self { id, code: INVALID_REQUEST, message: message.to_string() }
    }

    pub fn invalid_params(id: Value, problem: impl ToString) -> Self {
        Self { id: Some(id), code: INVALID_PARAMS, message: format!("params: {}", problem.to_string()) }
    }
}

/// What one line holds.
pub enum Sent {
    One(Result<Message, Fault>),
    Batch(Vec<Value>),
}

impl Sent {
    pub(super) fn parse(line: Line) -> Self {
        let (found, code, message) = match line {
            Line::TooLong { limit, found } => {
                (found, INVALID_REQUEST, format!("the message is longer than the limit of {limit} bytes"))
            }
            Line::Whole(bytes) => match realm_core::json::parse(&bytes) {
                Ok(Value::Array(members)) => return Self::Batch(members),
                Ok(body) => return Self::One(Message::classify(bytes.len(), body)),
                Err(error) => (IdFinder::find(&bytes), PARSE_ERROR, format!("the message {error}")),
            },
        };
        Self::One(match found {
            // Whoever waits for it must hear of the loss, and its sender expects no answer.
            Found { id: Some(id), is_response: Some(true) } => Ok(Message::Response(
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
            )),
            Found { id, .. } => Err(Fault { id, code, message }),
        })
    }

    /// For a protocol without batches.
    pub fn single(self) -> Result<Message, Fault> {
        match self {
            Self::One(message) => message,
            Self::Batch(_) => {
                Err(Fault::invalid_request(None, "batches are not supported: send one message a line"))
            }
        }
    }
}

impl Message {
    pub fn classify(bytes: usize, body: Value) -> Result<Self, Fault> {
        let id = body.get("id").cloned();
        let has = |key| body.get(key).is_some();
        let problem = if !body.is_object() {
            "a message is a JSON object"
        } else if !has("method") && (has("result") || has("error")) {
            // Even a faulty response gets no answer, or two peers could trade errors for ever.
            return Ok(Self::Response(body));
        } else if body["jsonrpc"] != "2.0" {
            "`jsonrpc` must be \"2.0\""
        } else if !body["method"].is_string() {
            "`method` must be a string"
        } else {
            return Ok(match id {
                Some(id) => Self::Request { id, body, bytes },
                None => Self::Notification(body),
            });
        };
        Err(Fault::invalid_request(id, problem))
    }
}
