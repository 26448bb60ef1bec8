//! The time to run `true`, and to start.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::{Client, initialize, tool_call};
use crate::measure::{self, Times, interleave, process};
use crate::stage::{Home, MCP_VERSION, Stage, connect};

const EXEC_TRUE: [&str; 3] = ["exec", "--", "true"];

pub struct CommandTimes {
    pub bare: Times,
    pub bubblewrap: Times,
    pub codex: Times,
    pub srt: Times,
    pub warm_mcp: Times,
    pub warm_cli: Times,
    pub cold_mcp: Times,
    pub cold_cli: Times,
    pub reply: Times,
    pub node_reply: Times,
}

pub fn measure(stage: &Stage, rounds: usize) -> CommandTimes {
    let mut warm = connect(stage.realm(Home::Warm, &["mcp"]));
    let then_down = |took| {
        stage.realm_down(Home::Cold);
        took
    };
    let [bare, bubblewrap, codex, srt, warm_mcp, warm_cli, cold_mcp, cold_cli, reply, node_reply] =
        interleave(
            rounds,
            [
                &mut || process(stage.bare()),
                &mut || process(stage.bubblewrap()),
                &mut || process(stage.codex()),
                &mut || process(stage.srt()),
                &mut || exec_true(&mut warm),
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
    CommandTimes { bare, bubblewrap, codex, srt, warm_mcp, warm_cli, cold_mcp, cold_cli, reply, node_reply }
}

pub fn exec_true(client: &mut Client) -> Duration {
    let (took, result) = measure::call(client, &tool_call(1, "exec", json!({"argv": ["true"]})));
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
