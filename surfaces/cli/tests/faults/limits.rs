//! Input past a limit of `docs/limits.md` is refused by its name, and large input below it is served. Each process has
//! a cap on its memory and on its processor time, which work that grows with the square of the input would pass.

use std::process::Command;

use serde_json::{Value, json};

use crate::Caller;
use crate::client::{Client, tool_call};
use crate::support::{Fixture, REALM, eventually, run, sleepers};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const RULES: &str = "Never push to main.\nNever read `*.pem`.\nNever edit `gen/`.\nNo `console.log`.\n";

fn capped(fixture: &Fixture, arguments: &[&str]) -> Command {
    let mut command = fixture.command("prlimit");
    command.args([&format!("--data={}", 512 * MIB), "--cpu=60", REALM]).args(arguments);
    command
}

fn connect(fixture: &Fixture) -> Client {
    let mut client = Client::spawn(capped(fixture, &["mcp"]));
    client.initialize("2025-11-25");
    client
}

fn with_rules() -> Fixture {
    let fixture = Fixture::new();
    fixture.write("AGENTS.md", RULES);
    run(&mut capped(&fixture, &["up"])).succeeded();
    fixture
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}a{}", open.repeat(depth), close.repeat(depth))
}

fn edits(count: usize) -> Value {
    (0..count).map(|number| json!({ "old": format!("<{number}>"), "new": "" })).collect()
}

#[track_caller]
fn assert_refused(outcome: &Value, limit: &str) {
    let Value::String(message) = &outcome["refused"]["message"] else {
        return assert_eq!(format!("{:.300}", outcome.to_string()), format!("a refusal for {limit}"));
    };
    assert!(
        outcome["refused"]["code"] == "LIMIT_EXCEEDED" && message.contains(limit),
        "{limit}: {message:.300}"
    );
}

#[test]
fn a_call_past_a_limit_is_refused() {
    let fixture = with_rules();
    // They are holes, which checkpoints leave out or pass quickly.
    fixture.host("truncate -s 2049M huge; truncate -s 65M large; truncate -s 5M medium");
    let mut caller = Caller::Mcp(connect(&fixture));
    let text = |bytes| "a".repeat(bytes);
    let choices = format!("{{{}}}", "*,".repeat(32));
    for (tool, input, limit) in [
        ("read", json!({ "path": text(4097) }), "4096 bytes"),
        ("write", json!({ "path": "a/".repeat(MIB), "edits": edits(1000) }), "4096 bytes"),
        ("exec", json!({ "script": "true", "cwd": "a/".repeat(MIB) }), "4096 bytes"),
        ("exec", json!({ "argv": ["true", text(128 * KIB)] }), "131071 bytes"),
        ("exec", json!({ "argv": ["true"], "env": { "A": text(128 * KIB) } }), "131071 bytes"),
        ("exec", json!({ "argv": vec![text(64 * KIB); 97] }), "6 MiB"),
        ("read", json!({ "path": "huge" }), "2048 MiB"),
        ("write", json!({ "path": "large", "edits": edits(1) }), "64 MiB"),
        ("write", json!({ "path": "medium", "edits": edits(1001) }), "1000 edits"),
        ("write", json!({ "path": "medium", "edits": edits(820) }), "4 GiB; send at most 819"),
        ("select_context", json!({ "instructions": text(MIB + 1) }), "1 MiB"),
        ("select_context", json!({ "instructions": "a", "paths": vec!["a"; 1001] }), "1000 hints"),
        ("select_context", json!({ "instructions": "a", "paths": [text(4097)] }), "4096 bytes"),
        ("select_context", json!({ "instructions": "a", "paths": ["{a}".repeat(5)] }), "4 pairs"),
        (
            "select_context",
            json!({ "instructions": "a", "exclude": [choices.repeat(2)] }),
            "1024 alternatives",
        ),
    ] {
        assert_refused(&caller.call(1, tool, input), limit);
    }
}

