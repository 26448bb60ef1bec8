//! `realm acp` from the outside, with a real sandbox behind it.
#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a helper that fails, fails its test")]

#[expect(dead_code, reason = "its MCP messages are not needed here")]
#[path = "mcp/client.rs"]
mod client;
mod support;

use realm_engine::MAX_MESSAGE_BYTES;
use serde_json::{Value, json};

use client::{Client, parse, request};
use support::{Fixture, eventually, run, sleepers};

const CANCELLED: i32 = -32800;

fn tool(id: impl Into<Value>, call: Value) -> Value {
    request(id, "_realm/tool", call)
}

fn status(client: &mut Client) -> Value {
    client.ask(&tool("status", json!({"status": {}})))["result"]["ok"].take()
}

fn connect(fixture: &Fixture) -> Client {
    let mut client = Client::spawn(fixture.realm(&["acp"]));
    eventually("the realm is active", || status(&mut client)["label"] == "realm active");
    client
}

fn start_sleeping(fixture: &Fixture, client: &mut Client) -> String {
    let duration = fixture.long_sleep();
    client.send(&tool("sleep", json!({"exec": {"script": format!("setsid sleep {duration} & wait")}})));
    eventually("the command runs", || sleepers(&duration) == 1);
    duration
}

fn cancel(client: &mut Client, id: &str) {
    client.send(&json!({"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": id}}));
}

fn write(path: &str) -> Value {
    json!({"write": {"path": path, "content": "text"}})
}

#[track_caller]
fn assert_error(reply: &Value, id: impl Into<Value>, code: i32) {
    assert_eq!((reply.get("id"), &reply["error"]["code"]), (Some(&id.into()), &code.into()), "{reply}");
}

#[test]
fn tool_05_initialize_answers_version_1_and_announces_the_extension() {
    let fixture = Fixture::new();
    let mut client = Client::spawn(fixture.realm(&["acp"]));
    for offered in [1, 2, 99] {
        let result =
            client.ask(&request(0, "initialize", json!({"protocolVersion": offered})))["result"].take();
        assert_eq!(result["protocolVersion"], 1);
        assert_eq!(result["agentInfo"], json!({"name": "realm", "version": env!("CARGO_PKG_VERSION")}));
        let extension = &result["agentCapabilities"]["_meta"]["realm"];
        assert_eq!(extension["methods"], json!(["_realm/tool", "realm/tool"]));
    }
    assert_error(&client.ask(&request(1, "initialize", json!({}))), 1, -32602);
}

#[test]
fn tool_05_both_spellings_carry_all_six_calls_and_their_refusals() {
    for method in ["realm/tool", "_realm/tool"] {
        let fixture = Fixture::new();
        let mut client = connect(&fixture);
        for (call, pointer, expected) in [
            (write("a"), "/ok/bytes", json!(4)),
            (json!({"exec": {"argv": ["cat", "a"]}}), "/ok/stdout", json!("text")),
            (json!({"read": {"path": "a"}}), "/ok/content", json!("text")),
            (json!({"list": {}}), "/ok/entries", json!([{"path": "a", "kind": "file"}])),
            (json!({"status": {}}), "/ok/label", json!("realm active")),
            (json!({"retry": {}}), "/ok/changed", json!(false)),
            (write("../a"), "/refused/code", json!("PATH_ESCAPE")),
            (json!({"delete": {}}), "/refused/code", json!("SCHEMA_INVALID")),
            (Value::Null, "/refused/code", json!("SCHEMA_INVALID")),
        ] {
            let reply = client.ask(&request(1, method, call));
            assert_eq!(reply["result"].pointer(pointer), Some(&expected), "{reply}");
        }
        assert!(fixture.audit().iter().all(|entry| entry["surface"] == "acp"));
    }
}

