//! What the terminal interface shows.

use realm_omp_rig::Stage;
use serde_json::json;

use crate::{WHERE, call};

#[test]
fn omp_02_03_the_screen_shows_the_label_and_the_command_as_written() {
    let stage = Stage::new();
    let mut omp = stage.tui();
    let screen = omp.await_text("🟢 ✓ realm active");
    assert!(!screen.contains("realm disconnected") && screen.contains("self-test"), "{screen}");

    let command = format!("{WHERE}; test -t 0 && echo \"on a $A\"; echo x > ~/escaped; echo x > made.txt");
    stage
        .model
        .script([call("bash", json!({ "command": command, "pty": true, "env": { "A": "terminal" } }))]);
    omp.enter("Go on.");
    // Until the result is drawn, the terminal's own window covers the transcript.
    omp.await_text("Wall:");
    let screen = omp.await_text("on a terminal");
    assert!(screen.contains(WHERE) && screen.contains("inside") && !screen.contains("REALM_"), "{screen}");
    assert!(stage.read("made.txt").is_some() && stage.read("../escaped").is_none());

    stage.set_policy("mode = 'off'");
    omp.enter("/realm status");
    omp.await_text("🔴 ✗ realm disconnected");
    omp.await_text("POLICY_INVALID");
}

#[test]
fn the_screen_shows_an_undo() {
    let stage = Stage::new();
    stage.write("src/main.rs", "fn main() {}\n");
    let mut omp = stage.tui();
    omp.await_text("🟢 ✓ realm active");
    stage.model.script([call("bash", json!({ "command": "rm -rf src" }))]);
    omp.enter("Tidy up the project.");
    omp.await_text("Wall:");
    omp.enter("/realm undo 1");
    let screen = omp.await_text("added   src/main.rs");
    println!("{screen}");
    assert!(screen.contains("undid 1: rm -rf src") && stage.read("src/main.rs").is_some(), "{screen}");
}
