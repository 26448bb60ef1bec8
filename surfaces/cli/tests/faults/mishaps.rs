//! Each gives a clear message and loses nothing.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Fixture, REALM, eventually, run};
use crate::{Caller, verify_audit_log};

#[test]
fn a_state_folder_that_turns_read_only_or_full_stops_mutations_until_it_is_mended() {
    for (damage, mend, cause) in [
        ("mount -o remount,bind,ro $state", "mount -o remount,bind,rw $state", "Read-only file system"),
        ("! cat /dev/zero 2> /dev/null > $state/filler", "rm $state/filler", "No space left"),
    ] {
        let fixture = Fixture::new();
        let script = format!(
            "state=~/.local/state; mkdir -p $state; mount -t tmpfs -o size=1m none $state
            $REALM exec -- sh -c 'echo first > f'; $REALM down > /dev/null; {damage}
            ! $REALM exec -- sh -c 'echo second > f' $(seq 2000) 2>&1; cat f; {mend}
            $REALM undo > /dev/null; ls; $REALM log --verify > /dev/null"
        );
        let said = fixture.in_namespaces(&script);
        assert!(
            said.contains(cause) && said.contains(".local/state") && said.ends_with("\nfirst\n"),
            "{said}"
        );
    }
}

#[test]
fn a_workspace_that_is_moved_or_deleted_under_a_client_is_named() {
    for (away, back) in
        [("mv project moved", "mv moved project"), ("rm -r project", "mkdir project; touch project/f")]
    {
        let fixture = Fixture::new();
        let mut caller = Caller::mcp(&fixture);
        let in_home =
            |script| run(fixture.command("sh").args(["-ec", script]).current_dir(&fixture.home)).succeeded();
        caller.call(1, "write", json!({ "path": "f", "content": "" }));
        in_home(away);
        for (tool, input) in
            [("exec", json!({ "script": "touch g" })), ("write", json!({ "path": "g", "content": "" }))]
        {
            let refused = caller.call(2, tool, input)["refused"]["message"].to_string();
            assert!(
                refused.contains("workspace") || refused.contains("project"),
                "{away}, {tool}: {refused}"
            );
        }
        in_home(back);
        eventually("it works again", || {
            caller.call(3, "retry", json!({}));
            caller.call(4, "exec", json!({ "script": "ls" }))["ok"]["stdout"] == "f\n"
        });
        verify_audit_log(&fixture);
    }
}

#[test]
fn a_stale_socket_and_lock_are_replaced() {
    let fixture = Fixture::new();
    fixture.host("$REALM exec -- touch f; $REALM down");
    let state = fixture.state();
    drop(std::os::unix::net::UnixListener::bind(fixture.home.join("socket")).unwrap());
    std::fs::rename(fixture.home.join("socket"), state.join("control.sock")).unwrap();
    fixture.write(state.join("realm.pid"), "1\n");
    assert_eq!(fixture.status()["label"], "realm disconnected");
    assert_eq!(fixture.host("$REALM undo > /dev/null; $REALM exec -- ls"), "");
}

#[test]
fn very_long_paths_work_or_are_refused_by_name() {
    let name = "n".repeat(250);
    let fixture = Fixture::named([name.as_str(); 12].join("/"));
    fixture.write("f", "work");
    // A folder past the limit is hidden within moments, so two halves are joined at the very end.
    let half = [name.as_str(); 10].join("/");
    fixture
        .exec(&format!("rm f; mkdir -p a/{half} b/{half}; touch b/{half}/deep; mv b a/{half}"))
        .succeeded();
    assert!(fixture.host("$REALM undo").contains("not undone"));
    assert_eq!(fixture.read("f"), "work");

    let mut caller = Caller::mcp(&fixture);
    for (path, cause) in [("n".repeat(300), "too long"), ("d/".repeat(100_000) + "f", "at most 4096 bytes")] {
        let outcome = caller.call(1, "write", json!({ "path": path, "content": "" }));
        let message = outcome["refused"]["message"].as_str().unwrap_or_default();
        assert!(message.contains(cause) && !fixture.exists("d"), "{:.300}", outcome.to_string());
    }
}

#[test]
fn a_realm_outlives_the_replacement_of_its_binary() {
    let fixture = Fixture::new();
    let script = format!(
        "install {REALM} ~/realm; ~/realm up > /dev/null; ~/realm exec -- touch f
        rm ~/realm; install {REALM} ~/realm; echo TOKEN=sesame > .env
        ~/realm exec -- sh -c 'cat .env 2> /dev/null; ls'; ~/realm undo > /dev/null; ls"
    );
    assert_eq!(fixture.host(&script), "f\n");
}

