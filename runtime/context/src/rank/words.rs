//! BM25 over a file's text, with more for a term that it defines or has in its path.

use rayon::prelude::*;

use super::{Ranking, Signal};
use crate::index::{Digest, Kind, Use};
use crate::query::Query;

const BATCH: usize = 512;
/// BM25's own two: how soon repeats stop counting, and how much a file's length counts against it.
const K1: f32 = 2.0;
const B: f32 = 0.6;
/// In a small tree, a term can be in every file and still be what is asked for.
const LEAST_RARITY: f32 = 0.2;
/// What a term adds, for its worth: in a name that the file defines,
const IN_DEFINITION: f32 = 0.3;
/// as the whole of such a name, and that if the request wrote it as code,
const DEFINED_WORD: f32 = 0.25;
const DEFINED_NAME: f32 = 1.2;
/// in a folder's name, in the file's, and as the whole of that.
const IN_FOLDER: f32 = 0.3;
const IN_NAME: f32 = 0.8;
const WHOLE_NAME: f32 = 1.6;

/// The terms that a file shares with the query, by their numbers.
type Shared = Vec<(u16, Use)>;

/// For one term, a figure for each place in which a file can have it.
#[derive(Clone, Copy, Default)]
struct Places<T> {
    anywhere: T,
    path: T,
    definition: T,
}

impl Ranking<'_> {
    pub(super) fn score_words(&mut self) {
        let query = self.query;
        let shared: Vec<_> =
            self.files.par_iter().with_min_len(BATCH).map(|it| query.shared_with(it.file)).collect();
        let (worths, mean_length) = self.survey(&shared);
        let has_substance = query.terms.iter().any(|it| !it.is_filler);
        let (uses_definitions, uses_names) = (self.uses(Signal::Definitions), self.uses(Signal::FileNames));
        for (candidate, shared) in self.files.iter_mut().zip(&shared) {
            let file = candidate.file;
            if shared.iter().all(|(number, _)| query.terms[usize::from(*number)].is_filler) && has_substance {
                continue;
            }
            let damping = K1 * (1.0 - B + B * file.length as f32 / mean_length);
            for &(number, usage) in shared {
                let (wanted, worth) = (&query.terms[usize::from(number)], worths[usize::from(number)]);
                let count = f32::from(usage.count());
                let mut score = worth.anywhere * count * (K1 + 1.0) / (count + damping);
                if uses_definitions && usage.is(Use::DEFINED) {
                    score += IN_DEFINITION * worth.anywhere;
                    if file.defines(wanted.term) {
                        score += worth.definition * if wanted.is_name { DEFINED_NAME } else { DEFINED_WORD };
                    }
                }
                if uses_names && usage.is(Use::IN_NAME) {
                    score += worth.path
                        * if file.route.last() == Some(&wanted.term) { WHOLE_NAME } else { IN_NAME };
                } else if uses_names && usage.is(Use::IN_FOLDER) {
                    score += worth.path * IN_FOLDER;
                }
                candidate.score += score * candidate.share;
            }
        }
        self.worth = worths.iter().map(|it| it.anywhere).collect();
    }

    /// Each term's weight times its rarity, and the files' mean length. Both are judged among the source, if there is
    /// any: tests and documents repeat its words many times over.
    fn survey(&self, shared: &[Shared]) -> (Vec<Places<f32>>, f32) {
        let terms = &self.query.terms;
        let has_source = self.files.iter().any(|it| it.file.kind == Kind::Source);
        let surveyed = self
            .files
            .iter()
            .map(|it| it.file)
            .zip(shared)
            .filter(|(file, _)| !has_source || file.kind == Kind::Source);
        let (mut counts, mut files, mut words) = (vec![Places::<u32>::default(); terms.len()], 0_u32, 0);
        for (file, shared) in surveyed {
            (files, words) = (files + 1, words + u64::from(file.length));
            for &(number, usage) in shared {
                let count = &mut counts[usize::from(number)];
                count.anywhere += 1;
                count.path += u32::from(usage.is(Use::IN_NAME | Use::IN_FOLDER));
                count.definition +=
                    u32::from(usage.is(Use::DEFINED) && file.defines(terms[usize::from(number)].term));
            }
        }
        let worths = terms.iter().zip(counts).map(|(wanted, count)| {
            let worth = |count: u32| {
                wanted.weight
                    * libm::logf((files as f32 + 1.0) / (count.max(1) as f32 + 0.5)).max(LEAST_RARITY)
            };
            Places {
                anywhere: worth(count.anywhere),
                path: worth(count.path),
                definition: worth(count.definition),
            }
        });
        (worths.collect(), (words as f32 / files as f32).max(1.0))
    }
}

impl Query<'_> {
    pub fn shared_with(&self, file: &Digest) -> Shared {
        let mut shared = Vec::new();
        for (term, usage) in file.terms.iter().zip(&file.uses) {
            if let Some(number) = self.numbers.get(*term) {
                shared.push((*number, *usage));
            }
        }
        shared
    }
}
