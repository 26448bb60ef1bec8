//! Takes a checkpoint before and after each call, and writes down who changed what.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::collect::Upkeep;
use crate::coverage::{Globs, Guarded, Settings};
use crate::journal::{Batch, Call, Journal, Kind, Record};
use crate::roots::Roots;
use crate::scan::{Agenda, Scanner};
use crate::snapshot::{self, Head};
use crate::spans::Spans;
use crate::store::Store;
use crate::timeline::{DONE, left_out_of, net_changes};
use crate::version::{Change, LeftOut, Version};
use crate::watch::Watcher;

/// No watch hears a write through a mapping that stays open, or through a hard link from outside. Looking at
/// everything finds those, and gets at most one part in this many of the time.
pub(crate) const FULL_SCAN_SHARE: u32 = 200;
/// In a workspace with no more entries, such a look may always be added to a call.
const FEW_ENTRIES: usize = 128;

/// After an error, drop it and open it again: it then recovers as it does from a crash.
pub struct History {
    pub(crate) folder: PathBuf,
    pub(crate) scanner: Scanner,
    pub(crate) journal: Journal,
    pub(crate) spans: Spans,
    pub(crate) upkeep: Upkeep,
    /// What each open call has changed so far.
    found: BTreeMap<u64, (Instant, Vec<Arc<Batch>>)>,
    is_after_crash: bool,
    /// Keeps a second writer out, such as the successor of a process that is on its way out.
    _lock: File,
}

/// What a call has changed, alone or perhaps together with others.
#[derive(Debug, Default)]
pub struct Ended {
    pub changes: Vec<Change>,
    /// The left-out files and folders among them.
    pub left_out: Vec<String>,
    /// Those of which the earlier content is gone.
    pub lost: Vec<String>,
}

