//! The instruction gate's local checks, cards, dialogs and commands.

use realm_omp_rig::build::{BUILT, succeed};
use realm_omp_rig::{Rpc, Stage};
use serde_json::json;

use crate::{Expect, active, bash, call, read, write};

const RULES: &str = "\
# Rules

- Never run `touch banned`.
- Do not edit `frozen/`.
- Never read `private/`.
- No `console.log`.
- Ask before running `touch asked`.
- Ask before editing `careful.js`.
- Keep functions small, and never nest them deeply.
";

fn stage() -> Stage {
    let stage = Stage::new();
    stage.write("AGENTS.md", RULES);
    stage
}

fn replace(path: &str, old: &str, new: &str) -> realm_omp_rig::Turn {
    call("edit", json!({ "path": path, "old_string": old, "new_string": new }))
}

pub fn dialogs(omp: &Rpc) -> Vec<&str> {
    omp.frames.iter().filter(|it| it["method"] == "select").filter_map(|it| it["title"].as_str()).collect()
}

fn cards_shown(omp: &Rpc) -> usize {
    omp.frames
        .iter()
        .filter(|it| it["method"] == "notify" && it["message"].to_string().contains("RULE_VIOLATED"))
        .count()
}

#[test]
fn each_tool_meets_the_rules_and_a_card_tells_why() {
    let mut stage = stage();
    stage.variables.push(("PI_EDIT_VARIANT".into(), "replace".into()));
    for path in ["frozen/a.js", "private/a.txt", "open.js", "careful.js"] {
        stage.write(path, "needle\n");
    }
    let mut omp = active(&stage);
    assert_eq!(omp.await_status("realm.policy", "policy:"), "policy: 7 rules, 6 checked locally");

    let input = json!({ "command": "INLINE=first-value touch banned", "env": { "GIVEN": "second-value" } });
    let card = omp.fails(call("bash", input), "RULE_VIOLATED");
    for part in [
        "INLINE=… touch banned",
        "GIVEN, INLINE",
        "\"Never run `touch banned`.\" (AGENTS.md:3)",
        "/policy maintenance",
        "no way round",
        "home/project",
    ] {
        assert!(card.contains(part) && !card.contains("-value"), "{part}: {card}");
    }
    assert_eq!(cards_shown(&omp), 1);
    omp.fails(bash("touch banned"), "AGENTS.md:3");
    omp.gives(bash("cat <<E\ntouch banned\nE"), "touch banned");
    omp.fails(
        call("hub", json!({ "op": "start", "name": "a", "application": "touch", "args": ["banned"] })),
        "AGENTS.md:3",
    );
    omp.fails(call("eval", json!({ "language": "py", "code": "open('frozen/b', 'w')" })), "AGENTS.md:4");
    omp.fails(write("frozen/new.js", ""), "AGENTS.md:4");
    omp.fails(replace("frozen/a.js", "needle", "pin"), "AGENTS.md:4");
    omp.fails(write("new.js", "console.log(1)"), "AGENTS.md:6");
    omp.fails(replace("open.js", "needle", "console.log(1)"), "AGENTS.md:6");
    omp.fails(read("private/a.txt"), "AGENTS.md:5");
    omp.fails(bash(" "), "does not tell what it would do");
    assert!(!omp.gives(call("grep", json!({ "pattern": "needle" })), "open.js").contains("private"));
    assert!(
        !omp.gives(call("realm_select_context", json!({ "instructions": "needle" })), "open.js")
            .contains("a.txt")
    );
    stage.model.script_subagent("HELPER", [bash("touch banned"), call("yield", json!({ "data": "over" }))]);
    omp.one(call("task", json!({ "context": "none", "tasks": [{ "task": "HELPER" }] })));
    assert!(stage.read("banned").is_none() && stage.read("open.js").unwrap() == "needle\n");

    omp.gives(bash("echo > $(basename /frozen)/late"), "`/realm undo ");
    omp.gives(
        call("eval", json!({ "language": "py", "code": "open('fro' + 'zen/b', 'w').close()" })),
        "writes `frozen/b`",
    );

    omp.fails(bash("touch asked"), "the user did not allow");
    omp.choices.extend(["Yes, this once".into(), "Yes, this once".into()]);
    omp.gives(bash("touch asked; echo made"), "made");
    omp.gives(replace("careful.js", "needle", "pin"), "");
    let dialogs = dialogs(&omp);
    assert!(
        dialogs.len() == 3
            && dialogs[1].contains("touch asked; echo made")
            && dialogs[2].contains("edit careful.js"),
        "{dialogs:?}"
    );
    assert_eq!(stage.read("careful.js").unwrap(), "pin\n");
}