/// The realm process has no environment to take `LD_PRELOAD` from.
#[test]
fn a_clock_that_jumps_ends_no_command_and_ages_no_step_until_the_next_start() {
    let fixture = Fixture::new();
    fixture.write(fixture.home.join("clock.c"), include_str!("clock.c"));
    let script = "mkdir ~/l; mount -t tmpfs none ~/l; mkdir ~/l/{etc,work}
        cc -shared -fPIC -o ~/l/etc/clock.so ~/clock.c; echo /etc/clock.so > ~/l/etc/ld.so.preload
        mount -t overlay -o lowerdir=/etc,upperdir=$HOME/l/etc,workdir=$HOME/l/work none /etc
        steps() { $REALM log | grep -c '^[0-9]' || true; }

        $REALM exec -- touch old
        $REALM exec --timeout 60 -- sh -c 'touch waits; until [ -e go ]; do sleep 0.05; done' &
        until [ -e waits ]; do sleep 0.05; done
        touch /etc/jumped
        sleep 6 # The realm first collects after five seconds.
        touch go; wait $!; $REALM exec -- touch new
        steps; $REALM log | grep '^[0-9]' | cut -c6-9 | uniq | wc -l

        $REALM down > /dev/null; $REALM up > /dev/null
        for turn in $(seq 300); do [ $(steps) = 3 ] || break; sleep 0.1; done
        steps; $REALM log --verify > /dev/null; $REALM undo > /dev/null; ls";
    assert_eq!(fixture.in_namespaces(script), "3\n2\n1\ngo\nold\nwaits\n");
}

#[test]
fn a_long_first_checkpoint_shows_its_progress_and_holds_back_only_mutations() {
    let fixture = Fixture::new();
    // Holes take no room, and minutes to read.
    fixture.host("touch $(seq 100); mkdir large; cd large; truncate -s 200M $(seq 2000)");
    let screen = fixture.home.join("screen");
    let mut at_a_terminal = fixture.command("script");
    at_a_terminal.args(["-qefc", "$REALM exec -- touch done"]).arg(&screen);
    let mut command = at_a_terminal.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let _keyboard = command.stdin.take();

    eventually("the status counts files", || fixture.status()["firstCheckpointFiles"].as_u64() > Some(0));
    eventually("the terminal shows it", || {
        fixture.read(&screen).contains("\rrealm: taking the first checkpoint, ")
    });
    assert_eq!(Caller::mcp(&fixture).call(1, "read", json!({ "path": "1" }))["ok"]["bytes"], 0);
    assert!(!fixture.exists("done"));

    fixture.host("truncate -s 0 large/*");
    assert!(command.wait().unwrap().success() && fixture.exists("done"));
    assert!(
        fixture.read(&screen).contains("so far\r\x1b[K")
            && fixture.status()["firstCheckpointFiles"].is_null()
    );
}

#[test]
fn a_long_undo_counts_its_seconds_at_a_terminal() {
    let fixture = Fixture::new();
    // The undo starts with a scan, which has the new files to read.
    let script = "$REALM exec -- touch f; truncate -s 200M $(seq 2000); touch ~/screen
        (until grep -q 'undoing, 1 s' ~/screen || [ $SECONDS -gt 60 ]; do sleep 0.1; done; truncate -s 0 $(seq 2000)) &
        script -qefc '$REALM undo 1' ~/screen";
    let shown = fixture.host(script);
    assert!(shown.starts_with("\rrealm: undoing, 1 s") && shown.contains(" s\r\x1b[Kundid 1"), "{shown:?}");
}

#[test]
fn a_reader_that_has_left_is_no_cause_for_a_message() {
    let fixture = Fixture::new();
    for command in ["status", "allow", "policy", "man"] {
        let (_, closed) = std::io::pipe().unwrap();
        let ran = run(fixture.realm(&[command]).stdout(closed));
        assert_eq!((ran.status, ran.stderr.as_str()), (141, ""));
    }
}

#[test]
fn a_command_that_closes_the_realms_own_folders_does_not_stop_the_next_start() {
    let fixture = Fixture::new();
    fixture.host("$REALM exec -- chmod 555 /tmp /var/tmp ~; $REALM down");
    assert_eq!(fixture.exec("stat -c %a /tmp /var/tmp ~").succeeded(), "700\n".repeat(3));
}
