//! ACP's messages. No other module names the schema crate.

use std::io;

use agent_client_protocol_schema::ProtocolVersion;
pub use agent_client_protocol_schema::v1::RequestId;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, AgentCapabilities, CancelRequestNotification, Error, ErrorCode, Implementation,
    InitializeRequest, InitializeResponse, JsonRpcMessage, Meta, PROTOCOL_LEVEL_METHOD_NAMES, Response,
};
use realm_core::{Outcome, Tool};
use realm_engine::Question;
use realm_jsonrpc::{Fault, Message, Outbox};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// ACP reserves names with a leading underscore for extensions, and some clients send no others.
const TOOL_METHODS: [&str; 2] = ["_realm/tool", "realm/tool"];

pub const CANCEL: &str = PROTOCOL_LEVEL_METHOD_NAMES.cancel_request;

pub enum Incoming {
    Initialize {
        id: RequestId,
        has_forms: bool,
    },
    Call(CallRequest),
    Cancel(RequestId),
    Response(Value),
    /// Any other notification.
    Ignored,
    Faulty(RequestId, Error),
}

pub struct CallRequest {
    pub id: RequestId,
    /// The request's `params`, unchecked: the dispatcher judges them.
    pub call: Value,
    pub bytes: usize,
}

impl CallRequest {
    pub fn names(&self, tool: Tool) -> bool {
        self.call.get(tool.name()).is_some()
    }
}

pub fn decode(message: Result<Message, Fault>) -> Incoming {
    message.and_then(decode_sound).unwrap_or_else(|Fault { id, code, message }| {
        let id = id.and_then(|id| RequestId::deserialize(id).ok());
        Incoming::Faulty(id.unwrap_or(RequestId::Null), Error::new(code, message))
    })
}

fn decode_sound(message: Message) -> Result<Incoming, Fault> {
    match message {
        Message::Notification(body) if body["method"] == CANCEL => {
            let cancel = CancelRequestNotification::deserialize(&body["params"]);
            Ok(cancel.map_or(Incoming::Ignored, |cancel| Incoming::Cancel(cancel.request_id)))
        }
        Message::Notification(_) => Ok(Incoming::Ignored),
        Message::Response(body) => Ok(Incoming::Response(body)),
        Message::Request { id: sent_id, mut body, bytes } => {
            let id = RequestId::deserialize(&sent_id)
                .map_err(|_| Fault::invalid_request(None, "`id` must be a string, an integer or null"))?;
            let params = body["params"].take();
            let method = body["method"].as_str().unwrap_or_default();
            if TOOL_METHODS.contains(&method) {
                Ok(Incoming::Call(CallRequest { id, call: params, bytes }))
            } else if method == AGENT_METHOD_NAMES.initialize {
                let request = InitializeRequest::deserialize(params)
                    .map_err(|error| Fault::invalid_params(sent_id, error))?;
                let has_forms = request.client_capabilities.elicitation.is_some_and(|it| it.supports_form());
                Ok(Incoming::Initialize { id, has_forms })
            } else {
                let shown: String = method.chars().take(64).collect();
                let message =
                    format!("unknown method {shown:?}; Realm serves `initialize` and `_realm/tool`");
                Ok(Incoming::Faulty(id, Error::new(ErrorCode::MethodNotFound.into(), message)))
            }
        }
    }
}

/// Cancels a request of Realm's own.
pub fn withdrawal(id: &str) -> Value {
    json!({ "jsonrpc": "2.0", "method": CANCEL, "params": { "requestId": id } })
}

pub struct Replies<'a>(pub &'a Outbox);

impl Replies<'_> {
    /// Version 1 is the only one spoken, so it is the answer whatever the client offers.
    pub fn initialized(&self, id: RequestId) -> io::Result<()> {
        let extension = json!({ "methods": TOOL_METHODS, "tools": Tool::ALL.map(Tool::name) });
        let response = InitializeResponse::new(ProtocolVersion::V1)
            .agent_info(Implementation::new("realm", env!("CARGO_PKG_VERSION")))
            .agent_capabilities(
                AgentCapabilities::new().meta(Meta::from_iter([("realm".into(), extension)])),
            );
        self.send(id, Ok(response))
    }

    pub fn outcome(&self, id: RequestId, outcome: &Outcome) -> io::Result<()> {
        self.send(id, Ok(outcome))
    }

    pub fn cancelled(&self, id: RequestId, why: &str) -> io::Result<()> {
        self.error(id, Error::new(ErrorCode::RequestCancelled.into(), why))
    }

    pub fn error(&self, id: RequestId, error: Error) -> io::Result<()> {
        self.send::<()>(id, Err(error))
    }

    pub fn form(&self, id: &str, call: &RequestId, text: &str) -> io::Result<()> {
        let params = json!({ "mode": "form", "requestId": call, "message": text, "requestedSchema": Question::form() });
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params });
        self.0.send(request.to_string().into())
    }

    pub fn withdrawal(&self, id: &str) -> io::Result<()> {
        self.0.send(withdrawal(id).to_string().into())
    }

    fn send<T: Serialize>(&self, id: RequestId, result: Result<T, Error>) -> io::Result<()> {
        self.0.send(serde_json::to_vec(&JsonRpcMessage::wrap(Response::new(id, result)))?)
    }
}
