//! Undo gives back the exact tree, and redo the later one.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use realm_history::Selection;
use rustix::fs::{CWD, RenameFlags};

use crate::{Names, Stage, only};

const NAMES: [&[u8]; 4] = [b"a", b"b", b"\xff\xfe", b"two\nlines"];

#[derive(Clone, Debug)]
enum Operation {
    Write(PathBuf, Vec<u8>),
    Append(PathBuf, u8),
    Folder(PathBuf),
    Remove(PathBuf),
    Rename(PathBuf, PathBuf),
    HardLink(PathBuf, PathBuf),
    Link(PathBuf, u8),
    Mode(PathBuf, u32),
}

fn operation() -> impl Strategy<Value = Operation> {
    let name = prop::sample::select(&NAMES[..]).prop_map(OsStr::from_bytes);
    let path = prop::collection::vec(name, 1..4).prop_map(PathBuf::from_iter).boxed();
    let modes = prop::sample::select(&[0o700, 0o755, 0o750, 0o1777][..]);
    prop_oneof![
        4 => (path.clone(), prop::collection::vec(0..3u8, 0..3)).prop_map(|(path, it)| Operation::Write(path, it)),
        1 => (path.clone(), any::<u8>()).prop_map(|(path, byte)| Operation::Append(path, byte)),
        3 => path.clone().prop_map(Operation::Folder),
        3 => path.clone().prop_map(Operation::Remove),
        4 => (path.clone(), path.clone()).prop_map(|(from, to)| Operation::Rename(from, to)),
        1 => (path.clone(), path.clone()).prop_map(|(from, to)| Operation::HardLink(from, to)),
        1 => (path.clone(), 0..3u8).prop_map(|(path, target)| Operation::Link(path, target)),
        2 => (path, modes).prop_map(|(path, mode)| Operation::Mode(path, mode)),
    ]
}