#[test]
fn tool_05_other_methods_batches_and_notifications_never_reach_the_dispatcher() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let entries = fixture.audit().len();
    for method in
        ["session/new", "session/prompt", "write", "realm/tool/", "__realm/tool", "$/cancel_request"]
    {
        assert_error(&client.ask(&request(1, method, write("a"))), 1, -32601);
    }
    client.send(&json!([tool(2, write("a"))]));
    assert_error(&client.receive(), Value::Null, -32600);
    client.send(&json!({"jsonrpc": "2.0", "method": "_realm/tool", "params": write("a")}));
    client.send(&json!({"jsonrpc": "2.0", "id": 3, "result": {}}));
    cancel(&mut client, "unknown");
    assert!(client.finish().is_empty());
    assert!(!fixture.exists("a"));
    assert_eq!(fixture.audit().len(), entries);
}

#[test]
fn tool_05_a_faulty_line_gets_its_error_and_the_next_is_served() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let oversized = format!(r#"{{"id":4,"params":"{}"}}"#, "x".repeat(MAX_MESSAGE_BYTES));
    let cases: [(&[u8], Value, i32); _] = [
        (b"hello", Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"\xff\"}", json!(1), -32700),
        (b"42", Value::Null, -32600),
        (br#"{"id":2,"method":"initialize"}"#, json!(2), -32600),
        (br#"{"jsonrpc":"2.0","id":[3],"method":"initialize"}"#, Value::Null, -32600),
        (oversized.as_bytes(), json!(4), -32600),
    ];
    for (line, id, code) in cases {
        client.send_bytes(&[line, b"\n"].concat());
        assert_error(&client.receive(), id, code);
        assert_eq!(status(&mut client)["label"], "realm active");
    }
}

#[test]
fn tool_05_calls_take_effect_in_the_order_sent() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let calls = [
        json!({"write": {"path": "log", "content": "1"}}),
        json!({"exec": {"script": "sleep 0.1; printf 2 >> log"}}),
        json!({"write": {"path": "log", "edits": [{"old": "12", "new": "123"}]}}),
        json!({"exec": {"script": "printf 4 >> log"}}),
        json!({"read": {"path": "log"}}),
    ];
    calls.iter().enumerate().for_each(|(id, call)| client.send(&tool(id, call.clone())));
    let replies = calls.map(|_| client.receive());
    assert_eq!(replies.each_ref().map(|reply| reply["id"].clone()), [0, 1, 2, 3, 4]);
    assert_eq!(replies[4]["result"]["ok"]["content"], "1234");
}

#[test]
fn tool_05_status_passes_a_long_command_and_cancelling_lets_the_rest_go_on() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let duration = start_sleeping(&fixture, &mut client);
    client.send(&tool("dropped", write("dropped")));
    client.send(&tool("kept", write("kept")));
    assert_eq!(status(&mut client)["label"], "realm active");
    for id in ["dropped", "sleep"] {
        cancel(&mut client, id);
        assert_error(&client.receive(), id, CANCELLED);
    }
    assert_eq!(client.receive()["id"], "kept");
    eventually("the command has ended", || sleepers(&duration) == 0);
    assert!(fixture.exists("kept") && !fixture.exists("dropped"));
}

#[test]
fn tool_05_closing_stdin_kills_the_running_command_and_starts_nothing_behind_it() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let duration = start_sleeping(&fixture, &mut client);
    client.send(&tool("behind", write("behind")));
    let [killed, behind] = &client.finish()[..] else { panic!("each call has one reply") };
    assert_error(killed, "sleep", CANCELLED);
    assert_error(behind, "behind", CANCELLED);
    assert_eq!(sleepers(&duration), 0);
    assert!(!fixture.exists("behind"));
}

#[test]
fn tool_05_a_file_of_more_calls_than_may_wait_is_answered_whole() {
    let fixture = Fixture::new();
    let calls = 9000;
    fixture.write(
        "../calls",
        (0..calls).map(|id| format!("{}\n", tool(id, json!({"status": {}})))).collect::<String>(),
    );
    let ran = run(fixture.realm(&["acp"]).stdin(std::fs::File::open(fixture.home.join("calls")).unwrap()));
    assert_eq!(ran.stderr, "");
    let replies: Vec<_> = ran.succeeded().lines().map(|line| parse(line.as_bytes())).collect();
    assert_eq!(replies.len(), calls);
    assert!(replies.iter().enumerate().all(|(id, it)| it["id"] == id && it["result"]["ok"].is_object()));
}
