//! What has no peer: history, the rules and context selection, as users call them.

use std::fs::File;
use std::time::Instant;

use serde_json::json;

use crate::client::{Client, request, tool_call};
use crate::measure::{self, interleave, process};
use crate::overview::Rows;
use crate::stage::{Home, Stage, connect};

const QUERY: &str = "Fix the comment in file7.js";

pub fn measure(stage: &Stage, rounds: usize) -> Rows {
    let (mut mcp, mut acp) =
        (connect(stage.realm(Home::Warm, &["mcp"])), Client::spawn(stage.realm(Home::Warm, &["acp"])));
    let realm = |arguments: &[&str]| process(stage.realm(Home::Warm, arguments));
    let change = || json!({"script": format!("echo {} > changed.txt", fastrand::u64(..))});
    let action = stage.home(Home::Warm).join("action.json");
    std::fs::write(&action, json!({"tool": "bash", "command": "cargo test && git status"}).to_string())
        .unwrap();
    realm(&["exec", "--", "touch", "changed.txt"]);

    let [by_mcp, by_acp, log, diff] = interleave(
        rounds,
        [
            &mut || measure::call(&mut mcp, &tool_call(1, "exec", change())).0,
            &mut || measure::call(&mut acp, &request(1, "_realm/tool", json!({"exec": change()}))).0,
            &mut || realm(&["log"]),
            &mut || realm(&["diff"]),
        ],
    );
    // All but the first look at the whole workspace.
    let [undo, check, cold, warm] = interleave(
        rounds.div_ceil(4),
        [
            &mut || realm(&["undo"]),
            &mut || {
                let mut check = stage.realm(Home::Warm, &["policy", "check"]);
                let began = Instant::now();
                assert!(check.stdin(File::open(&action).unwrap()).output().unwrap().status.success());
                began.elapsed()
            },
            &mut || realm(&["context", QUERY]),
            &mut || {
                measure::call(&mut mcp, &tool_call(1, "select_context", json!({"instructions": QUERY}))).0
            },
        ],
    );
    mcp.finish();
    acp.finish();
    stage.realm_down(Home::Warm);
    vec![
        ("a script that changes a file, MCP".into(), by_mcp),
        ("a script that changes a file, ACP".into(), by_acp),
        ("`realm log`".into(), log),
        ("`realm diff`".into(), diff),
        ("`realm undo`".into(), undo),
        ("`realm policy check`".into(), check),
        ("`realm context`".into(), cold),
        ("warm `select_context`, MCP".into(), warm),
    ]
}
