//! A folder that cannot be listed could hold anything. The host's is hidden, and a command's is opened when it ends.

use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::scan::is_too_deep;
use super::{Guard, Round};
use crate::mounts::cover::Cover;

impl Guard {
    pub(super) fn consider_closed(&mut self, folder: PathBuf, is_doubtful: bool) {
        let is_for_its_mode = !is_too_deep(&folder);
        if is_for_its_mode && is_doubtful && self.is_writable {
            self.found.closed.insert(folder);
        } else {
            self.want(&folder, Cover::Hidden);
            self.found.sealed.extend(is_for_its_mode.then_some(folder));
        }
    }

    pub(super) fn open_closed_folders(&mut self) {
        for folder in std::mem::take(&mut self.found.closed) {
            if !self.opens(&folder) {
                self.root.unlock(&folder);
            }
            self.tree.rescan(&folder);
        }
    }

    /// Uncovers the folders that the host has since opened, or replaced with a file.
    pub(super) fn unseal_folders(&mut self, round: &mut Round<'_>) {
        for folder in self.found.sealed.clone() {
            self.beside(&folder, |guard| {
                if guard.opens(&folder) || guard.root.metadata(&folder).is_some_and(|it| !it.is_dir()) {
                    guard.unseal(round, &folder);
                }
            });
        }
    }

    fn unseal(&mut self, round: &mut Round<'_>, folder: &Path) {
        self.found.sealed.remove(folder);
        self.want(folder, if self.is_trusted(folder) { Cover::ReadOnly } else { Cover::None });
        // Its name may call for a cover of its own.
        self.consider_secret(round, folder, false);
        self.tree.rescan(folder);
        self.needs_audit = true;
    }

    fn opens(&self, folder: &Path) -> bool {
        self.root.open(folder, OFlags::RDONLY | OFlags::DIRECTORY).is_ok()
    }
}
