//! Everyday work where the deputy carries out the calls.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Fixture, eventually, kill, sleepers};

fn fixture() -> Fixture {
    let fixture = Fixture::new();
    fixture.set_policy("namespaces = false");
    fixture
}

#[test]
fn file_calls_give_what_they_give_outside() {
    let script = r#"exec 2>&1; mkdir -p t/a/b; cd t; umask 0; echo x > open; mkdir wide; umask 077; echo y > closed
        ln -s missing dangling; echo z > dangling; ln open hard; mv a c; mv closed c/; rmdir c; mkdir open; rm -f nothing
        touch -d 2001-02-03 open; touch -h -d 2002-02-03 dangling; chmod 751 hard; truncate -s 5 missing; echo > new/
        mkfifo pipe; cat pipe & echo through > pipe; wait; cat <(echo substituted); echo piped | cat /dev/stdin
        exec 3<> gone; rm gone; echo kept >&3; cat /proc/self/fd/3; set -C; echo > open; cp -a c d; cat c/../open/x
        script -qec 'echo terminal > /dev/tty' /dev/null; grep Name /proc/self/status
        find . -printf '%p %y %m %n\n' | sort; stat -c '%s %.10y' open dangling; cd ..; rm -r t"#;
    let fixture = fixture();
    fixture.write("calls.sh", script);
    assert_eq!(fixture.exec("bash calls.sh").succeeded(), fixture.host("bash calls.sh"));
}

#[test]
fn a_path_that_keeps_changing_never_opens_the_secret() {
    let fixture = fixture();
    fixture.host("echo private > .env; echo plain > okay");
    let race = r#"
import ctypes, os, threading
libc, path, seen = ctypes.CDLL(None), ctypes.create_string_buffer(b"okay"), set()
def swap():
    while True:
        ctypes.memmove(path, b".env", 4); ctypes.memmove(path, b"okay", 4)
threading.Thread(target=swap, daemon=True).start()
for _ in range(3000):
    file = libc.open(path, 0)
    seen.add(os.fdopen(file).read().strip() if file >= 0 else "refused")
print(*sorted(seen))"#;
    fixture.write("race.py", race);
    assert_eq!(fixture.exec("python3 race.py").succeeded(), "plain refused\n");
}

#[test]
fn a_cover_moves_with_its_folder_and_does_not_leave_the_workspace() {
    let fixture = fixture();
    fixture.host("mkdir api; echo private > api/.env");
    let ran =
        fixture.exec("mv api moved; cat moved/.env; mv moved $TMPDIR; cat $TMPDIR/moved/.env moved/.env");
    assert!(ran.stdout.is_empty() && fixture.read("moved/.env") == "private\n", "{ran:?}");
}

#[test]
fn git_commits_neither_a_tracked_secrets_edits_nor_a_cut_version() {
    let fixture = fixture();
    fixture.host(
        "git config --global user.name Dev; git config --global user.email dev@example.test
         git init -q; echo KEY=tracked-and-long > .env; git add .env; git commit -qm one; echo K=mine > .env",
    );
    let seen =
        fixture.exec("touch a; git add -A; git commit -qam two; git show HEAD:.env; cat .env").succeeded();
    assert_eq!(seen, "KEY=tracked-and-long\n".repeat(2));
}

#[test]
fn a_secret_that_is_tracked_only_after_the_start_is_hidden_whole() {
    let fixture = fixture();
    fixture
        .host("$REALM up; git init -q; echo KEY=tracked-and-long > .env; git add .env; echo K=mine > .env");
    assert_eq!(fixture.exec("git add -A; cat .env; git show :.env").stdout, "KEY=tracked-and-long\n");
}

#[test]
fn of_the_shared_temp_folder_commands_have_only_what_they_made() {
    let fixture = fixture();
    let name = format!("/tmp/realm-test-{}", fixture.long_sleep());
    fixture.host(&format!("echo private > {name}.host"));
    fixture.exec(&format!("mkdir {name}; echo mine > {name}/f")).succeeded();
    let ran = fixture
        .exec(&format!("ls -d /tmp/realm-test*; cat {name}/f {name}.host; rm -r {name} {name}.host; ls /tmp | grep realm-test"));
    assert_eq!(fixture.host(&format!("cat {name}.host; rm {name}.host; test ! -e {name}")), "private\n");
    assert_eq!(ran.stdout, format!("{name}\nmine\n"));
}

