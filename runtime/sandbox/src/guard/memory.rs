//! What the guard has learnt and cannot see from a file's name. It is kept for the next start and for file tools.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::root::{Identity, Slot, identity};
use crate::Layout;

/// Why an entry with an ordinary name is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// A credential-shaped link leads to it.
    Secret,
    /// A protected link or git's config leads to it.
    Control,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// By absolute path.
    pub roles: BTreeMap<OsString, Role>,
    /// Covered names, which stay protected when their folder is renamed.
    pub protected: BTreeSet<Slot>,
    /// Credential-shaped files whose content commands know anyway, with the time and size that they then had.
    known: BTreeMap<Identity, (Option<SystemTime>, u64)>,
    /// Moving one of these among installed packages does not uncover it.
    pub hidden: BTreeSet<Identity>,
}

impl Memory {
    /// The name holds the format's version. Forgetting only hides more.
    fn path(layout: &Layout) -> PathBuf {
        layout.own.join("guard-1")
    }

    pub fn load(layout: &Layout) -> Self {
        std::fs::read(Self::path(layout))
            .ok()
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn save(&self, layout: &Layout) -> io::Result<()> {
        let staged = Self::path(layout).with_extension("new");
        std::fs::write(&staged, postcard::to_stdvec(self).map_err(io::Error::other)?)?;
        std::fs::rename(staged, Self::path(layout))
    }

    pub fn knows(&self, file: &Metadata) -> bool {
        self.known.get(&identity(file)) == Some(&stamp(file))
    }

    pub fn protects(&self, name: &OsStr, folder: impl FnOnce() -> Option<Identity>) -> bool {
        self.protected.iter().any(|(_, protected)| protected == name)
            && folder().is_some_and(|folder| self.protected.contains(&(folder, name.to_owned())))
    }

    pub fn hides(&self, file: Option<Metadata>) -> bool {
        file.is_some_and(|file| self.hidden.contains(&identity(&file)))
    }

    pub fn learn(&mut self, file: &Metadata) {
        self.hidden.remove(&identity(file));
        self.known.insert(identity(file), stamp(file));
    }

    pub fn hide(&mut self, file: &Metadata) {
        self.known.remove(&identity(file));
        self.hidden.insert(identity(file));
    }

    /// Forgets the files that no longer exist.
    pub fn keep_only(&mut self, existing: &BTreeSet<Identity>) {
        self.known.retain(|file, _| existing.contains(file));
        self.hidden.retain(|file| existing.contains(file));
    }

    /// The entry at or above the path that has this role.
    pub fn enclosing<'a>(&self, path: &'a Path, role: Role) -> Option<&'a Path> {
        path.ancestors().find(|entry| self.roles.get(entry.as_os_str()) == Some(&role))
    }
}

fn stamp(file: &Metadata) -> (Option<SystemTime>, u64) {
    if file.is_dir() { (None, 0) } else { (file.modified().ok(), file.len()) }
}
