//! Keeps a repository whole that has moved on since the steps that are undone. Its files refer to one another.

use std::collections::BTreeSet;
use std::path::Path;

use super::plan::{Action, Plan};
use crate::git;
use crate::journal::Batch;
use crate::scan::Scanner;
use crate::timeline::net_changes;
use crate::version::Change;

impl Plan {
    pub(super) fn keep_repositories_whole(&mut self, scanner: &Scanner, own: &[&Batch], beside: &[&Batch]) {
        let repository_of = |path: &Path| match path.is_absolute() {
            true => scanner.roots.root_of(path).map(Path::to_owned),
            false => path.ancestors().filter(|it| it.ends_with(".git")).last().map(Path::to_owned),
        };
        let changed =
            own.iter().flat_map(|batch| &batch.changes).filter(|it| self.actions.contains_key(&it.path));
        let reverted: BTreeSet<_> = changed.filter_map(|change| repository_of(&change.path)).collect();
        if reverted.is_empty() {
            return;
        }
        let mut moved_on = BTreeSet::new();
        for Change { path, before, after } in net_changes(beside) {
            let Some(repository) = repository_of(&path).filter(|it| reverted.contains(it)) else { continue };
            if self.actions.get(&repository).is_some_and(|action| action.wanted.is_none()) {
                self.conflicts.insert(repository.clone(), "is a repository that has changed since".into());
            }
            // A reference that comes back may need what `git gc` has pruned since.
            if git::is_object(&path) && after.is_none() && scanner.tree.version(&path).is_none() {
                self.actions.entry(path).or_insert(Action { now: None, wanted: before });
            }
            moved_on.insert(repository);
        }
        // A later commit, stash or index may need the objects that the steps made.
        self.actions.retain(|path, action| {
            let is_shared =
                git::is_object(path) && repository_of(path).is_some_and(|it| moved_on.contains(&it));
            let stays = is_shared && action.wanted.is_none();
            if stays {
                self.conflicts.remove(path);
            }
            !stays
        });
    }
}