/// Many fail, as they would for a command.
fn apply(top: &Path, operation: &Operation) -> io::Result<()> {
    match operation {
        Operation::Write(path, content) => fs::write(top.join(path), content),
        Operation::Append(path, byte) => {
            fs::File::options().append(true).open(top.join(path))?.write_all(&[*byte])
        }
        Operation::Folder(path) => fs::create_dir_all(top.join(path)),
        Operation::Remove(path) => {
            fs::remove_file(top.join(path)).or_else(|_| fs::remove_dir_all(top.join(path)))
        }
        Operation::Rename(from, to) => fs::rename(top.join(from), top.join(to)),
        Operation::HardLink(from, to) => fs::hard_link(top.join(from), top.join(to)),
        Operation::Link(path, target) => symlink(format!("/nowhere/{target}"), top.join(path)),
        Operation::Mode(path, mode) => fs::set_permissions(top.join(path), Permissions::from_mode(*mode)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_calls_are_undone_and_redone_exactly(
        calls in prop::collection::vec((prop::collection::vec(operation(), 1..16), 0..6u8), 2..6),
    ) {
        let mut stage = Stage::new("mkdir a; echo 1 > a/a; echo 2 > b");
        let (mut pictures, mut steps) = (vec![stage.picture()], Vec::new());
        for (mut operations, afterwards) in calls {
            // A link that is made, written through and removed within one call is found only by a later scan.
            operations.sort_by_key(|operation| matches!(operation, Operation::HardLink(..)));
            let step = stage.begin();
            operations.iter().for_each(|operation| drop(apply(&stage.workspace, operation)));
            stage.end(step);
            if pictures.last() != Some(&stage.picture()) {
                pictures.push(stage.picture());
                steps.push(step);
            }
            match afterwards {
                0 => stage.crash(),
                1 => stage.history.take().unwrap().close("", &Names).unwrap(),
                2 => stage.history().collect(jiff::Timestamp::now()).unwrap(),
                _ => {}
            }
        }
        for earlier in pictures.iter().rev().skip(1) {
            stage.undo(Selection::Last);
            prop_assert_eq!(&stage.picture(), earlier);
        }
        for later in pictures.iter().skip(1) {
            stage.undo(Selection::LastUndo);
            prop_assert_eq!(&stage.picture(), later);
        }
        if let Some(first) = steps.first() {
            stage.undo(Selection::Since(*first));
            prop_assert_eq!(&stage.picture(), &pictures[0]);
            stage.undo(Selection::LastUndo);
            prop_assert_eq!(&stage.picture(), pictures.last().unwrap());
        }
    }
}

#[test]
fn odd_entries_come_back() {
    for (setup, script) in [
        ("mkfifo pipe; : > empty; mkdir -p only/folders", "rm -r pipe empty only"),
        (
            "mkdir closed; echo 1 > closed/f; chmod 444 closed/f; chmod 555 closed",
            "chmod -R u+w closed; rm -r closed",
        ),
        ("head -c 3000000 /dev/urandom > long", "printf x | dd of=long bs=1 seek=2000000 conv=notrunc"),
        (
            "head -c 1048576 /dev/urandom > one; head -c 2097152 /dev/zero > two",
            "echo >> one; truncate -s 1048576 two",
        ),
        ("echo 1 > f; touch -d 2020-01-01 f", "echo 2 > f; touch -d 2020-01-01 f"),
        ("echo 1 > a; ln a b", "echo 2 >> a"),
        ("echo 1 > a", "ln a b; echo 2 >> b"),
        ("mkdir d; echo 1 > a; ln a d/b", "echo 2 >> d/b; rm -r d"),
        ("mkdir d; echo 1 > d/f; mkdir ../outside; echo 2 > ../outside/f", "rm -r d; ln -s ../outside d"),
    ] {
        let mut stage = Stage::new(setup);
        let before = stage.picture();
        stage.call(script);
        let after = stage.picture();
        assert_ne!(before, after);
        stage.undo(Selection::Last);
        assert!(stage.picture() == before, "undo of {script}");
        stage.undo(Selection::LastUndo);
        assert!(stage.picture() == after, "redo of {script}");
        stage.host("! [ -d ../outside ] || [ $(cat ../outside/f) = 2 ]; chmod -R u+w .");
    }
}

#[test]
fn what_was_made_unreadable_comes_back() {
    let mut stage = Stage::new("mkdir d; echo 1 > d/f; echo 2 > g");
    let before = stage.picture();
    stage.call("echo 3 > g; chmod 000 g d");
    stage.undo(Selection::Last);
    assert_eq!(stage.picture(), before);
}

#[test]
fn more_events_than_the_queue_holds_are_caught_by_scanning() {
    let mut stage = Stage::new("mkdir d; echo 1 > last");
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let before = stage.picture();
    let step = stage.begin();
    for round in 0..limit.trim().parse::<u32>().unwrap() {
        fs::write(stage.workspace.join(format!("d/{}", round % 2)), "").unwrap();
    }
    fs::write(stage.workspace.join("last"), "2").unwrap();
    assert_eq!(stage.end(step).changes.len(), 3);
    stage.undo(Selection::Last);
    assert_eq!(stage.picture(), before);
}

#[test]
fn a_file_that_is_replaced_during_a_checkpoint_is_kept_whole() {
    let mut stage = Stage::new("echo short > a; echo much longer > b");
    let (a, b) = (stage.workspace.join("a"), stage.workspace.join("b"));
    for _ in 0..60 {
        let step = std::thread::scope(|scope| {
            let exchange = || rustix::fs::renameat_with(CWD, &a, CWD, &b, RenameFlags::EXCHANGE).unwrap();
            exchange();
            let checkpoint = scope.spawn(|| stage.begin());
            while !checkpoint.is_finished() {
                exchange();
            }
            checkpoint.join().unwrap()
        });
        fs::remove_file(&a).unwrap();
        stage.end(step);
        stage.undo(only(step));
        assert!(["short\n", "much longer\n"].contains(&&*fs::read_to_string(&a).unwrap()));
        stage.host("echo short > a; echo much longer > b");
    }
}
