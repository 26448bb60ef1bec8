//! `audit.head`: where the chain starts and ends. Without it, entries could be cut from either end unseen.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::Deserialize;

/// Larger than any entry.
const MAX_TAIL_BYTES: u64 = 1 << 20;

pub struct Head {
    pub first: u64,
    pub next: u64,
    /// The length of the present file.
    pub bytes: u64,
    /// Of the last line.
    pub hash: String,
}

/// An entry's place in the chain.
#[derive(Deserialize)]
pub struct Link {
    pub seq: u64,
    pub prev: String,
}

impl Head {
    /// One that is missing or damaged starts a new chain, and verification shows the break.
    pub fn parse(text: &[u8]) -> Self {
        let parsed = || {
            let ["1", first, next, bytes, hash] =
                str::from_utf8(text).ok()?.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Self {
                first: first.parse().ok()?,
                next: next.parse().ok()?,
                bytes: bytes.parse().ok()?,
                hash: hash.into(),
            })
        };
        parsed().unwrap_or_else(|| Self { first: 1, next: 1, bytes: 0, hash: "0".repeat(32) })
    }

    /// Always of one length, so that one write replaces it whole.
    pub fn write(&self, file: &File) -> io::Result<()> {
        let Self { first, next, bytes, hash } = self;
        file.write_all_at(format!("1 {first:020} {next:020} {bytes:020} {hash}\n").as_bytes(), 0)
    }

    pub fn pass(&mut self, line: &[u8]) {
        (self.next, self.bytes, self.hash) = (self.next + 1, self.bytes + line.len() as u64, hash(line));
    }

    /// A writer that was killed may have left a line, or part of one, that the head does not know. Any other
    /// difference stays for verification to find.
    pub fn catch_up(&mut self, log: &File) -> io::Result<()> {
        let length = log.metadata()?.len();
        if let Some(extra @ 1..=MAX_TAIL_BYTES) = length.checked_sub(self.bytes) {
            let mut tail = vec![0; extra as usize];
            log.read_exact_at(&mut tail, self.bytes)?;
            if !tail.contains(&b'\n') {
                return log.set_len(self.bytes);
            }
            if serde_json::from_slice(&tail)
                .is_ok_and(|Link { seq, prev }| seq == self.next && prev == self.hash)
            {
                self.pass(&tail);
            }
        }
        self.bytes = length;
        Ok(())
    }
}

/// Of a line with its newline.
pub fn hash(line: &[u8]) -> String {
    blake3::hash(line).to_hex()[..32].into()
}
