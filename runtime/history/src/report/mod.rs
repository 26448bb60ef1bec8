//! History as users read it. All text from the workspace is made printable.

mod diff;
mod log;

use std::collections::{BTreeMap, HashMap};

use realm_core::UndoChange;

pub use self::diff::{DiffStyle, diff};
pub use self::log::{Logged, log};
use crate::git;
use crate::version::Change;

pub(crate) const MAX_LISTED: usize = 20;

/// The first few, and how many more there are.
pub(crate) fn list(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more =
        items.len().checked_sub(MAX_LISTED).filter(|it| *it > 0).map(|rest| format!("and {rest} more"));
    items.take(MAX_LISTED).chain(more).collect::<Vec<_>>().join(separator)
}

pub(crate) fn numbers(steps: impl IntoIterator<Item = u64>) -> String {
    list(Vec::from_iter(steps).iter().map(u64::to_string), ", ")
}

/// A line for each change. A file that was removed here and added there is a rename, and a repository's own
/// files are counted.
pub(crate) fn describe(changes: &[Change]) -> Vec<UndoChange> {
    let (in_git, changes): (Vec<_>, Vec<_>) = changes.iter().partition(|it| git::is_inside(&it.path));
    let is_telling = |version: &crate::Version| version.size > 0 || version.left_out.is_some();
    let removed = changes.iter().filter(|it| it.after.is_none());
    let mut sources: HashMap<_, _> =
        removed.filter_map(|it| Some((it.before.filter(is_telling)?.id, *it))).collect();
    let mut source_of = |added: crate::Version| {
        sources
            .remove(&added.id)
            .filter(|it| it.before.is_some_and(|it| it.is_the_same_as(&added)))
            .map(|it| &it.path)
    };
    let added = changes.iter().filter(|it| it.before.is_none());
    let renames: HashMap<_, _> = added.filter_map(|it| Some((source_of(it.after?)?, *it))).collect();
    let targets: std::collections::HashSet<_> = renames.values().map(|it| &it.path).collect();
    let line = |change: &str, path: String| UndoChange { change: change.into(), path };
    let mut lines = Vec::new();
    for change in changes.iter().filter(|it| !targets.contains(&it.path)) {
        lines.push(match (change.before, change.after, renames.get(&change.path)) {
            (.., Some(target)) => line("renamed", format!("{} -> {}", change.name(), target.name())),
            (None, ..) => line("added", change.name()),
            (_, None, _) => line("deleted", change.name()),
            (Some(before), Some(after), _) if before.differs_at_most_in_mode(&after) => {
                line("mode", change.name())
            }
            _ => line("changed", change.name()),
        });
    }
    let mut repositories = BTreeMap::new();
    for Change { path, .. } in in_git {
        let top = path
            .ancestors()
            .filter(|it| it.extension().or(it.file_name()).is_some_and(|it| it == "git" || it == ".git"))
            .last();
        *repositories.entry(top.map_or(".git".into(), |it| it.display().to_string())).or_insert(0) += 1;
    }
    let counted = |(top, count)| {
        line("changed", format!("{top} ({count} {})", if count == 1 { "entry" } else { "entries" }))
    };
    lines.extend(repositories.into_iter().map(counted));
    lines
}
