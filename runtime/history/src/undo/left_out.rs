//! What is left out cannot be restored, so an undo renames it back where it can, and never deletes it.

use std::collections::{BTreeMap, HashMap};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::plan::{Action, Plan};
use crate::look::left_out_folder_id;
use crate::scan::Scanner;
use crate::version::{Change, Id, Version};

type Folded<'a> = BTreeMap<&'a Path, (Change, bool)>;

fn is_left_out_folder(version: Option<Version>) -> bool {
    version.is_some_and(|it| it.is_folder() && it.left_out.is_some())
}

/// Where the steps have put what was left out. A folder may be covered under its new name.
pub(super) fn whereabouts<'a>(scanner: &Scanner, folded: &'a Folded<'_>) -> HashMap<Id, &'a Path> {
    let nets = || folded.values().map(|(net, _)| net);
    let has_lost_folder = nets().any(|net| is_left_out_folder(net.before));
    let id_of = |net: &Change| match net.after.filter(|it| scanner.tree.version(&net.path) == Some(*it))? {
        Version { left_out: Some(_), id, .. } => Some(id),
        after if has_lost_folder && after.is_folder() && net.before.is_none() => {
            let folder = scanner.roots.open_beneath(&net.path, OFlags::PATH).ok()?;
            left_out_folder_id(folder.as_fd(), Path::new(""))
        }
        _ => None,
    };
    nets().filter_map(|net| Some((id_of(net)?, net.path.as_path()))).collect()
}

impl Plan {
    /// What a left-out folder held was not added by the step in which it came to be covered.
    pub(super) fn spare_left_out(&mut self, scanner: &Scanner, folded: &Folded<'_>) {
        for (net, _) in folded.values().filter(|(net, _)| is_left_out_folder(net.before)) {
            self.leave_beneath(&net.path);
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
