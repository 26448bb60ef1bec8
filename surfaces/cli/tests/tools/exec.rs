use serde_json::json;

use crate::support::{eventually, sleepers};
use crate::{Tools, read, script};

#[test]
fn takes_a_folder_variables_and_input() {
    let tools = Tools::new();
    tools.fixture.write("sub/keep", "");
    let call = json!({ "script": "ls; echo $A; cat; echo e >&2; exit 3", "cwd": "sub", "env": {"A": "$(x)"}, "stdin": "in" });
    let expected = json!({ "exitCode": 3, "stdout": "keep\n$(x)\nin", "stderr": "e\n", "truncated": false });
    assert_eq!(tools.ok(json!({ "exec": call })), expected);
    assert_eq!(tools.ok(json!({ "exec": { "argv": ["no-such-program"] } }))["exitCode"], 127);
    assert_eq!(tools.refused(json!({ "exec": { "argv": ["true"], "cwd": "missing" } })), "NOT_FOUND");
    assert_eq!(tools.refused(json!({ "exec": { "argv": ["true"], "cwd": ".." } })), "PATH_ESCAPE");
}

#[test]
fn long_output_keeps_its_head_and_tail_and_the_whole_can_be_read() {
    let tools = Tools::new();
    let reply = tools.ok(script("seq 300000"));
    let (stdout, path) = (reply["stdout"].as_str().unwrap(), reply["stdoutPath"].as_str().unwrap());
    assert!(stdout.starts_with("1\n2\n") && stdout.ends_with("299999\n300000\n") && stdout.contains(path));
    assert!(reply["truncated"] == true && stdout.len() < 66_000);
    assert_eq!(
        tools.ok(json!({ "read": { "path": path, "offset": 149_999, "limit": 1 } }))["content"],
        "150000\n"
    );
    assert_eq!(tools.ok(script(&format!("seq 300000 | cmp - {path}")))["exitCode"], 0);
}

#[test]
fn output_at_the_limit_is_whole() {
    let tools = Tools::new();
    for (bytes, truncated) in [(65_536, false), (65_537, true)] {
        assert_eq!(tools.ok(script(&format!("yes | head -c {bytes}")))["truncated"], truncated);
    }
}

#[test]
fn bytes_that_are_not_utf8_break_nothing() {
    let tools = Tools::new();
    assert_eq!(tools.ok(script(r"printf 'a\377b' | tee f; touch $'n\377'"))["stdout"], "a\u{fffd}b");
    assert_eq!(tools.ok(read("f"))["content"], "a\u{fffd}b");
    assert_eq!(tools.ok(json!({ "list": {} }))["entries"][1]["path"], "n\u{fffd}");
}

#[test]
fn a_script_may_be_longer_than_the_kernels_limit_for_an_argument() {
    let tools = Tools::new();
    let line = "x".repeat(1 << 20);
    assert_eq!(tools.ok(script(&format!("wc -c <<E\n{line}\nE")))["stdout"], format!("{}\n", line.len() + 1));
    assert_eq!(tools.refused(json!({ "exec": { "argv": ["echo", line] } })), "LIMIT_EXCEEDED");
}

#[test]
fn a_timeout_ends_the_whole_tree_before_it_answers_and_quotes_the_output() {
    let tools = Tools::new();
    let sleep = tools.fixture.long_sleep();
    let text = format!("echo clue; trap '' TERM; (setsid sleep {sleep} &); kill -STOP $PPID; sleep {sleep}");
    let refused = tools.call(json!({ "exec": { "script": text, "timeoutMs": 1000 } }))["refused"].take();
    assert!(
        refused["code"] == "TOOL_TIMEOUT" && refused["message"].as_str().unwrap().contains("clue"),
        "{refused}"
    );
    assert_eq!(sleepers(&sleep), 0);
}

