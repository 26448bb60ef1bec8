//! `realm exec` behaves as the command would outside.

mod support;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use support::{Fixture, run};

#[test]
fn passes_on_status_and_streams_and_adds_nothing() {
    let ran = Fixture::new().exec("echo out; echo err > /dev/stderr; exit 37");
    assert_eq!((ran.status, ran.stdout.as_str(), ran.stderr.as_str()), (37, "out\n", "err\n"));
}

#[test]
fn exit_statuses_follow_env_and_timeout() {
    let fixture = Fixture::new();
    fixture.host("echo true > plain; echo 'exit 9' > no-shebang; chmod +x no-shebang");
    for (arguments, status) in [
        (&["exec", "--", "no-such-program"][..], 127),
        (&["exec", "--", "./plain"], 126),
        (&["exec", "--", "./no-shebang"], 9),
        (&["exec", "--", "sh", "-c", "kill -SEGV $$"], 139),
        (&["exec", "--timeout", "0.05", "--", "sleep", "60"], 124),
        (&["exec", "--timeout", "soon", "--", "true"], 125),
        (&["exec", "--workspace", "missing", "--", "true"], 125),
    ] {
        assert_eq!(run(&mut fixture.realm(arguments)).status, status, "{arguments:?}");
    }
}

#[test]
fn binary_input_and_output_are_intact() {
    let fixture = Fixture::new();
    fixture.host("head -c 3000000 /dev/urandom > ../in; cat ../in | $REALM exec -- cat | cmp - ../in");
    fixture.host("$REALM exec -- cat /dev/stdin < ../in > ../out; cmp ../in ../out");
}

#[test]
fn input_that_the_command_does_not_read_is_left_for_the_next_reader() {
    let seen = Fixture::new().host("printf 'a\\nb\\n' | while read line; do $REALM exec -- echo $line; done");
    assert_eq!(seen, "a\nb\n");
}

#[test]
fn a_log_file_outside_gets_both_streams_in_order_and_what_a_job_writes_later() {
    let fixture = Fixture::new();
    let script = "echo 1; echo 2 > /dev/stderr; echo 3; (until [ -e go ]; do sleep 0.01; done; echo 4) &";
    fixture.host(&format!("$REALM exec -- sh -c '{script}' > ../log 2>&1"));
    assert_eq!(fixture.read("../log"), "1\n2\n3\n");
    fixture.write("go", "");
    support::eventually("the job has written", || fixture.read("../log") == "1\n2\n3\n4\n");
}

#[test]
fn starts_in_the_current_folder_of_the_enclosing_worktree() {
    let fixture = Fixture::new();
    let seen = fixture.host("mkdir -p .git a/b; cd a/b; $REALM exec -- sh -c 'pwd; touch ../../top'");
    assert_eq!(seen.trim_end(), fixture.workspace.join("a/b").to_str().unwrap());
    assert!(fixture.exists("top"));
}

#[test]
fn odd_and_long_workspace_names_work() {
    let long = vec!["deep".repeat(50); 4].join("/");
    for name in [OsStr::new("a b'$(x),:\\\n"), OsStr::from_bytes(b"caf\xe9"), OsStr::new(&long)] {
        let fixture = Fixture::named(name);
        let state = fixture.root.path().join(&long);
        let realm = |arguments| run(fixture.realm(arguments).env("XDG_STATE_HOME", &state)).succeeded();
        realm(&["exec", "--", "touch", "made"]);
        realm(&["down"]);
        assert!(fixture.exists("made"), "{name:?}");
    }
}

#[test]
fn the_user_and_umask_are_the_callers() {
    let fixture = Fixture::new();
    fixture.exec("true").succeeded();
    let script = "sh -c 'id -u; id -g; umask'";
    assert_eq!(
        fixture.host(&format!("umask 027; $REALM exec -- {script}")),
        fixture.host(&format!("umask 027; {script}"))
    );
}

#[test]
fn signals_are_not_left_ignored_by_whoever_started_the_realm() {
    let fixture = Fixture::new();
    fixture.host("trap '' INT HUP; $REALM up");
    let masks = fixture.exec("grep -E 'Sig(Ign|Blk)' /proc/self/status | cut -f2").succeeded();
    // The C library keeps two signals above the standard ones for itself.
    assert!(masks.lines().all(|mask| u64::from_str_radix(mask, 16).unwrap() & 0x7fff_ffff == 0), "{masks}");
}

#[test]
fn temp_files_and_home_carry_over_to_the_next_command() {
    let fixture = Fixture::new();
    fixture
        .exec("f=$(mktemp); echo temp > $f; echo $f > where; echo shm > /dev/shm/s; echo home > ~/h")
        .succeeded();
    assert_eq!(fixture.exec("cat $(cat where) /dev/shm/s ~/h").succeeded(), "temp\nshm\nhome\n");
}

#[test]
fn the_home_folder_and_those_above_it_are_no_workspace() {
    let fixture = Fixture::new();
    for folder in [&fixture.home, fixture.root.path(), "/".as_ref()] {
        let ran = run(fixture.realm(&["exec", "--", "true"]).current_dir(folder));
        assert!(ran.status == 125 && ran.stderr.contains("cannot be a workspace"), "{ran:?}");
    }
}

#[test]
fn a_repository_of_dotfiles_does_not_widen_the_workspace() {
    let fixture = Fixture::new();
    fixture.host("mkdir ~/.git");
    assert_eq!(fixture.exec("printf %s $REALM_WORKSPACE").succeeded(), fixture.workspace.to_str().unwrap());
}

#[test]
fn a_reader_that_leaves_ends_the_command_as_it_would_outside() {
    let seen = Fixture::new().host("$REALM exec -- yes 2>&1 | head -1; echo ${PIPESTATUS[0]}");
    assert_eq!(seen, "y\n141\n");
}
