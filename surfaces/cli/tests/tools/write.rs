use rustix::process::Signal;
use serde_json::json;

use crate::support::kill;
use crate::{Tools, read, write};

#[test]
fn makes_parent_folders_and_leaves_nothing_else() {
    let tools = Tools::new();
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(tools.ok(write("a/b/c", "abc")), json!({ "bytes": 3, "sha256": sha256 }));
    assert_eq!(tools.fixture.host("find . -type f; cat a/b/c"), "./a/b/c\nabc");
    for folder in ["a", ".", "new/"] {
        assert_eq!(tools.refused(write(folder, "x")), "IO_FAILED");
    }
}

#[test]
fn keeps_the_mode_and_a_link_as_a_link() {
    let tools = Tools::new();
    tools.fixture.host("echo old > tool; chmod 750 tool; ln -s tool link");
    tools.ok(write("link", "new"));
    assert_eq!(tools.fixture.host("stat -c %a tool; readlink link; cat tool"), "750\ntool\nnew");
}

#[test]
fn a_stale_hash_or_a_failing_edit_changes_nothing() {
    let tools = Tools::new();
    let stale = tools.ok(write("f", "one"))["sha256"].take();
    tools.fixture.write("f", "two");
    assert_eq!(
        tools.refused(json!({ "write": { "path": "f", "content": "x", "ifMatchSha256": stale } })),
        "LOCK_CONFLICT"
    );
    let edits = json!([{ "old": "two", "new": "x" }, { "old": "absent", "new": "y" }]);
    assert_eq!(tools.refused(json!({ "write": { "path": "f", "edits": edits } })), "EDIT_MISMATCH");
    assert_eq!(tools.refused(json!({ "write": { "path": "new/f", "edits": edits } })), "NOT_FOUND");
    assert_eq!(tools.fixture.host("ls; cat f"), "f\ntwo");
}

#[test]
fn of_writers_with_the_same_hash_exactly_one_wins() {
    let tools = Tools::new();
    let hash = tools.ok(write("f", "start"))["sha256"].take();
    let call = |writer: u8| json!({ "write": { "path": "f", "content": writer.to_string(), "ifMatchSha256": hash } });
    let calls: Vec<_> = (0..16).map(|writer| tools.spawn(call(writer))).collect();
    let winners = calls.into_iter().map(|call| tools.join(call)).filter(|outcome| outcome["ok"].is_object());
    assert_eq!(
        winners.map(|mut it| it["ok"]["sha256"].take()).collect::<Vec<_>>(),
        [tools.ok(read("f"))["sha256"].take()]
    );
}

#[test]
fn parallel_edits_of_one_file_all_land_and_a_reader_never_sees_half() {
    let tools = Tools::new();
    let lines = |state: &str| {
        (0..16).map(|line| format!("<{line}:{state}>{}\n", " ".repeat(9999))).collect::<String>()
    };
    tools.ok(write("f", &lines("old")));
    let edit = |line| json!({ "write": { "path": "f", "edits": [{ "old": format!("<{line}:old"), "new": format!("<{line}:new") }] } });
    let calls: Vec<_> = (0..16).map(|line| tools.spawn(edit(line))).collect();
    while !calls.iter().all(|call| call.is_finished()) {
        assert_eq!(tools.fixture.read("f").len(), lines("old").len());
    }
    assert!(tools.fixture.read("f") == lines("new"));
}

#[test]
fn an_edit_does_not_replace_what_was_saved_while_it_waited_for_its_checkpoint() {
    let tools = Tools::new();
    tools.ok(json!({ "write": { "path": "a", "content": "old text" } }));
    kill(tools.fixture.realm_pid(), Signal::STOP);
    let edit = tools.spawn(json!({ "write": { "path": "a", "edits": [{ "old": "old", "new": "new" }] } }));
    std::thread::sleep(std::time::Duration::from_millis(200));
    tools.fixture.write("a", "old text, and the user's");
    kill(tools.fixture.realm_pid(), Signal::CONT);
    let outcome = tools.join(edit);
    // On a slow machine the edit may begin only after the save.
    let kept = if outcome["ok"].is_object() { "new" } else { "old" };
    assert!(outcome["ok"].is_object() || outcome["refused"]["code"] == "LOCK_CONFLICT", "{outcome}");
    assert_eq!(tools.fixture.read("a"), format!("{kept} text, and the user's"));
}