#[test]
fn file_tools_and_commands_share_temp_files_and_leave_none_that_the_host_would_trust() {
    let fixture = fixture();
    let name = format!("/tmp/realm-test-{}", fixture.long_sleep());
    let calls = [
        json!({ "write": { "path": format!("{name}.tool"), "content": "tool" } }),
        json!({ "exec": { "script": format!("cp {name}.tool {name}; mkdir {name}-$UID {name}-other; rmdir {name}-other") } }),
        json!({ "read": { "path": name } }),
    ];
    let lines = calls.map(|call| {
        json!({ "jsonrpc": "2.0", "id": 1, "method": "_realm/tool", "params": call }).to_string()
    });
    fixture.write("calls", lines.join("\n") + "\n");
    let seen = fixture.host(&format!("(cat calls; until grep -q sha256.*truncated ../out; do sleep 0.05; done) | $REALM acp > ../out; cat ../out; rm {name} {name}.tool; ! rmdir {name}-$UID"));
    assert!(
        seen.contains(r#""content":"tool""#) && seen.matches("Read-only file system").count() == 1,
        "{seen}"
    );
}

#[test]
fn a_cache_shows_the_hosts_files_and_keeps_its_changes_to_itself() {
    let fixture = fixture();
    fixture.host("mkdir -p ~/.cargo/registry/a/b; echo host > ~/.cargo/registry/a/b/f");
    fixture.exec("cd ~/.cargo/registry; echo realm >> a/b/f; echo new > a/b/g").succeeded();
    let kept = fixture.host("cd ~/.cargo/registry/a/b; cat *; echo later > h");
    assert_eq!(kept, "host\n");
    assert_eq!(fixture.exec("cat ~/.cargo/registry/a/b/*").succeeded(), "host\nrealm\nnew\nlater\n");
}

#[test]
fn a_server_keeps_the_address_that_it_asked_for_and_is_not_on_the_hosts() {
    let fixture = fixture();
    let serve = r#"
import socket, fcntl, struct, subprocess, sys
if sys.argv[1:]:
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
    host = socket.create_server(("127.0.0.1", 8001))
    sys.exit(subprocess.call([sys.argv[1], "exec", "--", "python3", __file__]))
with socket.socket() as probe:
    probe.bind(("", 0)); free = probe.getsockname()
socket.socket().bind(free)
for _ in range(2):
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).bind("\0lock")
for family, address in [(socket.AF_INET, ("127.0.0.1", 8001)), (socket.AF_UNIX, "s"), (socket.AF_UNIX, b"\0a")]:
    server = socket.socket(family); server.bind(address); server.listen()
    client = socket.socket(family); client.connect(address); client.send(b"hi")
    print(server.getsockname() == client.getpeername() == address, server.accept()[0].recv(2).decode())"#;
    fixture.write("serve.py", serve);
    assert_eq!(fixture.host("unshare -Urnpf --mount-proc python3 serve.py $REALM"), "True hi\n".repeat(3));
}

#[test]
fn nothing_outlives_the_realm_process_or_its_supervisor() {
    for depth in [0, 1] {
        let fixture = fixture();
        let sleep = fixture.long_sleep();
        fixture.exec(&format!("setsid sleep {sleep} >/dev/null 2>&1 & ! kill -STOP $PPID")).succeeded();
        eventually("it sleeps", || sleepers(&sleep) == 1);
        let realm = fixture.realm_pid();
        let supervisor = fixture.read(format!("/proc/{realm}/task/{realm}/children")).trim().parse().unwrap();
        kill([realm, supervisor][depth], Signal::KILL);
        eventually("it is gone", || sleepers(&sleep) == 0);
    }
}

#[test]
fn calls_give_what_the_kernel_gives() {
    let fixture = Fixture::new();
    fixture.set_policy("namespaces = false");
    fixture.write("kernel.py", include_str!("kernel.py"));
    let (outside, inside) =
        (fixture.host("python3 kernel.py"), fixture.exec("python3 kernel.py").succeeded());
    let differences: Vec<_> =
        outside.lines().zip(inside.lines()).filter(|(one, other)| one != other).collect();
    assert!(differences.is_empty() && outside.len() == inside.len(), "{differences:#?}");
}
