//! `realm log`, `diff`, `undo` and `redo`, over calls of the session and of the command line.

use realm_core::Phase;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Fixture, Ran, eventually, kill, run};
use crate::{Tools, read, script, write};

const REPOSITORY: &str = "git config --global user.name user; git config --global user.email user@example.com
    git init -qb main; echo one > f; git add f; git commit -qm one";

fn realm(fixture: &Fixture, line: &str) -> Ran {
    run(&mut fixture.realm(&Vec::from_iter(line.split(' '))))
}

fn log(fixture: &Fixture) -> Vec<Value> {
    let mut log: Value = serde_json::from_str(&realm(fixture, "log --json").succeeded()).unwrap();
    serde_json::from_value(log["calls"].take()).unwrap()
}

#[test]
fn a_call_of_one_surface_is_shown_and_undone_by_another_after_the_realm_went_down() {
    let tools = Tools::new();
    let fixture = &tools.fixture;
    fixture.write("f", "one\ntwo\n");
    tools.ok(write("f", "one\n\u{1b}[2Jthree\n"));
    tools.ok(script("mv f g; mkdir empty"));
    realm(fixture, "down").succeeded();

    let shown = realm(fixture, "log").succeeded();
    assert!(
        shown.contains("write f  [done]\n       changed f\n") && shown.contains("renamed f -> g"),
        "{shown}"
    );
    let written = &log(fixture).into_iter().find(|step| step["call"] == "write f").unwrap()["id"];
    let diff = realm(fixture, &format!("diff {written}")).succeeded();
    assert!(diff.ends_with("--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n one\n-two\n+\\u{1b}[2Jthree\n"), "{diff}");
    let coloured = run(fixture.realm(&["diff"]).env("CLICOLOR_FORCE", "1")).succeeded();
    assert!(coloured.contains("\u{1b}[32m+one"), "{coloured}");

    assert!(
        realm(fixture, &format!("undo --since {written} --dry-run")).succeeded().starts_with("would undo")
    );
    assert!(!fixture.exists("f"));
    realm(fixture, &format!("undo --since {written}")).succeeded();
    assert_eq!(fixture.host("ls; cat f"), "f\none\ntwo\n");
    realm(fixture, "redo").succeeded();
    assert_eq!(fixture.host("ls"), "empty\ng\n");
    assert_eq!(
        fixture
            .audit()
            .iter()
            .filter(|it| it["event"] == "admitted" && it["call"]["undo"].is_object())
            .count(),
        2
    );
}

#[test]
fn a_conflict_names_the_file_and_fails() {
    let fixture = Fixture::new();
    fixture.exec("echo agent > f").succeeded();
    fixture.write("f", "mine");
    let refused = realm(&fixture, "undo");
    assert!(refused.status == 125 && refused.stderr.contains("f has changed since"), "{refused:?}");
    realm(&fixture, "undo --force").succeeded();
    realm(&fixture, "redo").succeeded();
    assert_eq!(fixture.read("f"), "mine");
}

#[test]
fn a_linked_worktrees_repository_is_covered() {
    let main = Fixture::new();
    main.host(&format!("{REPOSITORY}; git branch side; git worktree add -q ../linked"));
    main.host("cd ../linked; echo unsaved > f; git add f");
    main.host(
        "cd ../linked; trap '$REALM down' EXIT; $REALM exec -- sh -c 'git reset -q --hard; git branch -D side'; $REALM down; $REALM undo",
    );
    assert_eq!(main.host("cd ../linked; git fsck --no-dangling; git show side:f :f"), "one\nunsaved\n");
}

#[test]
fn the_history_gives_no_secret_away() {
    let fixture = Fixture::new();
    fixture.host("mkdir app; echo TOKEN=sesame > app/.env; echo sesame > plain; ln -s plain id_rsa");
    fixture.exec("mv app web; echo KEY=made-inside > .env.local; true --token sesame").succeeded();
    let shown = fixture.host("$REALM log; $REALM diff; $REALM undo");
    assert!(
        !shown.contains("sesame") && !shown.contains("+KEY") && shown.contains("shaped like a credential"),
        "{shown}"
    );
    assert!(!fixture.exec("cat app/.env plain").stdout.contains("sesame"));
    fixture.host("grep -q sesame app/.env; if grep -r sesame ~/.local/state/realm/workspaces/*/history; then exit 1; fi");
}

