//! Realm under load, and on a machine where things go wrong.
#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a helper that fails, fails its test")]

#[path = "../mcp/client.rs"]
mod client;
mod limits;
mod mishaps;
mod races;
mod saved;
mod stored;
mod storm;
#[path = "../support/mod.rs"]
mod support;

use client::{Client, request, tool_call};
use serde_json::{Value, json};
use support::{Fixture, run};

/// A client of one surface.
enum Caller<'a> {
    Mcp(Client),
    Acp(Client),
    /// Runs commands alone.
    Cli(&'a Fixture),
}

impl Caller<'_> {
    fn mcp(fixture: &Fixture) -> Self {
        let mut client = Client::spawn(fixture.realm(&["mcp"]));
        client.initialize("2025-11-25");
        Self::Mcp(client)
    }

    /// Fails unless the very next message is this call's answer.
    fn call(&mut self, id: usize, tool: &str, input: Value) -> Value {
        match self {
            Self::Mcp(client) => {
                client.ask(&tool_call(id, tool, input))["result"]["structuredContent"].take()
            }
            Self::Acp(client) => {
                client.ask(&request(id, "_realm/tool", json!({ tool: input })))["result"].take()
            }
            Self::Cli(fixture) => match fixture.exec(input["script"].as_str().unwrap_or("true")) {
                // A command that loses its realm may print an error of its own first.
                ran if ran.status == 125 => {
                    let said = ran.stderr.split_once("realm: ").map(|(_, said)| said);
                    json!({ "refused": { "code": said.and_then(|it| it.split(": ").next()), "message": ran.stderr } })
                }
                ran => json!({ "ok": { "exitCode": ran.status } }),
            },
        }
    }
}

fn verify_audit_log(fixture: &Fixture) {
    run(&mut fixture.realm(&["log", "--verify"])).succeeded();
}
