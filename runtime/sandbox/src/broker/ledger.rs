//! Who inside may have made a change that the watcher reports. inotify does not say.
//!
//! A thread enters the ledger before any call of its can create or write a file, and leaves only after that call
//! has surely ended and its events were read. So with an empty ledger, a change is the host's.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::policy::credentials::Suspect;
use crate::processes::Process;

const MAX_ATTEMPTS: usize = 64;

/// A credential-shaped name, and the inode of the folder that it is in.
pub(crate) type Claim = (u64, OsString);

pub(crate) struct Ledger {
    workspace: PathBuf,
    entries: Mutex<Entries>,
    resumed: Condvar,
}

#[derive(Default)]
struct Entries {
    calls: u64,
    is_paused: bool,
    writers: HashMap<i32, Writer>,
    attempts: VecDeque<PathBuf>,
}

#[derive(Clone, Default)]
struct Writer {
    last_call: u64,
    /// It sleeps until it is answered, but its call has yet to run.
    is_waiting: bool,
    /// The credential-shaped names that it wrote to.
    claims: HashSet<Claim>,
    /// Its claims were kept for one more look.
    is_spared: bool,
}

#[derive(Default)]
pub(crate) struct Finished {
    /// Writers whose calls had ended, each with the last of them.
    writers: Vec<(i32, u64)>,
    /// How many calls there had been, if all had ended.
    quiet_after: Option<u64>,
}

/// While it lasts, a command's call to create, rename or open for writing waits.
pub(crate) struct Pause(Arc<Ledger>);

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.entries().is_paused = false;
        self.0.resumed.notify_all();
    }
}

impl Entries {
    /// Whether every call had ended then, and none has come since.
    fn is_quiet_since(&self, finished: &Finished) -> bool {
        finished.quiet_after == Some(self.calls)
    }
}

impl Ledger {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, entries: Mutex::default(), resumed: Condvar::new() }
    }

    pub(super) fn note_writer(&self, thread: i32, claim: Option<Claim>) {
        let resumed = self.resumed.wait_while(self.entries(), |it| it.is_paused);
        let entries = &mut *resumed.unwrap_or_else(PoisonError::into_inner);
        entries.calls += 1;
        let writer = entries.writers.entry(thread).or_default();
        (writer.last_call, writer.is_waiting, writer.is_spared) = (entries.calls, true, false);
        writer.claims.extend(claim);
    }

    /// Call it after the answer, which has woken the thread.
    pub fn note_answer(&self, thread: i32) {
        if let Some(writer) = self.entries().writers.get_mut(&thread) {
            writer.is_waiting = false;
        }
    }

    /// Remembers a write that may be refused, to tell it from a read when the error is explained.
    pub(super) fn note_attempt(&self, path: &Path) {
        let is_free = path.starts_with(&self.workspace) || path.starts_with("/dev");
        let leaves = path.is_absolute() && !is_free || path.components().any(|it| it == Component::ParentDir);
        if leaves || path.file_name().is_some_and(|name| Suspect::of_name(name).is_some()) {
            let attempts = &mut self.entries().attempts;
            attempts.truncate(MAX_ATTEMPTS - 1);
            attempts.push_front(path.to_owned());
        }
    }

    pub fn take_attempts(&self) -> Vec<PathBuf> {
        std::mem::take(&mut self.entries().attempts).into()
    }

    /// The answer holds for what was seen before it was asked for.
    pub fn has_writers(&self) -> bool {
        !self.entries().writers.is_empty()
    }

    /// As [`Self::has_writers`], for one name.
    pub fn is_claimed(&self, claim: &Claim) -> bool {
        self.entries().writers.values().any(|it| it.claims.contains(claim))
    }

    pub fn is_quiet_since(&self, finished: &Finished) -> bool {
        self.entries().is_quiet_since(finished)
    }

    /// Keeps it quiet, if it still is.
    pub fn pause(self: &Arc<Self>, finished: &Finished) -> Option<Pause> {
        let entries = &mut *self.entries();
        entries.is_quiet_since(finished).then(|| {
            entries.is_paused = true;
            Pause(Arc::clone(self))
        })
    }

    /// Take this, then read the events, then give it to [`Self::forget`].
    pub fn finished(&self) -> Finished {
        let (writers, calls) = {
            let entries = self.entries();
            (entries.writers.clone(), entries.calls)
        };
        let has_finished = |thread: i32, writer: &Writer| {
            !writer.is_waiting
                && Process::read(Path::new("/proc"), thread)
                    .is_none_or(|it| !it.is_busy && !holds_open(thread, &writer.claims))
        };
        let finished = writers.iter().filter(|(thread, writer)| has_finished(**thread, writer));
        let finished: Vec<_> = finished.map(|(thread, writer)| (*thread, writer.last_call)).collect();
        Finished { quiet_after: (finished.len() == writers.len()).then_some(calls), writers: finished }
    }

    pub fn forget(&self, finished: Finished) {
        let entries = &mut *self.entries();
        let is_quiet = entries.is_quiet_since(&finished);
        for (thread, last_call) in finished.writers {
            let Some(writer) = entries.writers.get_mut(&thread).filter(|it| it.last_call == last_call) else {
                continue;
            };
            // Another writer may have moved a claimed file's folder before the guard got to it.
            writer.is_spared = !is_quiet && !writer.claims.is_empty() && !writer.is_spared;
            if !writer.is_spared {
                entries.writers.remove(&thread);
            }
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn holds_open(thread: i32, names: &HashSet<Claim>) -> bool {
    let descriptors = || std::fs::read_dir(format!("/proc/{thread}/fd")).into_iter().flatten().flatten();
    let is_named = |file: PathBuf| names.iter().any(|(_, name)| file.ends_with(name));
    !names.is_empty() && descriptors().flat_map(|it| it.path().read_link()).any(is_named)
}
