//! Reads the best files again, for terms that stand together and for the request's own wording.

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Ranking, Signal};
use crate::parallel::PerThread;
use crate::reading::{Pair, Reader, Reading};

const FILES: usize = 12;
const PASSAGE_LINES: u32 = 6;
/// What the best passage adds, for its terms' worth.
const PASSAGE: f32 = 0.5;
/// What two words in the request's order add, for the worth of the lesser.
const PAIR: f32 = 1.5;
/// In a quotation they also add their whole worth and this, since a message may be all common words.
const QUOTED: f32 = 0.5;

impl Ranking<'_> {
    pub(super) fn look_closer(&mut self) {
        let count = self.bring_forward(FILES);
        self.read(count);
        let phrases: Vec<_> = self.files[..count]
            .iter()
            .map(|it| it.reading.as_deref().map(phrases).unwrap_or_default())
            .collect();
        let mut holders = HashMap::<u32, f32>::default();
        phrases.iter().flatten().for_each(|pair| *holders.entry(pair.number).or_default() += 1.0);

        let (uses_passages, uses_phrases) = (self.uses(Signal::Passages), self.uses(Signal::Phrases));
        let worth = |term: u16| self.worth[usize::from(term)];
        for (candidate, phrases) in self.files.iter_mut().zip(phrases) {
            let Some(reading) = &candidate.reading else { continue };
            if uses_passages {
                let best =
                    reading.passages(&self.worth, PASSAGE_LINES).map(|(_, sum)| sum).fold(0.0, f32::max);
                candidate.score += PASSAGE * best * candidate.share;
            }
            for pair in phrases.iter().filter(|_| uses_phrases) {
                let (one, other) = (worth(pair.terms.0), worth(pair.terms.1));
                let quoted = if pair.is_quoted { one + other + QUOTED } else { 0.0 };
                candidate.score +=
                    (PAIR * one.min(other) + quoted) / holders[&pair.number].sqrt() * candidate.share;
                candidate.grounds.is_quoted |= pair.is_quoted;
            }
        }
    }

    /// Gives the first `count` files their reading, unless they are gone or minified.
    pub fn read(&mut self, count: usize) {
        let (tree, query, readers) = (self.tree, self.query, PerThread::new(Reader::default));
        let unread = self.files.par_iter_mut().take(count).filter(|it| it.reading.is_none());
        unread.for_each(|it| it.reading = readers.own().read(tree, query, it.file).map(Box::new));
    }
}

/// Each once, and quoted if it is anywhere.
fn phrases(reading: &Reading) -> Vec<Pair> {
    let mut pairs = reading.pairs.clone();
    pairs.sort_unstable_by_key(|pair| (pair.number, !pair.is_quoted));
    pairs.dedup_by_key(|pair| pair.number);
    pairs
}
