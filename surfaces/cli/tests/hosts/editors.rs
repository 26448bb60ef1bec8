//! `realm acp -- AGENT`, with an agent that asks for whatever a test tells it to.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Fixture, eventually, sleepers};

struct Editor {
    realm: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// All that it was sent, other than replies.
    heard: Vec<Value>,
    /// The option that it picks when asked.
    choice: &'static str,
    fixture: Fixture,
}

impl Editor {
    fn new() -> Self {
        let fixture = Fixture::new();
        fixture.write("puppet.py", include_str!("puppet.py"));
        fixture.write("../private", "private\n");
        let mut realm = fixture.realm(&["acp", "--", "python3", "puppet.py"]);
        let mut realm = realm.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(realm.stdout.take().unwrap()).lines();
        Self { realm, lines, heard: Vec::new(), choice: "reject", fixture }
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.realm.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 0, "method": method, "params": params }));
        loop {
            let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            if message.get("method").is_none() {
                return message.get("result").unwrap_or(&message["error"]).clone();
            }
            if let Some(id) = message.get("id") {
                let outcome = if self.choice == "cancelled" { self.choice } else { "selected" };
                self.send(json!({ "id": id, "result": { "outcome": { "outcome": outcome, "optionId": self.choice } } }));
            }
            self.heard.push(message);
        }
    }

    /// The replies that the agent got.
    fn prompt(&mut self, messages: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let params = json!({ "sessionId": "s", "prompt": [{ "text": "Go on." }], "messages": Vec::from_iter(messages) });
        self.ask("session/prompt", params)["replies"].as_array().unwrap().clone()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.realm.stdin.take());
        let _ = self.realm.wait();
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({ "id": 0, "method": method, "params": params })
}

/// The requests that run the terminal of this number to its end.
fn command(number: u32, create: Value) -> [Value; 3] {
    let terminal = json!({ "terminalId": format!("realm-terminal-{number}") });
    [
        request("terminal/create", create),
        request("terminal/wait_for_exit", terminal.clone()),
        request("terminal/output", terminal),
    ]
}

#[test]
fn the_handshake_holds_version_1_and_offers_no_login_on_the_host() {
    let mut editor = Editor::new();
    let can = json!({ "auth": { "terminal": true }, "_meta": { "mine": 1 } });
    let answer = editor.ask("initialize", json!({ "protocolVersion": 2, "clientCapabilities": can }));
    let can = json!({ "auth": {}, "_meta": { "mine": 1 }, "fs": { "readTextFile": true, "writeTextFile": true }, "terminal": true });
    assert_eq!(answer["_meta"], json!({ "protocolVersion": 1, "clientCapabilities": can }));
    assert_eq!(answer["authMethods"], json!([{ "id": "key" }]));
    assert_eq!(answer["agentCapabilities"]["mcpCapabilities"]["acp"], false);

    let params = json!({ "cwd": editor.fixture.workspace, "future": [1.5, null] });
    assert_eq!(editor.ask("session/new", params.clone())["params"], params);
    assert_eq!(editor.ask("session/new", json!({ "cwd": editor.fixture.home }))["code"], -32602);
}

#[test]
fn files_are_served_by_the_path_policy_and_nothing_that_acts_reaches_the_editor() {
    let mut editor = Editor::new();
    let [file, private] = ["project/file", "private"].map(|path| editor.fixture.home.join(path));
    let replies = editor.prompt([
        request("fs/write_text_file", json!({ "path": file, "content": "1\n2\n3\n" })),
        request("fs/read_text_file", json!({ "path": file, "line": 2, "limit": 1 })),
        request("fs/read_text_file", json!({ "path": private })),
        request("fs/write_text_file", json!({ "path": private, "content": "" })),
        request("fs/read_text_file", json!({ "path": file.with_extension("none") })),
        request("fs/read_text_file", json!({})),
        request("fs/delete_file", json!({ "path": private })),
        request("_editor/run", json!({})),
        request("elicitation/create", json!({ "mode": "url", "url": "https://example.test" })),
        json!({ "method": "fs/write_text_file", "params": { "path": private, "content": "" } }),
        json!({ "method": "session/update", "Method": "terminal/create", "params": { "future": 1 } }),
    ]);
    assert_eq!(replies[..2], [json!({}), json!({ "content": "2\n" })]);
    let codes: Vec<_> = replies[2..].iter().map(|error| error["code"].clone()).collect();
    assert_eq!(codes, [-32603, -32603, -32002, -32602, -32601, -32601, -32601]);
    assert_eq!(
        editor.heard,
        [json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "future": 1 } })]
    );
    assert_eq!(editor.fixture.read(private), "private\n");
}

