use realm_core::{Call, Class, Code, Tool};
use serde_json::{Value, json};

#[track_caller]
fn assert_refused(call: Value, cause: &str) {
    let refusal = Call::parse(&call).err();
    assert!(
        refusal.as_ref().is_some_and(|it| {
            it.code == Code::SchemaInvalid && !it.retryable && it.message.contains(cause)
        }),
        "{call} should be refused for {cause:?}, but got {refusal:?}"
    );
}

#[test]
fn every_documented_argument_is_accepted_and_kept() {
    for (name, args) in [
        ("exec", json!({"argv": ["true"]})),
        ("exec", json!({"script": "ls | wc", "cwd": "src", "env": {"A": "b=c"}, "stdin": "\0"})),
        ("exec", json!({"argv": ["sleep", ""], "timeoutMs": 1, "background": true})),
        ("read", json!({"path": "a"})),
        ("read", json!({"path": "/a", "offset": 0, "limit": 10, "maxBytes": 100})),
        ("write", json!({"path": "a", "content": ""})),
        ("write", json!({"path": "a", "edits": [{"old": "x", "new": ""}], "ifMatchSha256": "0f".repeat(32)})),
        ("list", json!({})),
        ("list", json!({"path": "src", "depth": 2})),
        ("status", json!({})),
        ("retry", json!({})),
    ] {
        let call = Call::parse(&json!({name: args})).unwrap();
        assert_eq!(call.tool().name(), name);
        let mut kept = json!(call)[name].take();
        kept.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        assert_eq!(kept, args);
    }
}

#[test]
fn a_call_is_a_map_with_one_known_key() {
    for call in [
        json!(null),
        json!("status"),
        json!([{"status": {}}]),
        json!({}),
        json!({"status": {}, "retry": {}}),
        json!({"status": null}),
        json!({"read": ["a", 0, 1, 2]}),
    ] {
        assert_refused(call, "a map with one key");
    }
    assert_refused(json!({"delete": {}}), "`delete`");
}

#[test]
fn unknown_keys_are_refused_by_name() {
    for tool in Tool::ALL {
        assert_refused(json!({tool.name(): {"sudo": true}}), "unknown field `sudo`");
    }
    assert_refused(json!({"exec": {"argv": ["true"], "timeout_ms": 1}}), "`timeoutMs`");
    assert_refused(
        json!({"write": {"path": "a", "edits": [{"old": "x", "new": "y", "all": true}]}}),
        "`all`",
    );
}

#[test]
fn a_missing_or_mistyped_argument_is_named() {
    assert_refused(json!({"read": {}}), "missing field `path`");
    assert_refused(json!({"read": {"path": "a", "offset": -1}}), "read.offset");
    assert_refused(json!({"exec": {"argv": "ls"}}), "exec.argv");
    assert_refused(json!({"exec": {"argv": ["ls", 1]}}), "exec.argv[1]");
    assert_refused(json!({"exec": {"argv": ["ls"], "timeoutMs": 0}}), "exec.timeoutMs");
    assert_refused(json!({"list": {"depth": 0}}), "list.depth");
}

#[test]
fn exec_needs_one_command_that_the_kernel_can_take() {
    for (args, cause) in [
        (json!({}), "either `argv` or `script`"),
        (json!({"argv": ["ls"], "script": "ls"}), "either `argv` or `script`"),
        (json!({"argv": []}), "at least the program"),
        (json!({"script": "env", "env": {"": "x"}}), "a name in `env`"),
        (json!({"script": "env", "env": {"A=B": "x"}}), "a name in `env`"),
        (json!({"script": "env", "env": {"A": "\0"}}), "NUL"),
        (json!({"script": "\0"}), "NUL"),
        (json!({"argv": ["ls", "\0"]}), "NUL"),
        (json!({"argv": ["ls"], "cwd": "\0"}), "NUL"),
    ] {
        assert_refused(json!({"exec": args}), cause);
    }
}

#[test]
fn write_needs_content_or_real_edits_and_a_well_formed_hash() {
    assert_refused(json!({"write": {"path": "a", "edits": [["x", "y"]]}}), "each edit is a map");
    for (args, cause) in [
        (json!({"path": "a"}), "either `content` or `edits`"),
        (
            json!({"path": "a", "content": "", "edits": [{"old": "x", "new": "y"}]}),
            "either `content` or `edits`",
        ),
        (json!({"path": "a", "edits": []}), "at least one edit"),
        (json!({"path": "a", "edits": [{"old": "", "new": "y"}]}), "`old` cannot be empty"),
        (json!({"path": "a", "content": "", "ifMatchSha256": "abc"}), "64 hexadecimal digits"),
        (json!({"path": "a", "content": "", "ifMatchSha256": "g".repeat(64)}), "64 hexadecimal digits"),
    ] {
        assert_refused(json!({"write": args}), cause);
    }
}

#[test]
fn the_guard_sees_exec_and_write_as_mutations() {
    assert_eq!(
        Tool::ALL.map(|tool| (tool.name(), tool.class())),
        [
            ("exec", Class::Command),
            ("read", Class::Observe),
            ("write", Class::Change),
            ("list", Class::Observe),
            ("status", Class::Observe),
            ("retry", Class::Retry),
        ]
    );
}
