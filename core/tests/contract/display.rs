//! What people read.

use std::io;
use std::path::Path;

use realm_core::{
    Code, Grant, Job, Kind, Refusal, Reverted, Settings, State, Status, Timestamp, Tool, UndoChange,
    UndoReply, display_status, first_checkpoint, printable,
};

#[test]
fn an_undo_tells_what_it_did_and_a_dry_run_lists_every_change() {
    let steps = [1, 2].map(|step| Reverted { step, call: "rm\n".into() }).into();
    let change = UndoChange { change: "added".into(), path: "a".into() };
    let notes = vec!["note".into()];
    let empty =
        UndoReply { step: Some(3), is_redo: false, steps, changes: Vec::new(), more_changes: 0, notes };
    assert_eq!(empty.to_string(), "undid 2: rm\\n\nundid 1: rm\\n\n  no file to change\nnote");
    let large = UndoReply { changes: vec![change; 23], more_changes: 4, is_redo: true, ..empty };
    for (step, verb, listed, more) in [(Some(3), "redid", 20, 7), (None, "would redo", 23, 4)] {
        let changes = "  added   a\n".repeat(listed);
        assert_eq!(
            UndoReply { step, ..large.clone() }.to_string(),
            format!("{verb} 2: rm\\n\n{verb} 1: rm\\n\n{changes}  and {more} more\nnote")
        );
    }
}

#[test]
fn a_status_has_its_label_its_jobs_and_its_progress() {
    let status = display_status(&State::new(Settings::default(), Timestamp::UNIX_EPOCH));
    assert_eq!(status.to_string(), "realm disconnected: not started");
    assert!(Status { degraded: true, ..status }.to_string().contains(" (degraded): "));
    let job = Job { pid: 7, command: "make".into(), started_at: Timestamp::UNIX_EPOCH, background: true };
    assert_eq!(job.to_string(), "7  background  since 1970-01-01T00:00:00Z  make");
    assert_eq!(first_checkpoint(9), "taking the first checkpoint, 9 files so far");
}

#[test]
fn a_grant_is_shown_as_it_must_be_typed() {
    assert_eq!("READ".parse(), Ok(Kind::Read));
    let shown = |path: &str| Grant::of_path(Kind::Read, Path::new(path)).map(|it| it.to_string());
    assert_eq!(shown("/a-1").as_deref(), Some("read /a-1"));
    assert_eq!(shown("/it's $a").as_deref(), Some(r"read '/it'\''s $a'"));
}

#[test]
fn text_cannot_steer_a_terminal() {
    assert_eq!(printable("é\x1b[0m\u{202e}"), r"é\u{1b}[0m\u{202e}");
}

#[test]
fn only_a_missing_file_is_not_found() {
    let code = |kind: io::ErrorKind| Refusal::io(Path::new("a"), &kind.into()).code;
    assert_eq!(
        [io::ErrorKind::NotFound, io::ErrorKind::IsADirectory].map(code),
        [Code::NotFound, Code::IoFailed]
    );
}

#[test]
fn each_tool_has_a_description_of_its_own() {
    let descriptions = std::collections::HashSet::from(Tool::ALL.map(Tool::description));
    assert_eq!(descriptions.len(), Tool::ALL.len());
}
