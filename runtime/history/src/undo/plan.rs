//! Works out what an undo must do, and what stands in its way. It touches no file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use realm_core::{Reverted, UndoChange, UndoReply};

use super::left_out::Whereabouts;
use super::{Undo, redone};
use crate::coverage::Guarded;
use crate::git;
use crate::history::History;
use crate::journal::{Batch, Kind};
use crate::look::are_the_same;
use crate::report::{MAX_LISTED, describe, list, numbers};
use crate::scan::Scanner;
use crate::timeline::{DONE, Selection, Step, Timeline, fold};
use crate::tree::as_path;
use crate::version::{Change, LeftOut, Version};

const MAX_CHANGES_LISTED: usize = 10_000;
const NEW_FOLDER_MODE: u32 = 0o040_755;

#[derive(Clone, Copy)]
pub struct Action {
    pub now: Option<Version>,
    pub wanted: Option<Version>,
}

/// Without force, any conflict stops all of it.
#[derive(Default)]
pub struct Plan {
    pub actions: BTreeMap<PathBuf, Action>,
    /// What is left out cannot be restored, but can be renamed back. By where it goes.
    pub moves: BTreeMap<PathBuf, PathBuf>,
    /// Covered entries that go along with a move.
    pub(super) carried: Vec<PathBuf>,
    pub conflicts: BTreeMap<PathBuf, String>,
    /// What stays as it is, and why.
    pub(super) stays: BTreeMap<String, String>,
    /// Jobs and running calls that may have made some of the changes.
    bystanders: BTreeSet<u64>,
}

impl Plan {
    pub fn new(
        history: &History,
        timeline: &Timeline,
        steps: &BTreeSet<u64>,
        is_forced: bool,
        guarded: &dyn Guarded,
    ) -> Self {
        let (scanner, mut plan) = (&history.scanner, Self::default());
        let batches = timeline.batches_of(steps);
        let folded = fold(&batches);
        let movable = Whereabouts::new(scanner, &folded);
        for (net, is_interleaved) in folded.values() {
            plan.revert(scanner, net, *is_interleaved, &movable);
        }
        plan.spare_left_out(scanner, &folded);
        plan.spare_namesakes(scanner);
        plan.keep_repositories_whole(scanner, &batches, &timeline.batches_beside(steps), is_forced);
        for path in
            Vec::from_iter(plan.actions.iter().filter(|it| it.1.wanted.is_some()).map(|it| it.0.clone()))
        {
            plan.make_room_for(scanner, &path);
        }
        plan.keep_occupied_folders(scanner);
        // An undo that finished the work of broken-off attempts has found their changes to be as planned.
        let is_finished_undo =
            |step: &Step| matches!(step.kind, Kind::Undo(_)) && step.result.as_deref() == Some(DONE);
        let is_vouched_for = steps
            .last()
            .and_then(|last| timeline.steps.get(last))
            .is_some_and(is_finished_undo)
            && steps.iter().filter_map(|step| timeline.steps.get(step)).all(|step| step.kind != Kind::Call);
        batches.iter().for_each(|batch| plan.doubt(history, batch, steps, is_vouched_for));
        for (path, Action { wanted, .. }) in &plan.actions {
            if wanted.is_some_and(|it| it.is_unjudged)
                && guarded.protects(&scanner.roots.workspace.join(path))
            {
                let why = "is obeyed by the host, and the version to restore was seen while a command ran";
                plan.conflicts.entry(path.clone()).or_insert(why.into());
            }
        }
        plan
    }

