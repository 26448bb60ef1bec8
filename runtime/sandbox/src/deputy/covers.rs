//! The guard's covers, kept in a table where they cannot be mounts.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::guard::{Identity, Slot, identify};
use crate::mounts::cover::Cover;

/// By name, then by folder, so a cover moves with its folder and most paths cost no system call.
pub(crate) struct Covers {
    /// `lstat` tells of a stand-in, and not of the file beneath it.
    pub cover_status: bool,
    table: Mutex<HashMap<OsString, HashMap<Identity, Cover>>>,
}

impl Covers {
    pub fn new(cover_status: bool) -> Self {
        Self { cover_status, table: Mutex::default() }
    }

    pub fn set(&self, (folder, name): Slot, cover: Cover) {
        let mut table = self.table();
        let folders = table.entry(name.clone()).or_default();
        if cover == Cover::None {
            folders.remove(&folder);
        } else {
            folders.insert(folder, cover);
        }
        if folders.is_empty() {
            table.remove(&name);
        }
    }

    pub fn forget_folders(&self, deleted: &HashSet<Identity>) {
        self.table().retain(|_, folders| {
            folders.retain(|folder, _| !deleted.contains(folder));
            !folders.is_empty()
        });
    }

    pub fn get(&self, (folder, name): &Slot) -> Option<Cover> {
        self.table().get(name)?.get(folder).cloned()
    }

    pub(super) fn has_stand_in_named(&self, name: &OsStr) -> bool {
        self.table()
            .get(name)
            .is_some_and(|folders| folders.values().any(|it| matches!(it, Cover::StandIn(_))))
    }

    /// What covers an entry that exists, or a folder above it. A folder that cannot be looked at hides all.
    pub(super) fn over(&self, path: &Path) -> Cover {
        let (table, mut found) = (self.table(), Cover::None);
        for (folder, name) in path.ancestors().filter_map(|entry| entry.parent().zip(entry.file_name())) {
            let Some(folders) = table.get(name) else { continue };
            match identify(folder).map(|it| folders.get(&it)) {
                Err(_) | Ok(Some(Cover::Hidden)) => return Cover::Hidden,
                Ok(Some(cover)) if found == Cover::None => found = cover.clone(),
                Ok(_) => {}
            }
        }
        found
    }

    /// A mount would have gone with the entry that had this name before.
    pub(super) fn forget(&self, path: &Path) {
        if let Some((folder, name)) = path.parent().zip(path.file_name())
            && self.table().contains_key(name)
            && let Ok(folder) = identify(folder)
        {
            self.set((folder, name.to_owned()), Cover::None);
        }
    }

    fn table(&self) -> MutexGuard<'_, HashMap<OsString, HashMap<Identity, Cover>>> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
