//! The record of steps and their changes: a file that only grows, until collection cuts its start off.
//!
//! After [`MAGIC`] come frames: the length in four bytes, eight of a hash, and a numbered [`Record`] in postcard.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::staged::{private_file, replace_own};
use crate::version::{Change, Id};

const MAGIC: &[u8] = b"realm journal 1\n";
const CHECK_BYTES: usize = 8;

/// What a surface asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    /// Its id in the audit log.
    pub id: String,
    pub surface: String,
    /// One line, with secrets masked.
    pub summary: String,
    /// The only paths that it changes, if those are known.
    pub scope: Option<Vec<OsString>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Call,
    /// Reverts these steps. A redo reverts an undo.
    Undo(Vec<u64>),
    /// What changed while no call that could have done it was open.
    BetweenCalls,
}

/// What one checkpoint found, of which these steps are the possible authors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    pub steps: Vec<u64>,
    /// Calls that had ended, but left a process running.
    pub jobs: Vec<u64>,
    /// It was found after a crash, so anyone may have done it since.
    pub is_after_crash: bool,
    pub changes: Vec<Change>,
    /// Left-out folders in which something changed.
    pub touched: Vec<OsString>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    Began {
        step: u64,
        at: Timestamp,
        kind: Kind,
        call: Call,
    },
    Changed(Arc<Batch>),
    /// With no result, the outcome is unknown.
    Ended {
        step: u64,
        result: Option<String>,
    },
}

impl Record {
    pub fn newest_step(&self) -> u64 {
        match self {
            Self::Began { step, .. } | Self::Ended { step, .. } => *step,
            Self::Changed(batch) => batch.steps.iter().copied().max().unwrap_or_default(),
        }
    }
}

pub struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
    /// The number of the next record.
    pub next: u64,
    is_synced: bool,
}

impl Journal {
    /// Returns the records from number `first` on. A frame that a crash has torn is cut off.
    pub fn open(folder: &Path, first: u64) -> io::Result<(Self, Vec<Record>)> {
        let (records, length) = read_from(folder, first)?;
        let file = private_file(&path(folder))?;
        file.write_all_at(MAGIC, 0)?;
        file.set_len(length)?;
        let next = records.last().map_or(first, |(number, _)| number + 1);
        let journal = Self { path: path(folder), file, length, next, is_synced: true };
        Ok((journal, records.into_iter().map(|(_, record)| record).collect()))
    }

    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        let frame = frame(self.next, record)?;
        self.file.write_all_at(&frame, self.length).inspect_err(|_| _ = self.file.set_len(self.length))?;
        (self.length, self.next, self.is_synced) = (self.length + frame.len() as u64, self.next + 1, false);
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        if !self.is_synced {
            self.file.sync_data()?;
        }
        self.is_synced = true;
        Ok(())
    }

    /// Whether this is still the file that others read.
    pub fn is_in_place(&self) -> bool {
        rustix::fs::fstat(&self.file).is_ok_and(|stat| stat.st_nlink > 0)
    }

    pub fn rewrite<'a>(&mut self, records: impl Iterator<Item = &'a (u64, Record)>) -> io::Result<()> {
        let frames: io::Result<Vec<_>> = records.map(|(number, record)| frame(*number, record)).collect();
        replace_own(&self.path, &[MAGIC, &frames?.concat()], true)?;
        self.file = private_file(&self.path)?;
        self.length = self.file.metadata()?.len();
        Ok(())
    }
}

/// Each record with its number.
pub fn read(folder: &Path) -> io::Result<Vec<(u64, Record)>> {
    read_from(folder, 0).map(|(records, _)| records)
}

fn path(folder: &Path) -> PathBuf {
    folder.join("journal")
}

fn frame(number: u64, record: &Record) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(&(number, record)).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    Ok([&length.to_le_bytes()[..], &Id::of(&body).0[..CHECK_BYTES], &body].concat())
}

/// Also returns how many bytes are whole.
fn read_from(folder: &Path, first: u64) -> io::Result<(Vec<(u64, Record)>, u64)> {
    let path = path(folder);
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read?,
    };
    let unreadable = |problem: &str| {
        let message = format!("{path:?} {problem}; move {folder:?} away to start a new history");
        io::Error::new(io::ErrorKind::InvalidData, message)
    };
    // A power cut can leave zeros where the last writes should be.
    let is_blank = |rest: &[u8]| rest.iter().all(|byte| *byte == 0);
    let mut rest = match bytes.strip_prefix(MAGIC) {
        Some(rest) => rest,
        None if MAGIC.starts_with(&bytes) || is_blank(&bytes) => return Ok((Vec::new(), MAGIC.len() as u64)),
        None => return Err(unreadable("is damaged, or from a newer release")),
    };
    let mut records = Vec::new();
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((check, after)) = after.split_at_checked(CHECK_BYTES)
        && let Some((body, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        if !Id::of(body).0.starts_with(check) {
            if is_blank(after) {
                break;
            }
            return Err(unreadable("is damaged"));
        }
        let (number, record) = postcard::take_from_bytes(body).map_err(|_| unreadable("is damaged"))?;
        if number >= first {
            records.push((number, postcard::from_bytes(record).map_err(|_| unreadable("is damaged"))?));
        }
        rest = after;
    }
    Ok((records, (bytes.len() - rest.len()) as u64))
}
