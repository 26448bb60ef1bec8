//! The five requirements: autostart, one label, reason and time, retry, and the guard.

use std::collections::BTreeMap;

use jiff::Timestamp;
use realm_omp_rig::build::{BUILT, succeed};
use realm_omp_rig::{Rpc, Stage};
use serde_json::{Value, json};

use crate::{Expect, WHERE, active, bash, call, device, fixture, read, write};

const ACTIVE: &str = "🟢 ✓ realm active";
const DISCONNECTED: &str = "🔴 ✗ realm disconnected";
const NO_BUDGET: &str = "startupBudgetMs = 0\n";

/// Each label with its reason, after checking that a time goes with it.
fn shown(omp: &Rpc) -> Vec<(&str, &str)> {
    let (labels, details) = (omp.statuses("realm"), omp.statuses("realm.detail"));
    assert_eq!(labels.len(), details.len());
    let (times, reasons): (Vec<_>, Vec<_>) = details.iter().map(|it| it.split_once(' ').unwrap()).unzip();
    assert!(times.iter().map(|it| it.parse::<Timestamp>().unwrap()).is_sorted());
    labels.into_iter().zip(reasons).collect()
}

#[test]
fn omp_01_02_03_the_realm_starts_by_itself_and_every_transition_shows_one_label_with_reason_and_time() {
    let stage = Stage::new();
    let mut omp = active(&stage);
    assert!(omp.slash("/realm status").starts_with(ACTIVE));
    let [(DISCONNECTED, connecting), (ACTIVE, _)] = shown(&omp)[..] else { panic!("{:?}", shown(&omp)) };
    assert!(connecting.contains("starting"), "{connecting}");
    assert!(omp.slash("/realm retry").contains("nothing changed"));
    assert!(omp.slash("/realm doctor").lines().all(|line| line.starts_with("ok ")));
    assert!(omp.slash("/realm sing").contains("status, retry, doctor"));
    assert_eq!(shown(&omp).len(), 2);

    let kill = "kill -9 $(cat ~/.local/state/realm/workspaces/*/realm.pid)";
    omp.send(json!({ "type": "bash", "command": kill }));
    omp.await_status("realm.detail", "the realm process has ended");
    omp.await_status("realm", ACTIVE);
    omp.gives(bash(WHERE), "inside");
    let labels: Vec<_> = shown(&omp).iter().skip(2).map(|it| it.0).collect();
    assert_eq!(labels, [DISCONNECTED, DISCONNECTED, ACTIVE], "{:?}", shown(&omp));

    succeed(stage.command(&BUILT.realm).arg("down"));
    omp.await_status("realm.detail", "realm down");
    omp.fails(bash("true"), "REALM_UNBOUND");
    assert!(omp.slash("/realm retry").starts_with(ACTIVE));
}

