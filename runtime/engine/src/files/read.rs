//! The `read` tool.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use realm_core::encoding::{Utf16, decode};
use realm_core::{Kind, ReadArgs, ReadReply, Refusal};
use sha2::{Digest, Sha256};

use super::write::MAX_EXISTING_BYTES;
use super::{Files, too_large};
use crate::output;

const DEFAULT_REPLY_BYTES: u64 = 256 << 10;
const MAX_REPLY_BYTES: u64 = 16 << 20;
/// The whole file is hashed, so its size bounds the time. Any kept output fits.
const MAX_FILE_BYTES: u64 = 2 * output::MAX_FILE_BYTES;

impl Files<'_> {
    pub fn read(&self, args: &ReadArgs) -> Result<ReadReply, Refusal> {
        let path = Path::new(&args.path);
        let place = self.resolve(path).map_err(|refusal| self.explain(Kind::Read, path, refusal))?;
        let size = place.metadata().map_or(0, |metadata| metadata.len());
        if size > MAX_FILE_BYTES {
            return Err(too_large(path, MAX_FILE_BYTES, "use `exec` with `head`, `tail` or `sed`"));
        }
        let capacity = size.clamp(4096, 128 << 10) as usize;
        let read = place.open().and_then(|file| {
            let mut file = BufReader::with_capacity(capacity, file.take(MAX_FILE_BYTES));
            let is_utf16 = size <= MAX_EXISTING_BYTES && Utf16::marked(file.fill_buf()?).is_some();
            if is_utf16 { select_decoded(file, args) } else { select(file, args) }
        });
        read.map_err(|error| Refusal::io(path, &error))
    }
}

/// The hash and the size stay those of the file.
fn select_decoded(mut file: impl Read, args: &ReadArgs) -> io::Result<ReadReply> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let reply = select(decode(&bytes).as_bytes(), args)?;
    Ok(ReadReply { sha256: hex::encode(Sha256::digest(&bytes)), bytes: bytes.len() as u64, ..reply })
}

/// One pass, holding no more than the reply.
fn select(mut file: impl BufRead, args: &ReadArgs) -> io::Result<ReadReply> {
    let max_bytes = args.max_bytes.unwrap_or(DEFAULT_REPLY_BYTES).min(MAX_REPLY_BYTES) as usize;
    let (mut to_skip, mut to_take) = (args.offset.unwrap_or(0), args.limit.unwrap_or(u64::MAX));
    let (mut hash, mut bytes, mut skipped) = (Sha256::new(), 0, 0);
    let mut kept = Vec::new();
    while let chunk = file.fill_buf()?
        && !chunk.is_empty()
    {
        let start = pass_lines(chunk, &mut to_skip);
        // Three more bytes complete a character that the limit cuts, which is then left out whole.
        let window = &chunk[start..chunk.len().min(start + max_bytes + 3 - kept.len())];
        kept.extend_from_slice(&window[..pass_lines(window, &mut to_take)]);
        hash.update(chunk);
        let length = chunk.len();
        (bytes, skipped) = (bytes + length, skipped + start);
        file.consume(length);
    }
    let mut content = String::from_utf8_lossy(&kept).into_owned();
    let truncated = skipped + kept.len() < bytes || content.len() > max_bytes;
    content.truncate(content.floor_char_boundary(max_bytes));
    Ok(ReadReply { content, sha256: hex::encode(hash.finalize()), truncated, bytes: bytes as u64 })
}

/// The length of the first `lines` lines, or of all the bytes. Counts down the lines that it passes.
fn pass_lines(bytes: &[u8], lines: &mut u64) -> usize {
    let mut newlines = memchr::memchr_iter(b'\n', bytes);
    let mut passed = 0;
    while *lines > 0 {
        let Some(newline) = newlines.next() else { return bytes.len() };
        (passed, *lines) = (newline + 1, *lines - 1);
    }
    passed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_bytes_are_cut_alike_whatever_the_chunk_size() {
        let text = "one\r\ntwé\nthree";
        for (offset, limit, max_bytes, content, truncated) in [
            (None, None, None, text, false),
            (Some(1), Some(1), None, "twé\n", true),
            (Some(2), Some(5), None, "three", false),
            (Some(9), None, None, "", false),
            (None, Some(0), None, "", true),
            (Some(1), None, Some(3), "tw", true),
            (Some(2), None, Some(4), "thre", true),
            (Some(2), None, Some(5), "three", false),
        ] {
            for capacity in [1, 3, 64] {
                let args = ReadArgs { path: String::new(), offset, limit, max_bytes };
                let reply = select(BufReader::with_capacity(capacity, text.as_bytes()), &args).unwrap();
                assert_eq!((reply.content.as_str(), reply.truncated), (content, truncated), "{args:?}");
                assert_eq!(reply.sha256, hex::encode(Sha256::digest(text)));
            }
        }
    }
}
