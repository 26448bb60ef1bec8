//! Ranks a tree's files for a task, and packs the best into a token budget. It only reads.
//!
//! ```text
//! index    walks the tree, and keeps each file's terms until the file changes
//! query    the request's terms, phrases and paths
//! rank     scores every file from the index, then reads the best again
//! pack     whole files, slices and outlines, within the budget
//! ```

mod hints;
mod index;
mod language;
mod outline;
mod pack;
mod parallel;
mod patterns;
mod query;
mod rank;
mod reading;
mod text;
mod tree;

use std::sync::{Arc, Mutex, PoisonError};

use realm_core::Refusal;
use realm_core::selection::{Request, Selection};

use crate::hints::Hints;
pub use crate::index::IGNORE_FILES;
use crate::index::Index;
use crate::query::Query;
use crate::rank::Ranking;
pub use crate::rank::Signal;
pub use crate::tree::{Policy, Tree};

/// Holds nothing until it is first used, and then the index of the last tree. A result never depends on that.
#[derive(Default)]
pub struct Selector {
    index: Mutex<Arc<Index>>,
}

impl Selector {
    pub fn select(&self, tree: &Tree<'_>, request: &Request) -> Result<Selection, Refusal> {
        let mode = request.mode.unwrap_or_default();
        self.with_ranking(tree, request, &[], |ranking| pack::pack(ranking, mode, request.budget()))
    }

    /// The best `count` paths. `without` is for measuring what a signal adds.
    pub fn rank(
        &self,
        tree: &Tree<'_>,
        request: &Request,
        count: usize,
        without: &[Signal],
    ) -> Result<Vec<String>, Refusal> {
        self.with_ranking(tree, request, without, |ranking| {
            ranking.files.iter().take(count).map(|it| it.file.path.to_string()).collect()
        })
    }

    fn with_ranking<T: Send>(
        &self,
        tree: &Tree<'_>,
        request: &Request,
        without: &[Signal],
        finish: impl FnOnce(Ranking<'_>) -> T + Send,
    ) -> Result<T, Refusal> {
        let hints = Hints::new(request, tree.path)?;
        // The walk passes over what it cannot open, but an empty result must not hide this.
        tree.open_folder("").map_err(|error| Refusal::io(tree.path, &error))?;
        parallel::in_pool(|| {
            let index = self.refresh(tree);
            tree.check_cancelled()?;
            let query = Query::new(&request.instructions);
            let result = finish(Ranking::new(tree, &index, &query, &hints, without));
            // A cancelled call has skipped files.
            tree.check_cancelled().map(|()| result)
        })?
    }

    /// Holds no lock while it walks, so that a call which hangs on a slow disk holds up no other.
    fn refresh(&self, tree: &Tree<'_>) -> Arc<Index> {
        let kept = || self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let before = Arc::clone(&kept());
        let index = Arc::new(before.refreshed(tree));
        *kept() = Arc::clone(&index);
        index
    }
}
