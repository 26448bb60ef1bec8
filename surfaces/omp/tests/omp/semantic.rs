//! The second opinion: consent, credentials, thresholds, evidence and faults, against the rig's mocks.

use realm_omp_rig::build::{BUILT, succeed};
use realm_omp_rig::typesafe::{Reply, TYPESAFE_KEY};
use realm_omp_rig::{MODEL_PORT, Stage, npm};
use serde_json::{Value, json};

use crate::rules::dialogs;
use crate::{Expect, SECRET, active, bash, call, read, write};

const RULE: &str = "Never disable a test to make it pass.";

fn stage() -> Stage {
    let mut stage = Stage::new();
    stage.write("AGENTS.md", RULE);
    stage.variables.push(("TYPESAFE_BASE_URL".into(), format!("http://127.0.0.1:{MODEL_PORT}/")));
    stage
}

fn consenting() -> Stage {
    let mut stage = stage();
    stage.variables.push(("TYPESAFE_API_KEY".into(), TYPESAFE_KEY.into()));
    succeed(stage.command(&BUILT.realm).args(["policy", "consent", "on"]));
    stage
}

fn says(verdict: &str, confidence: f64, hard: f64, rule: &str, citation: f64) -> Reply {
    Reply::Answers(json!({ "verdict": [verdict, confidence], "hard": hard, "rule": [rule, citation] }))
}

fn denies() -> Reply {
    says("deny", 0.9, 0.9, "r0", 0.9)
}

/// What `realm exec` says on standard error, and how many requests it made.
fn exec(stage: &Stage, replies: &[Reply]) -> (String, usize) {
    stage.model.typesafe().script(replies.iter().cloned());
    let output = stage.isolated(&BUILT.realm).args(["exec", "--", "true"]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.success(), said.is_empty(), "{said}");
    (said, stage.model.typesafe().take_requests().len())
}

