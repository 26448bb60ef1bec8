//! Watches a folder at every depth, and tells which entries with a name of interest were touched.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::root::Root;
use super::scan::{Interest, Scanned, Scanner, watch};

const CONTENT: WatchFlags = WatchFlags::MODIFY.union(WatchFlags::ATTRIB);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Touch {
    /// The entry was created, removed or renamed.
    Name,
    Content,
}

#[derive(Default)]
pub(super) struct Changes {
    pub touched: BTreeMap<PathBuf, Touch>,
    /// Folders that could not be looked into.
    pub closed: Vec<PathBuf>,
    /// New names of entries that had a name of interest.
    pub renamed: Vec<PathBuf>,
    /// Whether any name changed, of interest or not.
    pub any: bool,
}

pub(super) struct Tree {
    inotify: Option<OwnedFd>,
    folders: HashMap<i32, PathBuf>,
    files: HashMap<i32, PathBuf>,
    /// To be scanned at the next look.
    unseen: BTreeSet<PathBuf>,
    /// What cannot be watched, as past the user's limit of watches, is looked at every time.
    unwatched_folders: BTreeSet<PathBuf>,
    unwatched_files: BTreeSet<PathBuf>,
    /// Other guards' folders.
    pub skipped: Vec<PathBuf>,
}

impl Tree {
    pub fn new() -> Self {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let (folders, files, unwatched_folders, unwatched_files, skipped) = Default::default();
        Self {
            inotify,
            folders,
            files,
            unseen: [PathBuf::new()].into(),
            unwatched_folders,
            unwatched_files,
            skipped,
        }
    }

    pub fn events(&self) -> Option<BorrowedFd<'_>> {
        self.inotify.as_ref().map(AsFd::as_fd)
    }

    /// Whether a folder waits for its first scan.
    pub fn has_new_folders(&self) -> bool {
        !self.unseen.is_empty()
    }

    pub fn rescan(&mut self, folder: &Path) {
        self.unseen.insert(folder.to_owned());
    }

    /// Reports later writes to this file. Call it before reading the file.
    pub fn watch_content(&mut self, root: &Root, path: &Path) {
        let Some(file) =
            root.open(path, OFlags::PATH).ok().filter(|it| it.metadata().is_ok_and(|it| it.is_file()))
        else {
            return;
        };
        match watch(self.events(), &file, CONTENT) {
            Some(watch) => drop(self.files.insert(watch, path.to_owned())),
            None => drop(self.unwatched_files.insert(path.to_owned())),
        }
    }

    pub fn changes(&mut self, root: &Root, is_of_interest: Interest<'_>) -> Changes {
        let unwatched =
            std::mem::take(&mut self.unwatched_files).into_iter().map(|path| (path, Touch::Content));
        let mut changes = Changes { touched: unwatched.collect(), ..Changes::default() };
        self.read_events(&mut changes, is_of_interest);
        self.unseen.append(&mut self.unwatched_folders);
        let mut scanned = None::<PathBuf>;
        for folder in std::mem::take(&mut self.unseen) {
            if scanned.as_ref().is_none_or(|above| !folder.starts_with(above)) {
                changes.any = true;
                self.scan(root, scanned.insert(folder).clone(), &mut changes, is_of_interest);
            }
        }
        changes
    }

    fn read_events(&mut self, changes: &mut Changes, is_of_interest: Interest<'_>) {
        let Some(inotify) = &self.inotify else { return };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        let mut renamed_from_interest = None;
        // A busy writer could keep the queue from ever emptying, so only what waits now is due.
        let mut due_bytes = rustix::io::ioctl_fionread(inotify).unwrap_or(u64::MAX);
        while (due_bytes > 0 || !events.is_buffer_empty())
            && let Ok(event) = events.next()
        {
            due_bytes = due_bytes.saturating_sub(size_of::<[u32; 4]>() as u64);
            let what = event.events();
            if what.contains(ReadFlags::QUEUE_OVERFLOW) {
                self.unseen.insert(PathBuf::new());
            } else if what.contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd()).or(self.files.remove(&event.wd()));
            } else if let Some(file) = self.files.get(&event.wd()) {
                changes.touched.insert(file.clone(), Touch::Content);
            } else if let Some((folder, name)) = self.folders.get(&event.wd()).zip(event.file_name()) {
                let name = OsStr::from_bytes(name.to_bytes());
                changes.any = true;
                if what.contains(ReadFlags::ISDIR) && what.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO)
                {
                    self.unseen.insert(folder.join(name));
                }
                if what.contains(ReadFlags::MOVED_TO) && renamed_from_interest == Some(event.cookie()) {
                    changes.renamed.push(folder.join(name));
                }
                if is_of_interest(name) {
                    changes.touched.entry(folder.join(name)).or_insert(Touch::Name);
                    renamed_from_interest = what.contains(ReadFlags::MOVED_FROM).then_some(event.cookie());
                }
            }
        }
    }

    fn scan(&mut self, root: &Root, top: PathBuf, changes: &mut Changes, is_of_interest: Interest<'_>) {
        let scanner = Scanner { root, inotify: self.events(), skipped: &self.skipped, is_of_interest };
        for Scanned { watched, of_interest, closed } in scanner.scan(top) {
            for (watch, folder) in watched {
                match watch {
                    Some(watch) => drop(self.folders.insert(watch, folder)),
                    None => drop(self.unwatched_folders.insert(folder)),
                }
            }
            for path in of_interest {
                changes.touched.entry(path).or_insert(Touch::Name);
            }
            changes.closed.extend(closed);
        }
    }
}
