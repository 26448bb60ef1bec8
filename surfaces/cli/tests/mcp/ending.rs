//! However a call, the server or the realm ends, no process of a command is left.

use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use crate::client::{Client, tool_call};
use crate::support::{Fixture, eventually, kill};
use crate::{VERSION, connect, outcome, wait_for_label};

/// A running command and its child in a session of its own. Both hold a lock, which is free only once both
/// are dead.
struct Tree(File);

impl Tree {
    fn start(fixture: &Fixture, client: &mut Client, name: &str, background: bool) -> Self {
        let script = format!(
            "exec 9>{name}; flock 9; trap '' TERM HUP; setsid sh -c 'touch {name}.up; exec sleep 600' & sleep 600"
        );
        client.send(&tool_call(name, "exec", json!({"script": script, "background": background})));
        eventually("the command has started", || fixture.exists(format!("{name}.up")));
        let tree = Self(File::open(fixture.workspace.join(name)).unwrap());
        assert!(tree.is_alive());
        tree
    }

    fn is_alive(&self) -> bool {
        self.0.try_lock().is_err()
    }

    fn wait_for_death(&self) {
        eventually("every process of the command has ended", || !self.is_alive());
    }
}

#[test]
fn cancelling_kills_that_command_alone_and_it_gets_no_reply() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let cancelled = Tree::start(&fixture, &mut client, "cancelled", false);
    let other = Tree::start(&fixture, &mut client, "other", false);
    let params = json!({"requestId": "cancelled"});
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    cancelled.wait_for_death();
    assert_eq!(outcome(&mut client, "exec", json!({"argv": ["true"]}))["ok"]["exitCode"], 0);
    assert!(other.is_alive());
    assert!(client.finish().iter().all(|reply| reply["id"] == "other"));
}

#[test]
fn closing_stdin_answers_what_ends_promptly_and_kills_the_rest() {
    let fixture = Fixture::new();
    let mut client = connect(&fixture);
    let slow = Tree::start(&fixture, &mut client, "slow", false);
    client.send(&tool_call("prompt", "exec", json!({"argv": ["echo", "done"]})));
    let [prompt, cancelled] = &client.finish()[..] else { panic!("each call has one reply") };
    assert_eq!(prompt["result"]["structuredContent"]["ok"]["stdout"], "done\n");
    assert_eq!(cancelled["id"], "slow");
    assert_eq!(cancelled["result"]["structuredContent"]["refused"]["code"], "REALM_STOPPING");
    assert!(!slow.is_alive());
}

#[test]
fn killing_the_server_ends_its_commands_and_not_those_of_another_client() {
    let fixture = Fixture::new();
    let (mut killed, mut other) = (connect(&fixture), connect(&fixture));
    let orphaned = Tree::start(&fixture, &mut killed, "orphaned", false);
    let kept = Tree::start(&fixture, &mut other, "kept", false);
    killed.server.kill().unwrap();
    orphaned.wait_for_death();
    assert_eq!(outcome(&mut other, "exec", json!({"argv": ["true"]}))["ok"]["exitCode"], 0);
    assert!(kept.is_alive());
}

#[test]
fn killing_the_realm_ends_all_in_it_and_the_client_recovers_by_itself() {
    let fixture = Fixture::new();
    fixture.host(r#"cp "$REALM" ~/realm"#);
    let mut server = fixture.command(fixture.home.join("realm"));
    server.arg("mcp");
    let mut client = Client::spawn(server);
    client.initialize(VERSION);
    wait_for_label(&mut client, "realm active");
    let job = Tree::start(&fixture, &mut client, "job", true);
    assert_eq!(client.receive()["id"], "job");
    let command = Tree::start(&fixture, &mut client, "command", false);

    // Holds back the new realm, which could otherwise be up before this test has seen the gap.
    fixture.host("chmod -x ~/realm");
    kill(fixture.realm_pid(), Signal::KILL);
    let lost = client.receive();
    assert_eq!(lost["result"]["structuredContent"]["refused"]["code"], "SANDBOX_UNAVAILABLE", "{lost}");
    wait_for_label(&mut client, "realm disconnected");
    job.wait_for_death();
    command.wait_for_death();

    fixture.host("chmod +x ~/realm");
    wait_for_label(&mut client, "realm active");
    assert_eq!(outcome(&mut client, "exec", json!({"argv": ["echo", "back"]}))["ok"]["stdout"], "back\n");
}
