//! What a well-behaved client sees.

use std::collections::BTreeSet;

use realm_core::Tool;
use serde_json::{Value, json};

use crate::client::{request, tool_call};
use crate::support::Fixture;
use crate::{VERSION, connect, outcome, spawn};

#[test]
fn every_revision_with_a_handshake_is_served_as_asked() {
    let fixture = Fixture::new();
    let known = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"].map(|version| (version, version));
    for (asked, agreed) in known.into_iter().chain([("2099-01-01", VERSION)]) {
        let mut client = spawn(&fixture);
        let server = client.initialize(asked);
        assert_eq!(server["protocolVersion"], agreed);
        assert_eq!(server["serverInfo"]["name"], "realm");
        assert_eq!(server["capabilities"], json!({"tools": {}}));
        assert_eq!(outcome(&mut client, "list", json!({}))["ok"]["truncated"], false);
        assert!(client.finish().is_empty());
    }
}

#[test]
fn a_client_without_the_handshake_is_served_from_its_first_message() {
    let with_version = |mut request: Value, version: &str| {
        request["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        request
    };
    let fixture = Fixture::new();
    let call = tool_call(1, "exec", json!({"argv": ["echo", "hello"]}));
    let discover = with_version(request(2, "server/discover", json!({})), "2026-07-28");

    let mut client = spawn(&fixture);
    assert_eq!(client.ask(&call)["error"]["code"], -32602);
    assert_eq!(client.ask(&with_version(call.clone(), "2099-01-01"))["error"]["code"], -32022);
    let result = &client.ask(&with_version(call, "2026-07-28"))["result"];
    assert_eq!(result["structuredContent"]["ok"]["stdout"], "hello\n", "{result}");
    assert_eq!(result["resultType"], "complete");
    let versions = client.ask(&discover)["result"]["supportedVersions"].take();
    assert!(versions.as_array().unwrap().contains(&json!("2026-07-28")));
}

#[test]
fn the_revision_with_batches_gets_one_reply_for_each() {
    let fixture = Fixture::new();
    let mut client = spawn(&fixture);
    client.initialize("2025-03-26");
    crate::wait_for_label(&mut client, "realm active");
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 3}});
    let sleep = tool_call(3, "exec", json!({"argv": ["sleep", "600"]}));
    let echo = tool_call(1, "exec", json!({"argv": ["echo", "hello"]}));
    client.send(&json!([echo, request(2, "juggle", json!({})), sleep, 42]));
    client.send(&json!([cancel]));
    let mut replies: Vec<Value> = serde_json::from_slice(&client.receive_line().unwrap()).unwrap();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    let codes = Value::from_iter(replies.iter().map(|reply| reply["error"]["code"].clone()));
    assert_eq!(codes, json!([-32600, null, -32601]));
    assert_eq!(replies[1]["result"]["structuredContent"]["ok"]["stdout"], "hello\n");
    for length in [0, 257] {
        client.send(&vec![request(4, "ping", json!({})); length].into());
        assert_eq!(client.receive()["error"]["code"], -32600);
    }
    assert!(client.finish().is_empty());
}

#[test]
fn null_counts_as_absent() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    for (method, params) in [
        ("ping", Value::Null),
        ("tools/list", Value::Null),
        ("tools/list", json!({"cursor": null, "_meta": null})),
        ("tools/call", json!({"name": "status", "arguments": null})),
    ] {
        let reply = client.ask(&request(1, method, params));
        assert!(reply["result"].is_object() && reply["result"]["isError"] != true, "{reply}");
    }
}

#[test]
fn tools_come_with_the_cores_schemas_and_with_annotations() {
    let fixture = Fixture::new();
    let listed = connect(&fixture).ask(&request(1, "tools/list", json!({})));
    let listed = listed["result"]["tools"].as_array().unwrap();
    assert_eq!(listed.len(), Tool::ALL.len() + 1);
    for (listed, tool) in listed.iter().zip(Tool::ALL) {
        assert_eq!(listed["name"], tool.name());
        assert_eq!(listed["description"], tool.description());
        assert_eq!(listed["inputSchema"], tool.input_schema().to_value());
        assert_eq!(listed["outputSchema"], tool.output_schema().to_value());
    }
    let with = |hint: &str| -> Vec<_> {
        listed.iter().filter(|tool| tool["annotations"][hint] != false).map(|tool| &tool["name"]).collect()
    };
    assert_eq!(with("readOnlyHint"), ["read", "list", "status", "select_context"]);
    assert_eq!(with("destructiveHint"), ["exec", "write"]);
    assert_eq!(with("idempotentHint"), ["read", "list", "status", "retry", "select_context"]);
    assert_eq!(with("openWorldHint"), ["exec"]);
}

#[test]
fn the_outcome_is_structured_with_a_text_copy_and_only_a_refusal_is_an_error() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    for (call, pointer, expected, is_error) in [
        (tool_call(1, "exec", json!({"argv": ["false"]})), "/ok/exitCode", json!(1), false),
        (tool_call(2, "exec", json!({"argv": 1})), "/refused/code", json!("SCHEMA_INVALID"), true),
        (request(3, "tools/call", json!({"name": "status"})), "/ok/label", json!("realm active"), false),
    ] {
        let result = &client.ask(&call)["result"];
        assert_eq!(result["structuredContent"].pointer(pointer), Some(&expected), "{result}");
        assert_eq!(result["isError"], is_error);
        let copy: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(copy, result["structuredContent"]);
    }
    assert_eq!(fixture.audit().last().unwrap()["surface"], "mcp");
}

#[test]
fn the_server_answers_although_the_realm_cannot_start() {
    let fixture = Fixture::new();
    fixture.set_policy("mode = 7");
    let mut client = spawn(&fixture);
    client.initialize(VERSION);
    assert!(outcome(&mut client, "exec", json!({"argv": ["touch", "ran"]}))["refused"].is_object());
    assert_eq!(outcome(&mut client, "status", json!({}))["ok"]["label"], "realm disconnected");
    assert!(!fixture.exists("ran"));
}

#[test]
fn calls_run_side_by_side() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    client.send(&tool_call(0, "exec", json!({"script": "until [ -e go ]; do sleep 0.01; done"})));
    for id in 1..=20 {
        client.send(&tool_call(id, "exec", json!({"argv": ["echo", id.to_string()]})));
    }
    let mut answered = BTreeSet::new();
    for reply in (1..=20).map(|_| client.receive()) {
        assert_eq!(reply["result"]["structuredContent"]["ok"]["stdout"], format!("{}\n", reply["id"]));
        assert!(answered.insert(reply["id"].as_u64()));
    }
    fixture.write("go", "");
    assert_eq!(client.receive()["id"], 0);
}

#[test]
fn progress_shows_output_and_keeps_rising_through_silence() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let mut call = tool_call(1, "exec", json!({"script": "echo one; echo two; sleep 600"}));
    call["params"]["_meta"] = json!({"progressToken": "token"});
    client.send(&call);

    let (mut progress, mut times_seen) = (0.0, 0);
    while times_seen < 2 {
        let report = client.receive();
        assert_eq!(report["method"], "notifications/progress", "{report}");
        assert_eq!(report["params"]["progressToken"], "token");
        let now = report["params"]["progress"].as_f64().unwrap();
        assert!(now > progress && now < 60.0, "{report}");
        progress = now;
        times_seen += u32::from(report["params"]["message"] == "8 bytes of output: two");
    }
}
