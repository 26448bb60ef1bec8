//! A warm `status` on each protocol: what a call costs when it has no work to do.

use serde_json::{Value, json};

use crate::client::{Client, request, tool_call};
use crate::measure::{self, Times, interleave};
use crate::stage::{Home, Stage, connect};

/// Through MCP, and through ACP.
pub fn measure(stage: &Stage, rounds: usize) -> [Times; 2] {
    let mut mcp = connect(stage.realm(Home::Warm, &["mcp"]));
    let mut acp = Client::spawn(stage.realm(Home::Warm, &["acp"]));
    // A command waits until the realm is active.
    measure::call(&mut mcp, &tool_call(1, "exec", json!({"argv": ["true"]})));
    measure::call(&mut acp, &request(1, "_realm/tool", json!({"exec": {"argv": ["true"]}})));

    let status = |client: &mut Client, request: Value, label| {
        let (took, result) = measure::call(client, &request);
        assert_eq!(result.pointer(label).unwrap(), "realm active");
        took
    };
    let times = interleave(
        rounds,
        [
            &mut || status(&mut mcp, tool_call(1, "status", json!({})), "/structuredContent/ok/label"),
            &mut || status(&mut acp, request(1, "_realm/tool", json!({"status": {}})), "/ok/label"),
        ],
    );
    mcp.finish();
    acp.finish();
    stage.realm_down(Home::Warm);
    times
}
