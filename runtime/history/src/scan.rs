//! Brings the tree up to date with the workspace, from the top down, and tells what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use rustix::fs::{AtFlags, OFlags};

use crate::coverage::{Globs, Guarded, Settings};
use crate::look::{Looker, Seen};
use crate::roots::Roots;
use crate::store::Store;
use crate::tree::{self, Name, Stamp, Tree};
use crate::version::{Change, LeftOut};
use crate::watch::Watcher;

/// With fewer folders at one depth, starting threads costs more than it saves.
const MIN_PARALLEL_FOLDERS: usize = 32;
const FOLDERS_AT_ONCE: usize = 256;
const MAX_THREADS: usize = 8;
const LEFT_OUT_WATCHES_AT_ONCE: usize = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    #[default]
    Names,
    Folder,
    Subtree,
}

#[derive(Default)]
pub struct Task {
    /// These are read again whatever their stamps say.
    pub names: BTreeSet<Name>,
    pub reach: Reach,
}

/// The folders to look at, by their depth.
#[derive(Default)]
pub struct Agenda {
    tasks: BTreeMap<usize, BTreeMap<OsString, Task>>,
    has_all: bool,
}

impl Agenda {
    pub fn add(&mut self, folder: PathBuf, reach: Reach) {
        let task = self.task(folder);
        task.reach = task.reach.max(reach);
    }

    pub fn add_all(&mut self, roots: &Roots) {
        self.has_all = true;
        roots.paths().for_each(|root| self.add(root.to_owned(), Reach::Subtree));
    }

    pub fn add_name(&mut self, folder: &Path, name: &[u8]) {
        self.task(folder.to_owned()).names.insert(name.into());
    }

    pub fn add_path(&mut self, path: &Path) {
        path.parent()
            .zip(path.file_name())
            .inspect(|(folder, name)| self.add_name(folder, &tree::name(name)));
    }

    /// Some of the shallowest, so that what is seen at once stays small.
    fn next_tasks(&mut self) -> Option<Vec<(PathBuf, Task)>> {
        let mut level = self.tasks.first_entry()?;
        let tasks = std::iter::from_fn(|| level.get_mut().pop_first())
            .take(FOLDERS_AT_ONCE)
            .map(|(folder, task)| (folder.into(), task))
            .collect();
        if level.get().is_empty() {
            level.remove();
        }
        Some(tasks)
    }

    fn task(&mut self, folder: PathBuf) -> &mut Task {
        self.tasks.entry(folder.components().count()).or_default().entry(folder.into()).or_default()
    }
}

pub struct Scanner {
    pub roots: Roots,
    pub tree: Tree,
    pub store: Store,
    pub watcher: Watcher,
    pub agenda: Agenda,
    pub settings: Settings,
    pub excluded: Globs,
    /// Folders that an undo has just brought back. They stay kept, whatever mark there is by now.
    pub restored: BTreeSet<PathBuf>,
    /// Counts entries, for those who wait.
    pub seen: Arc<AtomicU64>,
    /// When everything was last looked at, and how long that took.
    pub last_full: (Instant, Duration),
}

impl Scanner {
    pub fn is_up_to_date(&mut self) -> bool {
        self.watcher.drain(&self.roots, &mut self.agenda);
        self.agenda.tasks.is_empty() && self.watcher.touched.is_empty()
    }

    /// Whether every known file is as it was, by its times. It reads none, and misses a name that is new.
    pub fn stamps_hold(&self) -> bool {
        self.tree.folders().all(|folder| {
            let mut files =
                self.tree.entries(folder).iter().filter(|(_, it)| it.version.has_content()).peekable();
            files.peek().is_none()
                || self.roots.open_beneath(folder, OFlags::PATH).is_ok_and(|handle| {
                    files.all(|(name, known)| {
                        rustix::fs::statat(&handle, tree::as_path(name), AtFlags::SYMLINK_NOFOLLOW)
                            .is_ok_and(|stat| known.stamp.vouches_for(Stamp::new(&stat)))
                    })
                })
        })
    }

    pub fn add_all(&mut self) {
        self.agenda.add_all(&self.roots);
    }

    /// All content is in the store when it returns.
    pub fn scan(
        &mut self,
        guarded: &dyn Guarded,
        is_amid_commands: bool,
        mut tell: impl FnMut(Change),
    ) -> io::Result<()> {
        self.watcher.drain(&self.roots, &mut self.agenda);
        let started = Instant::now();
        let mut pool = None;
        while let Some(mut tasks) = self.agenda.next_tasks() {
            let is_covered =
                |folder: &Path| self.tree.version(folder).is_some_and(|it| it.is_covered_folder());
            tasks.retain(|(folder, _)| self.roots.is_root(folder) || is_covered(folder));
            let looker = self.looker(guarded, is_amid_commands);
            let look = |(folder, task): (PathBuf, Task)| looker.look(folder, &task);
            if tasks.len() >= MIN_PARALLEL_FOLDERS && pool.is_none() {
                let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
                pool = ThreadPoolBuilder::new().num_threads(threads).build().ok();
            }
            let seen: io::Result<Vec<_>> = match &pool {
                Some(pool) => pool.install(|| tasks.into_par_iter().map(look).collect()),
                None => tasks.into_iter().map(look).collect(),
            };
            seen?.into_iter().for_each(|seen| self.take_in(seen, &mut tell));
        }
        if std::mem::take(&mut self.agenda.has_all) {
            self.last_full = (Instant::now(), started.elapsed());
        }
        self.watch_left_out();
        self.store.flush()
    }

    pub fn watch_left_out(&mut self) {
        self.watcher.watch_left_out(&self.roots, LEFT_OUT_WATCHES_AT_ONCE);
    }

    fn looker<'a>(&'a self, guarded: &'a dyn Guarded, is_amid_commands: bool) -> Looker<'a> {
        let Self { roots, tree, store, watcher, excluded, restored, seen, .. } = self;
        let max_file_bytes = self.settings.max_file_bytes;
        Looker {
            roots,
            tree,
            store,
            watcher,
            guarded,
            excluded,
            restored,
            max_file_bytes,
            is_amid_commands,
            seen,
        }
    }

    fn take_in(&mut self, seen: Seen, tell: &mut impl FnMut(Change)) {
        let Seen { folder, watch, listed_at, news, below, left_out, mut has_changed_link } = seen;
        if let Some(watch) = watch {
            self.watcher.note(&folder, watch);
            self.tree.note_listing(&folder, listed_at);
        }
        // What the user has just excluded was not deleted.
        for (name, node) in &news {
            if node.is_some_and(|it| it.version.left_out == Some(LeftOut::Excluded)) {
                self.tree.forget(&folder.join(tree::as_path(name)), &mut drop);
            }
        }
        self.tree.update(&folder, news, &mut |change| {
            has_changed_link |= [change.before, change.after].iter().flatten().any(|it| it.is_linked);
            tell(change);
        });
        below.into_iter().for_each(|folder| self.agenda.add(folder, Reach::Subtree));
        left_out.into_iter().for_each(|folder| self.watcher.note_left_out(folder));
        if has_changed_link && !self.agenda.has_all {
            self.add_all();
        }
    }
}
