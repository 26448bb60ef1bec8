//! A closer look at one file: where the request's terms and phrases stand in it.

use crate::index::Digest;
use crate::query::Query;
use crate::text::terms::{self, Term};
use crate::text::vocabulary::Vocabulary;
use crate::tree::{Stamp, Tree, unmarked};

/// This many pairs of words in a row are a quotation, as of an error message.
const QUOTED_PAIRS: usize = 3;
/// No budget holds a larger file.
const MAX_WHOLE_BYTES: u64 = 1 << 20;

pub struct Reading {
    pub bytes: Vec<u8>,
    pub is_whole: bool,
    pub stamp: Stamp,
    /// In order.
    pub hits: Vec<Hit>,
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Copy)]
pub struct Hit {
    /// Counted from 0.
    pub line: u32,
    pub term: u16,
}

/// Two words that follow one another here as in the request.
#[derive(Clone, Copy)]
pub struct Pair {
    pub line: u32,
    pub number: u32,
    pub terms: (u16, u16),
    pub is_quoted: bool,
}

/// One thread's memory of which words hold which of the request's terms.
#[derive(Default)]
pub struct Reader {
    vocabulary: Vocabulary<Word>,
    known: Known,
}

#[derive(Default)]
struct Known {
    terms: Vec<u16>,
    split: Vec<Term>,
}

#[derive(Clone, Copy, Default)]
struct Word {
    /// Its stretch of the known terms.
    start: u32,
    count: u16,
    /// The first of those is the word as a whole.
    is_wanted: bool,
}

impl Reader {
    pub fn read(&mut self, tree: &Tree<'_>, query: &Query<'_>, file: &Digest) -> Option<Reading> {
        if tree.is_cancelled() || !file.is_readable {
            return None;
        }
        let limit =
            if file.stamp.size <= MAX_WHOLE_BYTES { MAX_WHOLE_BYTES } else { file.kind.searched_bytes() };
        let (mut bytes, stamp) = tree.read(&file.path, limit)?;
        let is_whole = stamp.size <= limit;
        bytes.drain(..bytes.len() - unmarked(&bytes).len());
        let (mut hits, mut pairs) = (Vec::new(), Vec::<Pair>::new());
        let mut line_ends = memchr::memchr_iter(b'\n', &bytes).peekable();
        let (mut line, mut before, mut run) = (0, None, 0);
        let learn = |known: &mut Known, word: &[u8]| known.learn(query, word);
        self.vocabulary.for_each(&bytes, &mut self.known, learn, |known, range, word| {
            if word.count == 0 {
                return (before, run) = (None, 0);
            }
            let wanted = &known.terms[word.start as usize..][..word.count.into()];
            let whole = word.is_wanted.then_some(wanted[0]);
            let terms = std::mem::replace(&mut before, whole).zip(whole);
            while line_ends.next_if(|end| *end < range.start).is_some() {
                line += 1;
            }
            hits.extend(wanted.iter().map(|&term| Hit { line, term }));
            let Some((terms, &number)) = terms.and_then(|it| Some((it, query.pairs.get(&it)?))) else {
                return run = 0;
            };
            run += 1;
            pairs.push(Pair { line, number, terms, is_quoted: false });
            if run >= QUOTED_PAIRS {
                pairs.iter_mut().rev().take(QUOTED_PAIRS).for_each(|pair| pair.is_quoted = true);
            }
        });
        Some(Reading { bytes, is_whole, stamp, hits, pairs })
    }
}

impl Known {
    fn learn(&mut self, query: &Query<'_>, word: &[u8]) -> Word {
        self.split.clear();
        terms::split(word, &mut self.split);
        let start = self.terms.len() as u32;
        self.terms.extend(self.split.iter().filter_map(|term| query.numbers.get(*term)));
        let is_wanted = self.split.first().is_some_and(|term| query.numbers.get(*term).is_some());
        Word { start, count: (self.terms.len() as u32 - start) as u16, is_wanted }
    }
}

impl Reading {
    /// For each hit, what the distinct terms are worth in the `height` lines that end with it.
    pub fn passages(&self, worth: &[f32], height: u32) -> impl Iterator<Item = (Hit, f32)> {
        let (mut counts, mut first, mut sum) = (vec![0_u32; worth.len()], 0, 0.0);
        self.hits.iter().map(move |hit| {
            counts[usize::from(hit.term)] += 1;
            sum += if counts[usize::from(hit.term)] == 1 {
                f64::from(worth[usize::from(hit.term)])
            } else {
                0.0
            };
            while let Hit { line, term } = self.hits[first]
                && line + height <= hit.line
            {
                counts[usize::from(term)] -= 1;
                sum -= if counts[usize::from(term)] == 0 { f64::from(worth[usize::from(term)]) } else { 0.0 };
                first += 1;
            }
            (*hit, sum as f32)
        })
    }
}
