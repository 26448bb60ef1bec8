//! Orders a tree's files for a request. Words, definitions and names are judged from the index; the best files are
//! then read again for passages, phrases and links.

mod closer;
mod graph;
mod named;
mod words;

use std::cmp::Ordering;
use std::sync::Arc;

use crate::hints::Hints;
use crate::index::{Digest, Index, Kind};
use crate::query::Query;
use crate::reading::Reading;
use crate::tree::Tree;

/// A ground for ranking a file. Each can be left out, to measure what it adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Definitions,
    FileNames,
    NamedPaths,
    Passages,
    Phrases,
    Graph,
    SourceFirst,
}

impl Signal {
    pub const ALL: [Self; 7] = [
        Self::Definitions,
        Self::FileNames,
        Self::NamedPaths,
        Self::Passages,
        Self::Phrases,
        Self::Graph,
        Self::SourceFirst,
    ];
}

pub struct Ranking<'a> {
    pub tree: &'a Tree<'a>,
    pub query: &'a Query<'a>,
    /// Best first. At the end, only those with a score.
    pub files: Vec<Candidate<'a>>,
    /// For each of the query's terms, its weight times its rarity.
    pub worth: Vec<f32>,
    /// What the signals that have no scale of their own are measured by.
    pub best_by_words: f32,
    without: &'a [Signal],
}

pub struct Candidate<'a> {
    pub file: &'a Digest,
    pub score: f32,
    pub grounds: Grounds<'a>,
    pub reading: Option<Box<Reading>>,
    /// What its kind leaves of its score.
    share: f32,
}

/// Those that cannot be told from the digest.
#[derive(Default)]
pub struct Grounds<'a> {
    pub is_hinted: bool,
    pub is_named: bool,
    /// The lines that the request points at, counted from 1.
    pub lines: Vec<u32>,
    pub is_quoted: bool,
    pub used_by: Option<&'a str>,
}

impl<'a> Ranking<'a> {
    pub fn new(
        tree: &'a Tree<'a>,
        index: &'a Index,
        query: &'a Query<'a>,
        hints: &Hints,
        without: &'a [Signal],
    ) -> Self {
        let mut ranking =
            Self { tree, query, files: Vec::new(), worth: Vec::new(), best_by_words: 1.0, without };
        let shares = ranking.shares();
        let admitted =
            index.files.iter().map(Arc::as_ref).filter(|file| file.is_text() && hints.admits(&file.path));
        ranking.files.extend(admitted.map(|file| Candidate {
            file,
            score: 0.0,
            grounds: Grounds::default(),
            reading: None,
            share: shares(file.kind),
        }));
        ranking.score_words();
        let best = ranking.files.iter().map(|it| it.score).reduce(f32::max);
        ranking.best_by_words = best.filter(|best| *best > 0.0).unwrap_or(1.0);
        if ranking.uses(Signal::NamedPaths) {
            ranking.score_named();
        }
        ranking.note_hints(hints);
        ranking.look_closer();
        if ranking.uses(Signal::Graph) {
            ranking.follow_links();
        }
        ranking.files.retain(|it| it.score > 0.0);
        ranking.files.sort_unstable_by(Candidate::order);
        ranking
    }

    fn uses(&self, signal: Signal) -> bool {
        !self.without.contains(&signal)
    }

    /// Source comes first, unless the request's subject is a test or a document.
    fn shares(&self) -> impl Fn(Kind) -> f32 + use<> {
        let is_flat = !self.uses(Signal::SourceFirst);
        let share = |usual: f32, words| if self.query.subject_has(words) { 0.6 } else { usual };
        let test = share(0.3, "test spec fixture");
        let example = share(0.4, "example benchmark demo");
        let prose = share(0.3, "doc document documentation readme guide manual");
        let other = share(0.4, "config setting workflow ci dependency");
        move |kind| match kind {
            _ if is_flat => 1.0,
            Kind::Source => 1.0,
            Kind::Test => test,
            Kind::Example => example,
            Kind::Prose => prose,
            Kind::Other => other,
            Kind::Generated => 0.2,
        }
    }

    /// A hinted folder puts first the files in it that match, and a hinted file needs no match.
    fn note_hints(&mut self, hints: &Hints) {
        let best = self.best_by_words;
        let mut hinted: Vec<_> = self.files.iter_mut().filter(|it| hints.first.hold(&it.file.path)).collect();
        let none_matches = hinted.iter().all(|it| it.score == 0.0);
        for candidate in &mut hinted {
            let is_named = hints.first.name(&candidate.file.path);
            candidate.grounds.is_hinted = is_named || none_matches || candidate.score > 0.0;
            candidate.score += best * if is_named { 2.0 } else { 0.05 * candidate.share };
        }
    }

    /// Sorts no more than the best `count`, and tells how many of those have a score.
    fn bring_forward(&mut self, count: usize) -> usize {
        if self.files.len() > count {
            self.files.select_nth_unstable_by(count, Candidate::order);
        }
        let count = count.min(self.files.len());
        self.files[..count].sort_unstable_by(Candidate::order);
        self.files[..count].partition_point(|it| it.score > 0.0)
    }
}

impl Candidate<'_> {
    fn order(&self, other: &Self) -> Ordering {
        let by_hint = other.grounds.is_hinted.cmp(&self.grounds.is_hinted);
        // Most files have no score, and their order never shows.
        let by_path =
            || if self.score > 0.0 { self.file.path.cmp(&other.file.path) } else { Ordering::Equal };
        by_hint.then(other.score.total_cmp(&self.score)).then_with(by_path)
    }
}
