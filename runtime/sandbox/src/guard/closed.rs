//! A folder that cannot be listed could hold anything. The host's is hidden, and a command's is opened when it ends.

use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::Guard;
use crate::mounts::cover::Cover;

impl Guard {
    pub(super) fn consider_closed(&mut self, folder: PathBuf, is_doubtful: bool) {
        // One that opens is too deep to be named, and stays so.
        let is_for_its_mode = !self.opens(&folder);
        if is_for_its_mode && is_doubtful && self.is_writable {
            self.found.closed.insert(folder);
        } else {
            self.want(&folder, Cover::Hidden);
            self.found.sealed.extend(is_for_its_mode.then_some(folder));
        }
    }

    pub(super) fn open_closed_folders(&mut self) {
        for folder in std::mem::take(&mut self.found.closed) {
            self.root.unlock(&folder);
            self.tree.rescan(&folder);
        }
    }

    /// Uncovers the folders that the host has opened since.
    pub(super) fn unseal_folders(&mut self) {
        let opened: Vec<_> = self.found.sealed.iter().filter(|folder| self.opens(folder)).cloned().collect();
        for folder in opened {
            self.found.sealed.remove(&folder);
            self.want(&folder, Cover::None);
            self.tree.rescan(&folder);
        }
    }

    fn opens(&self, folder: &Path) -> bool {
        self.root.open(folder, OFlags::RDONLY | OFlags::DIRECTORY).is_ok()
    }
}