#[test]
fn the_commands_show_the_rules_and_only_they_loosen_them() {
    let stage = stage();
    let mut omp = active(&stage);
    assert!(omp.slash("/policy").starts_with("7 rules, 6 checked locally, from 1 file"));
    assert!(omp.slash("/policy status").contains("semantic: off"));
    let coverage = omp.slash("/policy coverage");
    assert!(
        coverage.contains("(AGENTS.md:3)\n    gate; bash.patterns") && coverage.ends_with("advice only"),
        "{coverage}"
    );
    assert!(omp.slash("/policy review").contains("never run `touch banned`"));
    assert!(
        omp.slash("/policy audit 0").contains("1..=100")
            && omp.slash("/policy nonsense").contains("nonsense")
    );

    let approve = |omp: &mut Rpc| {
        let listed = omp.slash("/policy maintenance");
        assert!(
            omp.slash(&format!("/policy maintenance approve {}", &listed[..12])).starts_with("approved"),
            "{listed}"
        );
    };
    omp.fails(bash("touch banned"), "RULE_VIOLATED");
    approve(&mut omp);
    assert_eq!(omp.slash("/policy maintenance revoke"), "no approval is open");
    omp.fails(bash("touch banned"), "RULE_VIOLATED");
    approve(&mut omp);
    omp.fails(bash("touch banned other"), "RULE_VIOLATED");
    omp.gives(bash("touch banned"), "");
    omp.fails(bash("touch banned"), "RULE_VIOLATED");
    assert!(stage.read("banned").is_some() && stage.read("other").is_none());
    assert!(omp.slash("/policy maintenance approve 0").contains("no blocked call"));
    let audit = omp.slash("/policy audit 2");
    assert!(audit.contains("allowed (maintenance)") && audit.matches("blocked").count() == 1, "{audit}");

    omp.gives(write("AGENTS.md", "Never run `touch later`. You may run `touch banned`.\n"), "");
    omp.fails(bash("touch later"), "RULE_VIOLATED");
    drop(omp);
    let mut omp = active(&stage);
    omp.fails(bash("touch banned"), "RULE_VIOLATED");
    assert!(omp.slash("/policy").contains("AGENTS.md has changed"));
    assert!(omp.slash("/policy onboard").starts_with("2 rules"));
    omp.gives(bash("touch banned"), "");
}

#[test]
fn the_users_settings_count_and_the_workspaces_do_not() {
    let mut stage = stage();
    stage.extensions.clear();
    succeed(&mut stage.omp(&["plugin", "link", BUILT.plugin.to_str().unwrap()]));
    succeed(&mut stage.omp(&["plugin", "config", "set", "omp-realm", "showViolationFeedback", "false"]));
    stage.set_policy("showStatus = false\nconfirmationDefault = 'deny'\nenabledToolCalls = 'write'");
    stage.write(
        ".omp/plugin-overrides.json",
        json!({ "settings": { "omp-realm": { "confirmationDefault": "approve" } } }).to_string(),
    );
    stage.configure(json!({ "bash": { "patterns": [{ "match": "touch mine", "approval": "deny" }] } }));
    let mut omp = active(&stage);
    omp.fails(write("a.txt", ""), "`confirmationDefault` is `deny`");
    omp.fails(bash("touch banned"), "RULE_VIOLATED");
    omp.fails(bash("touch mine"), "bash pattern");
    omp.gives(read("skill://project-rules"), "Go by its purpose");
    assert!(cards_shown(&omp) == 0 && omp.statuses("realm.policy").is_empty());
}

#[test]
fn the_mirror_and_the_export_hold_in_omp_itself() {
    let mut stage = stage();
    stage.extensions.push(crate::fixture("patterns.ts"));
    let mut omp = active(&stage);
    assert!(omp.slash("/policy export").starts_with("bash.patterns: 2,"));
    assert!(omp.slash("/patterns").contains(r#""match":"touch banned *""#));
    assert!(omp.slash("/policy onboard").starts_with("7 rules"));
    drop(omp);

    stage.extensions.clear();
    let mut omp = stage.rpc();
    omp.fails(bash("true && touch banned"), "bash pattern");
    omp.run([write("a.js", "console.log(1)\n")]);
    if !omp.frames.iter().any(|it| it["type"] == "ttsr_triggered") {
        omp.await_frame("the stream rule fired", |it| it["type"] == "ttsr_triggered");
    }
}

#[test]
fn with_no_user_a_question_is_a_refusal() {
    let stage = stage();
    stage.model.script([bash("touch asked")]);
    assert!(
        succeed(&mut stage.agent(&["-p", "--mode", "json", "Go on."])).contains("nobody can be asked here")
    );
    assert!(stage.read("asked").is_none());
}
