//! Remembers each word's terms. Code repeats its words, so most are looked up and few are split.

use std::ops::Range;

use foldhash::HashMap;

#[derive(Default)]
pub struct Vocabulary<T> {
    words: HashMap<u64, T>,
}

impl<T> Vocabulary<T> {
    #[inline]
    pub fn look_up(&mut self, text: &[u8], word: Range<usize>, learn: impl FnOnce(&[u8]) -> T) -> &mut T {
        self.words.entry(fingerprint(text, &word)).or_insert_with(|| learn(&text[word]))
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }
}

/// Loads past the word's end and masks the excess, since a branch on its length could not be predicted.
#[inline]
fn fingerprint(text: &[u8], word: &Range<usize>) -> u64 {
    let mix = |hash: u64, bytes: [u8; 16]| {
        let bytes = u128::from_le_bytes(bytes);
        let product =
            u128::from(bytes as u64 ^ hash) * u128::from((bytes >> 64) as u64 ^ 0xa409_3822_299f_31d0);
        product as u64 ^ (product >> 64) as u64
    };
    const SEED: u64 = 0x243f_6a88_85a3_08d3;
    match text[word.start..].first_chunk() {
        Some(bytes) if word.len() <= 16 => {
            mix(SEED, (u128::from_le_bytes(*bytes) & u128::MAX >> (128 - 8 * word.len())).to_le_bytes())
        }
        _ => text[word.clone()].chunks(16).fold(SEED, |hash, chunk| {
            let mut bytes = [0; 16];
            bytes[..chunk.len()].copy_from_slice(chunk);
            mix(hash, bytes)
        }),
    }
}
