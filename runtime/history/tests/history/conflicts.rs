//! Undo never loses anything.

use realm_history::{Call, Selection, Undo};

use crate::{Names, Stage, only};

#[test]
fn a_later_change_stops_all_of_the_undo_and_force_keeps_what_it_displaces() {
    for (later, named) in [
        ("echo mine > f", "f has changed since"),
        ("rm f", "f has changed since"),
        ("chmod +x f", "f has changed since"),
        ("echo mine > new", "new has changed since"),
        ("echo mine > d/gone", "d/gone has changed since"),
        ("rmdir d; echo mine > d", "d is no longer a folder"),
        ("echo mine > was-file/more", "was-file holds files that were added since"),
    ] {
        let mut stage = Stage::new("mkdir d; echo 1 | tee f d/gone was-file other");
        let original = stage.picture();
        stage.call("echo 2 | tee f new other; rm d/gone was-file; mkdir was-file");
        stage.host(later);
        let mine = stage.picture();
        let refusal = stage.refused(Selection::Last);
        assert!(refusal.starts_with("UNDO_CONFLICT") && refusal.contains(named), "{later}: {refusal}");
        stage.try_undo(Selection::Last, true).unwrap();
        assert_eq!(stage.picture(), original, "{later}");
        stage.undo(Selection::LastUndo);
        assert_eq!(stage.picture(), mine, "{later}");
    }
}

#[test]
fn the_users_edits_between_calls_stay() {
    let mut stage = Stage::new("echo 1 > a; echo 1 > b");
    let first = stage.call("echo 2 > a; mkdir made; echo 2 > made/f");
    stage.host("echo mine > b; echo mine > made/mine");
    stage.call("echo 3 > a");
    let reply = stage.undo(Selection::Since(first));
    assert_eq!(stage.host("cat a b; ls made"), "1\nmine\nmine");
    assert_eq!(reply.notes, ["not undone: made/ is not empty"]);
}

#[test]
fn going_back_past_the_users_edit_of_the_same_file_is_a_conflict() {
    let mut stage = Stage::new("echo 1 > a");
    let first = stage.call("echo 2 >> a");
    stage.host("echo mine >> a");
    stage.call("echo 3 >> a");
    assert!(stage.refused(Selection::Since(first)).contains("a has changed since"));
    stage.undo(Selection::Last);
    assert_eq!(stage.host("cat a"), "1\n2\nmine");
}

#[test]
fn an_earlier_call_is_undone_alone_and_a_dry_run_changes_nothing() {
    let mut stage = Stage::new("");
    let first = stage.call("echo 1 > a");
    stage.call("echo 2 > b");
    stage.call("true");
    let dry = Undo { steps: only(first), dry_run: true, force: false };
    let preview = stage.history().undo(&dry, Call::default(), &Names).unwrap().unwrap();
    assert_eq!(
        (preview.to_string(), stage.host("ls")),
        ("would undo 1: \n  deleted a".into(), "a\nb".into())
    );
    stage.undo(only(first));
    assert_eq!(stage.host("ls"), "b");
    stage.undo(Selection::Last);
    assert!(stage.refused(Selection::Last).starts_with("NOT_FOUND"));
    assert!(stage.refused(only(99)).contains("no step 99"));
}

#[test]
fn a_write_that_no_watch_hears_is_found_before_an_undo() {
    let mut stage = Stage::new("echo 1 > f");
    stage.call("echo 2 > f");
    stage.host("ln f ../elsewhere; echo mine > ../elsewhere");
    assert!(stage.refused(Selection::Last).contains("f has changed since"));
}

#[test]
fn a_write_with_no_event_is_kept_in_a_workspace_that_is_too_large_to_scan() {
    let mut stage = Stage::new("mkdir many; cd many; seq 2500 | xargs touch; cd ..; echo 1 | tee f was-file");
    stage.call("echo 2 > f; rm was-file; mkdir was-file");
    stage.host("echo early > was-file/more; ln f ../f; ln was-file/more ../more");
    stage.history().checkpoint(&Names).unwrap();
    stage.host("echo mine | tee ../f ../more");
    let mine = stage.picture();
    assert!(stage.refused(Selection::Last).contains("f has changed since"));
    stage.try_undo(Selection::Last, true).unwrap();
    stage.undo(Selection::LastUndo);
    assert_eq!(stage.picture(), mine);
}
