//! Who made a change, and what is said when that cannot be known.

use realm_history::Selection;

use crate::{Names, Stage, only};

#[test]
fn what_changes_while_two_calls_run_belongs_to_neither_alone() {
    let mut stage = Stage::new("");
    let first = stage.begin();
    stage.host("touch early");
    let second = stage.begin();
    stage.host("touch both");
    stage.end(first);
    stage.host("touch late");
    stage.end(second);
    assert_eq!(stage.changes_of(first), ["added both", "added early"]);
    assert!(stage.log()[1].to_string().ends_with("call 1 ran too, so who made these changes is not known"));
    assert!(stage.refused(only(second)).contains("both changed while call 1 ran too"));
    stage.undo(Selection::These(vec![first, second]));
    assert_eq!(stage.host("ls"), "");
}

#[test]
fn a_call_that_names_its_file_owns_that_alone() {
    let mut stage = Stage::new("");
    let (command, write) = (stage.begin(), stage.begin_on("new/f"));
    stage.host("mkdir new; touch new/f built");
    stage.end(write);
    stage.end(command);
    assert_eq!(stage.changes_of(write), ["added new/", "added new/f"]);
    assert_eq!(stage.changes_of(command), ["added built"]);

    let write = stage.begin_on("g");
    stage.host("touch g saved-by-the-editor");
    stage.end(write);
    stage.undo(Selection::Last);
    assert_eq!(stage.host("ls"), "built\nnew\nsaved-by-the-editor");
}

#[test]
fn what_changes_beside_a_job_is_laid_to_no_call() {
    let mut stage = Stage::new("");
    let job = stage.begin();
    stage.history().end(job, None, true, &Names).unwrap();
    stage.host("touch by-job-or-user");
    stage.call("touch by-call");
    let between = stage.log().remove(1);
    assert_eq!((between.kind, Vec::from_iter(between.overlaps)), ("betweenCalls", vec![job]));
    assert!(stage.undo(Selection::Last).notes[0].contains("a process of call 1 was running too"));
    assert!(stage.undo(only(job)).notes[0].starts_with("not undone: step 2, 3"));
    assert_eq!(stage.host("ls"), "by-job-or-user");
    stage.undo(only(between.id));
    assert_eq!(stage.host("ls"), "");
}

#[test]
fn a_call_that_was_cut_off_gives_back_deleted_files_and_overwrites_none_unasked() {
    let mut stage = Stage::new("echo 1 > gone; echo 1 > f");
    for (script, is_safe) in [("rm gone", true), ("echo who-knows > f", false)] {
        stage.begin();
        stage.host(script);
        stage.crash();
        assert_eq!(stage.log().pop().unwrap().result, "outcome unknown");
        assert_eq!(stage.try_undo(Selection::Last, false).is_ok(), is_safe);
    }
    assert!(stage.refused(Selection::Last).contains("f may have been changed after the call was cut off"));
    assert_eq!(stage.host("cat gone"), "1");
}

#[test]
fn undo_does_not_bring_back_a_control_file_that_a_job_planted() {
    let mut stage = Stage::new("");
    let job = stage.begin();
    stage.history().end(job, None, true, &Names).unwrap();
    stage.host("echo planted > .mcp.json");
    stage.call("rm .mcp.json");
    assert!(stage.refused(Selection::Last).contains(".mcp.json is obeyed by the host"));
}

#[test]
fn a_call_that_went_on_after_its_undo_is_the_next_to_be_undone() {
    let mut stage = Stage::new("");
    stage.call("touch earlier");
    let step = stage.begin();
    stage.host("touch first");
    stage.undo(Selection::Last);
    stage.host("touch second");
    stage.end(step);
    stage.undo(Selection::Last);
    assert_eq!(stage.host("ls"), "earlier");
    stage.undo(Selection::Last);
    assert_eq!(stage.host("ls"), "");
}