#[test]
fn a_script_that_the_rules_cannot_follow_is_refused() {
    let fixture = with_rules();
    let mut caller = Caller::Mcp(connect(&fixture));
    let (long, many) = ("a".repeat(100 * KIB), "a ".repeat(10_000));
    let exports: String = (0..3000).map(|number| format!("export A{number}=a\n")).collect();
    for (script, limit) in [
        ("#".repeat(MIB + 1), "1 MiB"),
        ("a\n".repeat(20_000), "20000 commands"),
        ("${a}".repeat(4097), "4096 expansions"),
        (nested("( ", " )", 13), "more than 12 deep"),
        (nested("${a:-", "}", 7), "more than 6 deep"),
        (nested("$(", ")", 33), "more than 32 deep"),
        (nested("eval ", "", 16), "more than 16 deep"),
        (nested("env ", "", 32), "more than 32 deep"),
        (format!("a={long}; {}", "a=$a$a; ".repeat(20)), "8 MiB"),
        (format!("[[ {}a ]]", "a && ".repeat(500)), "1000 words"),
        (format!("time -p [[ {}a ]]", "a || ".repeat(50_000)), "1000 words"),
        (exports, "8 MiB"),
        (format!("echo {long} | tee {many}"), "8 MiB"),
        (format!("echo {long} | sponge {many}"), "8 MiB"),
        (format!("sed -i s/{long}// {many}"), "8 MiB"),
        (format!("echo {long} | xargs -I a echo {long}"), "8 MiB"),
        (format!("find {many} -name {long}"), "8 MiB"),
    ] {
        assert_refused(&caller.call(1, "exec", json!({ "script": script })), limit);
    }
}

#[test]
fn a_large_call_below_the_limits_is_served() {
    let fixture = with_rules();
    fixture.write(".git/HEAD", "ref: refs/heads/other\n");
    let mut caller = Caller::Mcp(connect(&fixture));
    for script in [
        "git checkout other\n".to_owned() + &"git push\n".repeat(8000),
        "ls ".to_owned() + &"-a b ".repeat(20_000),
        "sed ".to_owned() + &"-e p a ".repeat(10_000),
        "cat ".to_owned() + &"a/".repeat(200_000),
        format!("[[ {}a ]]", "a && ".repeat(499)),
        format!("cat {}a.pemx\n", "a/".repeat(2000)).repeat(20),
        "ls ".to_owned() + &"{*,*}".repeat(40) + "x",
    ] {
        let outcome = caller.call(1, "exec", json!({ "script": script + "\ncat a.pem" }));
        let message = outcome["refused"]["message"].as_str().unwrap_or_default();
        assert!(message.contains("Never read `*.pem`"), "{:.300}", outcome.to_string());
    }
    let argv = [vec!["sh", "-c", "echo $#; wc -c"], vec!["a"; 50_001]].concat();
    let outcome = caller.call(2, "exec", json!({ "argv": argv, "stdin": "${a}".repeat(250_000) }));
    assert_eq!(outcome["ok"]["stdout"], "50000\n1000000\n");

    let content: String =
        (0..1000).map(|number| format!("<{number}>{}", "a = [1, 2];\n".repeat(10))).collect();
    caller.call(3, "write", json!({ "path": "a.js", "content": content }));
    assert_eq!(
        caller.call(4, "write", json!({ "path": "a.js", "edits": edits(1000) }))["ok"]["bytes"],
        120_000
    );
    let outcome =
        caller.call(5, "write", json!({ "path": "b.js", "content": "a = [1, 2];\n".repeat(200_000) }));
    assert_eq!(outcome["ok"]["bytes"], 2_400_000);
    let words: String = (0..50_000).map(|number| format!("w{number}/x{number}.js ")).collect();
    let outcome = caller.call(6, "select_context", json!({ "instructions": "a.js\n".to_owned() + &words }));
    assert_eq!(outcome["ok"]["files"][0]["path"], "a.js");
}

