//! Between the wire's messages and rmcp's.

use realm_core::Outcome;
use realm_jsonrpc::{Fault, Message};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolResponse, CallToolResult, ClientJsonRpcMessage, ClientRequest, ContentBlock,
    ErrorCode, JsonRpcResponse, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// `None` for what needs no answer: a faulty notification or response.
pub fn decode(message: Message) -> Result<Option<ClientJsonRpcMessage>, Fault> {
    match message {
        Message::Response(body) => Ok(serde_json::from_value(body).ok()),
        Message::Notification(body) => {
            Ok(serde_json::from_value(body).ok().map(ClientJsonRpcMessage::notification))
        }
        Message::Request { id, body, .. } => {
            let request_id = RequestId::deserialize(&id)
                .map_err(|_| Fault::invalid_request(None, "`id` must be a string or an integer"))?;
            let request = decode_request(body).map_err(|error| Fault::invalid_params(id, error))?;
            Ok(Some(ClientJsonRpcMessage::request(request, request_id)))
        }
    }
}

/// rmcp tries each kind of request in turn, which is slow and loses the reason for a mismatch. The kinds
/// that Realm serves are picked by name instead.
fn decode_request(mut body: Value) -> serde_json::Result<ClientRequest> {
    // Go and Java write what is absent as null.
    if let Some(params) = body.get_mut("params").and_then(Value::as_object_mut) {
        params.retain(|_, value| !value.is_null());
    } else if let Some(body) = body.as_object_mut() {
        body.retain(|_, value| !value.is_null());
    }
    match body["method"].as_str() {
        Some("initialize") => serde_json::from_value(body).map(ClientRequest::InitializeRequest),
        Some("tools/list") => serde_json::from_value(body).map(ClientRequest::ListToolsRequest),
        Some("tools/call") => {
            // The arguments may be large, and are moved across so that they are not rebuilt on the way.
            let arguments = body.pointer_mut("/params/arguments").and_then(Value::as_object_mut);
            let arguments = arguments.map(std::mem::take);
            let mut request: CallToolRequest = serde_json::from_value(body)?;
            request.params.arguments = arguments;
            Ok(request.into())
        }
        _ => serde_json::from_value(body),
    }
}

pub fn error(Fault { id, code, message }: Fault) -> ServerJsonRpcMessage {
    let id = id.and_then(|id| RequestId::deserialize(id).ok());
    ServerJsonRpcMessage::error(ErrorData::new(ErrorCode(code), message, None), id)
}

/// Holds the outcome as text only. `encode` writes that text out a second time, as `structuredContent`:
/// rmcp would want a tree of values for it, which costs more than all the rest of a long listing.
pub fn tool_result(outcome: &Outcome<impl Serialize>) -> serde_json::Result<CallToolResponse> {
    let text = vec![ContentBlock::text(serde_json::to_string(outcome)?)];
    Ok(if outcome.is_refused() { CallToolResult::error(text) } else { CallToolResult::success(text) }.into())
}

pub fn encode(message: &ServerJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
    if let ServerJsonRpcMessage::Response(JsonRpcResponse { id, result, .. }) = message
        && let ServerResult::CallToolResult(result) = result
        && let Some(outcome) = result.content.first().and_then(ContentBlock::as_text)
    {
        let mut line = Vec::with_capacity(outcome.text.len() * 5 / 2 + 256);
        line.extend(br#"{"jsonrpc":"2.0","id":"#);
        serde_json::to_writer(&mut line, id)?;
        line.extend(br#","result":"#);
        serde_json::to_writer(&mut line, result)?;
        let closing_brace = line.pop();
        line.extend(br#","structuredContent":"#);
        line.extend(outcome.text.as_bytes());
        line.extend(closing_brace);
        line.push(b'}');
        return Ok(line);
    }
    serde_json::to_vec(message)
}
