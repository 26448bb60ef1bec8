//! What history does while nobody waits: it writes through to disk, looks for unheard changes, and keeps to its
//! size and age.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::coverage::Guarded;
use crate::history::{FULL_SCAN_SHARE, History};
use crate::journal::{self, Record};
use crate::scan::Reach;
use crate::version::Version;

const MAX_STEPS: u64 = 10_000;
const COLLECTION_INTERVAL: Duration = Duration::from_secs(3600);
/// A restart replays at most about this many records.
const MAX_UNSAVED_RECORDS: u64 = 2000;
/// A call waits for one slice at most.
const PATROL_SLICE_ENTRIES: usize = 1000;
/// What a change takes in the journal, beside its path.
const CHANGE_BYTES: u64 = 56;

pub struct Upkeep {
    pub saved_record: u64,
    /// Age is counted on from here, so a clock that jumps ahead makes no step old.
    opened: (Timestamp, Instant),
    /// When it last collected, the last step then, and how much the store had grown.
    collected: Option<(Instant, u64, u64)>,
    /// The folders that the present round has still to look at, and the time that it has taken.
    patrol: (Vec<PathBuf>, Duration),
}

impl Upkeep {
    pub fn new(saved_record: u64) -> Self {
        Self {
            saved_record,
            opened: (Timestamp::now(), Instant::now()),
            collected: None,
            patrol: Default::default(),
        }
    }

    pub fn collect_soon(&mut self) {
        self.collected = None;
    }
}

impl History {
    /// Does one short piece of upkeep, and tells whether there is more.
    pub fn tend(&mut self, guarded: &dyn Guarded) -> io::Result<bool> {
        // What a patrol finds would be laid to a call that happens to run.
        if self.spans.open().is_empty() && self.patrol(guarded)? {
            return Ok(true);
        }
        if self.scanner.watcher.has_left_out_to_watch() {
            self.scanner.watch_left_out();
            return Ok(true);
        }
        self.sync()?;
        let is_recent = |(at, step, bytes): (Instant, u64, u64)| {
            let growth = self.scanner.store.added_bytes() - bytes;
            at.elapsed() < COLLECTION_INTERVAL
                && self.spans.last_step - step < MAX_STEPS / 10
                && growth < self.scanner.settings.max_bytes / 10
        };
        if !self.upkeep.collected.is_some_and(is_recent) {
            let (opened_at, opened) = self.upkeep.opened;
            self.collect(opened_at.saturating_add(opened.elapsed()).map_err(io::Error::other)?)?;
        } else if self.journal.next - self.upkeep.saved_record > MAX_UNSAVED_RECORDS {
            self.save(false)?;
        }
        Ok(false)
    }

    fn patrol(&mut self, guarded: &dyn Guarded) -> io::Result<bool> {
        let (started, (last, cost)) = (Instant::now(), self.scanner.last_full);
        let (folders, _) = &mut self.upkeep.patrol;
        if folders.is_empty() && last.elapsed() >= cost * FULL_SCAN_SHARE {
            folders.extend(self.scanner.tree.folders().map(Into::into));
            self.scanner.last_full.0 = started;
        }
        let mut entries = 0;
        while entries < PATROL_SLICE_ENTRIES
            && let Some(folder) = folders.pop()
        {
            entries += 1 + self.scanner.tree.entries(&folder).len();
            self.scanner.agenda.add(folder, Reach::Folder);
        }
        self.checkpoint(guarded)?;
        let (folders, spent) = &mut self.upkeep.patrol;
        *spent += if entries > 0 { started.elapsed() } else { Duration::ZERO };
        if entries > 0 && folders.is_empty() {
            self.scanner.last_full = (Instant::now(), std::mem::take(spent));
        }
        Ok(!folders.is_empty())
    }

    /// Forgets the oldest steps past the limits, and the content that only they need. The newest step that
    /// changed something stays whatever its size.
    pub fn collect(&mut self, now: Timestamp) -> io::Result<()> {
        let records = journal::read(&self.folder)?;
        let (store, settings) = (&self.scanner.store, &self.scanner.settings);
        let mut needed = HashSet::new();
        let mut need = |version: &Version| -> u64 {
            store
                .objects(version)
                .into_iter()
                .filter(|(id, _)| needed.insert(*id))
                .map(|(_, bytes)| bytes)
                .sum()
        };
        self.scanner.tree.versions().for_each(|version| _ = need(version));

        let is_too_old = |at: &Timestamp| now.duration_since(*at).as_hours() / 24 >= settings.max_days as i64;
        // A clock that was set wrong for a while does not take the steps after it along.
        let young = records.iter().find_map(|(_, record)| match record {
            Record::Began { step, at, .. } if !is_too_old(at) => Some(*step),
            _ => None,
        });
        let mut first = young.unwrap_or(u64::MAX).max((self.spans.last_step + 1).saturating_sub(MAX_STEPS));
        let mut batches: Vec<_> = records.iter().map(|(_, record)| record).collect();
        batches.sort_by_key(|record| std::cmp::Reverse(record.newest_step()));
        let (mut bytes, mut newest) = (0, None);
        let oldest_open = self.spans.open().first().copied().unwrap_or(u64::MAX);
        for (step, record) in batches.into_iter().map(|record| (record.newest_step(), record)) {
            let Record::Changed(batch) = record else { continue };
            if step < first.min(oldest_open) {
                break;
            }
            let newest = *newest.get_or_insert(step);
            for change in &batch.changes {
                bytes += CHANGE_BYTES + change.path.as_os_str().len() as u64;
                bytes += [change.before, change.after].iter().flatten().map(&mut need).sum::<u64>();
            }
            if bytes > settings.max_bytes && step != newest {
                first = first.max(step + 1);
            }
        }
        let first = first.min(oldest_open);

        let is_kept = |(_, record): &&(u64, Record)| record.newest_step() >= first;
        let kept_changes = records.iter().filter(is_kept).flat_map(|(_, record)| match record {
            Record::Changed(batch) => batch.changes.as_slice(),
            _ => &[],
        });
        let kept_versions = kept_changes.flat_map(|change| [&change.before, &change.after]).flatten();
        let versions = self.scanner.tree.versions().chain(kept_versions);
        let needed = versions.flat_map(|version| store.objects(version)).map(|(id, _)| id).collect();
        if !records.iter().all(|record| is_kept(&record)) {
            self.spans.between = self.spans.between.filter(|step| *step >= first);
            // The snapshot must hold what the journal is about to lose.
            self.sync().and_then(|()| self.save(true))?;
            self.journal.rewrite(records.iter().filter(is_kept))?;
        }
        self.scanner.store.keep_only(&needed)?;
        self.upkeep.collected =
            Some((Instant::now(), self.spans.last_step, self.scanner.store.added_bytes()));
        Ok(())
    }
}
