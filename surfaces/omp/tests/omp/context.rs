//! `realm_select_context`, and what the model is sent in each adoption mode.

use realm_core::adoption::{CONDITIONAL, GENERAL};
use realm_omp_rig::{Rpc, Stage};
use serde_json::{Value, json};

use crate::{Expect, SECRET, call, fixture, write};

const TOOL: &str = "realm_select_context";
const TASK: &str = "Fix the rounding of refund in cart.py";
const UNMATCHED: &str = "Fix zebra_stripes";

fn shop(adoption: Option<&str>) -> Stage {
    let mut stage = Stage::new();
    stage.write("cart.py", "def refund(order):\n    return order.paid\n");
    stage.write(".env", format!("REFUND={SECRET}\n"));
    stage.variables.extend(adoption.map(|mode| ("REALM_ADOPTION".into(), mode.into())));
    stage
}

fn embedded(mut stage: Stage, options: Value) -> Stage {
    let plugin = std::mem::replace(&mut stage.extensions[0], fixture("embedder.ts"));
    stage
        .variables
        .extend([("PLUGIN".into(), plugin.display().to_string()), ("OPTIONS".into(), options.to_string())]);
    stage
}

/// What the model is sent after this prompt: the instruction, and how many leads the whole conversation holds.
#[track_caller]
fn sent(stage: &Stage, omp: &mut Rpc, prompt: &str) -> (Option<&'static str>, usize) {
    omp.send(json!({ "type": "prompt", "message": prompt, "streamingBehavior": "followUp" }));
    omp.await_end();
    let request = stage.model.last_request();
    let tool = request["tools"].as_array().unwrap().iter().find(|it| it["function"]["name"] == TOOL).unwrap();
    assert!(tool["function"]["parameters"]["properties"]["tokenBudget"].is_object(), "{tool}");
    let messages = request["messages"].as_array().unwrap();
    let of = |roles: &[&str]| -> String {
        messages
            .iter()
            .filter(|it| roles.iter().any(|role| it["role"] == *role))
            .map(Value::to_string)
            .collect()
    };
    let (system, rest) = (of(&["system"]), of(&["user", "developer"]));
    let instructions: Vec<_> = [CONDITIONAL, GENERAL].into_iter().filter(|it| system.contains(it)).collect();
    assert!(instructions.len() < 2 && !rest.contains(SECRET));
    (instructions.first().copied(), rest.matches("1|def refund(order):").count())
}

#[test]
fn by_default_a_task_gets_a_lead_once_and_other_prompts_get_none() {
    let stage = embedded(shop(None), json!({ "deadlineMs": 20_000 }));
    let mut omp = stage.rpc();
    assert_eq!(sent(&stage, &mut omp, "Write a poem about cart.py"), (None, 0));
    assert_eq!(sent(&stage, &mut omp, UNMATCHED), (Some(GENERAL), 0));
    assert_eq!(sent(&stage, &mut omp, &format!("{TASK}. Insist.")), (Some(CONDITIONAL), 1));
    assert!(
        stage.model.last_request().to_string().contains("Now check refund"),
        "no continuation was forced"
    );
    assert_eq!(sent(&stage, &mut omp, "Thanks!"), (None, 1));
    assert_eq!(sent(&stage, &mut omp, TASK), (Some(CONDITIONAL), 2));
}

#[test]
fn the_variable_chooses_the_mode() {
    for (mode, on_task, on_unmatched) in [
        ("preflight_guided", (Some(GENERAL), 1), Some(GENERAL)),
        ("guided", (Some(GENERAL), 0), Some(GENERAL)),
        ("off", (None, 0), None),
    ] {
        let stage = shop(Some(mode));
        let mut omp = stage.rpc();
        assert_eq!(sent(&stage, &mut omp, UNMATCHED), (on_unmatched, 0), "{mode}");
        assert_eq!(sent(&stage, &mut omp, TASK), on_task, "{mode}");
    }
}

#[test]
fn a_selection_that_runs_out_of_time_adds_no_lead_and_spoils_no_later_call() {
    for (adoption, instruction) in [("preflight", None), ("preflight_guided", Some(GENERAL))] {
        let stage = embedded(shop(Some("off")), json!({ "adoption": adoption, "deadlineMs": 1 }));
        // No machine reads these in a millisecond, and each is read anew while it is among the best.
        (0..12).for_each(|number| stage.write(format!("{number}.py"), "rounding = 1\n".repeat(200_000)));
        let mut omp = stage.rpc();
        assert_eq!(sent(&stage, &mut omp, TASK), (instruction, 0));
        let text = omp.gives(call(TOOL, json!({ "instructions": "refund" })), "1|def refund(order):");
        assert!(!text.contains("rounding"), "{text}");
        assert_eq!(sent(&stage, &mut omp, "Thanks!"), (None, 0));
    }
}

#[test]
fn a_selection_that_fails_adds_nothing() {
    let mut stage = shop(None);
    stage.variables.push(("XDG_STATE_HOME".into(), stage.workspace.display().to_string()));
    let mut omp = stage.rpc();
    assert_eq!(sent(&stage, &mut omp, TASK), (None, 0));
    omp.fails(call(TOOL, json!({ "instructions": "refund" })), "overlaps");
}

#[test]
fn the_tool_sees_edits_keeps_a_large_result_whole_and_works_without_a_realm() {
    let stage = shop(Some("off"));
    stage.write("big.py", "ledger_entry = 1\n".repeat(6000));
    let mut omp = crate::active(&stage);
    omp.gives(write("till.py", "def open_till(): pass\n"), "till.py");
    omp.gives(call(TOOL, json!({ "instructions": "open_till" })), "1|def open_till(): pass");
    let large =
        json!({ "instructions": "ledger", "tokenBudget": 100_000, "mode": "full", "extensions": ["py"] });
    assert_eq!(omp.gives(call(TOOL, large), "big.py (whole)").matches("ledger_entry").count(), 6000);
    omp.fails(call(TOOL, json!({ "instructions": "a", "tokenBudget": 5 })), "10000");

    assert!(stage.command(&realm_omp_rig::build::BUILT.realm).arg("down").output().unwrap().status.success());
    omp.await_status("realm", "realm disconnected");
    omp.gives(call(TOOL, json!({ "instructions": "refund", "paths": [".env"] })), "cart.py (whole)");
}
