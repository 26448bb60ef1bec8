//! What the instructions ask for: weighted terms, phrases and paths.

mod filler;
pub mod mentions;

use foldhash::HashMap;

use self::mentions::Mentions;
use crate::language::Language;
use crate::text::term_map::TermMap;
use crate::text::terms::{self, Term};
use crate::text::words;

/// Of a longer request the weightiest are kept, so that a pasted log costs no more than a page.
const MAX_TERMS: usize = 1024;
/// Words past this many are no longer the request's subject, even on its first line.
const SUBJECT_WORDS: usize = 24;

/// A word of the subject weighs 1. These multiply that: for any later word,
const DETAIL: f32 = 0.25;
/// one that any request has,
const FILLER: f32 = 0.05;
/// one that is written as code,
const CODE: f32 = 1.5;
/// a part of a name,
const PART: f32 = 0.7;
/// and two words as one name.
const JOINED: f32 = 0.8;
const MAX_WEIGHT: f32 = 2.0;

pub struct Query<'a> {
    pub terms: Vec<Wanted<'a>>,
    /// Positions in `terms`.
    pub numbers: TermMap<u16>,
    /// Each two words that follow one another, as positions in `terms`, and the pair's own number.
    pub pairs: HashMap<(u16, u16), u32>,
    pub mentions: Mentions<'a>,
    /// The terms of the first line.
    pub subject: Vec<Term>,
}

pub struct Wanted<'a> {
    pub term: Term,
    pub weight: f32,
    /// The word that it first came from. Empty if that is not worth showing.
    pub word: &'a str,
    /// It was written as code, so its definition is wanted.
    pub is_name: bool,
    /// A file that has only such terms is no match.
    pub is_filler: bool,
}

#[derive(Default)]
struct Collected<'a> {
    terms: Vec<Wanted<'a>>,
    positions: HashMap<Term, usize>,
}

impl<'a> Query<'a> {
    pub fn new(instructions: &'a str) -> Self {
        let text = instructions.trim_start_matches('\u{feff}').trim();
        let (mut collected, mut sequence) = (Collected::default(), Vec::new());
        for (number, line) in text.lines().enumerate() {
            collected.add_line(line, number == 0, &mut sequence);
        }
        let mut terms = collected.terms;
        terms.sort_by(|one, other| other.weight.total_cmp(&one.weight));
        terms.truncate(MAX_TERMS);
        let mut numbers = TermMap::default();
        for (number, wanted) in terms.iter().enumerate() {
            numbers.get_or_insert(wanted.term, number as u16);
        }
        let mut pairs = HashMap::default();
        for [one, next] in sequence.array_windows() {
            if let (Some(one), Some(next)) = (numbers.get(*one), numbers.get(*next)) {
                let number = pairs.len() as u32;
                pairs.entry((*one, *next)).or_insert(number);
            }
        }
        let subject = terms::of(text.lines().next().unwrap_or_default());
        Self { terms, numbers, pairs, mentions: Mentions::new(text), subject }
    }

    pub fn subject_has(&self, words: &str) -> bool {
        terms::of(words).iter().any(|term| self.subject.contains(term))
    }
}

impl<'a> Collected<'a> {
    fn add_line(&mut self, line: &'a str, is_first: bool, sequence: &mut Vec<Term>) {
        let (mut split, mut before) = (Vec::new(), None::<&str>);
        let (mut count, mut end, mut is_quoted) = (0, 0, false);
        words::for_each(line.as_bytes(), |range| {
            let (gap, word) = (&line[end..range.start], &line[range.clone()]);
            is_quoted ^= gap.split(|it| it != '`').filter(|run| !run.is_empty()).count() % 2 == 1;
            (count, end) = (count + 1, range.end);
            split.clear();
            terms::split(word.as_bytes(), &mut split);
            let Some(&whole) = split.first() else { return };
            sequence.push(whole);

            let is_code = is_quoted || looks_like_code(gap, word, &line[end..]);
            let mut weight = if is_first && count <= SUBJECT_WORDS { 1.0 } else { DETAIL };
            let is_extension = gap == "." && Language::of(word).is_some();
            let is_filler = is_extension || !is_code && filler::contains(word);
            weight *= if is_filler {
                FILLER
            } else if is_code {
                CODE
            } else {
                1.0
            };
            self.add(Wanted {
                term: whole,
                weight,
                word: if is_filler { "" } else { word },
                is_name: is_code,
                is_filler,
            });
            let derived = |term, weight| Wanted { term, weight, word: "", is_name: false, is_filler };
            for part in &split[1..] {
                self.add(derived(*part, weight * PART));
            }
            // "pending result" may well be `pending_result`.
            if let Some(before) = before.filter(|_| gap.len() <= 2 && !is_filler) {
                self.add(derived(Term::of([before, word].concat().as_bytes()), weight * JOINED));
            }
            before = (!is_filler).then_some(word);
        });
        sequence.push(Term::default());
    }

    fn add(&mut self, wanted: Wanted<'a>) {
        let Wanted { term, weight, word, is_name, is_filler } = wanted;
        let position = *self.positions.entry(term).or_insert(self.terms.len());
        let Some(known) = self.terms.get_mut(position) else {
            return self.terms.push(wanted);
        };
        // Each repetition adds less than the one before.
        known.weight = (known.weight.powi(3) + weight.powi(3)).cbrt().min(MAX_WEIGHT);
        known.is_name |= is_name;
        known.is_filler &= is_filler;
        if known.word.is_empty() {
            known.word = word;
        }
    }
}

fn looks_like_code(before: &str, word: &str, after: &str) -> bool {
    let has_hump =
        word.as_bytes().array_windows().any(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    has_hump
        || word.contains('_')
        || word.starts_with("--")
        || before == "::"
        || after.starts_with("()")
        || after.starts_with("::")
}
