//! Boils a file down to its terms.

use std::fs::File;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;

use super::kind::{self, Kind};
use crate::language::Language;
use crate::outline::Item;
use crate::text::terms::{self, Term};
use crate::text::vocabulary::Vocabulary;
use crate::text::{definitions, words};
use crate::tree::{Stamp, Tree, read_up_to, unmarked};

/// Past this the vocabulary starts afresh, and so stays in the processor's cache.
const MAX_WORDS: usize = 50_000;
/// Such a file goes by its folder's name.
const ENTRY_STEMS: &[&str] = &["__init__", "index", "lib", "main", "mod"];

pub struct Digest {
    pub path: Box<str>,
    pub stamp: Stamp,
    /// Whether a later change is sure to show in the stamp.
    pub is_settled: bool,
    pub kind: Kind,
    pub language: Option<Language>,
    /// False for a minified file, which is known by its path alone.
    pub is_readable: bool,
    /// Its count of words.
    pub length: u32,
    /// The names on its path, as a module's path has them. Empty if it is binary.
    pub route: Box<[Term]>,
    /// The names that it defines, each as a whole.
    pub defined: Box<[Term]>,
    pub terms: Box<[Term]>,
    /// One for each term.
    pub uses: Box<[Use]>,
    /// Parsed when it is first shown.
    pub outline: OnceLock<Box<[Item]>>,
}

impl Digest {
    pub fn is_text(&self) -> bool {
        !self.route.is_empty()
    }

    pub fn defines(&self, name: Term) -> bool {
        self.defined.binary_search(&name).is_ok()
    }

    /// With its last slash.
    pub fn folder(&self) -> &str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }
}

/// How a file uses a term: a count in the low bits, and flags above.
#[derive(Clone, Copy, Default)]
pub struct Use(u8);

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
}

/// One thread's tools and scratch space.
#[derive(Default)]
pub struct Digester {
    text: Vec<u8>,
    vocabulary: Vocabulary<Word>,
    tally: Tally,
}

#[derive(Clone, Copy, Default)]
struct Word {
    number: u32,
    is_keyword: bool,
}

/// Words and terms are numbered as they are met, so that counting needs no further hashing.
#[derive(Default)]
struct Tally {
    /// For each word, its count in this file and its stretch of `spellings`.
    words: Vec<(u32, Range<u32>)>,
    spellings: Vec<u32>,
    numbers: HashMap<Term, u32>,
    terms: Vec<(Term, Use)>,
    words_met: Vec<u32>,
    terms_met: Vec<u32>,
    scratch: Vec<Term>,
}

impl Digester {
    pub fn read(&mut self, tree: &Tree<'_>, folder: &File, name: &str, path: &str) -> Option<Digest> {
        let (stem, extension) =
            name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""));
        let extension = extension.to_ascii_lowercase();
        if kind::is_binary(&extension) {
            return None;
        }
        let now = SystemTime::now();
        let (file, stamp) = tree.open_file(folder, name, path)?;
        self.text.clear();
        read_up_to(&file, stamp.size.min(kind::HEAD_BYTES as u64), &mut self.text).ok()?;

        let language = Language::of(&extension);
        let is_text = memchr::memchr(0, &self.text).is_none();
        let is_readable = is_text && !kind::is_minified(&self.text);
        let kind = if is_readable {
            Kind::of(path, language, stamp.size, unmarked(&self.text))
        } else {
            Kind::Generated
        };
        if self.vocabulary.len() > MAX_WORDS {
            self.vocabulary.clear();
            self.tally.clear();
        }
        let (mut length, mut defined) = (0, Box::default());
        if is_readable {
            read_up_to(&file, stamp.size.min(kind.searched_bytes()), &mut self.text).ok()?;
            (length, defined) = self.count_text(language);
        }
        let route =
            if is_text { self.count_path(&path[..path.len() - name.len()], stem) } else { Box::default() };
        let (terms, uses) = self.tally.take();
        let is_settled = is_settled(stamp, now);
        Some(Digest {
            path: path.into(),
            stamp,
            is_settled,
            kind,
            language,
            is_readable,
            length,
            route,
            defined,
            terms,
            uses,
            outline: OnceLock::new(),
        })
    }

    fn count_text(&mut self, language: Option<Language>) -> (u32, Box<[Term]>) {
        let Self { text, vocabulary, tally } = self;
        let (text, mut length, mut defined) = (unmarked(text), 0, Vec::new());
        words::for_each(text, |range| {
            let word = *vocabulary.look_up(text, range.clone(), |word| tally.learn(word));
            tally.count(word);
            length += 1;
            if word.is_keyword && language.is_some() {
                defined.extend(definitions::after_keyword(text, range));
            }
        });
        if language.is_some_and(|it| !it.has_keyword_for_functions()) {
            definitions::before_braces(text, |name| defined.push(name));
        }
        let mut names = Vec::with_capacity(defined.len());
        for name in defined {
            let word = *vocabulary.look_up(text, name, |word| tally.learn(word));
            tally.add(word.number, 0, Use::DEFINED);
            names.extend(tally.whole(word));
        }
        names.sort_unstable();
        names.dedup();
        (length, names.into())
    }

    fn count_path(&mut self, folders: &str, stem: &str) -> Box<[Term]> {
        let mut names: Vec<_> = folders.split_terminator('/').collect();
        if !ENTRY_STEMS.contains(&stem) || names.is_empty() {
            names.push(stem);
        } else if names.len() > 1 && names.last() == Some(&"src") {
            names.pop();
        }
        let name = names.last().copied().unwrap_or(stem);
        for (text, flag) in [(folders, Use::IN_FOLDER), (stem, Use::IN_FOLDER), (name, Use::IN_NAME)] {
            words::for_each(text.as_bytes(), |range| {
                let word = *self.vocabulary.look_up(text.as_bytes(), range, |word| self.tally.learn(word));
                self.tally.add(word.number, 0, flag);
            });
        }
        names.iter().map(|name| Term::of(name.as_bytes())).collect()
    }
}