impl History {
    /// Takes the first checkpoint. `repository` is that of a linked worktree, and `seen` counts entries.
    pub fn open(
        folder: &Path,
        (workspace, repository): (&Path, Option<PathBuf>),
        settings: &Settings,
        guarded: &dyn Guarded,
        seen: Arc<AtomicU64>,
    ) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let _lock = File::open(folder)?;
        _lock.lock()?;
        let (head, mut spans, mut tree) = snapshot::load(folder).unwrap_or_default();
        let (journal, records) = Journal::open(folder, head.next_record)?;
        for record in &records {
            spans.follow(record);
            if let Record::Changed(batch) = record
                && !head.roots.is_empty()
            {
                tree.replay(&batch.changes);
            }
        }
        // A repository stays covered when a command has cut its link to the worktree.
        let known: BTreeSet<_> = head.roots.into_iter().map(PathBuf::from).collect();
        let outside: BTreeSet<_> =
            known.iter().filter(|it| it.is_absolute()).cloned().chain(repository).collect();
        let roots = Roots::open(workspace, outside)?;
        known.iter().filter(|it| !roots.is_root(it)).for_each(|gone| tree.forget(gone, &mut drop));
        let new_roots: Vec<_> = roots.paths().filter(|it| !known.contains(*it)).map(Path::to_owned).collect();
        let scanner = Scanner {
            roots,
            tree,
            store: Store::open(folder)?,
            watcher: Watcher::new(),
            agenda: Agenda::default(),
            settings: Settings::default(),
            excluded: Globs::default(),
            restored: BTreeSet::new(),
            seen,
            last_full: (Instant::now(), Duration::ZERO),
        };
        let upkeep = Upkeep::new(head.next_record);
        let (folder, found) = (folder.to_owned(), BTreeMap::new());
        let mut history =
            Self { folder, scanner, journal, spans, upkeep, found, is_after_crash: true, _lock };
        history.configure(settings);
        history.recover(guarded, &new_roots)?;
        Ok(history)
    }

    /// What is found in a root that is new to it is no change.
    fn recover(&mut self, guarded: &dyn Guarded, new_roots: &[PathBuf]) -> io::Result<()> {
        self.spans.open().into_iter().for_each(|step| self.remove_litter(step));
        self.scanner.add_all();
        let mut changes = Vec::new();
        let is_new = |path: &Path| {
            new_roots.iter().any(|root| root.is_absolute() == path.is_absolute() && path.starts_with(root))
        };
        self.scanner.scan(guarded, false, |it| changes.extend(Some(it).filter(|it| !is_new(&it.path))))?;
        self.attribute(changes)?;
        self.is_after_crash = false;
        for step in self.spans.open() {
            self.write(&Record::Ended { step, result: None })?;
        }
        if new_roots.is_empty() { Ok(()) } else { self.save(false) }
    }

    pub fn configure(&mut self, settings: &Settings) {
        if self.scanner.settings != *settings {
            self.scanner.excluded = settings.excluded().unwrap_or_default();
            self.scanner.settings = settings.clone();
            self.scanner.add_all();
            self.upkeep.collect_soon();
        }
    }

    /// Looks again at the secrets that were left out, since a grant may have opened one to commands.
    pub fn reconsider_secrets(&mut self, guarded: &dyn Guarded) -> io::Result<()> {
        let Scanner { tree, agenda, .. } = &mut self.scanner;
        for folder in tree.folders() {
            let secrets =
                tree.entries(folder).iter().filter(|(_, it)| it.version.left_out == Some(LeftOut::Secret));
            secrets.for_each(|(name, _)| agenda.add_name(folder, name));
        }
        self.checkpoint(guarded)
    }

    /// Whether a checkpoint now would read no file. `step` is the call that is about to end, if one is.
    pub fn is_quiet(&mut self, step: Option<u64>) -> bool {
        let running = step.and_then(|step| self.found.get(&step)).map_or(Duration::ZERO, |it| it.0.elapsed());
        let (last, cost) = self.scanner.last_full;
        if last.elapsed() >= cost * FULL_SCAN_SHARE {
            let is_small = self.scanner.tree.is_within(FEW_ENTRIES);
            if is_small && self.scanner.stamps_hold() {
                self.scanner.last_full.0 = Instant::now();
            } else if is_small || cost <= running / FULL_SCAN_SHARE {
                self.scanner.add_all();
            }
        }
        self.scanner.is_up_to_date()
    }

    /// Returns the call's number once the state before it is stored. The paths of its scope are absolute.
    pub fn begin(&mut self, mut call: Call, guarded: &dyn Guarded) -> io::Result<u64> {
        for path in call.scope.iter_mut().flatten() {
            *path = self.scanner.roots.relative(Path::new(path)).into();
            self.scanner.agenda.add_path(Path::new(path));
        }
        self.checkpoint(guarded)?;
        self.open_step(Kind::Call, call)
    }

    /// With no `result` the outcome is unknown. If it `has_job`, [`Self::job_ended`] must follow.
    pub fn end(
        &mut self,
        step: u64,
        result: Option<String>,
        has_job: bool,
        guarded: &dyn Guarded,
    ) -> io::Result<Ended> {
        if !self.spans.is_open(step) {
            return Ok(Ended::default());
        }
        let is_amid_commands =
            has_job || !self.spans.jobs.is_empty() || self.spans.commands().iter().any(|it| *it != step);
        self.take_checkpoint(guarded, is_amid_commands)?;
        if result.as_deref() == Some(DONE) {
            self.note_left_out_scope(step)?;
        }
        self.write(&Record::Ended { step, result })?;
        self.spans.jobs.extend(has_job.then_some(step));
        let (_, batches) = self.found.remove(&step).unwrap_or((Instant::now(), Vec::new()));
        let batches: Vec<_> = batches.iter().map(Arc::as_ref).collect();
        let changes = net_changes(&batches);
        let left_out = |version: Option<Version>| version.filter(|it| it.left_out.is_some());
        let present: HashMap<_, _> =
            changes.iter().filter_map(|it| left_out(it.after)).map(|it| (it.id, it)).collect();
        let is_lost = |before: Version| !present.get(&before.id).is_some_and(|it| it.is_the_same_as(&before));
        let lost = changes.iter().filter(|change| left_out(change.before).is_some_and(is_lost));
        let lost = lost.map(Change::name).collect();
        Ok(Ended { left_out: left_out_of(&changes, &batches).into_keys().collect(), lost, changes })
    }

    pub fn job_ended(&mut self, step: u64, guarded: &dyn Guarded) -> io::Result<()> {
        self.checkpoint(guarded)?;
        self.spans.jobs.remove(&step);
        Ok(())
    }

    pub fn checkpoint(&mut self, guarded: &dyn Guarded) -> io::Result<()> {
        self.take_checkpoint(guarded, !self.spans.jobs.is_empty() || !self.spans.commands().is_empty())
    }

    /// Ends what is still open with this result, and leaves all on disk.
    pub fn close(&mut self, result: &str, guarded: &dyn Guarded) -> io::Result<()> {
        self.checkpoint(guarded)?;
        for step in self.spans.open() {
            self.write(&Record::Ended { step, result: Some(result.into()) })?;
        }
        self.save(false)
    }

    /// A file's content or a link's target. Empty for what is left out.
    pub fn content(&self, version: &Version) -> io::Result<Vec<u8>> {
        self.scanner.store.content(version)
    }

    pub(crate) fn open_step(&mut self, kind: Kind, call: Call) -> io::Result<u64> {
        let step = self.spans.last_step + 1;
        if kind != Kind::BetweenCalls {
            self.found.insert(step, (Instant::now(), Vec::new()));
        }
        self.write(&Record::Began { step, at: Timestamp::now(), kind, call }).map(|()| step)
    }

    pub(crate) fn sync(&mut self) -> io::Result<()> {
        self.scanner.store.sync().and_then(|()| self.journal.sync())
    }

    pub(crate) fn save(&mut self, is_durable: bool) -> io::Result<()> {
        let roots = self.scanner.roots.paths().map(Into::into).collect();
        let head = Head { next_record: self.journal.next, roots };
        snapshot::save(&self.folder, (&head, &self.spans, &self.scanner.tree), is_durable)?;
        self.upkeep.saved_record = head.next_record;
        Ok(())
    }

    fn take_checkpoint(&mut self, guarded: &dyn Guarded, is_amid_commands: bool) -> io::Result<()> {
        if !self.journal.is_in_place() {
            return Err(io::Error::new(io::ErrorKind::NotFound, "the history's folder was deleted"));
        }
        let mut changes = Vec::new();
        self.scanner.scan(guarded, is_amid_commands, |change| changes.push(change))?;
        self.attribute(changes)
    }

    /// A change is the work of the calls that named its path, else of the commands that run, else of no call.
    fn attribute(&mut self, changes: Vec<Change>) -> io::Result<()> {
        let commands = self.spans.commands();
        let batch = |steps: Vec<u64>, jobs| Batch {
            steps,
            jobs,
            is_after_crash: self.is_after_crash,
            ..Batch::default()
        };
        let (mut named, mut rest) =
            (BTreeMap::new(), batch(commands, Vec::from_iter(self.spans.jobs.clone())));
        for change in changes {
            match self.spans.naming(&change) {
                steps if steps.is_empty() => &mut rest,
                steps => named.entry(steps.clone()).or_insert_with(|| batch(steps, Vec::new())),
            }
            .changes
            .push(change);
        }
        let touched = std::mem::take(&mut self.scanner.watcher.touched).into_iter();
        let is_left_out =
            |path: &PathBuf| self.scanner.tree.version(path).is_some_and(|it| it.left_out.is_some());
        rest.touched.extend(touched.filter(|it| !rest.steps.is_empty() && is_left_out(it)).map(Into::into));
        if rest.steps.is_empty() && !rest.changes.is_empty() {
            rest.is_after_crash = false;
            rest.steps.push(match self.spans.between {
                Some(step) => step,
                None => self.open_step(Kind::BetweenCalls, Call::default())?,
            });
        }
        named.into_values().chain([rest]).try_for_each(|batch| self.record(batch))
    }

    /// A call that names its paths needs no watch to tell that one lies in a left-out folder.
    fn note_left_out_scope(&mut self, step: u64) -> io::Result<()> {
        let is_left_out =
            |path: &&Path| self.scanner.tree.version(path).is_some_and(|it| it.left_out.is_some());
        let folders = self.spans.folders_of(step);
        let touched = folders
            .iter()
            .filter_map(|folder| folder.ancestors().find(is_left_out))
            .map(Into::into)
            .collect();
        self.record(Batch { steps: vec![step], touched, ..Batch::default() })
    }

    fn record(&mut self, batch: Batch) -> io::Result<()> {
        if batch.changes.is_empty() && batch.touched.is_empty() {
            return Ok(());
        }
        let batch = Arc::new(batch);
        let authors = self.found.iter_mut().filter(|(step, _)| batch.steps.contains(step));
        authors.for_each(|(_, (_, batches))| batches.push(Arc::clone(&batch)));
        self.write(&Record::Changed(batch))
    }

    fn write(&mut self, record: &Record) -> io::Result<()> {
        self.journal.append(record).map(|()| self.spans.follow(record))
    }
}