#[test]
fn a_call_tells_what_cannot_be_undone() {
    let tools = Tools::new();
    assert_eq!(tools.ok(script("mkdir -p node_modules/x"))["notUndoable"], json!(["node_modules/"]));
    assert_eq!(tools.ok(write("node_modules/x/f", ""))["notUndoable"], json!(["node_modules/"]));
    assert_eq!(tools.ok(write("f", "")).get("notUndoable"), None);
    let removed = tools.fixture.exec("rm -r node_modules");
    assert_eq!(removed.stderr, "realm: undo cannot bring back node_modules/, which checkpoints leave out.\n");
}

#[test]
fn no_mutation_runs_without_its_checkpoint() {
    let tools = Tools::new();
    tools.ok(write("f", "old"));
    let folder = tools.fixture.state().join("history");
    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::write(&folder, "in the way").unwrap();
    assert_eq!(tools.refused(script("echo new > f")), "CHECKPOINT_FAILED");
    tools.wait_for(Phase::Degraded);
    assert_eq!(tools.refused(write("f", "new")), "REALM_NOT_ACTIVE");
    assert_eq!(tools.ok(read("f"))["content"], "old");

    tools.fixture.set_policy("mode = 'advisory'");
    assert!(tools.call(write("f", "warned"))["warning"].as_str().unwrap().contains("no checkpoint"));
    std::fs::remove_file(&folder).unwrap();
    assert_eq!(tools.fixture.status()["state"], "active");
    tools.wait_for(Phase::Active);
    assert!(realm(&tools.fixture, "undo").stderr.contains("NOT_FOUND"), "no older checkpoint stands in");
}