    fn revert(&mut self, scanner: &Scanner, net: &Change, is_interleaved: bool, movable: &Whereabouts<'_>) {
        let Change { path, before, after } = net;
        let now = scanner.tree.version(path);
        let same =
            |one: Option<Version>, other: &Option<Version>| are_the_same(&scanner.store, path, one, *other);
        if same(now, before) || same(*after, before) {
            return;
        }
        let is_folder = |version: &Option<Version>| version.is_some_and(|it| it.is_folder());
        let is_as_left = match now {
            // An undo that broke off may have come this far.
            None if before.is_some() && after.is_some() => is_folder(before) != is_folder(after),
            Some(now) if now.is_covered_folder() && is_folder(before) != is_folder(after) => true,
            _ => same(now, after) && !is_interleaved,
        };
        if !is_as_left {
            self.conflicts.insert(path.clone(), "has changed since".into());
        }
        let has_room = now.is_none_or(|it| it.has_content());
        let source = before.filter(|_| has_room).and_then(|it| movable.of(it));
        let unrestorable = before.and_then(|it| it.left_out);
        let unkept =
            now.and_then(|it| it.left_out.filter(|why| *why != LeftOut::Unreadable || it.is_folder()));
        if let Some(from) = source {
            self.moves.insert(path.clone(), from.to_path_buf());
            self.actions.extend(now.map(|_| (path.clone(), Action { now, wanted: None })));
        } else if let Some(why) = unrestorable.or(unkept) {
            let alike = now
                .zip(*before)
                .filter(|(now, before)| now.kind() == before.kind() && now.mode != before.mode);
            if let Some((now, before)) = alike.filter(|_| why != LeftOut::Secret) {
                self.actions.insert(
                    path.clone(),
                    Action { now: Some(now), wanted: Some(Version { mode: before.mode, ..now }) },
                );
            }
            if !now.zip(*before).is_some_and(|(now, before)| now.differs_at_most_in_mode(&before)) {
                self.stays.insert(net.name(), format!("is left out of checkpoints, since {why}"));
            }
        } else {
            self.actions.insert(path.clone(), Action { now, wanted: *before });
        }
    }

    pub(super) fn leave(&mut self, path: &Path) {
        self.actions.remove(path);
        self.conflicts.remove(path);
    }

    /// Where a file system ignores letter case, a file that was renamed from `A` to `a` seems to have both names.
    fn spare_namesakes(&mut self, scanner: &Scanner) {
        let removals = self.actions.iter().filter(|(_, it)| it.wanted.is_none());
        let folders: BTreeSet<_> =
            removals.filter_map(|(path, _)| path.parent().map(Path::to_owned)).collect();
        for folder in folders {
            let mut by_file = HashMap::<_, Vec<_>>::new();
            for (name, node) in scanner.tree.entries(&folder) {
                let file = (String::from_utf8_lossy(name).to_lowercase(), node.stamp.content);
                by_file.entry(file).or_default().push(name);
            }
            let namesakes = by_file.into_values().filter(|names| names.len() > 1).flatten();
            for path in namesakes.map(|name| folder.join(as_path(name))) {
                if self.actions.get(&path).is_some_and(|it| it.wanted.is_none()) {
                    self.leave(&path);
                    self.leave_beneath(&path);
                    self.stays
                        .insert(path.display().to_string(), "is an earlier name in other letter case".into());
                }
            }
        }
    }

    /// Sees to it that every name above the path will be a folder.
    pub(super) fn make_room_for(&mut self, scanner: &Scanner, path: &Path) {
        for above in path.ancestors().skip(1).take_while(|it| !scanner.roots.is_root(it)) {
            let now = scanner.tree.version(above);
            let will_be = self.actions.get(above).map_or(now, |action| action.wanted);
            if will_be.is_some_and(|it| it.is_covered_folder()) {
                return;
            }
            if now.is_some_and(|it| it.left_out.is_some()) || scanner.roots.root_of(above).is_none() {
                self.stays.insert(
                    path.display().to_string(),
                    "lies in a folder that checkpoints no longer cover".into(),
                );
                self.actions.remove(path);
                self.moves.remove(path);
                return;
            }
            if will_be.is_some() {
                self.conflicts.insert(above.to_owned(), "is no longer a folder".into());
            }
            let wanted = now.filter(Version::is_folder).or(Some(Version::bare(NEW_FOLDER_MODE)));
            self.actions.insert(above.to_owned(), Action { now, wanted });
        }
    }

    /// A folder goes only if all that it holds goes.
    fn keep_occupied_folders(&mut self, scanner: &Scanner) {
        let moved: BTreeSet<_> = self.moves.values().cloned().collect();
        let is_removal = |action: &Action| {
            action.now.is_some_and(|it| it.is_folder()) && !action.wanted.is_some_and(|it| it.is_folder())
        };
        let folders = Vec::from_iter(
            self.actions.iter().filter(|(_, it)| is_removal(it)).map(|(path, it)| (path.clone(), *it)),
        );
        for (folder, action) in folders.into_iter().rev() {
            let is_going = |plan: &Self, path: &Path| {
                moved.contains(path) || plan.actions.get(path).is_some_and(|it| it.wanted.is_none())
            };
            let mut rest = Vec::new();
            let mut unseen = vec![folder.clone()];
            while let Some(folder) = unseen.pop() {
                for (name, node) in scanner.tree.entries(&folder) {
                    let path = folder.join(as_path(name));
                    if !is_going(self, &path) {
                        // One is enough to keep a folder that is only to be removed.
                        unseen.extend(action.wanted.map(|_| path.clone()));
                        rest.push((path, node.version));
                    }
                }
            }
            if rest.is_empty() {
                continue;
            }
            if action.wanted.is_some() && rest.iter().all(|(_, it)| it.left_out.is_none()) {
                self.conflicts.insert(folder, "holds files that were added since".into());
                self.actions.extend(
                    rest.into_iter().map(|(path, now)| (path, Action { now: Some(now), wanted: None })),
                );
            } else {
                self.actions.remove(&folder);
                if !git::is_inside(&folder) {
                    self.stays.insert(format!("{}/", folder.display()), "is not empty".into());
                }
            }
        }
    }