#[test]
fn a_terminal_runs_in_the_realm_and_the_editor_is_shown_its_text() {
    let mut editor = Editor::new();
    let create = json!({ "command": "sh", "args": ["-c", "printf xé$A; exit 3"], "env": [{ "name": "A", "value": "end" }], "outputByteLimit": 4 });
    let content = json!([{ "type": "terminal", "terminalId": "realm-terminal-1" }]);
    let update = json!({ "method": "session/update", "params": { "update": { "content": content } } });
    let release = request("terminal/release", json!({ "terminalId": "realm-terminal-1" }));
    let replies = editor.prompt(command(1, create).into_iter().chain([release.clone(), update, release]));
    assert_eq!(
        replies[2],
        json!({ "output": "end", "truncated": true, "exitStatus": { "exitCode": 3, "signal": null } })
    );
    assert_eq!(replies[4]["code"], -32002);
    assert_eq!(editor.heard[0]["params"]["update"]["content"][0]["content"]["text"], "```\nend\n```");

    let sleep = editor.fixture.long_sleep();
    let [create, wait, _] = command(2, json!({ "command": format!("sleep {sleep}") }));
    editor.prompt([create]);
    eventually("it sleeps", || sleepers(&sleep) == 1);
    let replies = editor.prompt([request("terminal/kill", wait["params"].clone()), wait]);
    assert_eq!(replies[1]["signal"], "SIGKILL");
    eventually("it is gone", || sleepers(&sleep) == 0);
}

#[test]
fn a_grant_is_the_users_answer_to_realms_own_question() {
    let mut editor = Editor::new();
    editor.fixture.write("../other", "other\n");
    let replies =
        editor.prompt([1, 2].into_iter().flat_map(|it| command(it, json!({ "command": "cat ~/other" }))));
    assert!(
        replies[5]["output"].as_str().unwrap().contains("did not allow") && editor.heard.len() == 1,
        "{replies:?}"
    );
    editor.choice = "allow";
    let replies =
        editor.prompt([3, 4].into_iter().flat_map(|it| command(it, json!({ "command": "cat ~/private" }))));
    assert_eq!(replies[5]["output"], "private\n");
    assert_eq!(editor.heard[1]["method"], "session/request_permission");
    assert_eq!(editor.fixture.host("$REALM allow").lines().count(), 1);
}

#[test]
fn each_turn_is_one_step_whatever_made_its_changes() {
    let mut editor = Editor::new();
    let write = |name: &str| {
        request("fs/write_text_file", json!({ "path": editor.fixture.workspace.join(name), "content": "x" }))
    };
    let (first, second) = (write("first"), write("second"));
    editor.prompt([first]);
    editor.prompt(command(1, json!({ "command": "touch third; rm first" })).into_iter().chain([second]));
    assert_eq!(editor.fixture.host("$REALM undo >/dev/null; echo *"), "first own-tool puppet.py\n");
    assert_eq!(editor.fixture.host("$REALM undo >/dev/null; echo *"), "puppet.py\n");
    assert!(
        editor.fixture.audit().iter().any(|entry| entry["call"]["exec"]["script"] == "touch third; rm first")
    );
}

