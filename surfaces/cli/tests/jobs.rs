//! Background processes, and the limits that end a runaway command.

mod support;

use serde_json::Value;
use support::{Fixture, eventually, sleepers};

#[test]
fn a_process_left_behind_is_listed_until_a_later_command_stops_it() {
    let fixture = Fixture::new();
    let sleep = fixture.long_sleep();
    let pid = fixture.exec(&format!("nohup sleep {sleep} >/dev/null 2>&1 & echo $!")).succeeded();
    eventually("it is listed", || fixture.status()["jobs"][0]["command"] == format!("sleep {sleep}"));
    let listed: Value = serde_json::from_str(&fixture.host("$REALM jobs --json")).unwrap();
    assert_eq!(listed["jobs"][0]["pid"].to_string(), pid.trim_end());
    fixture.exec(&format!("kill {pid}")).succeeded();
    eventually("it is gone", || fixture.host("$REALM jobs") == "no jobs\n");
}

#[test]
fn a_runaway_command_ends_alone_with_the_reason() {
    let fixture = Fixture::new();
    fixture.set_policy("maxProcesses = 20\nmaxMemoryMiB = 100");
    let (spared, doomed) = (fixture.long_sleep(), fixture.long_sleep() + "1");
    fixture.exec(&format!("sleep {spared} >/dev/null 2>&1 &")).succeeded();
    for (script, reason) in [
        (format!("for i in $(seq 30); do setsid sleep {doomed} & done; wait"), "maxProcesses (20)"),
        ("perl -e '$n = 200e6; $x = q(x) x $n; sleep 60'".into(), "maxMemoryMiB (100)"),
    ] {
        let ran = fixture.exec(&script);
        assert!(ran.status == 137 && ran.stderr.contains(reason), "{ran:?}");
    }
    assert_eq!((sleepers(&spared), sleepers(&doomed)), (1, 0));
}

#[test]
fn memory_that_forks_share_is_counted_once() {
    let fixture = Fixture::new();
    fixture.set_policy("maxMemoryMiB = 200");
    fixture.exec("perl -e '$n = 40e6; $x = q(x) x $n; fork; fork; fork; sleep 1'").succeeded();
}

#[test]
fn the_next_command_tells_why_a_background_job_was_ended() {
    let fixture = Fixture::new();
    fixture.set_policy("maxProcesses = 5");
    fixture.exec("(for i in $(seq 9); do sleep 600 & done; wait) >/dev/null 2>&1 &").succeeded();
    eventually("it is told", || fixture.exec("true").stderr.contains("maxProcesses (5)"));
}
