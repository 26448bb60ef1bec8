//! Stdio of the kinds that the other tests' sockets do not cover.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write, pipe};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;

use rustix::fs::{OFlags, fcntl_getfl};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use serde_json::json;

use crate::VERSION;
use crate::client::{initialize, parse, request, tool_call};
use crate::support::{Fixture, eventually};

fn is_blocking(fd: impl AsFd) -> bool {
    !fcntl_getfl(fd).unwrap().contains(OFlags::NONBLOCK)
}

#[test]
fn regular_files_work_and_the_last_line_needs_no_line_feed() {
    let fixture = Fixture::new();
    let (input, output) = (fixture.home.join("input"), fixture.home.join("output"));
    fs::write(&input, format!("{}\n{}", initialize(VERSION), tool_call(1, "status", json!({})))).unwrap();
    let mut server = fixture.realm(&["mcp"]);
    server.stdin(File::open(input).unwrap()).stdout(File::create(&output).unwrap());
    assert!(server.status().unwrap().success());
    let output = fs::read_to_string(output).unwrap();
    let replies: Vec<_> = output.lines().map(|line| parse(line.as_bytes())).collect();
    assert_eq!(replies.len(), 2);
    assert_eq!(replies[1]["result"]["structuredContent"]["ok"]["mode"], "required");
}

#[test]
fn no_input_is_no_output() {
    let fixture = Fixture::new();
    let ran = fixture.realm(&["mcp"]).stdin(Stdio::null()).output().unwrap();
    assert!(ran.status.success() && ran.stdout.is_empty() && ran.stderr.is_empty(), "{ran:?}");
}

#[test]
fn an_input_that_cannot_be_read_is_an_error() {
    let fixture = Fixture::new();
    let ran = fixture.realm(&["mcp"]).stdin(File::open(&fixture.home).unwrap()).output().unwrap();
    assert_eq!(ran.status.code(), Some(125));
    assert!(String::from_utf8_lossy(&ran.stderr).contains("Is a directory"), "{ran:?}");
}

#[test]
fn a_full_pipe_holds_up_no_call_and_pipes_stay_blocking() {
    let fixture = Fixture::new();
    let ((stdin, mut input), (output, stdout)) = (pipe().unwrap(), pipe().unwrap());
    let mut command = fixture.realm(&["mcp"]);
    let mut server =
        command.stdin(stdin.try_clone().unwrap()).stdout(stdout.try_clone().unwrap()).spawn().unwrap();
    let mut replies = BufReader::new(output).split(b'\n').map(|line| parse(&line.unwrap()));

    let content = "many words\n".repeat(20_000);
    fixture.write("large", &content);
    writeln!(input, "{}", initialize(VERSION)).unwrap();
    assert_eq!(replies.next().unwrap()["id"], 0);
    writeln!(input, "{}", tool_call(1, "read", json!({"path": "large"}))).unwrap();
    eventually("the pipe fills", || rustix::io::ioctl_fionread(&stdout).unwrap() >= 4096);
    writeln!(input, "{}", tool_call(2, "write", json!({"path": "made", "content": ""}))).unwrap();
    eventually("the second call has run", || fixture.exists("made"));
    assert!(is_blocking(stdin) && is_blocking(stdout));

    assert_eq!(replies.next().unwrap()["result"]["structuredContent"]["ok"]["content"], content);
    assert_eq!(replies.next().unwrap()["id"], 2);
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_terminal_works_and_stays_blocking() {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let user = File::from(openpt(flags).unwrap());
    unlockpt(&user).unwrap();
    let terminal: OwnedFd = ioctl_tiocgptpeer(&user, flags).unwrap();
    let mut settings = tcgetattr(&terminal).unwrap();
    settings.local_modes.remove(LocalModes::ECHO);
    tcsetattr(&terminal, OptionalActions::Now, &settings).unwrap();

    let fixture = Fixture::new();
    let share = || terminal.try_clone().unwrap();
    let mut server = fixture.realm(&["mcp"]).stdin(share()).stdout(share()).spawn().unwrap();
    let mut replies = BufReader::new(&user).split(b'\n').map(|line| parse(&line.unwrap()));
    writeln!(&user, "{}\n{}", initialize(VERSION), request(1, "tools/list", json!({}))).unwrap();
    assert_eq!(replies.nth(1).unwrap()["result"]["tools"][0]["name"], "exec");
    assert!(is_blocking(&terminal));

    let control_d = b"\x04";
    (&user).write_all(control_d).unwrap();
    assert!(server.wait().unwrap().success());
}

#[test]
fn the_server_ends_quietly_when_nobody_listens() {
    let fixture = Fixture::new();
    let (_, stdout) = pipe().unwrap();
    let mut server = fixture.realm(&["mcp"]).stdin(Stdio::piped()).stdout(stdout).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    // Asked again and again, since a child of another test may hold the closed end for a moment.
    eventually("the server ends", || {
        let _ = writeln!(input, "{}", request(1, "ping", json!({})));
        server.try_wait().unwrap().is_some()
    });
    assert!(server.wait().unwrap().success());
}
