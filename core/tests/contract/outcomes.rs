use realm_core::{
    Code, Entry, EntryKind, ExecReply, JobReply, ListReply, Outcome, ReadReply, Refusal, Reply, RetryReply,
    Settings, State, Timestamp, WriteReply, display_status,
};
use serde_json::{Value, json};

#[track_caller]
fn assert_ok(ok: Reply, expected: Value) {
    assert_eq!(json!(Outcome::Ok { ok, warning: None }), json!({"ok": expected}));
}

#[test]
fn exec_gives_its_exit_code_and_output_or_its_job() {
    let reply =
        ExecReply { exit_code: 3, stdout: "out".into(), stderr: "err".into(), ..ExecReply::default() };
    assert_ok(
        Reply::Exec(reply),
        json!({"exitCode": 3, "stdout": "out", "stderr": "err", "truncated": false}),
    );
    assert_ok(
        Reply::Exec(ExecReply { truncated: true, stdout_path: Some("/log".into()), ..ExecReply::default() }),
        json!({"exitCode": 0, "stdout": "", "stderr": "", "truncated": true, "stdoutPath": "/log"}),
    );
    assert_ok(Reply::Job(JobReply { pid: 7, log_path: "/log".into() }), json!({"pid": 7, "logPath": "/log"}));
}

#[test]
fn file_tools_give_content_hashes_and_entries() {
    assert_ok(
        Reply::Read(ReadReply { content: "a".into(), sha256: "ff".into(), truncated: true, bytes: 9 }),
        json!({"content": "a", "sha256": "ff", "truncated": true, "bytes": 9}),
    );
    assert_ok(
        Reply::Write(WriteReply { bytes: 9, sha256: "ff".into(), not_undoable: Vec::new() }),
        json!({"bytes": 9, "sha256": "ff"}),
    );
    let entries = vec![Entry { path: "src".into(), kind: EntryKind::Dir }];
    assert_ok(
        Reply::List(ListReply { entries, truncated: false }),
        json!({"entries": [{"path": "src", "kind": "dir"}], "truncated": false}),
    );
}

#[test]
fn retry_gives_the_status_and_says_whether_anything_changed() {
    let status = display_status(&State::new(Settings::default(), Timestamp::UNIX_EPOCH));
    let mut expected = json!({
        "label": "realm disconnected",
        "degraded": false,
        "state": "unbound",
        "mode": "required",
        "reason": "not started",
        "lastTransitionAt": "1970-01-01T00:00:00Z",
    });
    assert_ok(Reply::Status(status.clone()), expected.clone());
    expected["changed"] = json!(false);
    expected["note"] = json!("nothing changed: retry acts only on a realm that is unbound or in error");
    assert_ok(Reply::Retry(RetryReply::new(status, false)), expected);
}

#[test]
fn a_warning_stands_beside_the_result_and_a_refusal_stands_alone() {
    let warned = Outcome::Ok { ok: json!({}), warning: Some("careful".into()) };
    assert_eq!(json!(warned), json!({"ok": {}, "warning": "careful"}));
    let refused: Outcome = Outcome::Refused { refused: Refusal::new(Code::LockConflict, "busy") };
    assert_eq!(
        json!(refused),
        json!({"refused": {"code": "LOCK_CONFLICT", "message": "busy", "retryable": true}})
    );
    assert!(refused.is_refused() && !warned.is_refused());
}

#[test]
fn the_published_codes_keep_their_names_and_say_whether_to_try_again() {
    let passing = "REALM_UNBOUND REALM_NOT_ACTIVE REALM_STOPPING STARTUP_BUDGET_EXCEEDED SANDBOX_UNAVAILABLE \
                   LOCK_CONFLICT TOOL_TIMEOUT AUDIT_WRITE_FAILED";
    let lasting = "SCHEMA_INVALID POLICY_DENIED PATH_ESCAPE CREDENTIAL_PATH_DENIED EGRESS_DENIED RULE_VIOLATED \
                   LIMIT_EXCEEDED NOT_FOUND";
    for (names, retryable) in [(passing, true), (lasting, false)] {
        for name in names.split(' ') {
            let code: Code = serde_json::from_value(json!(name)).unwrap();
            assert_eq!((code.to_string().as_str(), code.is_retryable()), (name, retryable));
        }
    }
}
