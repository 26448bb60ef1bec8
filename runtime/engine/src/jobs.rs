//! The list of what runs in a realm. The realm process keeps it in a file, so that `status` need not ask.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use realm_core::{Job, secrets};
use realm_sandbox::Layout;

const MAX_PER_COMMAND: usize = 32;
const MAX_COMMAND_CHARACTERS: usize = 200;

fn path(layout: &Layout) -> PathBuf {
    layout.own.join("jobs.json")
}

/// Meaningful only while the realm is up.
pub fn read(layout: &Layout) -> Vec<Job> {
    std::fs::read(path(layout)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub struct Board {
    path: PathBuf,
    listings: Cell<u64>,
    jobs: RefCell<BTreeMap<u64, Vec<Job>>>,
}

/// One command's part of the board, until it is dropped.
pub struct Listing<'a> {
    board: &'a Board,
    key: u64,
    started_at: Timestamp,
}

impl Board {
    pub fn new(layout: &Layout) -> Self {
        let board = Self { path: path(layout), listings: Cell::new(0), jobs: RefCell::default() };
        board.save();
        board
    }

    pub fn listing(&self) -> Listing<'_> {
        self.listings.update(|count| count + 1);
        Listing { board: self, key: self.listings.get(), started_at: Timestamp::now() }
    }

    /// A list that cannot be saved is no reason to end a command.
    fn save(&self) {
        let write = |path: &Path, jobs: &[&Job]| {
            std::fs::write(path.with_extension("new"), serde_json::to_vec(jobs)?)?;
            std::fs::rename(path.with_extension("new"), path)
        };
        let jobs = self.jobs.borrow();
        let jobs: Vec<_> = jobs.values().flatten().collect();
        let _ = if jobs.is_empty() { std::fs::remove_file(&self.path) } else { write(&self.path, &jobs) };
    }
}

impl Listing<'_> {
    pub fn set(&mut self, leaders: Vec<(i32, String)>, background: bool) {
        let job = |(pid, command): (i32, String)| {
            let command = secrets::mask(&command).chars().take(MAX_COMMAND_CHARACTERS).collect();
            Job { pid: pid.unsigned_abs(), command, started_at: self.started_at, background }
        };
        let jobs: Vec<_> = leaders.into_iter().take(MAX_PER_COMMAND).map(job).collect();
        let mut listed = self.board.jobs.borrow_mut();
        let earlier =
            if jobs.is_empty() { listed.remove(&self.key) } else { listed.insert(self.key, jobs.clone()) };
        drop(listed);
        if earlier.unwrap_or_default() != jobs {
            self.board.save();
        }
    }
}

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.set(Vec::new(), true);
    }
}
