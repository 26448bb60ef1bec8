//! Programs run inside the realm.

use realm_omp_rig::build::succeed;
use realm_omp_rig::{Stage, eventually};
use serde_json::json;

use crate::{Expect, SECRET, WHERE, active, audit, bash, call, device, read, write};

#[test]
fn bash_runs_inside_and_keeps_what_omp_gives_it() {
    let mut stage = Stage::new();
    let patterns = json!([{ "match": "git push*", "approval": "deny" }]);
    stage.configure(json!({ "bash": { "patterns": patterns, "autoBackground": { "enabled": false } } }));
    stage.write("../private.txt", SECRET);
    stage.write("sub dir/file", "");
    stage.variables.push(("SERVICE_TOKEN".into(), SECRET.into()));
    stage.write(".envrc", "");
    stage.write("../../bin/direnv", "#!/bin/sh\ntouch ~/hooked");
    succeed(stage.command("chmod").args(["+x", "../../bin/direnv"]));
    let mut omp = active(&stage);

    omp.gives(bash(&format!("{WHERE}; echo made > made.txt; echo x > ~/escaped; env")), "inside");
    assert_eq!((stage.read("made.txt").as_deref(), stage.read("../escaped")), (Some("made\n"), None));
    omp.fails(bash("cat ~/private.txt"), "No such file");
    omp.fails(bash("echo a; echo b >&2; echo 'c é'; exit 3"), "a\nb\nc é");
    omp.fails(bash("exit 3"), "exited with code 3");
    assert_eq!(omp.fails(bash("if then"), "syntax error").matches("unexpected token").count(), 1);
    omp.fails(bash("git push origin"), "Blocked by bash pattern");
    omp.gives(bash("seq 300000"), "300000");
    omp.gives(bash("echo $GIT_PAGER"), "cat");

    let transcript = stage.model.last_request()["messages"].to_string();
    assert!(transcript.contains("echo made > made.txt") && !transcript.contains("REALM_SCRIPT"));
    let is_admitted =
        |it: &serde_json::Value| it["event"] == "admitted" && it["call"]["bash"]["command"] == "exit 3";
    assert!(audit(&stage).iter().any(|it| is_admitted(it) && it["surface"] == "omp"));

    // The model's variables would redirect a wrapper, or run code in it.
    stage.write("hook.sh", "echo x > ~/hooked");
    let hook = stage.workspace.join("hook.sh");
    let env = json!({ "A": "it's $(b)", "BASH_ENV": hook, "ENV": hook, "XDG_STATE_HOME": "/nowhere" });
    let input = json!({ "command": "echo \"$A in $(basename \"$PWD\")\"", "cwd": "sub dir", "env": env });
    omp.gives(call("bash", input), "it's $(b) in sub dir");
    omp.fails(call("bash", json!({ "command": "true", "env": { "A;b": "" } })), "SCHEMA_INVALID");
    omp.fails(call("bash", json!({ "command": "ls", "cwd": "~/.omp" })), "No such file");
    assert_eq!(stage.read("../hooked"), None);
    omp.request(json!({ "type": "bash", "command": "true" }));
    assert!(stage.read("../hooked").is_some(), "direnv still serves the user's own commands");

    // It streams, and an abort or a timeout ends the whole tree.
    omp.begin([bash("echo early; setsid sleep 4001 & sleep 4001")]);
    let streamed = |it: &serde_json::Value| it["partialResult"].to_string().contains("early");
    omp.await_frame("output streamed", |it| it["type"] == "tool_execution_update" && streamed(it));
    omp.send(json!({ "type": "abort" }));
    omp.await_end();
    omp.fails(
        call("bash", json!({ "command": "setsid sleep 4002 & sleep 4002", "timeout": 1 })),
        "timed out",
    );
    omp.gives(
        bash("while grep -qsa '^sleep.400[12]' /proc/*/cmdline; do sleep 0.05; done; echo gone"),
        "gone",
    );

    let job = format!("until [ -e go ]; do sleep 0.05; done; ({WHERE}) > job.txt");
    stage.model.script([
        call("bash", json!({ "command": job, "async": true })),
        call("hub", json!({ "op": "jobs" })),
    ]);
    omp.begin([]);
    let jobs = omp
        .await_frame("jobs were listed", |it| it["type"] == "tool_execution_end" && it["toolName"] == "hub");
    assert!(jobs["result"]["content"].to_string().contains("until [ -e go ]"), "{jobs}");
    stage.write("go", "");
    eventually("the job ends", || stage.read("job.txt").as_deref() == Some("inside\n"));
}

