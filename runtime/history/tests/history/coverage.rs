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

#[test]
fn what_a_folder_held_while_it_was_left_out_or_closed_is_not_deleted() {
    let mut stage = Stage::new("mkdir build docs; touch build.gradle build/app.jar docs/a; chmod 644 docs");
    stage.call("rm build.gradle; touch build; chmod 755 docs");
    stage.undo(Selection::Last);
    assert_eq!(
        stage.host("stat -c %a docs; chmod 755 docs; ls build.gradle build/* docs/*"),
        "644\nbuild.gradle\nbuild/app.jar\ndocs/a"
    );
}

#[test]
fn a_left_out_folder_is_renamed_back_from_a_name_that_is_covered() {
    let mut stage = Stage::new("mkdir -p node_modules/x; touch node_modules/x/f");
    let before = stage.picture();
    stage.call("mv node_modules node_modules.bak");
    assert_eq!(stage.undo(Selection::Last).notes, [""; 0]);
    assert_eq!((stage.picture(), stage.log().len()), (before, 2));
}

#[test]
fn a_new_folder_is_not_taken_for_the_deleted_one_whose_number_it_got() {
    for name in [".next", "source"] {
        let mut stage = Stage::new("mkdir node_modules; sleep 0.02");
        let step = stage.begin();
        stage.host(&format!("rmdir node_modules; mkdir {name}"));
        assert_eq!(stage.end(step).lost, ["node_modules/"]);
        assert!(stage.changes_of(step).contains(&"deleted node_modules/".into()));
        stage.undo(Selection::Last);
        assert!(!stage.workspace.join("node_modules").exists());
    }
}

#[test]
fn a_file_that_a_large_one_replaced_comes_back() {
    let mut stage = Stage::new("echo small > data");
    stage.configure(Settings { max_file_bytes: 100, ..Settings::default() });
    stage.host("seq 1000 > large");
    let before = stage.picture();
    stage.call("mv large data");
    let after = stage.picture();
    assert_eq!(stage.undo(Selection::Last).notes, [""; 0]);
    assert_eq!(stage.picture(), before);
    stage.undo(Selection::LastUndo);
    assert_eq!(stage.picture(), after);
}

#[test]
fn a_folder_that_an_undo_brought_back_stays_kept() {
    let mut stage = Stage::new("mkdir build; echo work > build/release.sh");
    stage.call("touch build.gradle");
    for _ in 0..2 {
        stage.call("rm -r build");
        stage.undo(Selection::Last);
        assert_eq!(stage.host("cat build/release.sh"), "work");
    }
}

/// A hard link stands in for a file system that ignores letter case.
#[test]
fn a_file_is_not_deleted_under_its_name_in_other_letter_case() {
    let mut stage = Stage::new("touch Foo.js");
    stage.call("ln Foo.js foo.js; touch FOO.js");
    assert_eq!(
        stage.undo(Selection::Last).notes,
        ["not undone: foo.js is an earlier name in other letter case"]
    );
    assert_eq!(stage.host("LC_ALL=C ls"), "Foo.js\nfoo.js");
}

#[test]
fn what_a_call_put_in_a_left_out_folders_place_is_deleted() {
    let mut stage = Stage::new("mkdir env; touch env/pyvenv.cfg; sleep 0.02");
    stage.call("rm -r env; mkdir env; touch env/prod.yml");
    stage.undo(Selection::Last);
    assert_eq!(stage.host("ls env"), "");
}

#[test]
fn walking_back_passes_a_closed_folder_that_an_undo_restored() {
    let mut stage = Stage::new("mkdir d; echo a > d/f");
    stage.call("chmod 000 d");
    stage.call("chmod 755 d; rm -r d");
    stage.undo(Selection::Last);
    stage.undo(Selection::Last);
    assert_eq!(stage.host("cat d/f"), "a");
}