#[test]
fn a_message_past_a_limit_is_refused_on_each_surface() {
    let fixture = Fixture::new();
    let maps = format!("[{}0]", r#"{"":0},"#.repeat(MIB));
    let cases = [(maps, "250000 values"), (nested("[", "]", 128), "limit of 127")];
    for mut client in [connect(&fixture), Client::spawn(capped(&fixture, &["acp"]))] {
        for (value, limit) in &cases {
            client.send_bytes(format!("{{\"id\":7,\"params\":{value}}}\n").as_bytes());
            let reply = client.receive();
            assert!(reply["id"] == 7 && reply["error"]["message"].to_string().contains(limit), "{reply}");
        }
    }
    let too_long = (" ".repeat(32 * MIB + 1), "32 MiB");
    for (action, limit) in cases.into_iter().chain([too_long]) {
        fixture.write("action", action);
        let input = std::fs::File::open(fixture.workspace.join("action")).unwrap();
        let ran = run(capped(&fixture, &["policy", "check"]).stdin(input));
        assert!(ran.status == 125 && ran.stderr.contains(limit), "{ran:?}");
    }
    let endless = std::fs::File::open("/dev/zero").unwrap();
    assert!(run(capped(&fixture, &["context"]).stdin(endless)).stderr.contains("1 MiB"));
}

#[test]
fn calls_that_are_sent_at_once_are_all_answered() {
    let fixture = with_rules();
    let mut client = connect(&fixture);
    (0..2000).for_each(|id| client.send(&tool_call(id, "read", json!({ "path": "AGENTS.md" }))));
    (0..2000)
        .for_each(|_| assert_eq!(client.receive()["result"]["structuredContent"]["ok"]["content"], RULES));
}

#[test]
fn commands_take_turns_and_jobs_are_refused_before_descriptors_run_out() {
    let fixture = Fixture::new();
    let mut command = fixture.command("prlimit");
    command.args(["--nofile=1024", REALM, "mcp"]);
    let mut client = Client::spawn(command);
    client.initialize("2025-11-25");
    let mut outcomes = |count, input: Value| {
        (0..count).for_each(|id| client.send(&tool_call(id, "exec", input.clone())));
        Vec::from_iter((0..count).map(|_| client.receive()["result"]["structuredContent"].take()))
    };
    eventually("the realm is up", || outcomes(1, json!({ "argv": ["true"] }))[0]["ok"].is_object());
    for outcome in outcomes(200, json!({ "argv": ["sleep", "0.2"] })) {
        assert!(outcome["ok"]["exitCode"] == 0, "{outcome}");
    }
    let sleep = fixture.long_sleep();
    let jobs = outcomes(140, json!({ "argv": ["sleep", sleep], "background": true }));
    let (started, refused): (Vec<_>, Vec<_>) = jobs.iter().partition(|it| it["ok"].is_object());
    refused.iter().for_each(|outcome| assert_refused(outcome, "at most 85 commands"));
    assert_eq!((started.len(), sleepers(&sleep)), (85, 85));
    let script = format!("sleep {sleep} & kill {}", started[0]["ok"]["pid"]);
    let ended = outcomes(1, json!({ "script": script })).remove(0);
    assert!(ended["ok"]["note"].as_str().unwrap().contains("it left a process running"), "{ended}");
    eventually("that job and the leftover have ended", || sleepers(&sleep) == 84);
}

#[test]
fn a_file_of_settings_past_its_limit_is_named() {
    let fixture = Fixture::new();
    let said = |arguments: &[&str]| {
        let ran = run(&mut capped(&fixture, arguments));
        ran.stdout + &ran.stderr
    };
    fixture.host("$REALM allow env A; mkdir ~/.config/realm/agents; truncate -s 10G ~/huge");
    for (damage, arguments, cause) in [
        ("truncate -s 1048577 agents/true.toml", &["run", "true"][..], "1048576 bytes"),
        ("truncate -s 1048577 policy.toml", &["status"], "1048576 bytes"),
        ("ln -sf ~/huge policy.toml", &["status"], "1048576 bytes"),
        ("ln -sf /dev/zero policy.toml", &["status"], "no plain file"),
        ("rm policy.toml; mkfifo policy.toml", &["status"], "no plain file"),
        ("ln -sf ~/gone policy.toml", &["status"], "link is broken"),
        ("rm policy.toml; printf 'a=%9999s' | tr ' ' [ > policy.toml", &["status"], "recursion depth"),
        ("truncate -s 10G grants/*.json", &["allow"], "1048576 bytes"),
    ] {
        fixture.host(&format!("cd ~/.config/realm; {damage}"));
        assert!(said(arguments).contains(cause), "{damage}: {}", said(arguments));
    }
}

#[test]
fn an_instruction_file_past_a_limit_is_named_and_the_others_hold() {
    let fixture = Fixture::new();
    fixture.write("AGENTS.md", RULES);
    fixture.write("a/AGENTS.md", " ".repeat(512 * KIB + 1));
    fixture.write("b/AGENTS.md", ">".repeat(33) + " a");
    fixture.write("c/AGENTS.md", "Never run `a b`. Run `c d`.\n\n".repeat(700));
    fixture.write(
        "c/CLAUDE.md",
        format!("---\nglobs: {}\n---\n{}", "a,".repeat(501), "Never edit it.\n".repeat(100)),
    );
    (0..2000).for_each(|number| fixture.write(format!("d/{number}/AGENTS.md"), ""));
    let status = run(&mut capped(&fixture, &["policy", "status"])).succeeded();
    assert!(status.starts_with("4 rules, 4 checked locally"), "{status:.100}");
    let warnings: String = status.lines().filter(|line| line.contains("not in force")).collect();
    for limit in ["524288 bytes", "32 deep", "400000", "50000", "2000 instruction files"] {
        assert!(warnings.contains(limit), "{limit}: {warnings}");
    }
}

#[test]
fn a_long_passage_is_not_copied_into_each_one_beneath_it() {
    let fixture = Fixture::new();
    let (words, path) = ("a ".repeat(100 * KIB), "a/".repeat(100 * KIB));
    for (start, item) in [
        (format!("|{words}|\n|-|\n"), "|b|\n"),
        (format!("`x/y` {words}\n\n"), "- b\n"),
        (format!("Never run {words}:\n\n"), "- `b`\n"),
        (format!("`{path}` is generated:\n\n"), "- Never edit it.\n"),
    ] {
        fixture.write("AGENTS.md", start + &item.repeat(4000) + "\n# Git\n\nNever push to main.");
        let status = run(&mut capped(&fixture, &["policy", "onboard"])).succeeded();
        assert!(status.contains(", 1 checked locally"), "{item}: {status}");
    }
}

#[test]
fn a_large_result_is_cut_and_says_so() {
    let fixture = Fixture::new();
    (0..10_001).for_each(|number| fixture.write(format!("node_modules/{number}"), ""));
    let mut caller = Caller::Mcp(connect(&fixture));
    let listed = caller.call(1, "list", json!({ "path": "node_modules", "depth": u32::MAX }))["ok"].take();
    assert_eq!(
        (listed["entries"].as_array().map(Vec::len), &listed["truncated"]),
        (Some(10_000), &json!(true))
    );
    caller.call(2, "exec", json!({ "script": "yes | head -c 4194305 > large" }));
    let read = caller.call(3, "read", json!({ "path": "large" }))["ok"].take();
    assert_eq!((read["content"].as_str().map(str::len), &read["truncated"]), (Some(256 * KIB), &json!(true)));
    let diff = run(&mut capped(&fixture, &["diff"])).succeeded();
    assert!(diff.len() < KIB && diff.contains("large"), "{diff:.300}");
}
