//! `realm run`, with a shell for an agent.

use crate::support::{Fixture, Ran, eventually, run, sleepers};

const PROFILE: &str = "shown = ['.agent/settings']\nshared = ['.agent/sessions/']\ncopied = ['.agent/state']\nvariables = ['MODEL_KEY']";

fn fixture(policy: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.set_policy(policy);
    fixture.write("../.config/realm/agents/bash.toml", PROFILE);
    fixture.host(
        "mkdir ~/.agent; for f in .agent/settings .agent/state .agent/other private; do echo $f > ~/$f; done",
    );
    fixture
}

fn agent(fixture: &Fixture, script: &str) -> Ran {
    run(fixture.realm(&["run", "--", "bash", "-c", script]).env("MODEL_KEY", "key").env("OTHER_KEY", "other"))
}

#[test]
fn an_agent_gets_what_its_profile_names_and_commands_get_none_of_it() {
    for policy in ["", "namespaces = false"] {
        let fixture = fixture(policy);
        let look = "cd ~/.agent; cat settings state other ../private; echo $MODEL_KEY$OTHER_KEY";
        assert_eq!(agent(&fixture, look).stdout, ".agent/settings\n.agent/state\nkey\n", "{policy}");
        assert_eq!(fixture.exec(look).stdout, "\n");

        let ran = agent(
            &fixture,
            "cd ~/.agent; mkdir hooks; for f in settings state hooks/new sessions/one; do echo changed > $f; done; exit 7",
        );
        assert_eq!(ran.status, 7);
        assert_eq!(fixture.host("cd ~/.agent; grep -r changed"), "sessions/one:changed\n");
        assert_eq!(agent(&fixture, "cat ~/.agent/state").stdout, "changed\n");
        fixture.host("echo newer > ~/.agent/state");
        assert_eq!(agent(&fixture, "cat ~/.agent/state").stdout, "newer\n");
    }
}

#[test]
fn a_link_that_an_agent_leaves_does_not_steer_the_next_copy() {
    let fixture = fixture("");
    let private = fixture.home.join("private");
    agent(&fixture, &format!("ln -sf {private:?} ~/.agent/state")).succeeded();
    fixture.host("echo newer > ~/.agent/state");
    assert_eq!(agent(&fixture, "cat ~/.agent/state").stdout, "newer\n");
    assert_eq!(fixture.read(private), "private\n");
}

#[test]
fn a_run_is_audited_and_undone_as_one_step_and_leaves_no_process() {
    let fixture = fixture("");
    let sleep = fixture.long_sleep();
    agent(&fixture, &format!("touch a; mkdir b; touch b/c; setsid sleep {sleep} &")).succeeded();
    assert_eq!(sleepers(&sleep), 0);
    assert_eq!(fixture.audit().iter().filter(|entry| entry["call"].get("run").is_some()).count(), 2);
    assert_eq!(fixture.host("$REALM undo >/dev/null; ls"), "");
}

#[test]
fn two_agents_run_at_once_follow_grants_and_die_with_their_launchers() {
    let fixture = fixture("");
    let sleep = fixture.long_sleep();
    let script =
        format!("touch up$0; until cat ~/private; do sleep 0.05; done >/dev/null 2>&1; exec sleep {sleep}");
    let launchers =
        ["1", "2"].map(|name| fixture.realm(&["run", "--", "bash", "-c", &script, name]).spawn().unwrap());
    eventually("both run", || fixture.exists("up1") && fixture.exists("up2"));
    fixture.host("$REALM allow read ~/private");
    eventually("both have read it", || sleepers(&sleep) == 2);
    for mut launcher in launchers {
        launcher.kill().and_then(|()| launcher.wait()).unwrap();
    }
    eventually("both are gone", || sleepers(&sleep) == 0);
}

#[test]
fn a_mistake_in_the_request_or_the_profile_is_named() {
    let fixture = fixture("");
    fixture.write("../.config/realm/agents/bad.toml", "shared = ['..']");
    for (arguments, status, problem) in [
        (&["run", "--profile", "bad", "--", "true"][..], 125, "bad.toml: \"..\" must lie below"),
        (&["run", "--profile", "none", "--", "true"], 125, "built-in profiles are"),
        (&["run", "--", "no-such-agent"], 127, "command not found"),
    ] {
        let ran = run(&mut fixture.realm(arguments));
        assert!(ran.status == status && ran.stderr.contains(problem), "{ran:?}");
    }
    fixture.set_policy("maxLandlockAbi = 0");
    let ran = agent(&fixture, "touch ran");
    assert!(ran.stderr.contains("acceptGaps") && !fixture.exists("ran"), "{ran:?}");
}
