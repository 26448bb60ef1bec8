//! Files and arguments as people really save and type them.

use realm_core::encoding::Utf16;
use serde_json::json;

use crate::Caller;
use crate::client::{Client, request};
use crate::support::{Fixture, run};

fn as_notepad_saves(text: &str) -> Vec<u8> {
    Utf16::LittleEndian.encode(&format!("\u{feff}{}", text.replace('\n', "\r\n")))
}

fn every_way_to_save(text: &str) -> [Vec<u8>; 6] {
    [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        format!("\n \n{}", text.replace(' ', "\t").replace('\n', " \t\n\n")).into(),
        text.trim_end().into(),
        as_notepad_saves(text),
        Utf16::BigEndian.encode(&format!("\u{feff}{text}")),
        Utf16::LittleEndian.encode(text),
    ]
}

#[test]
fn the_policy_and_the_grants_read_the_same() {
    let fixture = Fixture::new();
    let config = fixture.home.join(".config/realm");
    for saved in
        every_way_to_save("mode = 'Advisory'\n").into_iter().chain([b"mode='advisory' # caf\xe9".into()])
    {
        fixture.write(config.join("policy.toml"), &saved);
        assert_eq!(fixture.status()["mode"], "advisory", "{saved:?}");
    }
    fixture.host("$REALM allow env A");
    let grants = config.join("grants").read_dir().unwrap().next().unwrap().unwrap().path();
    for saved in every_way_to_save(&fixture.read(&grants).replace(fixture.home.to_str().unwrap(), "")) {
        fixture.write(&grants, saved);
        assert_eq!(fixture.host("$REALM allow"), "env A\n");
    }
}

#[test]
fn rules_and_the_action_to_check_read_the_same() {
    let fixture = Fixture::new();
    let actions = every_way_to_save("{\"tool\":\"Bash\", \"command\":\"git\\u0020push\"}\n");
    for (rules, action) in every_way_to_save("# Rules\n\n- NEVER run `git push`.\n").into_iter().zip(actions)
    {
        fixture.write("agents.MD", &rules);
        fixture.write("action", action);
        let said = fixture.host("$REALM policy onboard > /dev/null; $REALM policy check < action");
        assert!(said.starts_with(r#"{"decision":"deny""#), "{rules:?}: {said}");
    }
}

#[test]
fn a_grant_is_the_same_however_it_is_typed() {
    let fixture = Fixture::new();
    fixture.write(fixture.home.join("data/a"), "");
    for (kind, spellings) in [
        ("READ", ["~/data//", "../data/.", "~/data\r"]),
        ("Net", ["npm", "NPM ", "npm\r"]),
        ("net", ["example.test", "Example.TEST/", " example.test.\r"]),
        ("env", ["A", "$A", "A \r"]),
    ] {
        for value in spellings {
            run(&mut fixture.realm(&["allow", kind, value])).succeeded();
        }
    }
    let listed = fixture.host("cd /; $REALM --workspace '~/project/' allow");
    assert_eq!(listed, format!("read {}/data\nnet example.test\nnet npm\nenv A\n", fixture.home.display()));
}

#[test]
fn the_tools_take_a_tilde_a_final_slash_and_a_script_from_windows() {
    let fixture = Fixture::new();
    fixture.write("AGENTS.md", "Never edit `gen/`.");
    fixture.set_policy("undoExclude = ['~/project/data/', '*.iso ']");
    let mut caller = Caller::Acp(Client::spawn(fixture.realm(&["acp"])));
    if let Caller::Acp(client) = &mut caller {
        let asks = json!({ "protocolVersion": 1, "clientCapabilities": { "elicitation": { "form": {} } } });
        client.ask(&request(0, "initialize", asks));
    }
    caller.call(0, "write", json!({ "path": "~/project/b", "content": "b" }));
    assert_eq!(fixture.read("b"), "b");
    let mut caller = Caller::mcp(&fixture);
    caller.call(1, "write", json!({ "path": "~/project/src/a", "content": "a" }));
    assert_eq!(
        caller.call(2, "list", json!({ "path": "~/project/src/" }))["ok"]["entries"][0]["path"],
        "src/a"
    );
    let script = "\u{feff}cd src \r\n\r\n\tcat a\r\ntouch ../a.iso; mkdir ../data\r\n";
    let ran = caller.call(3, "exec", json!({ "script": script, "cwd": "~/project/" }))["ok"].take();
    assert_eq!((&ran["stdout"], &ran["notUndoable"]), (&json!("a"), &json!(["a.iso", "data/"])));
    let outcome = caller.call(4, "write", json!({ "path": "~/project/gen/a", "content": "" }));
    assert_eq!(outcome["refused"]["code"], "RULE_VIOLATED");
    assert!(!fixture.exists("~"));
}

#[test]
fn a_utf16_file_is_found_read_edited_and_kept_secret_like_any_other() {
    let fixture = Fixture::new();
    fixture.write("Till.cs", as_notepad_saves("class Till {\n  int Refund() {}\n}\n"));
    fixture.write("old/Till.cs", "int Refund() {}");
    for folder in [&fixture.home, &fixture.workspace] {
        fixture.write(folder.join(".npmrc"), as_notepad_saves("//example.test/:_authToken=hunter2 refund\n"));
    }
    fixture.write("query", as_notepad_saves("refund\n"));
    let found = fixture.host("$REALM context --mode Full --exclude '~/project/old/' --exclude query < query");
    assert!(found.contains("\n2|  int Refund() {}\n") && found.matches("\n## ").count() == 1, "{found}");

    let mut caller = Caller::mcp(&fixture);
    let read = caller.call(1, "read", json!({ "path": "Till.cs", "offset": 1, "limit": 1 }))["ok"].take();
    assert_eq!(read["content"], "  int Refund() {}\r\n");
    let edits = json!([{ "old": "{\n  int", "new": "{\n  é" }]);
    caller.call(2, "write", json!({ "path": "Till.cs", "edits": edits, "ifMatchSha256": read["sha256"] }));
    let edited = std::fs::read(fixture.workspace.join("Till.cs")).unwrap();
    assert_eq!(edited, as_notepad_saves("class Till {\n  é Refund() {}\n}\n"));
    assert!(!caller.call(3, "read", json!({ "path": ".npmrc" })).to_string().contains("hunter2"));
    assert_eq!(fixture.exec("cat .npmrc ~/.npmrc | tr -d '\\0' | grep -c hunter2").stdout, "0\n");
}

#[test]
fn a_token_stays_out_of_a_file_that_two_shells_have_written() {
    let (plain, token) = ("fund=false\n", "//example.test/:_authToken=hunter22\n");
    for saved in [[as_notepad_saves(plain), token.into()], [plain.into(), as_notepad_saves(token)]] {
        let fixture = Fixture::new();
        for folder in [&fixture.home, &fixture.workspace] {
            fixture.write(folder.join(".npmrc"), saved.concat());
        }
        assert_eq!(
            fixture.exec("grep -h -v store-dir .npmrc ~/.npmrc | tr -d '\\r'").stdout,
            plain.repeat(2)
        );
    }
}

#[test]
fn a_pattern_that_looks_like_the_workspaces_own_path_starts_at_its_top() {
    let fixture = Fixture::new();
    fixture.set_policy(&format!("undoExclude = [{:?}]", fixture.workspace.join("data")));
    fixture.write("data/a", "a");
    assert_eq!(fixture.host("$REALM exec -- rm -r data; $REALM undo > /dev/null; cat data/a"), "a");
}
