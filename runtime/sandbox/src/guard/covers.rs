//! Works out which covers are missing. The mount helper makes them.

use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;

use super::Guard;
use super::root::identity;
use crate::Layout;
use crate::mounts::cover::Cover;

impl Guard {
    /// They stay due until [`Self::covers_are_made`].
    pub fn covers(&self) -> Vec<(OsString, Cover)> {
        self.covers.iter().map(|(path, cover)| (path.into(), cover.clone())).collect()
    }

    /// Makes the covers that are due, if they are kept in a table.
    pub fn enter_covers(&mut self) {
        let Some(table) = &self.root.table else { return };
        for (path, cover) in std::mem::take(&mut self.covers) {
            self.root.slot(&path).into_iter().for_each(|slot| table.set(slot, cover.clone()));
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
        let stands = match (self.root.cover(path), &wanted) {
            (cover, Cover::None) => cover.is_none(),
            (None, _) => false,
            (Some(cover), Cover::ReadOnly) => same_file(&cover, self.root.metadata(path)),
            (Some(cover), Cover::StandIn(file)) => same_file(&cover, file.metadata().ok()),
            (Some(cover), Cover::Hidden) => !cover.is_file() && !same_file(&cover, self.root.metadata(path)),
        };
        if stands {
            self.covers.remove(path);
        } else {
            self.covers.insert(path.to_owned(), wanted);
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
