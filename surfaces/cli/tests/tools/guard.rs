use realm_core::Phase;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Fixture, eventually, kill, sleepers};
use crate::{Tools, read, script, write};

/// The real binary behind a gate that opens when the file `gate` exists.
fn with_slow_start(policy: &str) -> Tools {
    let fixture = Fixture::new();
    fixture.set_policy(policy);
    fixture.host(
        r#"printf '#!/bin/sh\nuntil [ -e %s/gate -o ! -d %s ]; do /bin/sleep 0.01; done\n%s "$@"\n: > %s/started\n' \
           $PWD $PWD $REALM $PWD > ~/slow; chmod +x ~/slow"#,
    );
    let program = fixture.home.join("slow");
    let tools = Tools::of_program(fixture, program);
    tools.session.start();
    tools
}

#[test]
fn required_mode_refuses_mutations_until_retry_but_reads_pass() {
    let tools = Tools::unbound(Fixture::new());
    tools.fixture.write("f", "old");
    assert_eq!(tools.refused(write("f", "new")), "REALM_UNBOUND");
    assert_eq!(tools.refused(script("touch ran")), "REALM_UNBOUND");
    assert_eq!(tools.ok(read("f"))["content"], "old");
    assert_eq!(tools.ok(json!({ "retry": {} }))["changed"], true);
    tools.wait_for(Phase::Active);
    assert_eq!(tools.ok(json!({ "retry": {} }))["changed"], false);
    tools.ok(write("f", "new"));
}

#[test]
fn advisory_mode_warns_and_still_runs_no_command_outside() {
    let tools = Tools::unbound(Fixture::new());
    tools.fixture.set_policy("mode = 'advisory'");
    let outcome = tools.call(write("f", "new"));
    assert!(outcome["warning"].as_str().unwrap().contains("realm disconnected"), "{outcome}");
    assert_eq!(tools.refused(script("touch ran")), "SANDBOX_UNAVAILABLE");
    assert_eq!(tools.fixture.host("ls"), "f\n");
}

#[test]
fn calls_wait_for_a_realm_that_is_connecting() {
    let tools = with_slow_start("toolQueueMs = 60000\nstartupBudgetMs = 60000");
    let waiting = tools.spawn(script("echo ran"));
    assert_eq!(tools.ok(json!({ "status": {} }))["state"], "connecting");
    tools.fixture.write("gate", "");
    assert_eq!(tools.join(waiting)["ok"]["stdout"], "ran\n");
}

#[test]
fn a_start_that_finishes_late_is_torn_down() {
    let tools = with_slow_start("startupBudgetMs = 200");
    tools.wait_for(Phase::Error);
    tools.fixture.write("gate", "");
    assert_eq!(tools.refused(write("f", "x")), "REALM_NOT_ACTIVE");
    eventually("the late start has run", || tools.fixture.exists("started"));
    eventually("it has ended", || {
        tools.fixture.host("cat ~/.local/state/realm/*/*/realm.pid || true").is_empty()
    });
    let status = tools.ok(json!({ "status": {} }));
    assert!(status["reason"].as_str().unwrap().starts_with("STARTUP_BUDGET_EXCEEDED"), "{status}");
    assert_eq!(status["label"], "realm disconnected");
}

#[test]
fn a_killed_realm_takes_everything_with_it_and_the_session_recovers() {
    let tools = Tools::new();
    let sleep = tools.fixture.long_sleep();
    tools.ok(script(&format!("setsid sleep {sleep} &")));
    let running = tools.spawn(script(&format!("sleep {sleep}")));
    eventually("both sleep", || sleepers(&sleep) == 2);
    let mut status = tools.session.watch();
    let lost =
        tools.runtime.spawn(async move { status.wait_for(|it| !it.state.is_up()).await.unwrap().label });
    kill(tools.fixture.realm_pid(), Signal::KILL);
    assert_eq!(tools.join(running)["refused"]["code"], "SANDBOX_UNAVAILABLE");
    assert_eq!(tools.runtime.block_on(lost).unwrap().to_string(), "realm disconnected");
    eventually("nothing survives", || sleepers(&sleep) == 0);
    tools.wait_for(Phase::Active);
    assert_eq!(tools.ok(script("echo back"))["stdout"], "back\n");
}

#[test]
fn after_realm_down_a_session_waits_for_retry() {
    let tools = Tools::new();
    tools.wait_for(Phase::Active);
    tools.fixture.host("$REALM down");
    tools.wait_for(Phase::Unbound);
    assert_eq!(tools.refused(script("true")), "REALM_UNBOUND");
}

#[test]
fn a_policy_mistake_disconnects_a_running_session_until_it_is_mended() {
    let tools = Tools::new();
    tools.wait_for(Phase::Active);
    tools.fixture.set_policy("mode = 'advisory'\nmood = 1");
    assert_eq!(tools.refused(write("f", "x")), "REALM_NOT_ACTIVE");
    assert_eq!(tools.ok(json!({ "status": {} }))["mode"], "required");
    tools.fixture.set_policy("");
    tools.ok(write("f", "x"));
}