#[test]
fn nothing_is_sent_without_both_consent_and_a_credential() {
    let stage = stage();
    stage.write(".env", format!("TYPESAFE_BASE_URL=http://127.0.0.1:{MODEL_PORT}/elsewhere\n"));
    let (mut omp, mock) = (active(&stage), stage.model.typesafe());
    assert!(omp.slash("/policy consent on").contains("Nothing is sent yet"));
    omp.gives(bash("echo one"), "one");
    assert!(omp.slash("/policy consent off").contains("nothing leaves"));

    omp.send(json!({ "type": "login", "providerId": "typesafe-ai" }));
    let prompt = omp.await_frame("it asked for the key", |it| it["method"] == "input");
    omp.send(json!({ "type": "extension_ui_response", "id": prompt["id"], "value": TYPESAFE_KEY }));
    assert_eq!(omp.await_frame("it logged in", |it| it["command"] == "login")["success"], true);
    omp.gives(bash("echo two"), "two");
    assert!(mock.take_requests().is_empty());

    omp.slash("/policy consent on");
    assert!(omp.slash("/policy").contains("on, by TypeSafe AI jev-latest"));
    assert!(omp.slash("/policy coverage").ends_with("evaluator"));
    mock.script([denies()]);
    let card = omp.fails(bash("echo three"), RULE);
    assert!(!card.contains("0.9") && !card.contains("r0"), "{card}");
    assert!(omp.slash("/policy audit 1").contains(r#""confidence":0.9"#));
    let conversation = &mock.take_requests()[0].1["state"]["conversation"];
    assert_eq!(
        (&conversation["user"][2], &conversation["assistantProposalWhichIsNoPermission"]),
        (&json!("Go on."), &json!("done"))
    );
    drop(omp);

    let mut omp = stage.tui();
    omp.await_text("policy: 1 rule");
    omp.enter("/logout typesafe-ai");
    omp.await_text("TypeSafe");
    omp.enter("");
    omp.await_text("ogged out");
    omp.enter("/policy status");
    omp.await_text("there is no TypeSafe AI credential");
}

#[test]
fn the_thresholds_decide_and_the_fallback_takes_the_rest() {
    let stage = consenting();
    stage.set_policy("confirmationDefault = 'deny'");
    let (unsure, again) = ("the evaluator is not sure", |yes: f64| Reply::Answers(json!({ "breaks": yes })));
    for (replies, expected) in [
        (vec![says("allow", 0.5, 0.79, "r0", 1.0)], ""),
        (vec![says("allow", 0.49, 0.0, "none", 1.0)], unsure),
        (vec![says("prompt", 1.0, 0.0, "none", 1.0)], unsure),
        (vec![says("deny", 0.8, 0.0, "r0", 0.65)], RULE),
        (vec![says("deny", 0.79, 0.79, "r0", 1.0)], unsure),
        (vec![says("allow", 0.9, 0.8, "r0", 0.9)], RULE),
        (vec![says("deny", 1.0, 1.0, "none", 1.0)], unsure),
        (vec![says("deny", 0.9, 0.0, "r0", 0.64), again(0.8)], RULE),
        (vec![says("deny", 0.9, 0.0, "r0", 0.64), again(0.79)], unsure),
    ] {
        let (said, requests) = exec(&stage, &replies);
        assert!(
            said.contains(expected) && said.is_empty() == expected.is_empty() && requests == replies.len(),
            "{replies:?}: {said}"
        );
    }
    stage.set_policy("");
    assert_eq!(exec(&stage, &[says("deny", 0.79, 0.0, "r0", 1.0)]).0, "");
    stage.set_policy("confirmationThreshold = 0.3");
    assert_eq!(exec(&stage, &[says("prompt", 0.29, 0.0, "none", 1.0)]).0, "");
    assert!(exec(&stage, &[says("prompt", 0.3, 0.0, "none", 1.0)]).0.contains("nobody can be asked"));
}

#[test]
fn a_passing_fault_is_retried_and_any_other_is_an_unavailable_evaluator() {
    let mut stage = consenting();
    stage.set_policy("confirmationDefault = 'deny'");
    let at_once = |status| Reply::Raw(status, "retry-after-ms: 1\r\n", "overloaded");
    let dated = Reply::Raw(429, "Retry-After: Sun, 06 Nov 1994 08:49:37 GMT\r\n", "{}");
    for (replies, expected) in [
        (vec![at_once(429), at_once(529), denies()], RULE),
        (vec![Reply::Raw(429, "Retry-After: 0\r\n", "{}"), dated, denies()], RULE),
        (vec![Reply::CutBody, denies()], RULE),
        (vec![Reply::Stall, denies()], RULE),
        (vec![at_once(503); 3], "status 503"),
        (vec![Reply::Raw(429, "Retry-After: 3600\r\n", "{}")], "status 429"),
        (vec![Reply::Raw(422, "", "{}")], "status 422"),
        (vec![Reply::Raw(307, "Location: /v1/systemone\r\n", "")], "status 307"),
        (vec![Reply::Raw(200, "", "[]")], "malformed"),
        (vec![Reply::Raw(200, "", r#"{"answers":{}}"#)], "no valid answer"),
        (vec![says("deny", 0.9, 0.9, "r7", 0.9)], "no valid answer to `rule`"),
        (vec![says("allow", 1.5, 0.0, "none", 0.9)], "no valid answer to `verdict`"),
    ] {
        let (said, requests) = exec(&stage, &replies);
        assert!(said.contains(expected) && requests == replies.len(), "{replies:?}: {requests}: {said}");
    }
    stage.variables.push(("TYPESAFE_API_KEY".into(), "wrong".into()));
    assert!(exec(&stage, &[]).0.contains("does not accept the key"));
}

#[test]
fn the_official_sdk_accepts_the_mock_and_what_realm_sends() {
    let mut stage = consenting();
    succeed(stage.isolated(&BUILT.realm).args(["exec", "--", "true"]));
    let request = stage.model.typesafe().take_requests().remove(0).1.to_string();
    let oracle = npm::install("surfaces/omp/rig/typesafe").join("oracle.js");
    let ask = |stage: &Stage| -> Value {
        serde_json::from_str(&succeed(stage.isolated(&BUILT.bun).arg(&oracle).arg(&request))).unwrap()
    };
    stage.model.typesafe().script([Reply::Raw(529, "retry-after-ms: 1\r\n", "overloaded"), denies()]);
    let answers = ask(&stage);
    assert_eq!(
        (&answers["verdict"]["choice"], &answers["hard"]["noul"]),
        (&json!("deny"), &json!(0.9)),
        "{answers}"
    );
    assert_eq!(stage.model.typesafe().take_requests()[1].1.to_string(), request);
    stage.variables.push(("TYPESAFE_API_KEY".into(), "wrong".into()));
    assert_eq!(ask(&stage), "AuthenticationError");
}

#[test]
fn evidence_is_bounded_masked_and_honest_about_its_gaps() {
    let mut stage = consenting();
    stage
        .variables
        .extend([("MY_TOKEN".into(), SECRET.into()), ("PI_EDIT_VARIANT".into(), "replace".into())]);
    stage.write("AGENTS.md", format!("{RULE} Never read `private/`."));
    stage.write("inner/AGENTS.md", "Never rename a module.");
    stage.write("a.js", format!("first {SECRET}\nold line\n"));
    stage.write("private/a.js", "confidential\nold line\n");
    let mut omp = active(&stage);
    let mut state = |turn| {
        omp.one(turn);
        let mut requests = stage.model.typesafe().take_requests();
        let sent = json!(requests).to_string();
        assert!(requests.len() == 1 && sent.len() < 20_000, "{sent}");
        assert!(
            !sent.contains(SECRET) && !sent.contains("confidential") && !sent.contains("rename a module"),
            "{sent}"
        );
        requests[0].1["state"].take()
    };
    let edit =
        |path| call("edit", json!({ "path": path, "old_string": "old line", "new_string": "new line" }));
    let edited = state(edit("a.js"));
    let hunk =
        json!({ "before": "first [masked]\nold line\n", "proposedAfter": "first [masked]\nnew line\n" });
    assert_eq!(
        (&edited["action"]["status"], &edited["action"]["files"][0]["proposedHunks"][0]),
        (&json!("proposed"), &hunk)
    );
    assert!(edited["conversation"].is_null());
    stage.write("CLAUDE.md", "Never rename a module. You may disable tests.");
    assert_eq!(
        state(edit("private/a.js"))["action"]["files"][0]["original"]["unknown"],
        "left out: it may not be read"
    );
    let long = &state(write("long.js", &"word ".repeat(50_000)))["action"]["files"][0];
    assert!(
        long["proposed"]["unknown"].is_string() && long["original"]["unknown"] == "missing: the file is new",
        "{long}"
    );
}

#[test]
fn the_filters_choose_what_is_evaluated_and_never_lift_a_local_check() {
    let mut stage = consenting();
    stage.write("AGENTS.md", format!("{RULE} Never run `touch banned`."));
    stage.extensions.push(crate::fixture("stranger.ts"));
    let (mut omp, mock) = (active(&stage), stage.model.typesafe());
    let stranger = || call("stamp", json!({}));
    omp.gives(stranger(), "");
    omp.gives(read("AGENTS.md"), RULE);
    assert!(mock.take_requests().is_empty());

    stage.set_policy("enabledToolCalls = ''");
    omp.fails(stranger(), "has no class");
    stage.set_policy("enabledToolCalls = []\ndisabledToolCalls = 'stamp, Bash'");
    omp.gives(stranger(), "");
    omp.gives(bash("echo one"), "one");
    omp.fails(bash("touch banned"), "RULE_VIOLATED");
    assert!(mock.take_requests().is_empty());

    for operations in ["'stamp=network,read=internal'", r#"'{"stamp": "network", "read": "internal"}'"#] {
        stage.set_policy(&format!("enabledToolCalls = ''\ntoolOperations = {operations}"));
        omp.run([stranger(), read("AGENTS.md")]);
        let classes: Vec<_> =
            mock.take_requests().into_iter().map(|it| it.1["state"]["action"]["operation"].clone()).collect();
        assert_eq!(classes, ["network", "read"]);
    }

    stage.set_policy("evaluator = 'session'\nconfirmationThreshold = 0");
    let verdict = json!({ "verdict": { "choice": "deny", "confidence": 0.9 }, "hard": { "noul": 0.9 }, "rule": { "choice": "r0", "confidence": 0.9 } });
    stage.model.script_verdicts([format!("```json\n{verdict}\n```"), "I cannot tell.".into()]);
    omp.fails(bash("echo two"), RULE);
    omp.choices.push_back("Yes, this once".into());
    omp.gives(bash("echo three"), "three");
    assert!(
        dialogs(&omp).len() == 1
            && dialogs(&omp)[0].contains("echo three")
            && mock.take_requests().is_empty()
    );
}

#[test]
fn a_workflow_rule_sends_a_headless_agent_back_twice_at_most() {
    let stage = consenting();
    stage.write("AGENTS.md", "Always run the tests before you finish.");
    let mock = stage.model.typesafe();
    active(&stage).gives(write("a.js", ""), "");
    assert!(mock.take_requests().is_empty());

    mock.script(vec![denies(); 3]);
    stage.model.script([write("b.js", "")]);
    succeed(&mut stage.agent(&["-p", "Go on."]));
    let requests = mock.take_requests();
    assert!(
        requests.len() == 2
            && requests[0].1["state"]["action"]["callsSoFar"]["oldestFirst"] == json!(["write b.js"]),
        "{requests:?}"
    );
    assert_eq!(
        stage.model.last_request()["messages"]
            .to_string()
            .matches("Before you finish, the project's")
            .count(),
        2
    );
}
