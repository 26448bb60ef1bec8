//! Reverts steps. It plans everything first, and changes nothing unless all of the plan can be done without loss.

mod apply;
mod left_out;
mod plan;
mod repository;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use realm_core::{Code, Refusal, UndoReply};
use serde::{Deserialize, Serialize};

use self::plan::Plan;
use crate::coverage::Guarded;
use crate::history::History;
use crate::journal::{Call, Kind};
use crate::report::{list, numbers};
use crate::timeline::{DONE, Selection, Timeline, net_changes};

/// In a workspace with no more entries, an undo begins with a look at all of them.
const MAX_SCANNED_ENTRIES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    pub steps: Selection,
    pub dry_run: bool,
    /// Go ahead despite conflicts. What is displaced is stored first.
    pub force: bool,
}

impl History {
    /// The outer error is the history's own. `call` needs only its id and surface.
    pub fn undo(
        &mut self,
        undo: &Undo,
        call: Call,
        guarded: &dyn Guarded,
    ) -> io::Result<Result<UndoReply, Refusal>> {
        if self.scanner.tree.is_within(MAX_SCANNED_ENTRIES) {
            self.scanner.add_all();
        }
        self.checkpoint(guarded)?;
        let timeline = Timeline::read(&self.folder)?;
        let steps = match timeline.select(&undo.steps) {
            Ok(steps) => steps,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let plan = self.plan_by_present_contents(&timeline, &steps, undo.force, guarded)?;
        let what = match undo.steps {
            Selection::Since(first) => format!("undo since {first}"),
            Selection::LastUndo => format!("redo {}", numbers(redone(&timeline, &steps))),
            _ => format!("undo {}", numbers(steps.iter().copied())),
        };
        if let Err(refusal) = self.check(&plan, undo, &what, guarded)? {
            return Ok(Err(refusal));
        }
        let mut reply = plan.reply(&timeline, &steps, undo);
        if undo.dry_run {
            return Ok(Ok(reply));
        }

        self.sync()?;
        let scope = Some(plan.paths().map(Into::into).collect());
        let step =
            self.open_step(Kind::Undo(Vec::from_iter(steps)), Call { summary: what, scope, ..call })?;
        reply.step = Some(step);
        let applied = self.apply(&plan, step, guarded)?;
        plan.paths().for_each(|path| self.scanner.agenda.add_path(path));
        let is_restored =
            |(_, action): &(_, &plan::Action)| action.wanted.is_some_and(|it| it.is_covered_folder());
        self.scanner.restored =
            plan.actions.iter().filter(is_restored).map(|(path, _)| path.clone()).collect();
        self.end(step, Some(if applied.is_ok() { DONE } else { "broke off" }.into()), false, guarded)?;
        self.scanner.restored.clear();
        Ok(applied.map(|()| reply).map_err(|(path, error)| {
            let problem = format!("the undo broke off at {path:?}: {error}. Run it again to finish it");
            Refusal::new(Code::IoFailed, problem)
        }))
    }

    /// A write through a mapping makes no event, and may leave a file's times as they were. So every file that the
    /// steps changed, or that the plan would displace, is read again.
    fn plan_by_present_contents(
        &mut self,
        timeline: &Timeline,
        steps: &BTreeSet<u64>,
        is_forced: bool,
        guarded: &dyn Guarded,
    ) -> io::Result<Plan> {
        let mut unread: Vec<_> =
            net_changes(&timeline.batches_of(steps)).into_iter().map(|it| it.path).collect();
        let mut read = BTreeSet::new();
        loop {
            for path in unread {
                if self.scanner.tree.version(&path).is_none_or(|it| it.has_content()) {
                    self.scanner.agenda.add_path(&path);
                }
                read.insert(path);
            }
            self.checkpoint(guarded)?;
            let plan = Plan::new(self, timeline, steps, is_forced, guarded);
            unread = plan.paths().filter(|path| !read.contains(*path)).map(Path::to_owned).collect();
            if unread.is_empty() {
                return Ok(plan);
            }
        }
    }

    fn check(
        &mut self,
        plan: &Plan,
        undo: &Undo,
        what: &str,
        guarded: &dyn Guarded,
    ) -> io::Result<Result<(), Refusal>> {
        if !plan.conflicts.is_empty() && !undo.force {
            let conflicts = plan.conflicts.iter().map(|(path, why)| format!("{} {why}", path.display()));
            let problem = format!(
                "{what} changed nothing, because {}. With --force it goes ahead, and `realm redo` brings back what it displaced",
                list(conflicts, "; ")
            );
            return Ok(Err(Refusal::new(Code::UndoConflict, problem)));
        }
        let damaged = |history: &Self, side: fn(&plan::Action) -> _| -> Vec<&PathBuf> {
            let is_damaged =
                |version: Option<_>| version.is_some_and(|it| history.scanner.store.verify(&it).is_err());
            plan.actions.iter().filter(|(_, action)| is_damaged(side(action))).map(|(path, _)| path).collect()
        };
        // What is about to be displaced is still there to be stored again.
        let displaced = damaged(self, |action| action.now);
        if !displaced.is_empty() {
            displaced.into_iter().for_each(|path| self.scanner.agenda.add_path(path));
            self.checkpoint(guarded)?;
        }
        let lost = damaged(self, |action| action.wanted);
        if lost.is_empty() {
            return Ok(Ok(()));
        }
        let names = list(lost.iter().map(|path| path.display().to_string()), ", ");
        Ok(Err(Refusal::new(
            Code::IoFailed,
            format!("{what} changed nothing, because the stored copy of {names} is damaged"),
        )))
    }

    /// Removes the file that a step may have been about to rename when it was cut off.
    pub(crate) fn remove_litter(&self, step: u64) {
        for folder in
            self.spans.folders_of(step).iter().filter_map(|it| self.scanner.roots.open_folder(it).ok())
        {
            let _ = rustix::fs::unlinkat(
                folder,
                Path::new(&apply::staged_name(step)),
                rustix::fs::AtFlags::empty(),
            );
        }
    }
}

fn redone(timeline: &Timeline, undos: &BTreeSet<u64>) -> BTreeSet<u64> {
    let reverted = |undo| match &timeline.steps.get(undo)?.kind {
        Kind::Undo(steps) => Some(steps.iter().copied()),
        _ => None,
    };
    undos.iter().filter_map(reverted).flatten().collect()
}
