//! `realm exec` at a terminal.
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod support;

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use rustix::pty::OpenptFlags;
use rustix::termios::{Winsize, tcsetwinsize};
use support::{Fixture, eventually};

/// A script that runs outside, on a terminal that the test types into.
struct Screen {
    master: File,
    shown: String,
    shell: Child,
}

impl Screen {
    fn new(fixture: &Fixture, script: &str) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = rustix::pty::openpt(flags).unwrap();
        rustix::pty::unlockpt(&master).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        tcsetwinsize(&master, Winsize { ws_row: 31, ws_col: 97, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let end = || rustix::pty::ioctl_tiocgptpeer(&master, flags).unwrap();
        let mut shell = fixture.command("setsid");
        let shell = shell
            .args(["--ctty", "bash", "-c", script])
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        Self { master: master.into(), shown: String::new(), shell }
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        eventually(&format!("the screen shows {text:?}"), || {
            let _ = self.master.read_to_string(&mut self.shown);
            self.shown.contains(text)
        });
    }

    fn type_in(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.shell.kill().and_then(|()| self.shell.wait());
    }
}

#[test]
fn the_command_gets_a_controlling_terminal_of_the_same_size() {
    let fixture = Fixture::new();
    let inside =
        "trap \"stty size\" WINCH; stty size < /dev/tty; until read word; do :; done; echo got $word";
    let mut screen = Screen::new(&fixture, &format!("$REALM exec -- sh -c '{inside}'"));
    screen.expect("31 97\r\n");
    tcsetwinsize(&screen.master, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    screen.expect("40 120\r\n");
    screen.type_in("it\r");
    screen.expect("it\r\ngot it\r\n");
}

#[test]
fn control_c_interrupts_and_the_terminal_is_put_back() {
    let fixture = Fixture::new();
    let script = "before=$(stty -g); $REALM exec -- sh -c 'echo ready; exec sleep 60'; echo status $?; [ $before = $(stty -g) ] && echo restored";
    let mut screen = Screen::new(&fixture, script);
    screen.expect("ready");
    screen.type_in("\x03");
    screen.expect("status 130\r\nrestored");
}

#[test]
fn in_a_pipeline_output_stays_a_pipe_and_typing_still_arrives() {
    let fixture = Fixture::new();
    let mut screen =
        Screen::new(&fixture, "$REALM exec -- sh -c 'test -t 1 || echo piped; cat; echo ended' | tr a-z A-Z");
    screen.type_in("typed\r\x04");
    screen.expect("PIPED\r\nTYPED\r\nENDED\r\n");
}

#[test]
fn a_process_left_behind_cannot_read_what_is_typed_later() {
    let fixture = Fixture::new();
    let inside = "trap \"\" HUP; exec 3<&0; cat <&3 > stolen &";
    let mut screen = Screen::new(
        &fixture,
        &format!("$REALM exec -- sh -c '{inside}'; echo back; read one; read two; echo got $one $two"),
    );
    screen.expect("back");
    screen.type_in("pass\rword\r");
    screen.expect("got pass word");
    assert_eq!(fixture.host("touch stolen; cat stolen"), "");
}

#[test]
fn a_command_can_open_terminals_of_its_own() {
    assert!(Fixture::new().exec("script -qec tty /dev/null").succeeded().starts_with("/dev/pts/"));
}

#[test]
fn a_rule_that_wants_the_user_asked_prompts_at_the_terminal() {
    let fixture = Fixture::new();
    fixture.write("AGENTS.md", "Ask before running `touch`.");
    let script = "$REALM exec -- touch refused; echo first $?; $REALM exec -- touch allowed; echo second $?";
    let mut screen = Screen::new(&fixture, script);
    screen.expect("Action: touch refused");
    screen.type_in("\n");
    screen.expect("first 125");
    screen.expect("Action: touch allowed");
    screen.type_in("y\n");
    screen.expect("second 0");
    assert!(fixture.exists("allowed") && !fixture.exists("refused"));
}
