//! A denial explains itself, and the grant that it names makes the rerun work.
#![expect(clippy::panic, reason = "helpers of tests")]

mod support;

use support::{Fixture, run};

/// Runs the script, applies the grant that its note names, and returns that with the rerun's output.
#[track_caller]
fn follow_the_note(fixture: &Fixture, script: &str) -> (String, String) {
    let ran = fixture.exec(script);
    let notes: Vec<_> = ran.stderr.lines().filter(|line| line.starts_with("realm: ")).collect();
    let [note] = notes[..] else { panic!("{script}: {ran:#?}") };
    let grant = note
        .split('`')
        .find_map(|part| part.strip_prefix("realm allow "))
        .unwrap_or_else(|| panic!("{note}"));
    assert!(fixture.host(&format!("$REALM why {grant}")).starts_with("denied"), "{grant}");
    fixture.host(&format!("$REALM allow {grant}"));
    assert!(fixture.host(&format!("$REALM why {grant}")).starts_with("allowed"), "{grant}");
    let rerun = fixture.exec(script);
    assert_eq!(rerun.stderr, "", "{script}");
    (grant.replace(fixture.home.to_str().unwrap_or_default(), "~"), rerun.succeeded())
}

#[test]
fn each_kind_of_path_denial_names_the_narrowest_grant() {
    let fixture = Fixture::new();
    fixture.host("git init -q; mkdir ~/{data,out,'a b',.nvm}; echo x | tee ~/data/{r,w} ~/'a b/it'\\''s' ~/.bashrc .env > .mcp.json");
    for (script, grant, output) in [
        ("cat ~/data/r", "read ~/data/r", "x\n"),
        ("read -r x < \"../a b/it's\" && echo $x", r"read '~/a b/it'\''s'", "x\n"),
        ("echo y > ~/out/new", "write ~/out", ""),
        ("echo y > ~/data/r", "write ~/data/r", ""),
        ("echo y >> ~/.bashrc", "write ~/.bashrc", ""),
        ("touch ~/.nvm/new", "write ~/.nvm", ""),
        ("cat .env", "read ~/project/.env", "x\n"),
        ("echo y > .env", "write ~/project/.env", ""),
        ("echo y > .mcp.json", "write ~/project/.mcp.json", ""),
        ("mkdir .omp", "write ~/project/.omp", ""),
        ("echo y > .git/hooks/pre-push", "write ~/project/.git/hooks", ""),
        ("git config core.pager y", "write ~/project/.git/config", ""),
    ] {
        assert_eq!(follow_the_note(&fixture, script), (grant.into(), output.into()));
    }
    assert_eq!(
        fixture
            .host("cat ~/out/new ~/data/r ~/.bashrc .git/hooks/pre-push; git config core.pager; ls -d .omp"),
        "y\ny\nx\ny\ny\ny\n.omp\n"
    );
    assert_ne!(fixture.exec("cat ~/data/w").status, 0);
}

#[test]
fn a_failure_that_is_not_the_sandboxs_gets_no_note() {
    let fixture = Fixture::new();
    fixture.write(".env", "x");
    let ran = fixture.exec("cat missing ~/missing /etc/missing; echo see .env and ~/.ssh >&2; echo x > no/such; touch ~/.tool; false");
    assert!(!ran.stderr.contains("realm"), "{ran:?}");
}

#[test]
fn a_granted_folder_is_guarded_too_and_a_revocation_closes_it() {
    let fixture = Fixture::new();
    fixture.host("$REALM up; mkdir ~/other; echo private > ~/other/.env; git init -q ~/other; $REALM allow write ../other/");
    assert_eq!(
        fixture.exec("cd ~/other; cat .env; touch .git/hooks/x new; ls . .git/hooks/x").stdout,
        ".:\nnew\n"
    );
    assert!(fixture.host("$REALM allow").starts_with("write /"));
    fixture.host("$REALM revoke write '~/other'; ! $REALM revoke write ~/other");
    assert_eq!(fixture.exec("ls -A ~/other; touch ~/other/late").stdout, "");
    assert!(!fixture.exists("../other/late"));
}

#[test]
fn a_revoked_file_is_absent_again_and_not_empty() {
    let fixture = Fixture::new();
    fixture.host("mkdir ~/data; echo x > ~/data/f");
    for before_revoking in ["", "$REALM down;"] {
        assert_eq!(follow_the_note(&fixture, "cat ~/data/f").1, "x\n");
        fixture.host(&format!("{before_revoking} $REALM revoke read ~/data/f"));
        assert_ne!(fixture.exec("ls ~/data").status, 0);
    }
}

#[test]
fn granting_a_folder_while_a_job_writes_takes_nothing_in_it_for_the_jobs() {
    let fixture = Fixture::new();
    fixture.host("git init -q ~/other; cd ~/other; git config core.pager mine; mkdir .claude; touch .git/hooks/pre-push");
    fixture.exec("(while :; do : > busy; done) >/dev/null 2>&1 &").succeeded();
    fixture.host("$REALM allow write ~/other; $REALM exec -- true; cd ~/other; git config core.pager; ls .claude .git/hooks/pre-push");
}

#[test]
fn a_folder_above_the_workspace_can_be_opened_and_closed_again() {
    let fixture = Fixture::named("code/project");
    fixture.host("echo private > .env; echo beside > ../f; $REALM up; $REALM allow read ..");
    assert_eq!(fixture.exec("cat .env ../f; touch new ../new").stdout, "beside\n");
    fixture.host("$REALM revoke read ..");
    assert_eq!(fixture.exec("cat .env ../f; ls; ls ..").stdout, "new\nproject\n");
}

