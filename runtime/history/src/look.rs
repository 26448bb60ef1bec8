//! Looks at one folder, and stores the content that is new. Many threads do this at once.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags, RawDir, Stat};
use rustix::io::Errno;

use crate::coverage::{Globs, Guarded, is_rebuildable};
use crate::git;
use crate::roots::Roots;
use crate::scan::{Reach, Task};
use crate::store::Store;
use crate::tree::{self, Name, Node, Stamp, Tree, as_path};
use crate::version::{LeftOut, Version};
use crate::watch::Watcher;

/// With one more name, a longer path could not be opened.
const MAX_FOLDER_PATH_BYTES: usize = 3800;

pub struct Looker<'a> {
    pub roots: &'a Roots,
    pub tree: &'a Tree,
    pub store: &'a Store,
    pub watcher: &'a Watcher,
    pub guarded: &'a dyn Guarded,
    pub excluded: &'a Globs,
    pub restored: &'a BTreeSet<PathBuf>,
    pub max_file_bytes: u64,
    pub is_amid_commands: bool,
    pub seen: &'a AtomicU64,
}

#[derive(Default)]
pub struct Seen {
    pub folder: PathBuf,
    /// If the folder was listed: its watch, if it got one.
    pub watch: Option<Option<i32>>,
    /// And its change time then, for its [`Stamp`].
    pub listed_at: u64,
    pub news: Vec<(Name, Option<Node>)>,
    /// Folders to look into next.
    pub below: Vec<PathBuf>,
    pub left_out: Vec<PathBuf>,
    pub has_changed_link: bool,
}

