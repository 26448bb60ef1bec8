//! The time to run `true`, and to start.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::{Client, initialize, request, tool_call};
use crate::measure::{self, interleave, process};
use crate::nono;
use crate::overview::Rows;
use crate::stage::{Home, MCP_VERSION, Stage, connect};

const EXEC_TRUE: [&str; 3] = ["exec", "--", "true"];

const NAMES: [&str; 12] = [
    "bare spawn",
    "nono-py",
    "bubblewrap",
    "Codex",
    "srt",
    "warm `exec`, MCP",
    "warm `exec`, ACP",
    "warm `realm exec`",
    "cold start, MCP",
    "cold `realm exec`",
    "first MCP reply",
    "first MCP reply, Node",
];

pub fn measure(stage: &Stage, rounds: usize) -> Rows {
    let (mut nono, mut acp) = (nono::start(stage), Client::spawn(stage.realm(Home::Warm, &["acp"])));
    let mut warm = connect(stage.realm(Home::Warm, &["mcp"]));
    let then_down = |took| {
        stage.realm_down(Home::Cold);
        took
    };
    let times = interleave(
        rounds,
        [
            &mut || process(stage.bare()),
            &mut || nono::exec_true(&mut nono),
            &mut || process(stage.bubblewrap()),
            &mut || process(stage.codex()),
            &mut || process(stage.srt()),
            &mut || exec_true(&mut warm),
            &mut || {
                let (took, result) = measure::call(
                    &mut acp,
                    &request(1, "_realm/tool", json!({"exec": {"argv": ["/bin/true"]}})),
                );
                assert_eq!(result["ok"]["exitCode"], 0, "{result}");
                took
            },
            &mut || process(stage.realm(Home::Warm, &EXEC_TRUE)),
            &mut || then_down(first_result(stage.realm(Home::Cold, &["mcp"]))),
            &mut || then_down(process(stage.realm(Home::Cold, &EXEC_TRUE))),
            &mut || {
                let (took, mut client) = first_reply(stage.realm(Home::Cold, &["mcp"]));
                // A realm that is still starting could outlive `realm down`, and the next start would be warm.
                exec_true(&mut client);
                client.finish();
                then_down(took)
            },
            &mut || first_reply(stage.node_server()).0,
        ],
    );
    warm.finish();
    acp.finish();
    NAMES.into_iter().map(String::from).zip(times).collect()
}

pub fn exec_true(client: &mut Client) -> Duration {
    let (took, result) = measure::call(client, &tool_call(1, "exec", json!({"argv": ["/bin/true"]})));
    assert_eq!(result["structuredContent"]["ok"]["exitCode"], 0, "{result}");
    took
}

fn first_reply(server: Command) -> (Duration, Client) {
    let began = Instant::now();
    let mut client = Client::spawn(server);
    let reply = client.ask(&initialize(MCP_VERSION));
    let took = began.elapsed();
    assert_eq!(reply["result"]["protocolVersion"], MCP_VERSION, "{reply}");
    (took, client)
}

fn first_result(server: Command) -> Duration {
    let began = Instant::now();
    let mut client = connect(server);
    exec_true(&mut client);
    let took = began.elapsed();
    client.finish();
    took
}
