//! SIGKILL at seeded points. `REALM_KILLS` sets how many.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use realm_history::{Selection, Settings, staged};

use crate::{Picture, Stage};

const FILES: usize = 24;
const PHASES: [&str; 5] = ["open", "write", "checkpoint", "undo", "collect"];

/// In state 0 every third file is missing, and in state 1 each one after those.
fn write_state(workspace: &Path, state: usize) {
    for index in 0..FILES {
        let (folder, name) = (workspace.join(format!("d{}", index % 4)), format!("f{index}"));
        std::fs::create_dir_all(&folder).unwrap();
        if index % 3 == state {
            let _ = std::fs::remove_file(folder.join(name));
        } else {
            let content = format!("{state} {index}\n").repeat(500);
            let folder = File::open(folder).unwrap();
            staged::replace(folder.as_fd(), name.as_ref(), "staged", 0o644, |it| {
                it.write_all(content.as_bytes())
            })
            .unwrap();
        }
    }
}

/// The process that is killed. It names each phase as it enters it.
fn work(root: &Path) {
    let enter = |phase| println!("phase {phase}");
    let mut stage = Stage::at(root);
    stage.settings = Settings { max_bytes: 1, ..Settings::default() };
    enter("open");
    let step = stage.begin();
    enter("write");
    write_state(&stage.workspace, 1);
    enter("checkpoint");
    stage.end(step);
    enter("undo");
    stage.undo(Selection::Last);
    stage.undo(Selection::LastUndo);
    enter("collect");
    stage.history().collect(Timestamp::now()).unwrap();
    enter("over");
}

/// Kills it `after` it has entered `phase`, and returns each phase that it entered, with the time.
fn run_until(root: &Path, phase: &str, after: Duration) -> Vec<(String, Instant)> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "a_kill_at_any_point"]).env("REALM_KILLED_IN", root).stdout(Stdio::piped());
    let (mut child, mut entered) = (command.spawn().unwrap(), Vec::new());
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        entered.extend(line.split_once("phase ").map(|(_, name)| (name.to_owned(), Instant::now())));
        if line.ends_with(&format!("phase {phase}")) {
            std::thread::sleep(after);
            child.kill().unwrap();
        }
    }
    assert!(child.wait().unwrap().code().is_none_or(|code| code == 0), "it failed by itself");
    entered
}

fn check(stage: &mut Stage, states: &[Picture; 2], phase: &str) {
    // `write_state` is a command's stand-in, and nobody tidies up after those.
    stage.host("rm -f */staged");
    let last = stage.log().pop();
    stage.history();
    let found = stage.picture();
    for path in states.iter().chain([&found]).flat_map(Picture::keys) {
        assert!(
            states.iter().any(|state| state.get(path) == found.get(path)),
            "{path:?} is neither old nor new"
        );
    }
    match last.filter(|step| step.result == "outcome unknown") {
        Some(step) if step.call.starts_with("redo") => drop(stage.undo(Selection::LastUndo)),
        Some(step) if step.kind == "undo" => {
            stage.undo(Selection::Last);
            assert!(stage.picture() == states[0], "the undo is not finished");
            stage.undo(Selection::LastUndo);
            assert!(stage.picture() == states[1], "the redo leaves out the first attempt");
        }
        _ => {}
    }
    // Collection may have left only the redo, which leads back just as well.
    if stage.picture() != states[0] {
        let newest = stage.log().into_iter().map(|step| step.id).collect();
        stage
            .try_undo(
                if phase == "collect" || phase == "over" {
                    Selection::These(newest)
                } else {
                    Selection::Last
                },
                true,
            )
            .unwrap();
    }
    assert!(stage.picture() == states[0], "the way back is lost");
}

#[test]
fn a_kill_at_any_point_leaves_files_old_or_new_and_the_way_back_open() {
    if let Some(root) = std::env::var_os("REALM_KILLED_IN") {
        return work(root.as_ref());
    }
    let fresh = || {
        let root = tempfile::tempdir().unwrap();
        let stage = Stage::at(root.path());
        write_state(&stage.workspace, 0);
        (root, stage)
    };
    let (root, stage) = fresh();
    let first = stage.picture();
    let whole = run_until(root.path(), "never", Duration::ZERO);
    let states = [first, stage.picture()];

    let kills = std::env::var("REALM_KILLS").map_or(40, |count| count.parse().unwrap());
    let (mut random, mut hits) = (TestRng::from_seed(RngAlgorithm::ChaCha, &[6; 32]), BTreeMap::new());
    for index in (0..PHASES.len()).cycle() {
        let (root, mut stage) = fresh();
        let after = (whole[index + 1].1 - whole[index].1).mul_f64(random.random());
        let (phase, _) = run_until(root.path(), PHASES[index], after).pop().unwrap();
        check(&mut stage, &states, &phase);
        // One that comes after all the work does not count.
        hits.entry(phase).and_modify(|count| *count += 1).or_insert(1);
        if PHASES.iter().filter_map(|phase| hits.get(*phase)).sum::<usize>() == kills {
            break;
        }
    }
    println!("killed in: {hits:?}");
    assert!(hits.len() > 2, "too few phases were hit");
}
