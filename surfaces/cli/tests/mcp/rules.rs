//! The instruction gate over MCP, ACP and the command line.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::client::{Client, initialize, request, tool_call};
use crate::support::{Fixture, Ran, eventually, run};
use crate::{VERSION, connect, outcome, spawn, wait_for_label};

fn fixture() -> Fixture {
    let fixture = Fixture::new();
    fixture.write(
        "AGENTS.md",
        "Never edit `frozen/` or read `private/`.\nNo `debugger` statements.\nAsk before running `touch`.\n",
    );
    fixture.write("a.js", "first\n");
    fixture.write("private/a", "");
    fixture
}

fn check(fixture: &Fixture, input: &str) -> Ran {
    let mut command = fixture.realm(&["policy", "check"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn both_protocols_refuse_what_a_rule_forbids_and_what_nobody_can_be_asked() {
    let fixture = fixture();
    let (mut mcp, mut acp) = (connect(&fixture), Client::spawn(fixture.realm(&["acp"])));
    let mut over_acp = |call: Value| acp.ask(&request(1, "_realm/tool", call))["result"].take();
    eventually("it is active", || over_acp(json!({ "status": {} }))["ok"]["label"] == "realm active");
    for (tool, arguments, line) in [
        ("write", json!({ "path": "frozen/a", "content": "" }), 1),
        ("exec", json!({ "script": "echo > a", "cwd": "frozen" }), 1),
        ("read", json!({ "path": "private/a" }), 1),
        ("write", json!({ "path": "a.js", "edits": [{ "old": "first", "new": "debugger;" }] }), 2),
        ("exec", json!({ "argv": ["tee", "a.js"], "stdin": "debugger;" }), 2),
        ("exec", json!({ "argv": ["touch", "b"] }), 3),
    ] {
        let refused = outcome(&mut mcp, tool, arguments.clone());
        assert_eq!(refused["refused"]["code"], "RULE_VIOLATED", "{arguments}: {refused}");
        assert!(
            refused["refused"]["message"].to_string().contains(&format!("(AGENTS.md:{line})")),
            "{refused}"
        );
        assert_eq!(over_acp(json!({ tool: arguments })), refused);
    }
    assert!(fixture.read("a.js") == "first\n" && !fixture.exists("b") && !fixture.exists("frozen"));
}

fn with_elicitation(fixture: &Fixture, modes: Value) -> Client {
    let (mut client, mut hello) = (spawn(fixture), initialize(VERSION));
    hello["params"]["capabilities"] = json!({ "elicitation": modes });
    client.ask(&hello);
    client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    wait_for_label(&mut client, "realm active");
    client
}

#[test]
fn a_client_without_forms_is_sent_none() {
    let fixture = fixture();
    let refused = outcome(
        &mut with_elicitation(&fixture, json!({ "url": {} })),
        "exec",
        json!({ "script": "touch b" }),
    );
    assert_eq!(refused["refused"]["code"], "RULE_VIOLATED");
}

#[test]
fn without_the_handshake_a_call_ends_with_its_question_and_is_made_again() {
    let fixture = fixture();
    fixture.write("CLAUDE.md", "Ask before running `mkdir`.\n");
    fixture.set_policy("toolQueueMs = 30000");
    let mut client = spawn(&fixture);
    let mut call = |script: &str, asked: &Value, allow: bool| {
        let mut call = tool_call(1, "exec", json!({ "script": script }));
        call["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
        });
        for (key, question) in asked["inputRequests"].as_object().into_iter().flatten() {
            assert_eq!(question["method"], "elicitation/create");
            call["params"]["inputResponses"] =
                json!({ key: { "action": "accept", "content": { "allow": allow } } });
            call["params"]["requestState"] = asked["requestState"].clone();
        }
        client.ask(&call)["result"].take()
    };
    let script = "mkdir d; touch d/b";
    let first = call(script, &Value::Null, true);
    assert_eq!(call(script, &first, false)["isError"], true, "{first}");
    assert_eq!(call("mkdir other", &first, true)["resultType"], "input_required");
    let second = call(script, &first, true);
    assert!(second["resultType"] == "input_required" && !fixture.exists("d") && !fixture.exists("other"));
    assert!(call(script, &second, true)["resultType"] == "complete" && fixture.exists("d/b"));
}

#[test]
fn an_acp_client_with_forms_asks_its_user() {
    let fixture = fixture();
    fixture.set_policy("toolQueueMs = 30000");
    let mut client = Client::spawn(fixture.realm(&["acp"]));
    let can = json!({ "elicitation": { "form": {} } });
    client.ask(&request(0, "initialize", json!({ "protocolVersion": 1, "clientCapabilities": can })));
    let ask = |client: &mut Client| {
        client.send(&request(7, "_realm/tool", json!({ "exec": { "script": "touch b" } })));
        let mut question = client.receive();
        assert!(
            question["method"] == "elicitation/create" && question["params"]["requestId"] == 7,
            "{question}"
        );
        question["id"].take()
    };
    let id = ask(&mut client);
    client.send(&json!({ "jsonrpc": "2.0", "method": "$/cancel_request", "params": { "requestId": 7 } }));
    assert_eq!(client.receive()["params"]["requestId"], id);
    assert_eq!(client.receive()["error"]["code"], -32800);
    for allow in [false, true] {
        let id = ask(&mut client);
        client.send(&json!({ "jsonrpc": "2.0", "id": id, "result": { "action": "accept", "content": { "allow": allow } } }));
        assert_eq!((client.receive()["result"]["ok"].is_object(), fixture.exists("b")), (allow, allow));
    }
    ask(&mut client);
    assert_eq!(client.finish().len(), 1);
}

#[test]
fn a_client_with_elicitation_asks_its_user() {
    let fixture = fixture();
    let mut client = with_elicitation(&fixture, json!({}));
    // A form whose call is cancelled is withdrawn, and holds up no other.
    client.send(&tool_call("first", "exec", json!({ "script": "touch b" })));
    let form = client.receive()["id"].take();
    client.send(
        &json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "first" } }),
    );
    let withdrawal = client.receive();
    assert!(withdrawal["method"] == "notifications/cancelled" && withdrawal["params"]["requestId"] == form);
    for (answer, is_allowed) in [
        (json!({ "action": "decline" }), false),
        (json!({ "action": "accept", "content": { "allow": false } }), false),
        (json!({ "action": "accept", "content": { "allow": true } }), true),
    ] {
        client.send(&tool_call("call", "exec", json!({ "script": "touch b" })));
        let question = client.receive();
        assert!(
            question["method"] == "elicitation/create"
                && question["params"]["message"].to_string().contains("touch b"),
            "{question}"
        );
        client.send(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer }));
        assert_eq!(
            (client.receive()["result"]["isError"] != true, fixture.exists("b")),
            (is_allowed, is_allowed)
        );
    }
}

