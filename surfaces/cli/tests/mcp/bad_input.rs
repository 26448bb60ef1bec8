//! Whatever arrives, the server gives the right error and goes on.

use realm_engine::MAX_MESSAGE_BYTES;
use serde_json::{Value, json};

use crate::client::{Client, initialize, memory_kib, request, tool_call};
use crate::support::Fixture;
use crate::{VERSION, connect, outcome, spawn};

fn ping(client: &mut Client) {
    assert_eq!(client.ask(&request("ping", "ping", json!({})))["result"], json!({}));
}

fn assert_error(reply: &Value, code: i32, id: Option<i32>) {
    assert_eq!(reply["error"]["code"], code, "{reply}");
    assert_eq!(reply.get("id"), id.map(Value::from).as_ref(), "{reply}");
}

/// Runs the check before the handshake and after it.
fn in_both_phases(check: impl Fn(&mut Client)) {
    let fixture = Fixture::new();
    let mut client = spawn(&fixture);
    check(&mut client);
    client.initialize(VERSION);
    check(&mut client);
    assert_eq!(outcome(&mut client, "list", json!({}))["ok"]["truncated"], false);
    assert!(client.finish().is_empty());
}

#[test]
fn a_faulty_message_gets_its_error_with_the_id_if_it_has_one() {
    let deep = format!(r#"{{"params":{}{},"id":9}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let cases: [(&[u8], i32, Option<i32>); _] = [
        (b"hello", -32700, None),
        (b"\xff\xfe\x00", -32700, None),
        (br#"{"jsonrpc":"2.0","id":1,"method":"#, -32700, Some(1)),
        (b"{\"jsonrpc\":\"2.0\",\"method\":\"p\xffing\",\"id\":2}", -32700, Some(2)),
        (br#"{"jsonrpc":"2.0","method":"\ud800","id":3}"#, -32700, Some(3)),
        (deep.as_bytes(), -32700, Some(9)),
        (br#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, -32600, None),
        (b"[]", -32600, None),
        (b"42", -32600, None),
        (b"{}", -32600, None),
        (br#"{"jsonrpc":"1.0","id":4,"method":"ping"}"#, -32600, Some(4)),
        (br#"{"jsonrpc":"2.0","id":5,"method":5}"#, -32600, Some(5)),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None),
        (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, None),
        (br#"{"jsonrpc":"2.0","id":6,"method":"initialize","params":{}}"#, -32602, Some(6)),
        (br#"{"jsonrpc":"2.0","id":7,"method":"tools/call"}"#, -32602, Some(7)),
        (
            br#"{"jsonrpc":"2.0","id":8,"method":"tools/call","params":{"name":"list","arguments":[]}}"#,
            -32602,
            Some(8),
        ),
    ];
    in_both_phases(|client| {
        for (line, code, id) in cases {
            client.send_bytes(&[line, b"\n"].concat());
            assert_error(&client.receive(), code, id);
            ping(client);
        }
    });
}

#[test]
fn stray_responses_and_notifications_get_no_answer() {
    in_both_phases(|client| {
        for stray in [
            json!({"jsonrpc": "2.0", "id": 1, "result": {}}),
            json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "?"}}),
            json!({"jsonrpc": "2.0", "method": "notifications/unknown"}),
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 99}}),
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 1}),
        ] {
            client.send(&stray);
            ping(client);
        }
    });
}

#[test]
fn unknown_methods_tools_and_cursors_are_errors() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    assert_error(&client.ask(&request(1, "tools/juggle", json!({}))), -32601, Some(1));
    assert_error(&client.ask(&tool_call(2, "juggle", json!({}))), -32602, Some(2));
    assert_error(&client.ask(&request(3, "tools/list", json!({"cursor": "2"}))), -32602, Some(3));
}

#[test]
fn a_byte_order_mark_crlf_and_blank_lines_are_harmless() {
    let fixture = Fixture::new();
    let mut client = spawn(&fixture);
    client.send_bytes(format!("\u{feff}{}\r\n\r\n\n \t\n", initialize(VERSION)).as_bytes());
    assert_eq!(client.receive()["result"]["protocolVersion"], VERSION);
    ping(&mut client);
}

#[test]
fn the_limit_is_exact() {
    let fixture = Fixture::new();
    let mut client = spawn(&fixture);
    let mut line = request(1, "ping", json!({})).to_string().into_bytes();
    line.resize(MAX_MESSAGE_BYTES, b' ');
    client.send_bytes(&line);
    client.send_bytes(b"\n");
    assert_eq!(client.receive()["result"], json!({}));
    client.send_bytes(&line);
    client.send_bytes(b" \n");
    assert_error(&client.receive(), -32600, Some(1));
}

#[test]
fn an_oversized_message_is_not_kept_and_its_id_is_found_at_the_end() {
    let filler = vec![b'x'; MAX_MESSAGE_BYTES];
    in_both_phases(|client| {
        client.send_bytes(br#"{"method":"tools/call","params":{"name":"write","arguments":{"content":""#);
        (0..3).for_each(|_| client.send_bytes(&filler));
        client.send_bytes(b"\"}},\"jsonrpc\":\"2.0\",\"id\":7}\n");
        let reply = client.receive();
        assert_error(&reply, -32600, Some(7));
        assert!(reply["error"]["message"].as_str().unwrap().contains(&MAX_MESSAGE_BYTES.to_string()));
        let peak = memory_kib(client.server.id(), "status", "VmHWM") as usize * 1024;
        assert!(peak < MAX_MESSAGE_BYTES * 5 / 2, "the server held {peak} bytes");
    });
}
