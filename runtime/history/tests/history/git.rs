//! Undo leaves repositories whole.

use realm_history::Selection;

use crate::{Stage, only};

const REPOSITORY: &str = "git init -qb main; echo 1 > f; git add f; git commit -qm one; git switch -qc side
    echo 2 > g; git add g; git commit -qm two; git switch -q main; echo unsaved >> f";
const FSCK: &str = "git fsck --strict --no-dangling";

#[test]
fn destructive_commands_are_undone_exactly() {
    let mut stage = Stage::new(REPOSITORY);
    // The index may keep newer file times.
    let state = |stage: &Stage| {
        let mut picture = stage.picture();
        picture.remove(std::path::Path::new(".git/index"));
        (picture, stage.host("git ls-files --stage"))
    };
    for script in [
        "git reset -q --hard side",
        "git branch -D side; git reflog expire --expire=now --all; git gc -q --prune=now",
        "rm -rf .git",
        "git stash -q; git stash drop",
        "git commit -qam amended --amend",
    ] {
        let before = state(&stage);
        stage.call(script);
        stage.undo(Selection::Last);
        assert!(state(&stage) == before, "{script}");
        stage.host(FSCK);
    }
}

#[test]
fn a_refresh_of_the_index_is_no_change_and_staging_is() {
    for options in ["", "--object-format=sha256"] {
        for version in [2, 3, 4] {
            let mut stage = Stage::new(&format!(
                "git init -q {options}; touch a ab abc; git add a ab; git add -N abc; git update-index --index-version {version}"
            ));
            let staging = stage.call("echo 1 > a; git add a");
            let refresh =
                "cp .git/index ../old; touch -d '-1 hour' a ab; git status; ! cmp -s .git/index ../old";
            let step = stage.call(refresh);
            assert_eq!(stage.changes_of(step), [""; 0]);
            stage.undo(only(staging));
            stage.undo(Selection::LastUndo);
            stage.host("git update-index --chmod=+x ab");
            assert!(stage.refused(Selection::Last).contains(".git/index has changed since"));
        }
    }
}

#[test]
fn objects_that_later_work_needs_stay_and_pruned_ones_come_back() {
    let mut stage = Stage::new(REPOSITORY);
    let commit = stage.call("git commit -qam three");
    stage.host("git branch mine");
    stage.undo(only(commit));
    assert_eq!(
        stage.host(&format!("{FSCK}; git log -1 --format=%s mine; git log -1 --format=%s")),
        "three\none"
    );

    let deletion = stage.call("git branch -D side");
    stage.host("git reflog expire --expire=now --all; git prune");
    stage.undo(only(deletion));
    assert_eq!(stage.host(&format!("{FSCK}; git show side:g")), "2");
}

#[test]
fn a_repository_with_later_work_is_not_removed() {
    let mut stage = Stage::new("touch f");
    stage.call("git init -q");
    stage.host("git add f; git commit -qm mine");
    assert!(stage.refused(Selection::Last).contains(".git is a repository that has changed since"));
}
