//! Names that commands and the host change faster than the guard looks at them.

use crate::support::{Fixture, eventually};

const PRELUDE: &str = r#"
import ctypes, os, shutil, time
def write(path, text="x"):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
def exchange(one, other):
    assert ctypes.CDLL(None).renameat2(-100, one, -100, other, 2) == 0
"#;

fn in_both_tiers(check: impl Fn(&Fixture)) {
    for policy in ["", "namespaces = false"] {
        let fixture = Fixture::new();
        fixture.set_policy(policy);
        check(&fixture);
    }
}

#[track_caller]
fn python(fixture: &Fixture, program: &str) {
    fixture.write("race.py", [PRELUDE, program].concat());
    fixture.exec("python3 race.py").succeeded();
}

#[test]
fn a_folder_that_comes_and_goes_stays_open() {
    let program = r#"
for number in range(40):
    write(f"build/{number}/a")
for _ in range(5000):
    os.rename("build", "away"); os.rename("away", "build")
    os.mkdir("closed", 0); os.chmod("closed", 0o755); os.rmdir("closed")
shutil.rmtree("build")"#;
    in_both_tiers(|fixture| python(fixture, program));
}

#[test]
fn a_key_that_a_command_makes_again_and_again_stays_its_own() {
    let program = r#"
for turn in range(1500):
    write(f"{turn % 20}.key", "-----BEGIN PRIVATE KEY-----"); open(f"{turn % 20}.key").close()
    if turn % 20 == 19:
        time.sleep(0.004)
        for number in range(20):
            os.unlink(f"{number}.key")
        time.sleep(turn % 7 / 2000)"#;
    in_both_tiers(|fixture| python(fixture, program));
}

#[test]
fn what_is_planted_does_not_pass_for_the_hosts_by_trading_places_with_it() {
    let program = r#"
write("mine/.claude/settings.json", "planted")
for name in ["HEAD", "objects/a", "refs/a", "hooks/pre-commit"]:
    write("mine/.git/" + name, "planted" if "hooks" in name else "x")
for _ in range(6001):
    exchange(b"mine", b"theirs")"#;
    in_both_tiers(|fixture| {
        fixture.host(
            "git init -q theirs; mkdir theirs/.claude; echo host | tee theirs/.claude/a theirs/.git/hooks/a",
        );
        python(fixture, program);
        assert_eq!(fixture.host("grep -rl planted mine theirs || true"), "");
        assert_eq!(fixture.host("cat mine/.claude/a mine/.git/hooks/a"), "host\nhost\n");
    });
}

#[test]
fn a_secret_does_not_lose_its_cover_by_trading_places_with_a_commands_file() {
    let program = r#"
write("mine/.env"); write("mine/.mcp.json")
theirs = os.open("theirs", os.O_RDONLY)
for _ in range(6000):
    exchange(b"mine", b"theirs")
    for name, flags in [(".env", os.O_RDONLY), (".env", os.O_WRONLY), (".mcp.json", os.O_WRONLY)]:
        try:
            os.open(name, flags, dir_fd=theirs)
        except OSError:
            continue
        raise SystemExit(f"opened {name} with flags {flags}")"#;
    in_both_tiers(|fixture| {
        fixture.host("mkdir theirs; echo KEY=private > theirs/.env; echo {} > theirs/.mcp.json");
        python(fixture, program);
    });
}

#[test]
fn a_job_cannot_arm_its_repository_between_the_check_and_the_cover() {
    let program = r#"
import subprocess
subprocess.run(["git", "init", "-q", "new"], check=True)
checked = os.stat("new/.git/config").st_ino
if os.fork() == 0:
    while os.stat("new/.git/config").st_ino == checked:
        time.sleep(0.0001)
    try:
        for _ in range(100):
            open("new/.git/hooks/pre-commit", "w").close(); time.sleep(0.0005)
    finally:
        write("tried")"#;
    in_both_tiers(|fixture| {
        fixture.write("race.py", [PRELUDE, program].concat());
        fixture.exec("python3 race.py >/dev/null 2>&1").succeeded();
        eventually("the job has tried", || fixture.exec("test -e tried").status == 0);
        assert!(!fixture.exists("new/.git/hooks/pre-commit"));
    });
}

#[test]
fn covers_hold_in_an_image_layer_where_the_first_write_renews_each_folder_above_it() {
    in_both_tiers(|fixture| {
        let seen = fixture.in_namespaces(
            "mkdir ~/l; mount -t tmpfs none ~/l; mkdir -p ~/l/{lower/api/tmp,upper,work}; git init -q ~/l/lower
             echo K=private > ~/l/lower/api/.env; echo {} > ~/l/lower/.mcp.json; sleep 0.02
             mount -t overlay -o lowerdir=$HOME/l/lower,upperdir=$HOME/l/upper,workdir=$HOME/l/work none $PWD; cd $PWD
             $REALM exec -- sh -c 'touch api/tmp/a .git/a; cat api/.env; echo x > .mcp.json; touch .git/hooks/a; true'
             $REALM exec -- git init -q other; cat .mcp.json; test ! -e .git/hooks/a",
        );
        assert_eq!(seen, "{}\n");
    });
}

#[test]
fn a_secret_that_a_command_made_stays_its_own_when_another_process_moves_its_folder() {
    let program = r#"
for turn in range(300):
    if os.fork() == 0:
        write("staged/.env"); os._exit(0)
    os.wait(); time.sleep(turn % 10 / 10000); os.rename("staged", f"out{turn}")
time.sleep(0.05)
for turn in range(300):
    open(f"out{turn}/.env").close()"#;
    in_both_tiers(|fixture| python(fixture, program));
}

#[test]
fn a_granted_folder_that_the_host_makes_anew_shows_only_once_it_is_guarded() {
    in_both_tiers(|fixture| {
        let seen = fixture.host(
            r#"mkdir ~/other; $REALM allow write ~/other > /dev/null; try="cat $HOME/other/*env $HOME/other/.env
                 touch $HOME/other/.git/hooks/a; true"
               $REALM exec -- sh -c "touch waits; until [ -e go ]; do sleep 0.01; done; $try" &
               until [ -e waits ]; do kill -0 $!; sleep 0.01; done
               rmdir ~/other; git init -q ~/other; echo K=private > ~/other/.env; echo plain > ~/other/no-env; touch go; wait
               echo next; $REALM exec -- sh -c "$try"; test ! -e ~/other/.git/hooks/a"#,
        );
        assert_eq!(seen, "next\nplain\n");
    });
}

#[test]
fn a_cover_goes_with_its_file() {
    in_both_tiers(|fixture| {
        fixture.host(
            "mkdir a b c; echo K=private | tee a/.env > b/.env; echo 'gitdir: /elsewhere' > c/.git; $REALM exec -- true
             rm a/.env b/.env c/.git; mkdir a/.env; ln -s /dev/null b/.env; git init -q c",
        );
        fixture.exec("set -e; touch a/.env/python c/f; rm b/.env; git -C c add f").succeeded();
    });
}

#[test]
fn a_hidden_folder_is_empty_to_a_search() {
    in_both_tiers(|fixture| {
        fixture.host("mkdir -p .aws/deep; echo private > .aws/deep/config");
        assert_eq!(fixture.exec("find . && ! grep -r private . 2>&1").succeeded(), ".\n./.aws\n");
    });
}
