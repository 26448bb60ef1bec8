//! The tree on disk, as of one record of the journal, so that a restart reads no file that has not changed.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::spans::Spans;
use crate::staged::replace_own;
use crate::tree::Tree;
use crate::version::Id;

/// After it come a hash of the rest, and then [`Head`], the spans and the tree in postcard.
const MAGIC: &[u8] = b"realm tree 1\n";
const NAME: &str = "tree";

#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    /// The first record that it does not hold.
    pub next_record: u64,
    pub roots: Vec<OsString>,
}

/// None if it is missing or damaged. The workspace is then taken in anew, and the journal stays good.
pub fn load(folder: &Path) -> Option<(Head, Spans, Tree)> {
    let bytes = std::fs::read(folder.join(NAME)).ok()?;
    let (check, body) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    postcard::from_bytes(Some(body).filter(|body| Id::of(body) == Id(*check))?).ok()
}

pub fn save(folder: &Path, state: (&Head, &Spans, &Tree), is_durable: bool) -> io::Result<()> {
    let body = postcard::to_stdvec(&state).map_err(io::Error::other)?;
    replace_own(&folder.join(NAME), &[MAGIC, &Id::of(&body).0, &body], is_durable)
}
