//! From bytes to the terms that requests and files are compared by.

pub mod definitions;
pub mod imports;
pub mod term_map;
pub mod terms;
pub mod vocabulary;
pub mod words;

use std::ops::Range;

/// The width of a line's indentation, or `None` for a blank line.
pub fn indent(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace())
}

/// A word's hash. Loads past the word's end and masks the excess, since a branch on its length could not be predicted.
#[inline(always)]
fn fingerprint(text: &[u8], word: Range<usize>) -> u64 {
    const SEED: u64 = 0x243f_6a88_85a3_08d3;
    static MASKS: [u128; 17] = {
        let (mut masks, mut length) = ([u128::MAX; 17], 0);
        while length < 16 {
            (masks[length], length) = ((1 << (8 * length)) - 1, length + 1);
        }
        masks
    };
    let fold = |one: u64, other: u64| {
        let product = u128::from(one) * u128::from(other);
        product as u64 ^ (product >> 64) as u64
    };
    let (mut hash, mut start) = (SEED, word.start);
    loop {
        let block = text[start..].first_chunk().copied().unwrap_or_else(|| padded(&text[start..]));
        let length = (word.end - start).min(16);
        let bytes = u128::from_le_bytes(block) & MASKS[length];
        hash = fold(bytes as u64 ^ hash, (bytes >> 64) as u64 ^ 0xa409_3822_299f_31d1);
        start += 16;
        if start >= word.end {
            return hash;
        }
    }
}

#[cold]
fn padded(end: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| end.get(at).copied().unwrap_or(0))
}
