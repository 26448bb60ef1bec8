//! `realm up`, `down`, `status`, `retry` and `doctor`, and what happens when a process dies.

mod support;

use std::process::Stdio;

use rustix::process::Signal;
use support::{Fixture, Ran, eventually, kill, run, sleepers};

#[test]
fn up_status_retry_and_down() {
    let fixture = Fixture::new();
    assert_eq!(fixture.status()["label"], "realm disconnected");
    assert!(fixture.host("$REALM up").starts_with("realm active\n"));
    let status = fixture.status();
    assert_eq!(
        (&status["state"], &status["mode"], &status["degraded"]),
        (&"active".into(), &"required".into(), &false.into())
    );
    assert!(fixture.host("$REALM retry").contains("nothing changed"));
    assert_eq!(fixture.status(), status);

    let sleep = fixture.long_sleep();
    fixture.exec(&format!("setsid sleep {sleep} >/dev/null 2>&1 &")).succeeded();
    eventually("the job runs", || sleepers(&sleep) == 1);
    assert!(fixture.host("$REALM down; $REALM down").starts_with("realm disconnected\n"));
    assert_eq!((sleepers(&sleep), &fixture.status()["state"]), (0, &"unbound".into()));
    assert!(fixture.host("$REALM retry").starts_with("realm active\n"));
    assert_eq!(fixture.status()["label"], "realm active");
}

#[test]
fn starting_many_at_once_yields_one_realm() {
    let seen = Fixture::new()
        .host("for i in $(seq 16); do $REALM exec -- readlink /proc/self/ns/pid & done | uniq -c");
    assert!(seen.trim_start().starts_with("16 pid:") && seen.lines().count() == 1, "{seen}");
}

#[test]
fn the_callers_death_ends_the_whole_tree() {
    let fixture = Fixture::new();
    let sleep = fixture.long_sleep();
    for signal in [Signal::TERM, Signal::HUP, Signal::KILL] {
        let script = format!("(setsid sleep {sleep} &); sleep {sleep}");
        let mut caller = fixture.realm(&["exec", "--", "sh", "-c", &script]).spawn().unwrap();
        eventually("both sleep", || sleepers(&sleep) == 2);
        kill(caller.id(), signal);
        assert!(!caller.wait().unwrap().success());
        eventually("both are gone", || sleepers(&sleep) == 0);
    }
}

#[test]
fn a_signal_reaches_the_command_and_its_handler_decides_the_status() {
    let fixture = Fixture::new();
    let script = "trap 'echo cleaned up; exit 7' TERM; touch ready; sleep 60 & wait";
    let caller = fixture.realm(&["exec", "--", "sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    eventually("it is ready", || fixture.exists("ready"));
    kill(caller.id(), Signal::TERM);
    let ran = Ran::from(caller.wait_with_output().unwrap());
    assert_eq!((ran.status, ran.stdout.as_str()), (7, "cleaned up\n"));
}

#[test]
fn a_killed_realm_fails_its_command_and_the_next_one_starts_another() {
    let fixture = Fixture::new();
    let sleep = fixture.long_sleep();
    let caller = fixture.realm(&["exec", "--", "sleep", &sleep]).stderr(Stdio::piped()).spawn().unwrap();
    eventually("it sleeps", || sleepers(&sleep) == 1);
    kill(fixture.realm_pid(), Signal::KILL);
    let ran = Ran::from(caller.wait_with_output().unwrap());
    assert!(ran.status == 125 && ran.stderr.starts_with("realm: SANDBOX_UNAVAILABLE"), "{ran:?}");
    assert_eq!(fixture.status()["label"], "realm disconnected");
    assert_eq!(fixture.exec("echo again").succeeded(), "again\n");
}

#[test]
fn a_workspace_that_was_replaced_is_seen_afresh() {
    let fixture = Fixture::new();
    fixture.host("touch old; $REALM up; cd; mv project moved; mkdir project; touch project/new");
    assert_eq!(fixture.exec("ls").succeeded(), "new\n");
}

#[test]
fn a_misspelled_policy_key_stops_everything_and_is_named() {
    let fixture = Fixture::new();
    fixture.exec("true").succeeded();
    fixture.set_policy("mode = \"advisory\"\r\n\r\nstartupBudgetMS = 5000\r\n");
    let named = "policy.toml:3: unknown key `startupBudgetMS`; the nearest known key is `startupBudgetMs`";
    let ran = fixture.exec("touch ran");
    assert!(ran.status == 125 && ran.stderr.contains(named) && !fixture.exists("ran"), "{ran:?}");
    let status = fixture.status();
    assert!(status["mode"] == "required" && status["reason"].as_str().unwrap().contains(named), "{status}");
    assert!(run(&mut fixture.realm(&["doctor"])).stdout.contains(named));
}

#[test]
fn an_unusable_state_folder_is_named() {
    let fixture = Fixture::new();
    fixture.write("../.local/state", "a file");
    let ran = fixture.exec("true");
    assert!(ran.status == 125 && ran.stderr.contains("could not prepare the state folder"), "{ran:?}");
}
