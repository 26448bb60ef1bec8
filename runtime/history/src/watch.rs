//! Hears which names have changed, so that a checkpoint need not look at the others.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use realm_core::os_path::path_of;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{Dir, FileType};

use crate::mounts::Mounts;
use crate::roots::Roots;
use crate::scan::{Agenda, Reach};
use crate::tree::as_path;

/// A write through a mapping is heard of only when the file is closed.
const EVENTS: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::EXCL_UNLINK);
/// Watches are a limit that all of the user's programs share.
const MAX_LEFT_OUT_WATCHES: usize = 8192;

pub struct Watcher {
    /// None where the user has no instance left.
    inotify: Option<OwnedFd>,
    mounts: Mounts,
    folders: HashMap<i32, PathBuf>,
    /// Every checkpoint lists these.
    unwatched: HashSet<PathBuf>,
    /// Watches that fire once, since all that counts of a build is that it wrote.
    left_out: HashMap<i32, LeftOutFolder>,
    to_watch: VecDeque<LeftOutFolder>,
    /// Left-out folders in which something has changed.
    pub touched: BTreeSet<PathBuf>,
}

struct LeftOutFolder {
    top: PathBuf,
    path: PathBuf,
}

impl Watcher {
    pub fn new() -> Self {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let (folders, unwatched, left_out, to_watch, touched) = Default::default();
        Self { inotify, mounts: Mounts::new(), folders, unwatched, left_out, to_watch, touched }
    }

    /// To be called before the folder is listed, from any thread. Its result goes to [`Self::note`].
    pub fn add(&self, folder: BorrowedFd<'_>) -> Option<i32> {
        inotify::add_watch(self.inotify.as_ref()?, path_of(&folder), EVENTS).ok()
    }

    pub fn note(&mut self, folder: &Path, watch: Option<i32>) {
        match watch {
            Some(watch) => {
                self.unwatched.remove(folder);
                self.left_out.remove(&watch);
                self.folders.insert(watch, folder.to_owned());
            }
            None => _ = self.unwatched.insert(folder.to_owned()),
        }
    }

    pub fn note_left_out(&mut self, top: PathBuf) {
        self.to_watch.push_front(LeftOutFolder { path: top.clone(), top });
    }

    /// Puts on the agenda all that may have changed since the last time.
    pub fn drain(&mut self, roots: &Roots, agenda: &mut Agenda) {
        // A folder that is still there, and still has no watch, is noted again when it is listed.
        self.unwatched.drain().for_each(|folder| agenda.add(folder, Reach::Folder));
        if self.mounts.have_changed(&roots.workspace) {
            agenda.add_all(roots);
        }
        let Some(inotify) = &self.inotify else { return };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        // A busy writer could keep the queue from ever emptying, so only what waits now is due.
        let mut due_bytes = rustix::io::ioctl_fionread(inotify).unwrap_or(u64::MAX);
        while (due_bytes > 0 || !events.is_buffer_empty())
            && let Ok(event) = events.next()
        {
            due_bytes = due_bytes.saturating_sub(size_of::<[u32; 4]>() as u64);
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                agenda.add_all(roots);
                self.to_watch.extend(self.left_out.drain().map(|(_, folder)| folder));
            } else if let Some(folder) = self.left_out.remove(&event.wd()) {
                self.touched.insert(folder.top.clone());
                self.to_watch.push_front(folder);
            } else if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            } else if let Some((folder, name)) = self.folders.get(&event.wd()).zip(event.file_name()) {
                agenda.add_name(folder, name.to_bytes());
            }
        }
    }

    pub fn has_left_out_to_watch(&self) -> bool {
        !self.to_watch.is_empty()
    }

    /// Watches up to `count` more left-out folders, the shallow ones first.
    pub fn watch_left_out(&mut self, roots: &Roots, count: usize) {
        for _ in 0..count {
            let Some(folder) = self.to_watch.pop_front() else { return };
            if self.left_out.len() < MAX_LEFT_OUT_WATCHES {
                self.watch_once(roots, folder);
            }
        }
    }

    fn watch_once(&mut self, roots: &Roots, folder: LeftOutFolder) -> Option<()> {
        let handle = roots.open_folder(&folder.path).ok()?;
        // Opening a lock file for writing changes nothing.
        let events = EVENTS.difference(WatchFlags::CLOSE_WRITE) | WatchFlags::ONESHOT;
        let watch = inotify::add_watch(self.inotify.as_ref()?, path_of(&handle.as_fd()), events).ok()?;
        self.folders.remove(&watch);
        if self.left_out.get(&watch).is_none_or(|known| known.path != folder.path) {
            let entries = Dir::new(handle).ok()?.map_while(Result::ok);
            for entry in entries.filter(|entry| entry.file_type() == FileType::Directory) {
                let name = entry.file_name().to_bytes();
                let below =
                    || LeftOutFolder { top: folder.top.clone(), path: folder.path.join(as_path(name)) };
                self.to_watch.extend((name != b"." && name != b"..").then(below));
            }
        }
        self.left_out.insert(watch, folder).map(drop)
    }
}