#[test]
fn a_call_that_a_crash_cuts_off_has_an_unknown_outcome() {
    let fixture = Fixture::new();
    fixture.write("f", "work");
    let mut caller = fixture.realm(&["exec", "--", "sh", "-c", "rm f; sleep 600"]).spawn().unwrap();
    eventually("the file is gone", || !fixture.exists("f"));
    assert_eq!(log(&fixture)[0]["result"], "running");
    kill(caller.id(), Signal::STOP);
    kill(fixture.realm_pid(), Signal::KILL);
    caller.kill().and_then(|()| caller.wait()).unwrap();
    eventually("the realm is gone", || log(&fixture)[0]["result"] == "outcome unknown");
    assert!(realm(&fixture, "log --audit").succeeded().contains(r#""outcome":"unknown""#));
    realm(&fixture, "undo").succeeded();
    assert_eq!(fixture.read("f"), "work");
}

#[test]
fn verify_finds_an_edited_entry() {
    let fixture = Fixture::new();
    fixture.exec("echo first").succeeded();
    assert!(realm(&fixture, "log --verify").succeeded().contains("2 entries"));
    fixture.host("sed -i 1s/first/other/ ~/.local/state/realm/workspaces/*/audit.jsonl");
    let found = realm(&fixture, "log --verify");
    assert!(found.status == 1 && found.stdout.contains("entry 1 was changed"), "{found:?}");
}

#[test]
fn a_write_through_an_open_mapping_is_found() {
    let tools = Tools::new();
    tools.ok(write("f", "call"));
    let maps = "import mmap, time; f = open('f', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[:] = b'mine'; time.sleep(600)";
    let mut editor = tools.fixture.command("python3").args(["-c", maps]).spawn().unwrap();
    eventually("it has written", || tools.fixture.read("f") == "mine");
    let refused = realm(&tools.fixture, "undo");
    editor.kill().and_then(|()| editor.wait()).unwrap();
    assert!(refused.stderr.contains("f has changed since"), "{refused:?}");
}

#[test]
fn with_no_watches_left_changes_are_found_by_scanning() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p a/b/c d/e; echo 1 | tee a/b/c/f d/e/f");
    let script = "echo 2 > /proc/sys/user/max_inotify_watches; $REALM up > /dev/null
        echo mine > d/e/f; $REALM exec -- sh -c 'echo 2 > a/b/c/f'; $REALM undo > /dev/null; cat a/b/c/f d/e/f";
    assert_eq!(fixture.in_namespaces(script), "1\nmine\n");
}

#[test]
fn a_full_disk_loses_nothing() {
    let fixture = Fixture::new();
    let script = r#"mkdir ../small; mount -t tmpfs -o size=2m none ../small; cd ../small
        for i in 1 2 3; do head -c 400000 /dev/urandom > f$i; done; sha256sum f? > ~/sums
        $REALM exec -- rm f1 f2 f3
        head -c 1500000 /dev/zero > filler
        $REALM undo 2>&1 | grep -o 'broke off.*No space left'
        sha256sum --ignore-missing -c ~/sums; ls -A; rm filler
        $REALM undo > /dev/null; sha256sum --quiet -c ~/sums; $REALM down > /dev/null

        history=$(echo ~/.local/state/realm/workspaces/*/history); mount -t tmpfs -o size=1m none "$history"
        $REALM exec -- rm f1 2> /dev/null || echo refused; sha256sum --quiet -c ~/sums
        mount --options-mode ignore -o remount,size=4m "$history"
        $REALM exec -- rm f1; $REALM undo > /dev/null; sha256sum --quiet -c ~/sums"#;
    let expected = "broke off at \"f2\": No space left\nf1: OK\nf1\nfiller\nrefused\n";
    assert_eq!(fixture.in_namespaces(script), expected);
}

#[test]
fn a_commit_in_another_worktree_is_not_undone_with_the_command_that_ran_meanwhile() {
    for (here, there) in [("project", "linked"), ("linked", "project")] {
        let main = Fixture::new();
        main.host(&format!("{REPOSITORY}; git worktree add -q ../linked"));
        let seen = main.host(&format!(
            "cd ~/{here}; trap '$REALM down > /dev/null' EXIT
             $REALM exec -- sh -c 'git branch mine; touch waits; until [ -e go ]; do sleep 0.01; done' &
             until [ -e waits ]; do kill -0 $!; sleep 0.01; done
             (cd ~/{there}; echo theirs > g; git add g; git commit -qm theirs); touch go; wait
             $REALM undo > /dev/null; test ! -e waits; git branch --list mine
             cd ~/{there}; git fsck --no-dangling; git status --porcelain; git show HEAD:g"
        ));
        assert_eq!(seen, "theirs\n");
    }
}

#[test]
fn what_the_host_mounts_in_the_workspace_is_no_calls_work() {
    let log = Fixture::named("a project").in_namespaces(
        "mkdir data ~/other; touch ~/other/kept; seq 200 | xargs touch; $REALM exec -- true; mount --bind ~/other data
         $REALM exec -- touch a; $REALM undo > /dev/null; test -e data/kept; $REALM log",
    );
    let (kept, call) = (log.find("added   data/kept").unwrap(), log.rfind("touch a").unwrap());
    assert!(kept < call, "{log}");
}

#[test]
fn a_worktrees_own_work_is_undone_also_where_it_reaches_others_or_the_worktree_has_moved() {
    let main = Fixture::new();
    main.host(&format!(
        "{REPOSITORY}; git worktree add -q ../linked; mv ../linked ../moved; ln -s moved ../linked"
    ));
    let state = "git for-each-ref; git -C ~/project branch --show-current; git -C ~/project reflog";
    for work in [
        "echo two > f; git commit -qam two",
        "git branch -m main trunk",
        "git reflog expire --expire=now --all",
    ] {
        main.host(&format!(
            "cd ~/linked; trap '$REALM down' EXIT; before=$({state})
             $REALM exec -- sh -ec '{work}'; $REALM undo; test \"$before\" = \"$({state})\""
        ));
    }
}