#[test]
fn a_variable_and_a_socket_come_in_by_grant() {
    let fixture = Fixture::new();
    let _listener = std::os::unix::net::UnixListener::bind(fixture.home.join("agent.sock")).unwrap();
    let script = "export API_TOKEN=given; $REALM exec -- sh -c 'echo $API_TOKEN
        perl -MIO::Socket::UNIX -e \"IO::Socket::UNIX->new(Peer => shift) and print 1\" ~/agent.sock'";
    assert_eq!(fixture.host(script), "\n");
    fixture.host("$REALM allow env API_TOKEN; $REALM allow socket ~/agent.sock");
    assert_eq!(fixture.host(script), "given\n1");
    fixture.host("$REALM revoke env API_TOKEN; $REALM revoke socket ~/agent.sock");
    assert_eq!(fixture.host(script), "\n");
}

#[test]
fn some_things_are_never_granted_and_nothing_from_inside() {
    let fixture = Fixture::new();
    fixture.host("$REALM up; mkdir -p ~/.config/realm ~/data; cp $REALM realm");
    for grant in [
        "read ~",
        "read /",
        "write ~/.config",
        "read ~/.local/state/realm",
        "read ~/missing",
        "net *",
        "port 0",
        "device ~/data",
        "env A=b",
    ] {
        assert_eq!(
            run(&mut fixture.realm(&["allow"].into_iter().chain(grant.split(' ')).collect::<Vec<_>>()))
                .status,
            125,
            "{grant}"
        );
    }
    assert!(fixture.exec("./realm allow net example.test").stderr.contains("only the user"));
    fixture.exec("env -u REALM_WORKSPACE ./realm allow net example.test");
    assert_eq!(fixture.host("$REALM allow"), "no grants\n");
}

#[test]
fn a_link_in_a_granted_paths_place_opens_nothing() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p ~/shared/sub ~/notes; echo private > ~/notes/f; $REALM allow write ~/shared; $REALM allow read ~/shared/sub");
    fixture.exec("rmdir ~/shared/sub; ln -s ~/notes ~/shared/sub").succeeded();
    fixture.host("$REALM revoke write ~/shared; $REALM down");
    assert_eq!(fixture.exec("cat ~/shared/sub/f ~/notes/f").stdout, "");
}

#[test]
fn opening_a_protected_folder_leaves_the_secret_in_it_hidden() {
    let fixture = Fixture::new();
    fixture.host("mkdir .claude; echo K=private > .claude/.env; $REALM up; $REALM allow write .claude");
    assert_eq!(fixture.exec("cat .claude/.env; touch .claude/new; ls .claude").stdout, "new\n");
}

#[test]
fn a_granted_folder_cannot_be_moved_out_of_a_revocations_way() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p ~/p/q/lib ~/r/lib; touch ~/{p/q,r}/lib/f; $REALM allow write ~/p/q/lib; $REALM up; $REALM allow write ~/r/lib");
    fixture.exec("mv ~/p/q ~/q; mv ~/p ~/p2; mv ~/r ~/r2; touch ~/p/a; ln ~/p/a ~/b").succeeded();
    fixture.host("$REALM revoke write ~/p/q/lib; $REALM revoke write ~/r/lib");
    assert_eq!(fixture.exec("find ~ /run -name f").succeeded(), "");
}

#[test]
fn a_grant_within_another_follows_what_the_host_does_to_its_folder() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p ~/d/out; $REALM allow read ~/d; $REALM allow write ~/d/out");
    let writable = "cd ~/d; for it in *; do touch $it/f && echo $it; done 2> /dev/null; true";
    for (on_the_host, expected) in [
        ("true", "out\n"),
        ("mv ~/d/out ~/d/old; mkdir ~/d/out", "out\n"),
        ("rm -r ~/d/out", ""),
        ("mkdir ~/d/out", "out\n"),
        ("$REALM allow write ~/d", "old\nout\n"),
        ("$REALM revoke write ~/d", "out\n"),
    ] {
        fixture.host(on_the_host);
        assert_eq!(fixture.exec(writable).succeeded(), expected, "{on_the_host}");
    }
}

#[test]
fn a_grant_keeps_to_its_path_when_a_folder_far_above_is_replaced() {
    let fixture = Fixture::new();
    fixture.host(
        "mkdir -p ~/a/b/c/out; $REALM allow write ~/a/b/c/out; $REALM exec -- true; $REALM exec -- true",
    );
    fixture.host("mv ~/a/b ~/a/backup; mkdir -p ~/a/b/c/out");
    fixture.exec("touch ~/a/b/c/out/f").succeeded();
    assert_eq!(fixture.host("cd ~/a; find . -name f"), "./b/c/out/f\n");
}

#[test]
fn a_grant_within_another_can_lie_beside_a_mount_of_the_hosts() {
    let seen = Fixture::new().in_namespaces(
        "mkdir -p ~/p/volume; mount -t tmpfs none ~/p/volume; git init -q ~/p/main; echo K=private > ~/p/.env
         git -C ~/p/main -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m one
         git -C ~/p/main worktree add -q $PWD; $REALM allow write ~/p > /dev/null
         $REALM exec -- sh -c 'cat $0/.env; ls $0' ~/p",
    );
    assert_eq!(seen, "main\nvolume\n");
}

#[test]
fn a_running_command_stays_guarded_while_the_grants_around_the_workspace_change() {
    let seen = Fixture::named("p/project").host(
        "mkdir ../out
         $REALM exec -- sh -c 'touch waits; until [ -e go ]; do sleep 0.01; done; cat .env; echo done' &
         until [ -e waits ]; do kill -0 $!; sleep 0.01; done
         { $REALM allow read ~/p; $REALM allow write ~/p/out; } > /dev/null
         rmdir ../out; $REALM exec -- true; echo K=private > .env; $REALM exec -- touch go; wait",
    );
    assert_eq!(seen, "done\n");
}
