//! Lists a tree of folders and puts a watch on each.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustix::fs::inotify::{self, WatchFlags};
use rustix::fs::{FileType, OFlags, RawDir};

use super::root::Root;
use crate::handle;

const NAMES: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE).union(WatchFlags::ONLYDIR);
/// Leaves room for one more name within the kernel's limit for a path.
const MAX_FOLDER_PATH_BYTES: usize = 3500;
/// With this many folders waiting, other threads join in.
const WORTH_SHARING: usize = 48;
const MAX_THREADS: usize = 8;

pub(super) type Interest<'a> = &'a (dyn Fn(&OsStr) -> bool + Sync);

pub(super) struct Scanner<'a> {
    pub root: &'a Root,
    pub inotify: Option<BorrowedFd<'a>>,
    pub skipped: &'a [PathBuf],
    pub is_of_interest: Interest<'a>,
}

#[derive(Default)]
pub(super) struct Scanned {
    /// Each folder, with its watch if it got one.
    pub watched: Vec<(Option<i32>, PathBuf)>,
    pub of_interest: Vec<PathBuf>,
    pub closed: Vec<PathBuf>,
}

impl Scanner<'_> {
    pub fn scan(&self, top: PathBuf) -> Vec<Scanned> {
        let pending = Mutex::new(vec![top]);
        let mut parts = vec![self.work(&pending, WORTH_SHARING)];
        if pending.lock().is_ok_and(|pending| !pending.is_empty()) {
            let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
            std::thread::scope(|scope| {
                let work = || self.work(&pending, usize::MAX);
                let helpers: Vec<_> = (1..threads)
                    .flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, work))
                    .collect();
                parts.push(work());
                parts.extend(
                    helpers
                        .into_iter()
                        .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
                );
            });
        }
        parts
    }

    /// Until nothing waits, or `limit` folders do.
    fn work(&self, pending: &Mutex<Vec<PathBuf>>, limit: usize) -> Scanned {
        let (mut scanned, mut beneath, mut buffer) =
            (Scanned::default(), Vec::new(), Vec::with_capacity(32 << 10));
        let next = |beneath: &mut Vec<PathBuf>| {
            let mut pending = pending.lock().unwrap_or_else(PoisonError::into_inner);
            pending.append(beneath);
            if pending.len() < limit { pending.pop() } else { None }
        };
        while let Some(folder) = next(&mut beneath) {
            let opened = match self.root.open(&folder, OFlags::RDONLY | OFlags::DIRECTORY) {
                _ if self.skipped.contains(&folder) => continue,
                Ok(opened) if !is_too_deep(&folder) => opened,
                // A folder that has this name by now comes with an event of its own.
                Err(error) if handle::is_gone(&error) => continue,
                // What cannot be reached needs no cover.
                Err(_) if self.root.metadata(&folder).is_none_or(|it| !it.is_dir()) => continue,
                _ => {
                    scanned.closed.push(folder);
                    continue;
                }
            };
            // Watched before it is listed, so that nothing slips in between.
            let watch = watch(self.inotify, &opened, NAMES);
            let mut entries = RawDir::new(&opened, buffer.spare_capacity_mut());
            while let Some(Ok(entry)) = entries.next() {
                let name = OsStr::from_bytes(entry.file_name().to_bytes());
                if name != "." && name != ".." {
                    let may_be_folder = matches!(entry.file_type(), FileType::Directory | FileType::Unknown);
                    beneath.extend(may_be_folder.then(|| folder.join(name)));
                    scanned.of_interest.extend((self.is_of_interest)(name).then(|| folder.join(name)));
                }
            }
            scanned.watched.push((watch, folder));
        }
        scanned
    }
}

pub(super) fn is_too_deep(folder: &Path) -> bool {
    folder.as_os_str().len() > MAX_FOLDER_PATH_BYTES
}

pub(super) fn watch(inotify: Option<BorrowedFd<'_>>, file: &File, flags: WatchFlags) -> Option<i32> {
    inotify::add_watch(inotify?, handle::path_of(file), flags).ok()
}
