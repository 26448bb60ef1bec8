//! `realm-record`, as someone who reports a bug uses it.

use std::fs::{self, File};

use realm_conformance::surfaces::MCP;
use realm_conformance::transcript::Transcript;
use realm_conformance::{World, hold_to, hosts};
use realm_omp_rig::build::{BUILT, succeed};
use serde_json::{Value, json};

/// Returns what the host was told, and the transcript's text.
fn record(world: &World, calls: &[Value]) -> (String, String) {
    let line = |(index, call)| {
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": format!("mine-{index}"), "method": "realm/tool", "params": call})
        )
    };
    world.stage.write("../input", calls.iter().enumerate().map(line).collect::<String>());
    let file = world.stage.home.join("bug.jsonl");
    let mut recorder = world.stage.command(hosts::recorder());
    recorder.arg(&file).arg(&BUILT.realm).arg("acp").env("SERVICE_TOKEN", "opaque-value");
    let told = succeed(recorder.stdin(File::open(world.stage.home.join("input")).unwrap()));
    (told, fs::read_to_string(file).unwrap())
}

#[test]
fn a_recording_has_no_path_time_id_or_secret_and_the_host_gets_them_all() {
    let world = World::new();
    world.stage.write("notes", "password = hunter2-sesame\nopaque-value\n");
    let missing = world.stage.workspace.join("missing");
    let with_key = json!({"exec": {"argv": [], "env": {"API_KEY": "plain"}}});
    let calls = [
        json!({"status": {}}),
        json!({"read": {"path": "notes"}}),
        json!({"read": {"path": missing}}),
        with_key,
    ];
    let (told, recorded) = record(&world, &calls);
    for private in [world.stage.home.to_str().unwrap(), "Z\"", "mine-1", "hunter2-sesame", "opaque-value"] {
        assert!(told.contains(private) && !recorded.contains(private), "{private}:\n{told}\n{recorded}");
    }
    assert!(recorded.contains("<workspace>/missing") && !recorded.contains("plain"), "{recorded}");
}

#[test]
fn a_recording_replays_elsewhere_with_the_users_policy() {
    let world = World::new();
    world.stage.set_policy("mode = \"off\"");
    let (told, _) = record(&world, &[json!({"write": {"path": "a", "content": ""}})]);
    assert!(told.contains("POLICY_INVALID"), "{told}");
    let transcript = Transcript::load(&world.stage.home.join("bug.jsonl"));
    transcript.replay(World::new()).unwrap();
    hold_to(&transcript.script(), |run| transcript.agrees_with(run), &[&MCP]).unwrap();
}
