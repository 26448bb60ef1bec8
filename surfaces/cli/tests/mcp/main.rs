//! `realm mcp` from the outside, with a real sandbox behind it.

#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a helper that fails, fails its test")]

mod bad_input;
mod client;
mod ending;
mod protocol;
mod rules;
mod selection;
mod stdio;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};

use client::{Client, tool_call};
use support::Fixture;

const VERSION: &str = "2025-11-25";

fn spawn(fixture: &Fixture) -> Client {
    Client::spawn(fixture.realm(&["mcp"]))
}

/// A client that has shaken hands, with a realm that is active.
fn connect(fixture: &Fixture) -> Client {
    let mut client = spawn(fixture);
    client.initialize(VERSION);
    wait_for_label(&mut client, "realm active");
    client
}

fn outcome(client: &mut Client, tool: &str, arguments: Value) -> Value {
    client.ask(&tool_call("call", tool, arguments))["result"]["structuredContent"].take()
}

fn wait_for_label(client: &mut Client, label: &str) {
    support::eventually(label, || outcome(client, "status", json!({}))["ok"]["label"] == label);
}