#[test]
fn a_cancellation_ends_its_own_tree_and_no_other() {
    let tools = Tools::new();
    let (doomed, spared) = (tools.fixture.long_sleep(), tools.fixture.long_sleep() + "1");
    tools.ok(script(&format!("setsid sleep {spared} &")));
    let call = tools.spawn(script(&format!("(setsid sleep {doomed} &); sleep {doomed}")));
    eventually("both sleep", || sleepers(&doomed) == 2);
    call.abort();
    eventually("both are gone", || sleepers(&doomed) == 0);
    assert_eq!(sleepers(&spared), 1);
}

#[test]
fn killing_the_keeper_or_everything_frees_nothing_and_breaks_nothing() {
    let tools = Tools::new();
    let sleep = tools.fixture.long_sleep();
    let parallel: Vec<_> = (0..3).map(|_| tools.spawn(script("sleep 0.1"))).collect();
    parallel.into_iter().for_each(|call| assert_eq!(tools.join(call)["ok"]["exitCode"], 0));
    for killer in ["kill -9 $PPID", "kill -9 -1"] {
        assert_eq!(
            tools.ok(script(&format!("setsid sleep {sleep} & {killer}; sleep {sleep}")))["exitCode"],
            137
        );
        assert_eq!(sleepers(&sleep), 0);
        assert_eq!(tools.ok(script("echo alive"))["stdout"], "alive\n");
    }
}

#[test]
fn a_background_job_logs_and_can_be_stopped_by_a_later_call() {
    let tools = Tools::new();
    let sleep = tools.fixture.long_sleep();
    let job = tools.ok(json!({ "exec": { "script": format!("echo up >/dev/stderr; sleep {sleep}; :"), "background": true } }));
    eventually("it sleeps", || sleepers(&sleep) == 1);
    eventually("it has logged", || tools.ok(read(job["logPath"].as_str().unwrap()))["content"] == "up\n");
    assert_eq!(tools.ok(script(&format!("kill -- -{}", job["pid"])))["exitCode"], 0);
    eventually("it is gone", || sleepers(&sleep) == 0);
}

#[test]
fn a_process_left_behind_neither_delays_the_answer_nor_dies_when_it_prints() {
    let tools = Tools::new();
    let text = "(until [ -e go ]; do sleep 0.01; done; seq 100000; touch done) & echo started";
    assert_eq!(tools.ok(script(text))["stdout"], "started\n");
    tools.fixture.write("go", "");
    eventually("it has finished", || tools.fixture.exists("done"));
}

#[test]
fn a_process_that_waits_for_its_command_does_not_outlive_its_keeper() {
    let tools = Tools::new();
    let parallel = [(); 2].map(|()| tools.spawn(script("sleep 0.1")));
    parallel.into_iter().for_each(|call| assert_eq!(tools.join(call)["ok"]["exitCode"], 0));
    let kill_idle_keepers = r#"for pid in $(cat /proc/1/task/1/children); do [ $pid = $PPID ] || kill -9 $pid; done
        sleep 0.1; cat /proc/[0-9]*/stat | grep -c '(realm-keeper) [^Z]'"#;
    assert_eq!(tools.ok(script(kill_idle_keepers))["stdout"], "1\n");
    let parallel = [(); 2].map(|()| tools.spawn(script("sleep 0.1; exit 3")));
    parallel.into_iter().for_each(|call| assert_eq!(tools.join(call)["ok"]["exitCode"], 3));
}

#[test]
fn a_keeper_keeps_nothing_of_the_commands_that_it_has_started() {
    let tools = Tools::new();
    let call = json!({ "exec": { "script": "grep RssAnon /proc/$PPID/status", "env": { "A": "x".repeat(100_000) } } });
    let keeper_kib = || -> u64 {
        tools.ok(call.clone())["stdout"].as_str().unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let sizes = [(); 40].map(|()| keeper_kib());
    assert!(sizes[39] < sizes[4] + 500, "{sizes:?}");
}
