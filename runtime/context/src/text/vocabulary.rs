//! Remembers each word's terms. Code repeats its words, so most are looked up and few are split.

use std::ops::Range;

use super::{fingerprint, words};

const BATCH: usize = 128;

/// An open table, which answers from one line of the processor's cache. The standard map needs two, and this
/// look-up is made for every word of a tree.
pub struct Vocabulary<T> {
    /// By fingerprint, which is never 0. Their number is a power of two, and at least half are free.
    slots: Vec<(u64, T)>,
    length: usize,
}

impl<T: Copy + Default> Default for Vocabulary<T> {
    fn default() -> Self {
        Self { slots: vec![Default::default(); 1024], length: 0 }
    }
}

impl<T: Copy + Default> Vocabulary<T> {
    /// Visits a text's words in order. `state` is what both `learn` and `visit` work on.
    #[inline]
    pub fn for_each<S>(
        &mut self,
        text: &[u8],
        state: &mut S,
        learn: impl Fn(&mut S, &[u8]) -> T,
        mut visit: impl FnMut(&mut S, Range<usize>, &mut T),
    ) {
        let mut take = |batch: &[(u64, usize, usize)]| {
            // With no branch between them, the processor waits for all of a batch's slots at once.
            std::hint::black_box(
                batch.iter().fold(0, |all, (key, ..)| all ^ self.slots[self.home_of(*key)].0),
            );
            for &(key, start, end) in batch {
                let mut at = self.slot_of(key);
                if self.slots[at].0 == 0 {
                    at = self.insert(key, learn(state, &text[start..end]));
                }
                visit(state, start..end, &mut self.slots[at].1);
            }
        };
        let (mut batch, mut length) = ([(0, 0, 0); BATCH], 0);
        words::for_each(text, |word| {
            batch[length % BATCH] = (fingerprint(text, word.clone()) | 1, word.start, word.end);
            length += 1;
            if length % BATCH == 0 {
                take(&batch);
            }
        });
        take(&batch[..length % BATCH]);
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn clear(&mut self) {
        self.slots.fill(Default::default());
        self.length = 0;
    }

    #[inline]
    fn home_of(&self, key: u64) -> usize {
        (key >> 32) as usize & (self.slots.len() - 1)
    }

    #[inline]
    fn slot_of(&self, key: u64) -> usize {
        let mut at = self.home_of(key);
        while self.slots[at].0 != key && self.slots[at].0 != 0 {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    #[cold]
    fn insert(&mut self, key: u64, value: T) -> usize {
        self.length += 1;
        if self.length * 2 > self.slots.len() {
            let larger = vec![Default::default(); self.slots.len() * 4];
            for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|(key, _)| *key != 0) {
                let at = self.slot_of(slot.0);
                self.slots[at] = slot;
            }
        }
        let at = self.slot_of(key);
        self.slots[at] = (key, value);
        at
    }
}
