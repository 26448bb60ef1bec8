use serde_json::json;

use crate::{Tools, read, script, write};

#[test]
fn every_call_is_recorded_and_a_mutation_before_it_runs() {
    let tools = Tools::new();
    for call in [write("f", "x"), read("f"), read("../out"), json!({ "delete": {} }), script("exit 4")] {
        tools.call(call);
    }
    let describe = |entry: &serde_json::Value| {
        let tool = entry["call"].as_object().unwrap().keys().next().unwrap().clone();
        format!("{tool} {} {}", entry["event"], entry["outcome"]["refused"]["code"])
            .replace(['"'], "")
            .replace(" null", "")
    };
    let expected = "write admitted, write answered, read answered, read answered PATH_ESCAPE, \
                    delete answered SCHEMA_INVALID, exec admitted, exec answered";
    assert_eq!(tools.fixture.audit().iter().map(describe).collect::<Vec<_>>().join(", "), expected);
}

#[test]
fn secrets_and_contents_stay_out_of_the_log() {
    let tools = Tools::new();
    tools.ok(script("API_TOKEN=hunter2 echo opaque-launcher-value visible"));
    tools.ok(json!({ "exec": { "argv": ["true", "--password", "hunter2"], "env": { "A": "hunter2" }, "stdin": "hunter2" } }));
    tools.ok(write("f", "hunter2"));
    tools.ok(read("f"));

    tools.refused(json!({ "exec": { "script": "cat f; sleep 60", "timeoutMs": 200 } }));
    let log = tools.fixture.read(tools.fixture.state().join("audit.jsonl"));
    assert!(log.contains("visible") && !log.contains("hunter2") && !log.contains("opaque"), "{log}");
}

#[test]
fn no_mutation_runs_without_its_entry() {
    let tools = Tools::new();
    tools.ok(write("f", "old"));
    let log = tools.fixture.state().join("audit.jsonl");
    std::fs::remove_file(&log).unwrap();
    std::os::unix::fs::symlink("/dev/full", &log).unwrap();
    assert_eq!(tools.refused(write("f", "new")), "AUDIT_WRITE_FAILED");
    assert_eq!(tools.refused(script("echo new > f")), "AUDIT_WRITE_FAILED");
    let outcome = tools.call(read("f"));
    assert!(outcome["ok"]["content"] == "old" && outcome["warning"].is_string(), "{outcome}");
}