    fn doubt(&mut self, history: &History, batch: &Batch, steps: &BTreeSet<u64>, is_vouched_for: bool) {
        let others = batch.steps.iter().copied().filter(|step| !steps.contains(step));
        let (running, ended): (Vec<_>, Vec<_>) = others.partition(|step| history.spans.is_open(*step));
        for touched in &batch.touched {
            self.stays
                .entry(format!("{}/", touched.display()))
                .or_insert("is left out of checkpoints".into());
        }
        for Change { path, .. } in &batch.changes {
            let Some(action) = self.actions.get(path) else { continue };
            self.bystanders.extend(running.iter().chain(&batch.jobs).filter(|step| !steps.contains(step)));
            let why = match action.now {
                _ if !ended.is_empty() => {
                    format!(
                        "changed while call {} ran too, so its author is unknown",
                        numbers(ended.iter().copied())
                    )
                }
                Some(_) if batch.is_after_crash && !is_vouched_for => {
                    "may have been changed after the call was cut off".into()
                }
                _ => continue,
            };
            self.conflicts.entry(path.clone()).or_insert(why);
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let moved = self.moves.keys().chain(self.moves.values()).chain(&self.carried);
        self.actions.keys().chain(moved).map(PathBuf::as_path)
    }

    pub fn reply(&self, timeline: &Timeline, steps: &BTreeSet<u64>, undo: &Undo) -> UndoReply {
        let as_change = |(path, action): (&PathBuf, &Action)| Change {
            path: path.clone(),
            before: action.now,
            after: action.wanted,
        };
        let mut changes = describe(&Vec::from_iter(self.actions.iter().map(as_change)));
        changes.extend(self.moves.iter().map(|(to, from)| UndoChange {
            change: "renamed".into(),
            path: format!("{} -> {}", from.display(), to.display()),
        }));
        let mut notes: Vec<_> =
            self.stays.iter().map(|(name, why)| format!("not undone: {name} {why}")).collect();
        if notes.len() > MAX_LISTED {
            let rest = notes.split_off(MAX_LISTED).len();
            notes.push(format!("not undone: {rest} more"));
        }
        if !self.bystanders.is_empty() {
            let calls = numbers(self.bystanders.iter().copied());
            notes.push(format!(
                "a process of call {calls} was running too, and may have made some of these changes"
            ));
        }
        let beside_jobs =
            timeline.batches.iter().filter(|batch| batch.jobs.iter().any(|job| steps.contains(job)));
        let doubtful: BTreeSet<_> =
            beside_jobs.flat_map(|batch| &batch.steps).filter(|it| !steps.contains(it)).copied().collect();
        if !doubtful.is_empty() {
            notes.push(format!(
                "not undone: step {}, which its background process may have had a part in",
                numbers(doubtful)
            ));
        }
        if !self.conflicts.is_empty() {
            let names = list(self.conflicts.keys().map(|path| path.display().to_string()), ", ");
            notes.push(format!(
                "forced over {names}; what was there is kept, and undoing this undo brings it back"
            ));
        }
        let is_redo = undo.steps == Selection::LastUndo;
        let shown = if is_redo { redone(timeline, steps) } else { steps.clone() };
        let reverted = shown.iter().filter_map(|step| {
            Some(Reverted { step: *step, call: timeline.steps.get(step)?.summary().into() })
        });
        let more_changes = changes.split_off(changes.len().min(MAX_CHANGES_LISTED)).len();
        UndoReply {
            step: None,
            is_redo,
            steps: reverted.take(MAX_CHANGES_LISTED).collect(),
            changes,
            more_changes,
            notes,
        }
    }
}
