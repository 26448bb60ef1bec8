//! Counts a file's words, and then turns each distinct word into its terms.

use std::ops::Range;

use crate::text::definitions;
use crate::text::terms::{self, Term};
use crate::text::vocabulary::Vocabulary;

/// Past these the vocabulary starts afresh, which bounds its memory and keeps its numbers from overflowing.
const MAX_WORDS: usize = 120_000;
const MAX_MEETINGS: u32 = 1 << 30;

/// How a file uses a term: a count in the low bits, and flags above.
#[derive(Clone, Copy, Default)]
pub struct Use(u8);

#[derive(Default)]
pub struct Tally {
    vocabulary: Vocabulary<Word>,
    /// For each word of the vocabulary, the number of its terms and then those.
    spellings: Vec<Term>,
    /// This file's distinct words.
    met: Vec<Meeting>,
    /// How many of those the earlier files had.
    met_before: u32,
    /// An open table of this file's terms: one more than each's position.
    positions: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Word {
    /// Its place in `spellings`, doubled, and 1 if it is a keyword.
    spelling: u32,
    /// The number of its last meeting, counted from 1 over all files.
    meeting: u32,
}

#[derive(Clone, Copy)]
struct Meeting {
    spelling: u32,
    count: u8,
    flags: u8,
}

impl Use {
    const MAX_COUNT: u8 = 31;
    pub const DEFINED: u8 = 1 << 5;
    pub const IN_NAME: u8 = 1 << 6;
    pub const IN_FOLDER: u8 = 1 << 7;

    pub fn count(self) -> u8 {
        self.0 & Self::MAX_COUNT
    }

    pub fn is(self, flags: u8) -> bool {
        self.0 & flags != 0
    }

    fn add(&mut self, Meeting { count, flags, .. }: Meeting) {
        self.0 = self.0 & !Self::MAX_COUNT | flags | self.count().saturating_add(count).min(Self::MAX_COUNT);
    }
}

impl Tally {
    /// Returns the number of words.
    pub fn count(&mut self, text: &[u8], mut on_keyword: impl FnMut(Range<usize>)) -> u32 {
        let mut length = 0;
        self.meet(text, |meeting, word, _| {
            (meeting.count, length) = (meeting.count.saturating_add(1), length + 1);
            if meeting.spelling & 1 == 1 {
                on_keyword(word);
            }
        });
        length
    }

    /// Returns each word's term as a whole.
    pub fn flag(&mut self, text: &[u8], flags: u8) -> Vec<Term> {
        let mut wholes = Vec::new();
        self.meet(text, |meeting, _, spellings| {
            meeting.flags |= flags;
            wholes.extend(terms_of(spellings, *meeting).first());
        });
        wholes
    }

    /// Ends a file. Its terms come in the order in which it first has them.
    pub fn take(&mut self) -> (Box<[Term]>, Box<[Use]>) {
        let most: usize = self.met.iter().map(|it| terms_of(&self.spellings, *it).len()).sum();
        let (mut terms, mut uses, mut length) = (vec![Term::default(); most], vec![Use::default(); most], 0);
        self.positions.clear();
        self.positions.resize((4 * most).next_power_of_two(), 0);
        let mask = self.positions.len() - 1;
        for meeting in &self.met {
            for &term in terms_of(&self.spellings, *meeting) {
                let mut slot = term.0 as usize & mask;
                // A free slot leads to the next free position, which then holds this term too.
                terms[length] = term;
                let position = loop {
                    let position = (self.positions[slot].wrapping_sub(1) as usize).min(length);
                    if terms[position] == term {
                        break position;
                    }
                    slot = (slot + 1) & mask;
                };
                self.positions[slot] = position as u32 + 1;
                length += usize::from(position == length);
                uses[position].add(*meeting);
            }
        }
        self.met_before += self.met.len() as u32;
        self.met.clear();
        if self.vocabulary.len() > MAX_WORDS || self.met_before > MAX_MEETINGS {
            self.vocabulary.clear();
            self.spellings.clear();
            self.met_before = 0;
        }
        (terms[..length].into(), uses[..length].into())
    }

    /// Without a branch on whether the word is new to the file, which could not be predicted.
    #[inline]
    fn meet(&mut self, text: &[u8], mut visit: impl FnMut(&mut Meeting, Range<usize>, &[Term])) {
        let (met, first) = (&mut self.met, self.met_before + 1);
        self.vocabulary.for_each(text, &mut self.spellings, learn, |spellings, range, word| {
            let length = met.len();
            let position = (word.meeting.wrapping_sub(first) as usize).min(length);
            word.meeting = first + position as u32;
            met.push(Meeting { spelling: word.spelling, count: 0, flags: 0 });
            met.truncate(length + usize::from(position == length));
            visit(&mut met[position], range, spellings);
        });
    }
}

#[cold]
fn learn(spellings: &mut Vec<Term>, word: &[u8]) -> Word {
    let start = spellings.len();
    spellings.push(Term(0));
    terms::split(word, spellings);
    spellings[start] = Term((spellings.len() - start - 1) as u32);
    Word { spelling: (start as u32) << 1 | u32::from(definitions::is_keyword(word)), meeting: 0 }
}

fn terms_of(spellings: &[Term], meeting: Meeting) -> &[Term] {
    let start = meeting.spelling as usize >> 1;
    &spellings[start + 1..][..spellings[start].0 as usize]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn counts_are_those_of_a_plain_map_while_the_vocabulary_grows_and_starts_afresh() {
        let (mut random, mut tally) = (fastrand::Rng::with_seed(1), Tally::default());
        for _ in 0..80 {
            let word = |_| format!("{}_part{} ", random.usize(..40), random.usize(..50_000));
            let text: String = (0..3000).map(word).collect();
            let mut plain = BTreeMap::<_, u8>::new();
            for term in terms::of(&text) {
                plain.entry(term).and_modify(|count| *count = Use::MAX_COUNT.min(*count + 1)).or_insert(1);
            }
            tally.count(text.as_bytes(), drop);
            let (terms, uses) = tally.take();
            assert_eq!(terms.len(), plain.len());
            assert!(terms.iter().zip(uses).all(|(term, usage)| plain[term] == usage.count()));
        }
    }
}