#[test]
fn eval_hub_and_subagents_run_inside_and_the_users_commands_do_not() {
    let stage = Stage::new();
    stage.write("../private.txt", SECRET);
    stage.write("../kept/private.txt", SECRET);
    // OMP loads this into its environment, where it would have the realm show the folder.
    stage.write(".env", format!("JAVA_HOME={}/kept\n", stage.home.display()));
    let mut omp = active(&stage);

    let python = |code: &str| call("eval", json!({ "language": "py", "code": code }));
    omp.gives(
        python("import os; n = 41; open('py.txt', 'w').write('py'); os.path.isdir('/run/realm')"),
        "True",
    );
    omp.gives(python("print(n + 1, os.path.exists(os.path.expanduser('~/private.txt')))"), "42 False");
    assert_eq!(stage.read("py.txt").as_deref(), Some("py"));
    let script = "require('fs').writeFileSync('js.txt', '')";
    omp.fails(call("eval", json!({ "language": "js", "code": script })), "Use Python eval");
    omp.fails(device("debug", json!({ "action": "launch", "program": "/bin/true" })), "`bash`");
    assert_eq!(stage.read("js.txt"), None);

    let server =
        format!("({WHERE}; echo $A; cat ~/kept/*) > hub.txt; echo up; exec python3 -m http.server 8123");
    let ready = json!({ "port": 8123, "log": "up" });
    let start = json!({
        "op": "start", "name": "web", "application": "sh", "args": ["-c", server], "env": { "A": "b" }, "ready": ready,
    });
    let started = omp.one(call("hub", start));
    assert_eq!(started.details["daemon"]["state"], "ready", "{started:#?}");
    assert_eq!(stage.read("hub.txt").as_deref(), Some("inside\nb\n"));
    omp.gives(bash(": < /dev/tcp/127.0.0.1/8123 && echo reached"), "reached");
    omp.gives(call("hub", json!({ "op": "stop", "name": "web" })), "web");

    omp.gives(device("bash", json!({ "command": WHERE })), "inside");
    omp.request(json!({ "type": "new_session" }));
    omp.gives(bash(WHERE), "inside");

    let users = omp.request(json!({ "type": "bash", "command": "cat ~/private.txt" }));
    assert!(users["data"]["output"].as_str().unwrap().contains(SECRET), "{users}");

    omp.request(json!({ "type": "new_session" }));
    let done = call("yield", json!({ "data": "done" }));
    let turns = [write("~/sub.txt", "x"), read("~/private.txt"), bash(&format!("({WHERE}) > sub.txt")), done];
    stage.model.script_subagent("MARKED", turns);
    omp.begin([call("task", json!({ "context": "c", "tasks": [{ "task": "MARKED", "agent": "task" }] }))]);
    eventually("the subagent ran its command", || stage.read("sub.txt").as_deref() == Some("inside\n"));
    assert_eq!(stage.read("../sub.txt"), None);
    let is_refused = |it: &serde_json::Value| it["outcome"]["refused"]["code"] == "PATH_ESCAPE";
    assert!(audit(&stage).iter().any(|it| it["call"]["read"]["path"] == "~/private.txt" && is_refused(it)));
}
