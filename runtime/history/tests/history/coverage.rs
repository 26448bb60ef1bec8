//! What is left out, and that each call and undo says so.

use realm_history::{Selection, Settings};

use crate::{Names, Stage};

#[test]
fn rebuildable_folders_are_left_out_and_named() {
    let mut stage = Stage::new(
        "mkdir -p node_modules/x/deep rust/target plain/target .venv cache source; touch rust/Cargo.toml .venv/pyvenv.cfg \
         cache/CACHEDIR.TAG source/pyvenv.cfg",
    );
    let step = stage.begin();
    stage.host("for folder in node_modules/x/deep rust/target plain/target .venv cache source; do echo 1 > $folder/f; done");
    let ended = stage.end(step);
    assert_eq!(ended.left_out, [".venv/", "cache/", "node_modules/", "rust/target/"]);
    assert_eq!(
        (stage.changes_of(step), ended.lost),
        (vec!["added plain/target/f".into(), "added source/f".into()], vec![])
    );
    assert!(
        stage
            .undo(Selection::Last)
            .notes
            .contains(&"not undone: node_modules/ is left out of checkpoints".into())
    );

    let step = stage.begin();
    stage.host("rm -r node_modules");
    assert_eq!(stage.end(step).lost, ["node_modules/"]);
    assert!(
        stage.undo(Selection::Last).notes[0]
            .contains("node_modules/ is left out of checkpoints, since it can be rebuilt")
    );
}

#[test]
fn a_mark_does_not_take_a_kept_folder_out() {
    let mut stage = Stage::new("mkdir src; echo work > src/f");
    stage.call("touch src/CACHEDIR.TAG");
    stage.crash();
    stage.call("rm -r src");
    stage.undo(Selection::Last);
    assert_eq!(stage.host("cat src/f"), "work");
}

#[test]
fn what_is_left_out_is_renamed_back_and_never_deleted() {
    let mut stage = Stage::new("mkdir -p app/node_modules; touch app/node_modules/x app/index.js");
    stage.configure(Settings { max_file_bytes: 100, ..Settings::default() });
    stage.host("seq 1000 > app/large");
    let before = stage.picture();
    let step = stage.begin();
    stage.host("mv app web");
    assert_eq!(stage.end(step).lost, [""; 0]);
    assert_eq!(stage.undo(Selection::Last).notes, [""; 0]);
    assert_eq!(stage.picture(), before);

    stage.call("seq 2000 | tee new app/index.js app/large");
    let after = stage.picture();
    assert_eq!(stage.try_undo(Selection::Last, true).unwrap().notes.len(), 3);
    assert_eq!(stage.picture(), after);
}

#[test]
fn excluding_a_folder_deletes_nothing_and_stores_no_more_of_it() {
    let mut stage = Stage::new("mkdir -p data sub/data; echo 1 > data/f");
    stage.configure(Settings { exclude: vec!["/data/".into(), "*.iso".into()], ..Settings::default() });
    let step = stage.begin();
    stage.host("echo 2 | tee data/f sub/data/f sub/x.iso");
    assert_eq!(stage.end(step).left_out, ["data/", "sub/x.iso"]);
    stage.undo(Selection::Last);
    assert_eq!(stage.host("find . -type f | sort"), "./data/f\n./sub/x.iso");
}

#[test]
fn a_hidden_secret_is_never_stored_nor_displaced() {
    let mut stage = Stage::new("mkdir app; echo sesame > app/.env; echo ordinary > app/f");
    stage.call("mv app web");
    stage.undo(Selection::Last);
    assert_eq!(
        stage.host("cat app/.env; grep -rlE 'sesame|ordinary' ../history; ! grep -r sesame ../history"),
        "sesame\n../history/0.pack"
    );
}

#[test]
fn a_restart_finds_what_changed_in_folders_that_had_long_been_still() {
    let mut stage = Stage::new("mkdir -p a/b c d e; echo 1 | tee a/b/f c/f d/f e/f; sleep 0.1");
    stage.history().close("closed", &Names).unwrap();
    stage.crash();
    stage.host("echo 2 > a/b/new; echo 2 > c/f; rm d/f; touch -r c a/b; sleep 0.1");
    let mine = stage.picture();
    stage.call("rm -r a c d e");
    stage.undo(Selection::Last);
    assert_eq!(stage.picture(), mine);
}