#[test]
fn omp_01_04_05_past_the_budget_mutations_are_blocked_until_a_retry() {
    let mut stage = Stage::new();
    stage.set_policy(NO_BUDGET);
    stage.write("a.txt", "old\n");
    stage.extensions.push(fixture("stranger.ts"));
    let server = json!({ "command": BUILT.realm, "args": ["mcp"] });
    stage.write("../.omp/agent/mcp.json", json!({ "mcpServers": { "other": server } }).to_string());
    stage.variables.push(("PI_EDIT_VARIANT".into(), "replace".into()));
    let mut omp = stage.rpc();
    omp.await_status("realm.detail", "STARTUP_BUDGET_EXCEEDED");
    assert!(shown(&omp).iter().all(|it| it.0 == DISCONNECTED));

    let edit = call("edit", json!({ "path": "a.txt", "old_string": "old", "new_string": "new" }));
    let mutations = [
        write("b.txt", ""),
        edit.clone(),
        bash("touch b.txt"),
        call("eval", json!({ "language": "py", "code": "open('b.txt', 'w')" })),
        call("hub", json!({ "op": "start", "name": "n", "application": "touch", "args": ["b.txt"] })),
        device("ast_edit", json!({ "ops": [{ "pat": "a", "out": "b" }], "paths": ["."] })),
        device("lsp", json!({ "action": "rename_file", "file": "a.txt", "new_name": "b.txt" })),
        device("mcp__other_status", json!({})),
        call("stamp", json!({})),
    ];
    for mutation in mutations {
        let text = omp.fails(mutation, "REALM_NOT_ACTIVE");
        assert!(text.contains("STARTUP_BUDGET_EXCEEDED") && text.contains("/realm retry"), "{text}");
    }
    assert_eq!((stage.read("b.txt"), stage.read("stamp.txt")), (None, None));
    omp.gives(read("a.txt"), "old");
    omp.gives(call("glob", json!({ "path": "*.txt" })), "a.txt");
    omp.gives(call("grep", json!({ "pattern": "old" })), "a.txt");
    assert!(omp.slash("/realm status").contains("STARTUP_BUDGET_EXCEEDED"));

    stage.set_policy("toolQueueMs = 60000");
    assert!(omp.slash("/realm retry").starts_with(ACTIVE));
    omp.gives(edit, "new");
    omp.gives(call("stamp", json!({})), "stamped");
    assert_eq!(stage.read("a.txt").as_deref(), Some("new\n"));

    let table: BTreeMap<String, BTreeMap<String, Vec<String>>> =
        serde_json::from_str(include_str!("../../tools.json")).unwrap();
    let classed: Vec<_> = table.into_values().flat_map(BTreeMap::into_values).flatten().collect();
    let listed = omp.slash("/every-tool");
    let mut tools: Vec<_> =
        listed.split(' ').filter(|it| *it != "stamp" && !it.starts_with("mcp__")).collect();
    tools.sort_unstable();
    tools.dedup();
    let mut classed: Vec<_> = classed.iter().map(String::as_str).collect();
    classed.sort_unstable();
    assert_eq!(classed, tools, "each of the pinned OMP's tools has one class");
}

#[test]
fn omp_05_in_advisory_mode_a_mutation_goes_ahead_with_a_warning_that_user_and_model_see() {
    let stage = Stage::new();
    stage.set_policy(&format!("{NO_BUDGET}mode = 'advisory'"));
    let mut omp = stage.rpc();
    omp.await_status("realm.detail", "STARTUP_BUDGET_EXCEEDED");
    omp.gives(write("a.txt", "a"), "realm: warning: realm disconnected");
    omp.fails(bash("echo b > b.txt; false"), "realm: warning: realm disconnected");
    omp.fails(write("~/c.txt", "c"), "PATH_ESCAPE");
    assert!(!omp.gives(read("a.txt"), "a").contains("warning"));
    let is_warning = |frame: &&Value| frame["method"] == "notify" && frame["notifyType"] == "warning";
    assert_eq!(omp.frames.iter().filter(is_warning).count(), 2);
    assert!(
        stage.read("a.txt").is_some() && stage.read("b.txt").is_some() && stage.read("../c.txt").is_none()
    );

    stage.set_policy("mode = 'advisory'\ntoolQueueMs = 60000");
    assert!(omp.slash("/realm retry").starts_with(ACTIVE));
    assert!(!omp.gives(bash(WHERE), "inside").contains("warning"));
    omp.gives(
        call("eval", json!({ "language": "js", "code": "1" })),
        "JavaScript eval acts outside the realm",
    );
    drop(omp);

    stage.set_policy(&format!("{NO_BUDGET}mode = 'advisory'"));
    stage.model.script([write("headless.txt", "")]);
    let headless = stage.agent(&["-p", "Go."]).output().unwrap();
    assert!(headless.status.success() && stage.read("headless.txt").is_some(), "{headless:?}");
    assert!(String::from_utf8_lossy(&headless.stderr).contains("realm: warning: realm disconnected"));
    assert!(
        stage.model.last_request()["messages"].to_string().contains("realm: warning: realm disconnected")
    );
}

#[test]
fn omp_02_05_a_degraded_realm_has_the_active_label_with_a_flag_and_blocks_mutations() {
    let stage = Stage::new();
    realm_omp_rig::hide_landlock();

    let mut omp = stage.rpc();
    assert_eq!(omp.await_status("realm", "realm active"), "🟡 ! realm active (degraded)");
    omp.await_status("realm.detail", "landlock");
    omp.fails(write("a.txt", ""), "REALM_NOT_ACTIVE");
    assert_eq!(stage.read("a.txt"), None);

    stage.set_policy("mode = 'advisory'");
    assert!(omp.gives(bash(WHERE), "inside").contains("realm: warning: realm active (degraded)"));
}
