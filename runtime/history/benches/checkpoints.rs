//! Checkpoints beside a shadow git repository: `cargo bench -p realm-history [-- FILES…]`.
//! docs/benchmarks.md gives the method.
#![expect(clippy::unwrap_used, reason = "a benchmark stops at the first failure")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use realm_history::{Call, Guarded, History, Selection, Settings, Undo};

const FILES_PER_FOLDER: usize = 12;
const ROUNDS: usize = 1000;
const GIT_ROUNDS: usize = 5;
/// Has the program open the history in this folder, and print its time and memory.
const RESTART_VARIABLE: &str = "REALM_BENCH_RESTART";

struct NoSecrets;

impl Guarded for NoSecrets {
    fn hides(&self, _: &Path) -> bool {
        false
    }

    fn protects(&self, _: &Path) -> bool {
        false
    }
}

fn main() {
    if let Some(root) = env::var_os(RESTART_VARIABLE) {
        let before = resident_bytes();
        let (took, _history) = timed(|| open(root.as_ref()));
        return println!("{took} {}", resident_bytes() - before);
    }
    if !env::args().any(|argument| argument == "--bench") {
        return eprintln!("the benchmark runs under `cargo bench` only");
    }
    let sizes: Vec<usize> = env::args().filter_map(|argument| argument.parse().ok()).collect();
    println!(
        "| Files | First | First, git | One file | p99 | One file, git | Restart | `find` | Undo | Bytes a file, memory | disk |"
    );
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    if sizes.is_empty() { vec![5000, 50_000, 500_000] } else { sizes }.into_iter().for_each(measure);
}

fn measure(files: usize) {
    let root = tempfile::tempdir_in("/var/tmp").unwrap();
    let (root, workspace) = (root.path(), root.path().join("workspace"));
    let path = |file: usize| -> PathBuf {
        let folder = file / FILES_PER_FOLDER;
        workspace.join(format!("package{}/module{folder}/file{file}.js", folder / 64))
    };
    let write = |file: usize, round: usize| {
        let lines = (0..40).map(|line| format!("export const v{line} = {};\n", (file * 7919 + round) * line));
        fs::write(path(file), lines.collect::<String>()).unwrap();
    };
    for file in 0..files {
        fs::create_dir_all(path(file).parent().unwrap()).unwrap();
        write(file, 0);
    }
    let shell = |script: &str| {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&workspace).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.env("GIT_DIR", root.join("shadow")).env("GIT_WORK_TREE", &workspace);
        timed(|| assert!(command.output().unwrap().status.success(), "{script}")).0
    };
    shell("git init -q; sync");
    let (first, mut history) = timed(|| open(root));
    shell("sync");
    let git_first = shell("git add -A; git write-tree");
    shell("sync");

    let mut git_ones = Vec::from_iter((1..=GIT_ROUNDS).map(|round| {
        write(round * 997 % files, round);
        shell("git add -A; git write-tree")
    }));
    let mut ones = Vec::from_iter((1..=ROUNDS).map(|round| {
        let step = history.begin(Call::default(), &NoSecrets).unwrap();
        write(round * 991 % files, GIT_ROUNDS + round);
        let (took, ended) = timed(|| history.end(step, None, false, &NoSecrets).unwrap());
        assert_eq!(ended.changes.len(), 1);
        took
    }));
    let last = Undo { steps: Selection::Last, dry_run: false, force: false };
    let (undo, _) = timed(|| history.undo(&last, Call::default(), &NoSecrets).unwrap().unwrap());
    history.close("", &NoSecrets).unwrap();
    drop(history);

    let restarted = Command::new(env::current_exe().unwrap()).env(RESTART_VARIABLE, root).output().unwrap();
    let printed = String::from_utf8(restarted.stdout).unwrap();
    let [restart, memory] =
        [0, 1].map(|at| printed.split_whitespace().nth(at).unwrap().parse::<f64>().unwrap());
    let find = shell("find . -size +1G");
    let own = root.join("history").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let disk: u64 = own
        .filter(|it| it.extension().is_none_or(|it| it != "pack"))
        .map(|it| it.metadata().unwrap().len())
        .sum();
    ones.sort_by(f64::total_cmp);
    git_ones.sort_by(f64::total_cmp);
    let (one, p99, git_one) = (ones[ROUNDS / 2], ones[ROUNDS * 99 / 100], git_ones[GIT_ROUNDS / 2]);
    let (memory, disk) = (memory / files as f64, disk / files as u64);
    println!(
        "| {files} | {first:.0} | {git_first:.0} | {one:.3} | {p99:.3} | {git_one:.0} | {restart:.0} | {find:.0} | {undo:.0} | {memory:.0} | {disk} |"
    );
}

fn open(root: &Path) -> History {
    let workspace = root.join("workspace");
    History::open(&root.join("history"), (&workspace, None), &Settings::default(), &NoSecrets, Arc::default())
        .unwrap()
}

/// In milliseconds.
fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let began = Instant::now();
    let result = work();
    (began.elapsed().as_secs_f64() * 1e3, result)
}

fn resident_bytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}
