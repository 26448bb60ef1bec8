//! Reads the audit log, and checks its chain.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use serde::Serialize;
use serde_json::{Value, json};

use super::AuditLog;
use super::head::{Head, Link, hash};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verified {
    pub entries: u64,
    /// The hash of the last entry. A copy kept elsewhere shows a rewrite of the whole log.
    pub head: String,
    pub problems: Vec<String>,
}

impl AuditLog {
    pub fn verify(&self) -> io::Result<Verified> {
        let (mut entries, mut problems) = (0, Vec::new());
        // The number that the next entry must have, and the hash of the one before it if that is known.
        let mut expected: Option<(u64, Option<String>)> = None;
        let missing = |from: u64, to: u64| match to - from {
            1 => format!("entry {from} was removed"),
            _ => format!("entries {from} to {} were removed", to - 1),
        };
        let head = self.each_line(|head, line| {
            let (number, previous) = expected.take().unwrap_or((head.first, None));
            entries += 1;
            let Ok(Link { seq, prev }) = serde_json::from_slice(line) else {
                problems.push(format!("entry {number} was changed, or a line was put before it"));
                expected = Some((number + 1, None));
                return;
            };
            if seq > number {
                problems.push(missing(number, seq));
            } else if seq < number {
                problems.push(format!("entry {seq} stands where entry {number} should"));
            } else if previous.is_some_and(|previous| previous != prev) {
                problems.push(format!("entry {} was changed", seq - 1));
            }
            expected = Some((seq.saturating_add(1), Some(hash(line))));
        })?;
        let (number, last) = expected.unwrap_or((head.first, None));
        if number < head.next {
            problems.push(missing(number, head.next));
        } else if number > head.next {
            problems.push(format!("entries from {} on were added, or audit.head was removed", head.next));
        } else if last.is_some_and(|last| last != head.hash) {
            problems.push(format!("entry {} was changed", number - 1));
        }
        Ok(Verified { entries, head: head.hash, problems })
    }

    /// The last entries. An admission with no answer gets the outcome `unknown`.
    pub fn last(&self, count: usize) -> io::Result<Vec<Value>> {
        let mut lines = VecDeque::new();
        self.each_line(|_, line| {
            lines.push_back(line.to_vec());
            lines.drain(..lines.len().saturating_sub(count));
        })?;
        let mut entries: Vec<Value> =
            lines.iter().filter_map(|line| serde_json::from_slice(line).ok()).collect();
        let answered = entries.iter().filter(|entry| entry["event"] == "answered");
        let answered: HashSet<_> = answered.map(|entry| entry["id"].to_string()).collect();
        for entry in entries
            .iter_mut()
            .filter(|it| it["event"] == "admitted" && !answered.contains(&it["id"].to_string()))
        {
            entry["outcome"] = json!("unknown");
        }
        Ok(entries)
    }

    /// Reads the log as it stood at one moment, and keeps no writer waiting meanwhile.
    fn each_line(&self, mut visit: impl FnMut(&Head, &[u8])) -> io::Result<Head> {
        let (head, files) = self.locked(|_, mut head| {
            let log = self.open()?;
            head.catch_up(&log)?;
            let old = self.old_files()?.into_iter().filter(|(last, _)| *last >= head.first);
            let mut files: Vec<_> =
                old.map(|(_, path)| Ok(File::open(path)?.take(u64::MAX))).collect::<io::Result<_>>()?;
            files.push(File::open(&self.path)?.take(head.bytes));
            Ok((head, files))
        })?;
        let mut line = Vec::new();
        for mut file in files.into_iter().map(BufReader::new) {
            while file.read_until(b'\n', &mut line)? > 0 {
                visit(&head, &line);
                line.clear();
            }
        }
        Ok(head)
    }
}
