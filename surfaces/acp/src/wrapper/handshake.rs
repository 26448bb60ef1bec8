//! What Realm changes in `initialize`.

use serde_json::{Map, Value, json};

use super::{INTERNAL_ERROR, error, response};

/// The name under which editors knew terminal logins before ACP had them.
const TERMINAL_LOGIN: &str = "terminal-auth";

/// An agent with Realm's plugin runs its commands through that, and would wrap them for a terminal that cannot.
pub fn offer(params: &mut Value, has_plugin: bool) {
    let Some(params) = params.as_object_mut() else { return };
    if params.get("protocolVersion").and_then(Value::as_u64).is_some_and(|version| version > 1) {
        params.insert("protocolVersion".into(), 1.into());
    }
    let mut can: Map<_, _> =
        params.get("clientCapabilities").and_then(Value::as_object).cloned().unwrap_or_default();
    can.insert("fs".into(), json!({ "readTextFile": true, "writeTextFile": true }));
    can.insert("terminal".into(), (!has_plugin).into());
    for (group, member) in [("auth", "terminal"), ("_meta", TERMINAL_LOGIN), ("elicitation", "url")] {
        can.get_mut(group).and_then(Value::as_object_mut).map(|group| group.remove(member));
    }
    params.insert("clientCapabilities".into(), can.into());
}

/// For a terminal login, the editor would run on the host whatever the agent names.
pub fn accept(answer: &mut Value) {
    if let Some(methods) = answer.pointer_mut("/result/authMethods").and_then(Value::as_array_mut) {
        methods
            .retain(|method| method["type"] != "terminal" && method["_meta"].get(TERMINAL_LOGIN).is_none());
    }
    // Such a server would run in the editor, outside the sandbox, so its messages are not passed on.
    if let Some(has) = answer.pointer_mut("/result/agentCapabilities/mcpCapabilities/acp") {
        *has = false.into();
    }
    if let Some(version) = answer.pointer("/result/protocolVersion").filter(|version| **version != 1) {
        let problem = format!("the agent speaks ACP version {version}, and Realm can guard only version 1");
        *answer = response(answer["id"].take(), Err(error(INTERNAL_ERROR, problem)));
    }
}
