//! The workspace as the last checkpoint saw it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::SystemTime;

use foldhash::HashMap;
use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

use crate::version::{Change, Version};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub version: Version,
    pub stamp: Stamp,
}

/// Tells without reading a file that it is as it was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Of the inode, the size and the time of the last write. A rename keeps it.
    pub content: u64,
    /// The inode's change time. Zero if that was so recent that a further change might not move it. For a
    /// folder it is the time that it had when it was last listed.
    pub changed: u64,
}

impl Stamp {
    pub const UNLISTED: u64 = 1;
    /// Above the tick of the clock that file times come from, and of file systems that count whole seconds.
    const FINE_TICK_NANOS: u64 = 25_000_000;
    const COARSE_TICK_NANOS: u64 = 2_000_000_000;

    pub fn new(stat: &Stat) -> Self {
        let now_nanos = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let nanos =
            |seconds: i64, nanos: u64| (seconds as u64).wrapping_mul(1_000_000_000).wrapping_add(nanos);
        let changed = nanos(stat.st_ctime, stat.st_ctime_nsec);
        let tick = if stat.st_ctime_nsec == 0 { Self::COARSE_TICK_NANOS } else { Self::FINE_TICK_NANOS };
        let mix = |hash: u64, part: u64| (hash.rotate_left(29) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let parts = [stat.st_ino, stat.st_size as u64, nanos(stat.st_mtime, stat.st_mtime_nsec)];
        Self {
            content: parts.into_iter().fold(0, mix),
            changed: if changed.abs_diff(now_nanos) < tick { 0 } else { changed },
        }
    }

    pub fn vouches_for(self, other: Self) -> bool {
        self == other && self.changed != 0
    }
}

pub type Name = Box<[u8]>;

/// Each folder's entries, sorted by name. A folder with none may be missing.
#[derive(Default, Serialize, Deserialize)]
pub struct Tree(HashMap<Name, Vec<(Name, Node)>>);

pub fn name(text: impl AsRef<OsStr>) -> Name {
    text.as_ref().as_bytes().into()
}

pub fn as_path(name: &[u8]) -> &Path {
    OsStr::from_bytes(name).as_ref()
}

impl Tree {
    pub fn entries(&self, folder: &Path) -> &[(Name, Node)] {
        self.0.get(folder.as_os_str().as_bytes()).map_or(&[], Vec::as_slice)
    }

    pub fn node(&self, path: &Path) -> Option<&Node> {
        find(self.entries(path.parent()?), path.file_name()?.as_bytes())
    }

    pub fn version(&self, path: &Path) -> Option<Version> {
        self.node(path).map(|node| node.version)
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(|folder| as_path(folder))
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.0.values().flatten().map(|(_, node)| &node.version)
    }

    /// Whether it holds at most this many entries.
    pub fn is_within(&self, count: usize) -> bool {
        self.0.len() <= count && self.0.values().map(Vec::len).sum::<usize>() <= count
    }

    /// Zero says that the listing may be incomplete.
    pub fn note_listing(&mut self, folder: &Path, changed: u64) -> Option<()> {
        let siblings = self.0.get_mut(folder.parent()?.as_os_str().as_bytes())?;
        let index = position(siblings, folder.file_name()?.as_bytes())?;
        siblings[index].1.stamp.changed = changed.max(Stamp::UNLISTED);
        Some(())
    }

    /// Sets or removes entries of one folder, each name once, and tells each change. What lay beneath an entry
    /// that is no longer a folder goes too.
    pub fn update(&mut self, folder: &Path, news: Vec<(Name, Option<Node>)>, tell: &mut impl FnMut(Change)) {
        if news.is_empty() {
            return;
        }
        let mut entries = self.0.remove(folder.as_os_str().as_bytes()).unwrap_or_default();
        let (known, mut gone) = (entries.len(), Vec::new());
        for (name, node) in news {
            let index = position(&entries[..known], &name);
            let (before, after) = (index.map(|index| entries[index].1.version), node.map(|it| it.version));
            if before != after {
                let path = folder.join(as_path(&name));
                if !after.is_some_and(|it| it.is_covered_folder()) {
                    self.forget(&path, tell);
                }
                tell(Change { path, before, after });
            }
            match (index, node) {
                (Some(index), Some(node)) => entries[index].1 = node,
                (Some(index), None) => gone.push(index),
                (None, node) => entries.extend(node.map(|node| (name, node))),
            }
        }
        let has_grown = entries.len() > known;
        if !gone.is_empty() {
            gone.sort_unstable();
            let mut indices = 0..;
            entries.retain(|_| indices.next().is_some_and(|index| gone.binary_search(&index).is_err()));
        }
        if has_grown {
            entries.sort_by(|(one, _), (other, _)| one.cmp(other));
            entries.shrink_to(entries.len() + entries.len() / 8);
        }
        if !entries.is_empty() {
            self.0.insert(name(folder), entries);
        }
    }

    /// Removes all that lies beneath a folder.
    pub fn forget(&mut self, folder: &Path, tell: &mut impl FnMut(Change)) {
        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop() {
            for (name, node) in self.0.remove(folder.as_os_str().as_bytes()).unwrap_or_default() {
                let path = folder.join(as_path(&name));
                folders.extend(node.version.is_folder().then(|| path.clone()));
                tell(Change { path, before: Some(node.version), after: None });
            }
        }
    }

    /// Takes in one checkpoint's changes. They come with no stamps, so those files will be read again.
    pub fn replay(&mut self, changes: &[Change]) {
        for siblings in changes.chunk_by(|one, other| one.path.parent() == other.path.parent()) {
            let news = siblings.iter().filter_map(|Change { path, after, .. }| {
                Some((
                    name(path.file_name()?),
                    after.map(|version| Node { version, stamp: Stamp::default() }),
                ))
            });
            self.update(siblings[0].path.parent().unwrap_or(Path::new("")), news.collect(), &mut drop);
        }
    }
}

pub fn find<'a>(entries: &'a [(Name, Node)], name: &[u8]) -> Option<&'a Node> {
    find_entry(entries, name).map(|(_, node)| node)
}

pub fn find_entry<'a>(entries: &'a [(Name, Node)], name: &[u8]) -> Option<&'a (Name, Node)> {
    position(entries, name).map(|index| &entries[index])
}

fn position(entries: &[(Name, Node)], name: &[u8]) -> Option<usize> {
    entries.binary_search_by(|(other, _)| (**other).cmp(name)).ok()
}
