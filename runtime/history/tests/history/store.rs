//! The store is private, deduplicated, verified and bounded.

use std::os::unix::fs::FileExt;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use realm_history::{History, Selection, Settings};

use crate::{Names, Stage, only};

const MEGABYTE_OF_NOISE: &str = "head -c 1000000 /dev/urandom > f";

fn flip(stage: &Stage, file: &str, offset: u64) {
    let file = std::fs::File::options().read(true).write(true).open(stage.folder.join(file)).unwrap();
    let mut byte = [0];
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[!byte[0]], offset).unwrap();
}

#[test]
fn it_is_private_and_keeps_equal_content_once() {
    let mut stage = Stage::new("head -c 4000000 /dev/urandom > f");
    stage.call("cp f g; cp f h; echo more >> h");
    assert!((4_000_000..5_100_000).contains(&stage.stored_bytes()), "{}", stage.stored_bytes());
    assert_eq!(stage.host("find ../history -perm /077"), "");
}

#[test]
fn a_damaged_copy_is_never_restored() {
    let mut stage = Stage::new(MEGABYTE_OF_NOISE);
    stage.call("echo new > f; touch other");
    flip(&stage, "0.pack", 500_000);
    assert!(stage.refused(Selection::Last).contains("the stored copy of f is damaged"));
}

#[test]
fn what_is_displaced_is_stored_again_if_its_copy_is_damaged() {
    let mut stage = Stage::new("echo old > f");
    stage.call(MEGABYTE_OF_NOISE);
    let after = stage.picture();
    flip(&stage, "0.pack", 500_000);
    stage.undo(Selection::Last);
    stage.crash();
    stage.undo(Selection::LastUndo);
    assert!(stage.picture() == after);
}

#[test]
fn a_lost_snapshot_loses_no_step_and_a_damaged_journal_is_named() {
    let mut stage = Stage::new("echo 1 > f");
    stage.call("rm f");
    stage.crash();
    flip(&stage, "tree", 40);
    stage.host("printf 'torn' >> ../history/journal");
    stage.undo(Selection::Last);
    assert_eq!(stage.host("cat f"), "1");
    stage.crash();
    flip(&stage, "journal", 32);
    let opened =
        History::open(&stage.folder, (&stage.workspace, None), &stage.settings, &Names, Arc::default());
    assert!(opened.err().unwrap().to_string().contains("is damaged; move"));
}

#[test]
fn collection_keeps_to_the_size_and_the_age() {
    let mut stage = Stage::new(MEGABYTE_OF_NOISE);
    stage.configure(Settings { max_bytes: 2_500_000, ..Settings::default() });
    let mut pictures = Vec::new();
    for _ in 0..6 {
        pictures.push(stage.picture());
        stage.call(MEGABYTE_OF_NOISE);
    }
    while stage.history().tend(&Names).unwrap() {}
    assert_eq!(Vec::from_iter(stage.log().iter().map(|step| step.id)), [5, 6]);
    assert!(stage.stored_bytes() < 3_100_000, "{}", stage.stored_bytes());
    stage.crash();
    stage.undo(Selection::Since(5));
    assert!(stage.picture() == pictures[4]);

    stage.history().collect(Timestamp::now() + SignedDuration::from_hours(15 * 24)).unwrap();
    assert!(stage.log().is_empty() && stage.stored_bytes() < 1_100_000);
    stage.crash();
    let step = stage.call("rm f");
    stage.undo(only(step));
    assert!(step == 8 && stage.picture() == pictures[4]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_store_restores_the_right_content_or_none(
        file in prop::sample::select(&["journal", "tree", "0.pack", "0.index"][..]),
        at in any::<prop::sample::Index>(),
        is_cut in any::<bool>(),
    ) {
        let root = tempfile::tempdir().unwrap();
        let mut stage = Stage::at(&root.path().canonicalize().unwrap());
        let (path, old, new) = (stage.workspace.join("f"), "old ".repeat(20), "new ".repeat(20));
        std::fs::write(&path, &old).unwrap();
        let step = stage.begin();
        std::fs::write(&path, &new).unwrap();
        stage.end(step);
        stage.crash();
        let bytes = std::fs::read(stage.folder.join(file)).unwrap();
        match at.index(bytes.len()) {
            at if is_cut => std::fs::write(stage.folder.join(file), &bytes[..at]).unwrap(),
            at => flip(&stage, file, at as u64),
        }
        let opened = History::open(&stage.folder, (&stage.workspace, None), &stage.settings, &Names, Arc::default());
        stage.history = opened.ok();
        let is_undone = stage.history.is_some() && stage.try_undo(Selection::Last, false).is_ok();
        prop_assert_eq!(std::fs::read_to_string(&path).unwrap(), if is_undone { old } else { new });
    }
}
