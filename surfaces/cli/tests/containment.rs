//! What a command cannot do. Each attempt is first shown to work outside.

mod support;

use std::os::unix::net::UnixListener;

use support::{Fixture, run};

#[test]
fn the_real_home_is_absent_and_stays_unchanged() {
    let fixture = Fixture::new();
    fixture.host("mkdir ~/.ssh ~/other; for f in .ssh/id_ed25519 other/f .bashrc; do echo private > ~/$f; done; ln -s ~/other link");
    let reading = "cat ~/.ssh/* ~/other/f ../other/f link/f /proc/*/root$HOME/other/f 2>/dev/null || true";
    assert!(fixture.host(reading).contains("private"));
    assert_eq!(fixture.exec(reading).succeeded(), "");
    fixture.exec("echo x > ~/other/f; echo x > link/f; echo x >> ~/.bashrc; echo x > ../new");
    assert_eq!(fixture.host("cat ~/other/f ~/.bashrc; ls ~"), "private\nprivate\nother\nproject\n");
}

#[test]
fn the_system_is_read_only_even_for_root() {
    let fixture = Fixture::new();
    // `test -w` asks the kernel and changes nothing, whatever the answer.
    let writable = "for p in /usr /etc /etc/passwd /sys/kernel /proc/sys/kernel/core_pattern /proc/sysrq-trigger; do
                        test -w $p && echo $p; done; mkdir /new 2>/dev/null && echo /new; head -c1 /etc/shadow; true";
    assert_eq!(fixture.exec(writable).succeeded(), "");
}

#[test]
fn realms_own_state_and_policy_are_out_of_reach_even_beneath_a_shown_folder() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p ~/.nvm/config/realm; echo 'toolQueueMs = 1234' > ~/.nvm/config/realm/policy.toml; echo shown > ~/.nvm/f");
    let seen = fixture.host(
        "export XDG_STATE_HOME=~/.nvm/state XDG_CONFIG_HOME=~/.nvm/config
         $REALM exec -- sh -c 'cd ~/.nvm; find . ! -type d'; $REALM down > /dev/null",
    );
    assert_eq!(seen, "./f\n");
}

#[test]
fn a_workspace_that_holds_realms_state_or_policy_is_refused() {
    let fixture = Fixture::new();
    for variable in ["XDG_STATE_HOME", "XDG_CONFIG_HOME"] {
        let ran = run(fixture.realm(&["exec", "--", "true"]).env(variable, fixture.workspace.join("x")));
        assert!(ran.status == 125 && ran.stderr.contains(variable), "{ran:?}");
    }
    fixture.host("touch policy.toml; mkdir -p ~/.config/realm; ln -s $PWD/policy.toml ~/.config/realm");
    assert!(fixture.exec("true").stderr.contains("links into the workspace"));
}

#[test]
fn the_launchers_variables_and_descriptors_do_not_come_in() {
    let fixture = Fixture::new();
    let seen = fixture.host(
        "export API_TOKEN=private DATABASE_URL=private; exec 7< /etc/passwd
         $REALM exec -- sh -c 'env; cat /proc/*/environ 2>/dev/null; echo; echo fds $(ls /proc/self/fd)'",
    );
    assert!(
        seen.contains("LANG=C.UTF-8") && !seen.contains("private") && seen.ends_with("fds 0 1 2 3\n"),
        "{seen}"
    );
}

#[test]
fn a_file_given_as_input_cannot_be_reopened_for_writing() {
    let fixture = Fixture::new();
    let kept = fixture.host("echo keep > ~/f; ! $REALM exec -- sh -c 'echo x > /dev/stdin' < ~/f; cat ~/f");
    assert_eq!(kept, "keep\n");
    assert!(fixture.host("! $REALM exec -- ls /dev/stdin/ < ~ 2>&1").contains("a folder cannot be"));
}

#[test]
fn host_processes_are_invisible_and_the_keeper_cannot_be_inspected() {
    let fixture = Fixture::new();
    let mut host_process = fixture.command("sleep").arg(fixture.long_sleep()).spawn().unwrap();
    let seen = fixture.exec("cat /proc/*/cmdline; readlink /proc/$PPID/fd/* /proc/1/fd/*; true").succeeded();
    host_process.kill().and_then(|()| host_process.wait()).unwrap();
    assert!(!seen.contains(&fixture.long_sleep()) && !seen.contains("socket:"), "{seen}");
}

#[test]
fn no_new_user_namespace_or_mount_can_be_made() {
    let fixture = Fixture::new();
    fixture.host("unshare -Urm mount -t tmpfs none .");
    for attempt in ["unshare -U true", "mount -t tmpfs none .", "umount -l /tmp"] {
        assert_ne!(fixture.exec(attempt).status, 0, "{attempt}");
    }
}

#[test]
fn a_socket_of_the_host_is_absent_and_one_made_inside_works_across_commands() {
    let fixture = Fixture::new();
    let _listener = UnixListener::bind(fixture.root.path().join("host.sock")).unwrap();
    let connect =
        |path| format!("perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => shift) or exit 1' {path}");
    fixture.host(&connect("~/../host.sock"));
    assert_eq!(fixture.exec(&connect("~/../host.sock")).status, 1);
    let listen = "perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Local => q(s), Listen => 1); fork or $s->accept'";
    fixture.exec(&format!("{listen} >/dev/null 2>&1")).succeeded();
    fixture.exec(&connect("s")).succeeded();
}

#[test]
fn the_network_is_private_and_has_its_own_loopback() {
    let fixture = Fixture::new();
    fixture.write("listen.pl", "use IO::Socket; $s = IO::Socket::INET->new(LocalAddr => qq(127.0.0.1:$ARGV[0]), Listen => 9) or die; fork or sleep 60");
    fixture.write(
        "raise-loopback.pl",
        "socket S, 2, 2, 0; ioctl S, 0x8914, $up = pack('a16 s x22', 'lo', 1) or die",
    );
    // The mock and the realm both live in a network namespace of this test's own.
    fixture.write(
        "scenario.sh",
        "perl raise-loopback.pl; perl listen.pl 8001; : < /dev/tcp/127.0.0.1/8001
         $REALM exec -- bash -c '! : < /dev/tcp/127.0.0.1/8001'
         $REALM exec -- perl listen.pl 8002
         $REALM exec -- bash -c ': < /dev/tcp/127.0.0.1/8002'
         if : < /dev/tcp/127.0.0.1/8002; then exit 1; fi
         $REALM exec -- tail -n +2 /proc/net/route",
    );
    assert_eq!(fixture.host("unshare -Urnpf --mount-proc bash -e scenario.sh"), "");
}

#[test]
fn a_pair_of_sockets_is_of_no_other_family_than_one_socket() {
    let script =
        "python3 -c 'import socket; socket.socketpair(); print(1); socket.socketpair(socket.AF_TIPC)'";
    let ran = Fixture::new().exec(script);
    assert!(ran.stdout == "1\n" && ran.stderr.contains("Operation not permitted"), "{ran:#?}");
}
