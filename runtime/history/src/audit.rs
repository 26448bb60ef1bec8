//! The audit log: one JSON object a line, shared by every process that serves the workspace.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

const FORMAT_VERSION: u32 = 1;

pub struct AuditLog {
    path: PathBuf,
}

#[derive(Serialize)]
pub struct Entry<'a> {
    /// Pairs a mutation's two entries.
    pub id: &'a str,
    pub surface: &'a str,
    /// The call, already redacted.
    pub call: &'a Value,
    #[serde(flatten)]
    pub fact: Fact,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Fact {
    /// The guard is about to let a mutation run. With no `Answered` after it, the outcome is unknown.
    Admitted,
    /// The user is about to change the grants.
    Granted,
    Answered {
        outcome: Value,
    },
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    at: Timestamp,
    #[serde(flatten)]
    entry: &'a Entry<'a>,
}

impl AuditLog {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join("audit.jsonl") }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the whole entry or none of it.
    pub fn append(&self, entry: &Entry<'_>) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { version: FORMAT_VERSION, at: Timestamp::now(), entry })?;
        line.push(b'\n');
        let mut file = self.open()?;
        file.lock()?;
        let length = file.metadata()?.len();
        let written = file.write_all(&line).inspect_err(|_| drop(file.set_len(length)));
        // Closing is not enough: a child that another thread is spawning may hold a copy of the descriptor.
        file.unlock().and(written)
    }

    /// Opened for each entry, so that a log that was moved or removed is never written unseen.
    pub fn open(&self) -> io::Result<File> {
        let open = || File::options().append(true).create(true).mode(0o600).open(&self.path);
        match (open(), self.path.parent()) {
            (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
                DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| open())
            }
            (opened, _) => opened,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_of_parallel_writers_stay_whole_lines() {
        let folder = tempfile::tempdir().unwrap();
        let log = AuditLog::in_folder(&folder.path().join("new"));
        let call = Value::from("a\nb\u{1b}".repeat(5000));
        let entry = Entry { id: "1", surface: "test", call: &call, fact: Fact::Admitted };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..10).for_each(|_| log.append(&entry).unwrap()));
            }
        });
        let text = std::fs::read_to_string(log.path()).unwrap();
        let calls: Vec<_> =
            text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["call"].take()).collect();
        assert_eq!(calls, vec![call; 40]);
    }
}