impl Looker<'_> {
    /// A folder that cannot be opened stays as it was last seen. If it is gone, its parent tells.
    pub fn look(&self, folder: PathBuf, task: &Task) -> io::Result<Seen> {
        let mut seen = Seen { folder, ..Seen::default() };
        let handle = match self.roots.open_folder(&seen.folder) {
            Ok(handle) => handle,
            Err(error) => return unless_ours(error).map(|()| seen),
        };
        let known = self.tree.entries(&seen.folder);
        let is_unknown = |name: &[u8]| tree::find(known, name).is_none();
        let mut unknown: BTreeSet<Name> =
            task.names.iter().filter(|name| is_unknown(name)).cloned().collect();
        let mut olds: Vec<_> = task.names.iter().filter_map(|name| tree::find_entry(known, name)).collect();
        if task.reach != Reach::Names {
            seen.watch = Some(self.watcher.add(handle.as_fd()));
            seen.listed_at = self.roots.time_of_names(&handle);
            let last_listed_at = self.tree.node(&seen.folder).map(|it| it.stamp.changed);
            if seen.listed_at == 0 || last_listed_at != Some(seen.listed_at) {
                let mut buffer = [MaybeUninit::uninit(); 16 << 10];
                let mut entries = RawDir::new(&handle, &mut buffer);
                while let Some(entry) = entries.next() {
                    let Ok(entry) = entry.inspect_err(|_| seen.listed_at = 0) else { break };
                    let name = entry.file_name().to_bytes();
                    let is_new = !matches!(name, b"." | b"..") && is_unknown(name);
                    unknown.extend(is_new.then(|| name.into()));
                }
            }
            olds = known.iter().collect();
            self.seen.fetch_add((olds.len() + unknown.len()) as u64, Ordering::Relaxed);
        }
        let news = unknown.iter().map(|name| (name, None));
        let mut path = seen.folder.clone();
        for (name, old) in olds.into_iter().map(|(name, node)| (name, Some(node))).chain(news) {
            let is_named = task.names.contains(name);
            path.as_mut_os_string().clear();
            path.extend([&*seen.folder, as_path(name)]);
            let entry = Entry { parent: handle.as_fd(), path: &path, name: as_path(name), old };
            let new = match rustix::fs::statat(&handle, entry.name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(stat) => self.node(&entry, &stat, is_named)?,
                Err(Errno::NOENT) => None,
                Err(error) => {
                    seen.listed_at = 0;
                    unless_ours(error).map(|()| old.copied())?
                }
            };
            let is_news = old != new.as_ref();
            seen.has_changed_link |=
                is_news && is_named && old.iter().copied().chain(&new).any(|it| it.version.is_linked);
            if let Some(Node { version, .. }) = new.filter(|it| it.version.is_folder())
                && (is_news || is_named || task.reach == Reach::Subtree)
            {
                match version.left_out {
                    None => seen.below.push(path.clone()),
                    Some(LeftOut::Rebuildable | LeftOut::Excluded) => seen.left_out.push(path.clone()),
                    Some(_) => {}
                }
            }
            seen.news.extend(is_news.then(|| (name.clone(), new)));
        }
        Ok(seen)
    }

    /// Sockets and devices hold nothing, and do not count.
    fn node(&self, entry: &Entry<'_>, stat: &Stat, is_named: bool) -> io::Result<Option<Node>> {
        let kind = FileType::from_raw_mode(stat.st_mode);
        let stamp = match kind {
            FileType::RegularFile | FileType::Symlink => Stamp::new(stat),
            FileType::Directory | FileType::Fifo => {
                let same =
                    entry.old.filter(|it| it.stamp.content == stat.st_ino && it.version.left_out.is_none());
                Stamp { content: stat.st_ino, changed: same.map_or(Stamp::UNLISTED, |it| it.stamp.changed) }
            }
            _ => return Ok(None),
        };
        let is_excluded = self.excluded.is_match(entry.path);
        let is_as_it_was = |old: &&Node| {
            let is_kept = old.version.left_out.is_none() && !is_excluded;
            is_kept && old.stamp.vouches_for(stamp) && old.version.mode == stat.st_mode && !is_named
        };
        // A folder that was empty may since have become a tool's.
        if let Some(old) =
            entry.old.filter(is_as_it_was).filter(|_| !is_folder(stat) || self.has_entries(entry))
        {
            return Ok(Some(*old));
        }
        let kept =
            match if is_excluded { Some(LeftOut::Excluded) } else { self.reason_to_leave_out(entry, stat) } {
                Some(reason) => Err(reason),
                None => match self.keep(entry, stat)? {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                    kept => kept.map_err(|_| LeftOut::Unreadable),
                },
            };
        let version = kept.unwrap_or_else(|reason| {
            let born = if is_folder(stat) { self.roots.birth_time(entry.parent, entry.name) } else { 0 };
            Version::left_out(stat.st_mode, stamp.content, born, reason)
        });
        let version = match entry.old {
            Some(old) if are_the_same(self.store, entry.path, Some(old.version), Some(version)) => {
                old.version
            }
            _ => Version { is_unjudged: self.is_amid_commands, ..version },
        };
        let is_linked = stat.st_nlink > 1 && !is_folder(stat);
        Ok(Some(Node { version: Version { is_linked, ..version }, stamp }))
    }

    fn reason_to_leave_out(&self, entry: &Entry<'_>, stat: &Stat) -> Option<LeftOut> {
        if self.guarded.hides(&self.roots.workspace.join(entry.path)) {
            Some(LeftOut::Secret)
        } else if !is_folder(stat) {
            (stat.st_size as u64 > self.max_file_bytes && !git::is_inside(entry.path))
                .then_some(LeftOut::TooLarge)
        } else if entry.path.as_os_str().len() > MAX_FOLDER_PATH_BYTES
            || is_closed_and_unknown(entry, stat) && !self.restored.contains(entry.path)
        {
            Some(LeftOut::Unreadable)
        } else {
            // A folder that is kept stays so, or a command could plant a mark and then delete it for good.
            let may_be = !self.has_entries(entry)
                && !self.restored.contains(entry.path)
                && !git::is_inside(entry.path);
            (may_be && is_rebuildable(entry.parent, entry.name.as_os_str())).then_some(LeftOut::Rebuildable)
        }
    }

    fn has_entries(&self, entry: &Entry<'_>) -> bool {
        !self.tree.entries(entry.path).is_empty()
    }

    /// The inner error tells why it cannot be read.
    fn keep(&self, entry: &Entry<'_>, stat: &Stat) -> io::Result<io::Result<Version>> {
        let bare = Version::bare(stat.st_mode);
        let stored = match bare.kind() {
            FileType::Symlink => rustix::fs::readlinkat(entry.parent, entry.name, Vec::new())
                .map(|target| self.store.put(target.as_bytes(), target.as_bytes().len() as u64)),
            FileType::RegularFile => {
                // Since it was looked at, a pipe or a file of another size may have taken its place.
                let flags =
                    OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
                rustix::fs::openat(entry.parent, entry.name, flags, Mode::empty()).and_then(|file| {
                    let size = rustix::fs::fstat(&file)?.st_size as u64;
                    Ok(self.store.put(File::from(file), size))
                })
            }
            _ => return Ok(Ok(bare)),
        };
        match stored {
            Ok(stored) => Ok(stored?.map(|(id, size)| Version { id, size, ..bare })),
            Err(error) => unless_ours(error).map(|()| Err(error.into())),
        }
    }
}

struct Entry<'a> {
    parent: BorrowedFd<'a>,
    path: &'a Path,
    name: &'a Path,
    old: Option<&'a Node>,
}

/// Equal, or two states of git's index that stage the same.
pub fn are_the_same(store: &Store, path: &Path, one: Option<Version>, other: Option<Version>) -> bool {
    let content = |version: Option<Version>| store.content(&version?).ok();
    one == other
        || git::is_index(path)
            && content(one).zip(content(other)).is_some_and(|(one, other)| git::stage_the_same(&one, &other))
}

/// Otherwise all that it holds would count as added by the call that opens it.
fn is_closed_and_unknown(entry: &Entry<'_>, stat: &Stat) -> bool {
    let is_known =
        entry.old.is_some_and(|it| it.version.is_covered_folder() && it.stamp.content == stat.st_ino);
    let is_closed = || {
        let wanted = Access::READ_OK | Access::EXEC_OK;
        rustix::fs::accessat(entry.parent, entry.name, wanted, AtFlags::empty()) == Err(Errno::ACCESS)
    };
    !is_known && stat.st_mode & 0o555 != 0o555 && is_closed()
}

fn is_folder(stat: &Stat) -> bool {
    FileType::from_raw_mode(stat.st_mode) == FileType::Directory
}

/// A shortage in this process says nothing of the file, and must fail the checkpoint.
fn unless_ours(error: Errno) -> io::Result<()> {
    if matches!(error, Errno::MFILE | Errno::NFILE | Errno::NOMEM) { Err(error.into()) } else { Ok(()) }
}