#[test]
fn a_rule_that_wants_the_user_asked_asks_in_the_session_of_the_call() {
    let mut editor = Editor::new();
    editor.fixture.write("AGENTS.md", "Ask before running `touch`.\nAsk before editing `b`.\n");
    let write = json!({ "sessionId": "other", "path": editor.fixture.workspace.join("b"), "content": "" });
    for (number, choice) in [(1, "reject"), (2, "cancelled"), (3, "allow")] {
        editor.choice = choice;
        let touch = command(number, json!({ "sessionId": "other", "command": "touch a" }));
        editor.prompt(touch.into_iter().chain([request("fs/write_text_file", write.clone())]));
        assert_eq!(["a", "b"].map(|it| editor.fixture.exists(it)), [choice == "allow"; 2], "{choice}");
    }
    assert_eq!(editor.heard.len(), 6, "{:#?}", editor.heard);
    let question = &editor.heard[0]["params"];
    assert_eq!([&question["sessionId"], &question["options"][1]["kind"]], ["other", "allow_once"]);
    let title = question["toolCall"]["title"].as_str().unwrap();
    assert!(
        title.starts_with("Realm: ") && title.contains("touch a") && title.contains("AGENTS.md:1"),
        "{title}"
    );
}

#[test]
fn a_grant_whose_question_was_cancelled_is_offered_again() {
    let mut editor = Editor::new();
    for (number, choice) in [(1, "cancelled"), (2, "allow")] {
        editor.choice = choice;
        editor.prompt(command(number, json!({ "command": "cat ~/private" })));
    }
    assert!(editor.fixture.host("$REALM allow").contains("private"));
}

#[test]
fn the_agent_can_cancel_what_realm_serves() {
    let mut editor = Editor::new();
    let [create, mut wait, _] = command(1, json!({ "command": "sleep 600" }));
    wait["after"] = json!({ "method": "$/cancel_request", "params": { "requestId": 0 } });
    assert_eq!(editor.prompt([create, wait])[1]["code"], -32800);
    assert_eq!(editor.heard, [Value::Null; 0]);
}

#[test]
fn a_terminal_that_is_named_once_shows_its_last_text() {
    let mut editor = Editor::new();
    let update = |update: Value| json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } });
    let [create, wait, _] =
        command(1, json!({ "command": "until [ -e go ]; do sleep 0.01; done; echo done" }));
    let content = json!([{ "type": "terminal", "terminalId": "realm-terminal-1" }]);
    editor.prompt([create, update(json!({ "toolCallId": "t", "content": content }))]);
    editor.fixture.write("go", "");
    editor.prompt([wait, update(json!({ "toolCallId": "t", "status": "completed" }))]);
    let texts = editor.heard.iter().map(|it| &it["params"]["update"]["content"][0]["content"]["text"]);
    assert_eq!(Vec::from_iter(texts), ["```\n\n```", "```\ndone\n```"]);
}

#[test]
fn what_cannot_be_passed_on_whole_is_an_error_for_whoever_waits() {
    let mut editor = Editor::new();
    assert_eq!(editor.ask("_half_a_character", json!({}))["code"], -32700);
    editor.fixture.write("latin", b"caf\xe9\n");
    let read = request("fs/read_text_file", json!({ "path": editor.fixture.workspace.join("latin") }));
    assert!(editor.prompt([read])[0]["message"].as_str().unwrap().contains("not text in UTF-8"));
}

#[test]
fn an_additional_directory_must_be_one_that_the_realm_shows() {
    let mut editor = Editor::new();
    editor.fixture.write("../library/a", "");
    let params = json!({ "cwd": editor.fixture.workspace, "additionalDirectories": [editor.fixture.home.join("library")] });
    let refused = editor.ask("session/new", params.clone());
    assert!(
        refused["code"] == -32602 && refused["message"].to_string().contains("realm allow read"),
        "{refused}"
    );
    editor.fixture.host("$REALM allow read ~/library");
    assert_eq!(editor.ask("session/new", params.clone())["params"], params);
}