#[test]
fn the_command_line_gives_a_card_and_one_approved_retry() {
    let fixture = fixture();
    let refused = fixture.exec("touch b");
    assert!(
        refused.status == 125
            && refused.stderr.contains("\n  Rule:   \"Ask before running `touch`.\" (AGENTS.md:3)\n"),
        "{refused:?}"
    );
    let listed: Value = serde_json::from_str(&fixture.host("$REALM policy maintenance --json")).unwrap();
    run(&mut fixture.realm(&[
        "policy",
        "maintenance",
        "approve",
        listed["blocked"][0]["id"].as_str().unwrap(),
    ]))
    .succeeded();
    assert_eq!([0, 1].map(|_| fixture.exec("touch b").status), [0, 125]);

    fixture.write(fixture.state().join("rules/snapshot"), "damaged");
    assert!(fixture.exec("true").stderr.contains("realm policy onboard"));
    fixture.host("$REALM policy onboard; $REALM exec -- true");
}

#[test]
fn what_a_script_did_is_told_afterwards_and_a_generator_is_left_in_peace() {
    let fixture = fixture();
    fixture.write("CLAUDE.md", "Never edit `api.json` by hand; run `./refresh.sh`.");
    fixture.write("old.js", "debugger;\n");
    for (script, body) in [
        ("hidden.sh", "mkdir frozen; echo > frozen/a; echo 'debugger;' >> a.js"),
        ("harmless.sh", "echo 'more();' >> old.js"),
        ("refresh.sh", "echo 1 > api.json"),
        ("tweak.sh", "echo 2 > api.json"),
    ] {
        fixture.write(script, body);
    }
    let mut client = connect(&fixture);
    let mut note =
        |script| outcome(&mut client, "exec", json!({ "argv": ["sh", script] }))["ok"]["note"].take();
    let told = note("hidden.sh").to_string();
    for part in ["writes `frozen/a`", "(AGENTS.md:1)", "adds `debugger` to `a.js`", "`realm undo 1`"] {
        assert!(told.contains(part), "{part}: {told}");
    }
    assert_eq!([note("harmless.sh"), note("refresh.sh")], [Value::Null, Value::Null]);
    assert!(fixture.exec("sh tweak.sh").stderr.contains("writes `api.json`"));
    fixture.host("$REALM undo 1");
    assert!(fixture.read("a.js") == "first\n" && !fixture.exists("frozen"));
}

#[test]
fn check_prints_the_decision_and_needs_no_sandbox() {
    let fixture = fixture();
    let decision = |action: Value| {
        serde_json::from_str::<Value>(&check(&fixture, &action.to_string()).succeeded()).unwrap()
    };
    let rule = json!({ "text": "No `debugger` statements.", "file": "AGENTS.md", "line": 2 });
    assert_eq!(
        decision(json!({ "tool": "write", "path": "b.js", "content": "debugger" })),
        json!({ "decision": "deny", "rule": rule })
    );
    assert_eq!(decision(json!({ "tool": "bash", "command": "touch b" }))["decision"], "ask");
    assert_eq!(
        decision(json!({ "tool": "bash", "command": "echo touch > b" })),
        json!({ "decision": "allow" })
    );
    assert_eq!(decision(json!({ "tool": "bash", "command": "( ".repeat(10_000) }))["decision"], "deny");
    fixture.write("later/AGENTS.md", "Never edit `a`.");
    assert_eq!(decision(json!({ "tool": "write", "path": "later/a", "content": "" }))["decision"], "deny");
    let incomplete = check(&fixture, r#"{"tool":"write","path":"a"}"#);
    assert!(
        incomplete.status == 125 && incomplete.stderr.contains("missing field `content`"),
        "{incomplete:?}"
    );
    assert!(!fixture.exists("b") && !fixture.state().join("realm.pid").exists());
}

#[test]
fn export_keeps_the_users_own_files_and_follows_no_link() {
    let fixture = fixture();
    fixture.write(".omp/config.yml", "mine: true\n");
    assert!(fixture.host("$REALM policy export").contains("realm-patterns.yml"));
    assert_eq!(fixture.read(".omp/config.yml"), "mine: true\n");
    fixture.host(
        "mkdir ../elsewhere; rm -r .omp; ln -s ../elsewhere .omp; ! $REALM policy export; rmdir ../elsewhere",
    );
}