impl Tally {
    #[cold]
    fn learn(&mut self, word: &[u8]) -> Word {
        terms::split(word, &mut self.scratch);
        let start = self.spellings.len() as u32;
        for term in self.scratch.drain(..) {
            self.spellings.push(*self.numbers.entry(term).or_insert_with(|| {
                self.terms.push((term, Use(0)));
                self.terms.len() as u32 - 1
            }));
        }
        self.words.push((0, start..self.spellings.len() as u32));
        Word { number: self.words.len() as u32 - 1, is_keyword: definitions::is_keyword(word) }
    }

    #[inline]
    fn count(&mut self, word: Word) {
        let (count, _) = &mut self.words[word.number as usize];
        push_if(&mut self.words_met, word.number, *count == 0);
        *count += 1;
    }

    fn whole(&self, word: Word) -> Option<Term> {
        let number = self.spellings[self.words[word.number as usize].1.clone().next()? as usize];
        Some(self.terms[number as usize].0)
    }

    fn add(&mut self, word: u32, count: u32, flags: u8) {
        let (_, spelling) = &self.words[word as usize];
        for number in &self.spellings[spelling.start as usize..spelling.end as usize] {
            let (_, Use(bits)) = &mut self.terms[*number as usize];
            push_if(&mut self.terms_met, *number, *bits == 0);
            let count = (u32::from(*bits & Use::MAX_COUNT) + count).min(Use::MAX_COUNT.into());
            *bits = *bits & !Use::MAX_COUNT | flags | count as u8;
        }
    }

    /// Ends a file.
    fn take(&mut self) -> (Box<[Term]>, Box<[Use]>) {
        while let Some(word) = self.words_met.pop() {
            let count = std::mem::take(&mut self.words[word as usize].0);
            self.add(word, count, 0);
        }
        let terms = self.terms_met.iter().map(|number| self.terms[*number as usize].0).collect();
        let uses = self.terms_met.drain(..).map(|number| std::mem::take(&mut self.terms[number as usize].1));
        (terms, uses.collect())
    }

    fn clear(&mut self) {
        self.words.clear();
        self.spellings.clear();
        self.numbers.clear();
        self.terms.clear();
    }
}

/// Without a branch, which would be mispredicted for every other word.
#[inline]
fn push_if(list: &mut Vec<u32>, item: u32, is_wanted: bool) {
    let length = list.len();
    list.push(item);
    list.truncate(length + usize::from(is_wanted));
}

/// A file can change twice within one tick of its file system's clock, which may count whole seconds.
fn is_settled(Stamp { changed: (seconds, nanoseconds), .. }: Stamp, read_at: SystemTime) -> bool {
    let tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 20 });
    let changed = Duration::new(seconds.max(0) as u64, nanoseconds as u32);
    read_at.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|read_at| read_at.abs_diff(changed) > tick)
}
