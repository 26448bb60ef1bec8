//! Keeps a repository whole that has moved on since the steps that are undone. Its files refer to one another.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::plan::{Action, Plan};
use crate::git;
use crate::journal::Batch;
use crate::scan::Scanner;
use crate::timeline::net_changes;
use crate::tree::as_path;
use crate::version::{Change, Version};

impl Plan {
    pub(super) fn keep_repositories_whole(
        &mut self,
        scanner: &Scanner,
        own: &[&Batch],
        beside: &[&Batch],
        is_forced: bool,
    ) {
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
        let mut moved_on = reverted.clone();
        moved_on.retain(|repository| !is_forced && self.spare_other_worktrees(scanner, repository));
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

    /// Each worktree has a realm of its own, so what was done meanwhile in one outside the workspace is not these
    /// steps' work. Returns whether there was any.
    fn spare_other_worktrees(&mut self, scanner: &Scanner, repository: &Path) -> bool {
        let line = |version: Option<Version>| {
            let content = scanner.store.content(&version?).ok()?;
            Some(PathBuf::from(OsStr::from_bytes(content.trim_ascii_end())))
        };
        let own = line(scanner.tree.version(Path::new(".git")));
        let is_outside = |folder: &PathBuf| {
            let gitfile = line(scanner.tree.version(&folder.join("gitdir")));
            gitfile.is_some_and(|it| it.is_absolute() && !it.starts_with(&scanner.roots.workspace))
                && own.as_ref().is_none_or(|it| it.file_name() != folder.file_name())
        };
        let linked = repository.join("worktrees");
        let linked = scanner.tree.entries(&linked).iter().map(|(name, _)| linked.join(as_path(name)));
        let main = repository.is_absolute().then(|| repository.to_owned());
        let mut found_any = false;
        for folder in linked.filter(is_outside).chain(main) {
            let [head, index, log] = ["HEAD", "index", "logs/HEAD"].map(|name| folder.join(name));
            let edit = |path| self.actions.get(path).and_then(|it| it.now.zip(it.wanted));
            let branch = |head| Some(line(head)?.to_str()?.strip_prefix("ref: ")?.to_owned());
            let former = branch(edit(&head).map(|(_, wanted)| wanted));
            // Renaming a branch reaches into every worktree that is on it.
            let is_renamed = (former.iter().filter_map(|it| self.actions.get(&repository.join(it))))
                .any(|it| it.now.is_none());
            let was_used =
                edit(&index).is_some() || edit(&log).is_some_and(|(now, wanted)| now.size > wanted.size);
            if is_renamed || !was_used {
                continue;
            }
            let branches = branch(scanner.tree.version(&head)).into_iter().chain(former);
            let branches = branches.flat_map(|it| [repository.join("logs").join(&it), repository.join(it)]);
            // What is gone comes back, as after `git gc`, whose packed references are undone too.
            for path in
                branches.chain([head.clone(), index, log]).filter(|it| scanner.tree.version(it).is_some())
            {
                self.leave(&path);
            }
            self.stays.insert(head.display().to_string(), "and its branch belong to another worktree".into());
            found_any = true;
        }
        found_any
    }
}
