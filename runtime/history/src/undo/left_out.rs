//! What is left out cannot be restored, so an undo renames it back where it can, and never deletes it.

use std::collections::{BTreeMap, HashMap};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::plan::{Action, Plan};
use crate::scan::Scanner;
use crate::version::{Change, Id, LeftOut, Version};

type Folded<'a> = BTreeMap<&'a Path, (Change, bool)>;

fn is_left_out_folder(version: Option<Version>) -> bool {
    version.is_some_and(|it| it.is_folder() && it.left_out.is_some())
}

/// The folder at a path, as it would be known if it were left out.
fn as_left_out(scanner: &Scanner, path: &Path) -> Option<Version> {
    let node = scanner.tree.node(path).filter(|it| it.version.is_folder())?;
    let folder = scanner.roots.open_beneath(path, OFlags::PATH).ok()?;
    let born = scanner.roots.birth_time(folder.as_fd(), Path::new(""));
    Some(Version::left_out(node.version.mode, node.stamp.content, born, LeftOut::Rebuildable))
}

/// Where the steps have put what was left out.
pub(super) struct Whereabouts<'a>(HashMap<Id, (Version, &'a Path)>);

impl<'a> Whereabouts<'a> {
    pub fn new(scanner: &Scanner, folded: &'a Folded<'_>) -> Self {
        let nets = || folded.values().map(|(net, _)| net);
        let has_lost_folder = nets().any(|net| is_left_out_folder(net.before));
        let found =
            |net: &Change| match net.after.filter(|it| scanner.tree.version(&net.path) == Some(*it))? {
                after if after.left_out.is_some() => Some(after),
                // A folder may be covered under its new name. With no birth time it cannot be told from a new one.
                _ if has_lost_folder && net.before.is_none() => {
                    as_left_out(scanner, &net.path).filter(|it| it.size != 0)
                }
                _ => None,
            };
        Self(nets().filter_map(|net| found(net).map(|it| (it.id, (it, net.path.as_path())))).collect())
    }

    pub fn of(&self, entry: Version) -> Option<&'a Path> {
        let (found, path) = self.0.get(&entry.id).filter(|_| entry.left_out.is_some())?;
        found.is_the_same_as(&entry).then_some(path)
    }
}

impl Plan {
    /// What a left-out folder held was not added by the step in which it came to be covered.
    pub(super) fn spare_left_out(&mut self, scanner: &Scanner, folded: &Folded<'_>) {
        for (net, _) in folded.values().filter(|(net, _)| is_left_out_folder(net.before)) {
            if as_left_out(scanner, &net.path)
                .zip(net.before)
                .is_some_and(|(now, it)| now.is_the_same_as(&it))
            {
                self.leave_beneath(&net.path);
            }
        }
        for (to, from) in self.moves.clone() {
            let carried = self.leave_beneath(&from);
            self.carried.extend(carried);
            self.actions.remove(&from);
            let net = folded.get(&*from).map(|(net, _)| net);
            // The rename may have replaced something.
            let replaced = net.and_then(|it| it.before);
            let kept = replaced.filter(|it| it.left_out.is_none() && !it.is_folder());
            self.actions.extend(kept.map(|_| (from.clone(), Action { now: None, wanted: kept })));
            if replaced == kept {
                net.inspect(|it| _ = self.stays.remove(&it.name()));
            }
            self.make_room_for(scanner, &to);
        }
    }

    /// Returns the paths that it has taken out of the plan.
    pub(super) fn leave_beneath(&mut self, folder: &Path) -> Vec<PathBuf> {
        let from_there = self.actions.range(folder.to_owned()..).map(|(path, _)| path);
        let beneath = from_there.take_while(|it| it.starts_with(folder)).filter(|it| *it != folder);
        let beneath = Vec::from_iter(beneath.cloned());
        beneath.iter().for_each(|path| self.leave(path));
        beneath
    }
}
