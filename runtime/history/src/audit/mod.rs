//! The audit log: one JSON object a line, each with the hash of the line before it. Every process that serves
//! the workspace appends to it.

mod head;
mod verify;

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use realm_core::{Grant, is_unprintable};
use serde::Serialize;
use serde_json::Value;

use self::head::Head;
pub use self::verify::Verified;
use crate::staged::private_file;

const FORMAT_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_OLD_FILES: usize = 15;

pub struct AuditLog {
    folder: PathBuf,
    path: PathBuf,
    max_file_bytes: u64,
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
    Admitted {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        grants: Vec<Grant>,
    },
    /// The user is about to change the grants.
    Granted,
    Answered {
        /// `allowed`, `warned` or `refused`.
        verdict: &'static str,
        outcome: Value,
    },
    /// A connection to a granted destination was tried.
    Egress { result: String },
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    seq: u64,
    prev: &'a str,
    at: Timestamp,
    #[serde(flatten)]
    entry: &'a Entry<'a>,
}

impl AuditLog {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), path: folder.join("audit.jsonl"), max_file_bytes: MAX_FILE_BYTES }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the whole entry or none of it.
    pub fn append(&self, entry: &Entry<'_>) -> io::Result<()> {
        self.locked(|anchor, mut head| {
            let mut log = self.open()?;
            head.catch_up(&log)?;
            if head.bytes >= self.max_file_bytes {
                self.rotate(anchor, &mut head)?;
                log = self.open()?;
            }
            let line = Line {
                version: FORMAT_VERSION,
                seq: head.next,
                prev: &head.hash,
                at: Timestamp::now(),
                entry,
            };
            let (line, length) = (escaped(serde_json::to_string(&line)?) + "\n", head.bytes);
            head.pass(line.as_bytes());
            log.write_all(line.as_bytes())
                .and_then(|()| head.write(anchor))
                .inspect_err(|_| drop(log.set_len(length)))
        })
    }

    /// Opened for each entry, so that a log that was moved or removed is never written unseen.
    pub fn open(&self) -> io::Result<File> {
        self.in_own_folder(|| {
            File::options().read(true).append(true).create(true).mode(0o600).open(&self.path)
        })
    }

    /// Holds off all other writers.
    fn locked<T>(&self, act: impl FnOnce(&File, Head) -> io::Result<T>) -> io::Result<T> {
        let anchor = self.in_own_folder(|| private_file(&self.folder.join("audit.head")))?;
        anchor.lock()?;
        let mut text = [0; 128];
        let done = anchor.read_at(&mut text, 0).and_then(|length| act(&anchor, Head::parse(&text[..length])));
        // Closing is not enough: a child that another thread is spawning may hold a copy of the descriptor.
        anchor.unlock().and(done)
    }

    fn in_own_folder(&self, open: impl Fn() -> io::Result<File>) -> io::Result<File> {
        match open() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).and_then(|()| open())
            }
            opened => opened,
        }
    }

    /// An old file is named by its last entry. The head tells where the log starts before any file goes.
    fn rotate(&self, anchor: &File, head: &mut Head) -> io::Result<()> {
        std::fs::rename(&self.path, self.folder.join(format!("audit-{:012}.jsonl", head.next - 1)))?;
        let old = self.old_files()?;
        let dropped = &old[..old.len().saturating_sub(MAX_OLD_FILES)];
        head.first = dropped.last().map_or(head.first, |(last, _)| last + 1);
        head.bytes = 0;
        head.write(anchor)?;
        dropped.iter().try_for_each(|(_, path)| std::fs::remove_file(path))
    }

    /// The oldest first, each with the number of its last entry.
    fn old_files(&self) -> io::Result<Vec<(u64, PathBuf)>> {
        let last = |name: &str| name.strip_prefix("audit-")?.strip_suffix(".jsonl")?.parse().ok();
        let mut files = Vec::new();
        for entry in self.folder.read_dir()? {
            let entry = entry?;
            files.extend(entry.file_name().to_str().and_then(last).map(|last| (last, entry.path())));
        }
        files.sort();
        Ok(files)
    }
}

/// JSON itself escapes only the controls below a space.
fn escaped(json: String) -> String {
    if !json.contains(is_unprintable) {
        return json;
    }
    json.chars()
        .map(|c| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

#[cfg(test)]
mod tests;
