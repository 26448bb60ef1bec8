//! Works out which covers are missing. The mount helper makes them.

use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;

use super::Guard;
use super::root::identity;
use crate::Layout;
use crate::mounts::cover::{Cover, Order};

impl Guard {
    /// They stay due until [`Self::covers_are_made`].
    pub fn covers(&self) -> Vec<(OsString, Order)> {
        self.covers.iter().map(|(path, order)| (path.into(), order.clone())).collect()
    }

    /// Makes the covers that are due, if they are kept in a table.
    pub fn enter_covers(&mut self) {
        let Some(table) = &self.root.table else { return };
        for (path, Order { folder, cover, .. }) in std::mem::take(&mut self.covers) {
            table.set((folder, path.file_name().unwrap_or_default().to_owned()), cover);
        }
    }

    pub fn covers_are_made(&mut self) {
        self.covers.clear();
    }

    /// The kernel knows which covers stand, so nothing here can get out of step with it.
    pub(super) fn want(&mut self, path: &Path, wanted: Cover) {
        let same_file = |one: &Metadata, other: Option<Metadata>| {
            other.is_some_and(|it| (it.dev(), it.ino()) == (one.dev(), one.ino()))
        };
        let standing = self.standing(path);
        let stands = match (&standing, &wanted) {
            (cover, Cover::None) => cover.is_none(),
            (None, _) => false,
            (Some(cover), Cover::ReadOnly) => same_file(cover, self.root.metadata(path)),
            (Some(cover), Cover::StandIn(file)) => same_file(cover, file.metadata().ok()),
            (Some(cover), Cover::Hidden) => !cover.is_file() && !same_file(cover, self.root.metadata(path)),
        };
        if stands {
            self.covers.remove(path);
            return;
        }
        let slot =
            if self.root.table.is_some() { self.root.lasting_slot(path) } else { self.root.slot(path) };
        if let Some((folder, _)) = slot {
            let lifts = standing.is_some() && matches!(wanted, Cover::None | Cover::ReadOnly);
            let before = self.covers.insert(path.to_owned(), Order { folder, lifts, cover: wanted });
            // The covers beneath a folder go with its own, and are made again.
            if lifts && !before.is_some_and(|it| it.lifts) && standing.is_some_and(|it| it.is_dir()) {
                self.tree.rescan(path);
            }
        }
    }

    /// The cover at a path, unless it is about to go with that of a folder above.
    fn standing(&self, path: &Path) -> Option<Metadata> {
        let is_lifted = |folder| self.covers.get(folder).is_some_and(|it: &Order| it.lifts);
        self.root
            .cover(path)
            .filter(|_| self.root.table.is_some() || !path.ancestors().skip(1).any(is_lifted))
    }

    /// For an entry that is gone, or is now of a kind that needs no cover. A mount has gone with the old one.
    pub(super) fn drop_cover(&mut self, path: &Path) {
        if let Some(table) = self.root.table.as_ref().filter(|_| !self.found.sealed.contains(path)) {
            self.root.slot(path).into_iter().for_each(|slot| table.set(slot, Cover::None));
        }
    }

    /// Leaves a cover that hides, which is read-only as well.
    pub(super) fn want_at_least_read_only(&mut self, path: &Path) {
        let folder = self.root.slot(path).map(|(folder, _)| folder);
        let is_covered = match self.covers.get(path).filter(|due| Some(due.folder) == folder) {
            Some(due) => due.cover != Cover::None,
            None => self.standing(path).is_some(),
        };
        if !is_covered {
            self.want(path, Cover::ReadOnly);
        }
    }

    /// Shows other content in a file's place. A stand-in that is mounted changes at once.
    pub(super) fn want_stand_in(&mut self, layout: &Layout, path: &Path, content: &[u8]) -> io::Result<()> {
        let Some(covered) = self.root.metadata(path) else { return Ok(()) };
        let (inode, born) = identity(&covered);
        let born =
            born.and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default().as_nanos();
        let stand_in = layout.stand_ins().join(format!("{inode:x}-{born:x}"));
        if std::fs::read(&stand_in).ok().as_deref() != Some(content) {
            std::fs::create_dir_all(layout.stand_ins())?;
            let file = std::fs::File::options().write(true).create(true).truncate(false).open(&stand_in)?;
            overwrite(&file, content)?;
            file.set_permissions(PermissionsExt::from_mode(covered.mode() & 0o777 | 0o600))?;
        }
        self.want(path, Cover::StandIn(stand_in));
        Ok(())
    }
}

/// In the same inode, since a new one would lose the mount. It is never seen empty.
pub(super) fn overwrite(file: &std::fs::File, content: &[u8]) -> io::Result<()> {
    file.write_all_at(content, 0)?;
    file.set_len(content.len() as u64)
}
