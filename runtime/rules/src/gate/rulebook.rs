//! Keeps the snapshot in memory, and in step with the stored one and with the instruction files.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use realm_core::{Code, Refusal};

use crate::site::Site;
use crate::snapshot::{Snapshot, Stamp};

/// With more files than this, they are not looked at before every call.
const FEW_SOURCES: usize = 16;
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Rulebook {
    path: PathBuf,
    /// Whether the first use searches the whole workspace for new files.
    walks: bool,
    held: Mutex<Option<Held>>,
}

struct Held {
    snapshot: Arc<Snapshot>,
    stored: Stamp,
    top: Stamp,
    looked: Instant,
}

impl Rulebook {
    pub fn new(path: PathBuf, walks: bool) -> Self {
        Self { path, walks, held: Mutex::new(None) }
    }

    /// Whether [`Self::current`] will return at once.
    pub fn is_warm(&self) -> bool {
        self.held.try_lock().is_ok_and(|held| held.is_some()) || (!self.walks && self.path.exists())
    }

    /// Onboards if that has never been done.
    pub fn current(&self, site: &Site, walks_now: bool) -> Result<Arc<Snapshot>, Refusal> {
        let mut guard = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let (stored, top, is_first) = (Stamp::of(&self.path), Stamp::of(&site.workspace), guard.is_none());
        let known = guard.as_ref().filter(|held| held.stored == stored);
        if let Some(held) = known.filter(|it| {
            !walks_now && it.snapshot.sources.len() > FEW_SOURCES && it.looked.elapsed() < LOOK_INTERVAL
        }) {
            return Ok(Arc::clone(&held.snapshot));
        }
        let (snapshot, is_top_changed) = match known.map(|held| (Arc::clone(&held.snapshot), held.top != top))
        {
            Some(known) => known,
            None => match Snapshot::load(&self.path) {
                Ok(snapshot) => (Arc::new(snapshot), true),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return self.keep(&mut guard, Snapshot::onboard(site), top);
                }
                Err(error) => return Err(self.unusable(&error)),
            },
        };
        match snapshot.tightened(site, walks_now || (is_first && self.walks), is_top_changed) {
            Some(tightened) => self.keep(&mut guard, tightened, top),
            None => {
                Ok(Arc::clone(&guard.insert(Held { snapshot, stored, top, looked: Instant::now() }).snapshot))
            }
        }
    }

    pub fn onboard(&self, site: &Site) -> Result<Arc<Snapshot>, Refusal> {
        let top = Stamp::of(&site.workspace);
        self.keep(&mut self.held.lock().unwrap_or_else(PoisonError::into_inner), Snapshot::onboard(site), top)
    }

    /// Rules that are not stored could be loosened before the next session, so they must be stored.
    fn keep(
        &self,
        held: &mut Option<Held>,
        snapshot: Snapshot,
        top: Stamp,
    ) -> Result<Arc<Snapshot>, Refusal> {
        if let Err(error) = snapshot.store(&self.path)
            && !snapshot.rules.is_empty()
        {
            return Err(self.unusable(&error));
        }
        let new =
            Held { snapshot: Arc::new(snapshot), stored: Stamp::of(&self.path), top, looked: Instant::now() };
        Ok(Arc::clone(&held.insert(new).snapshot))
    }

    fn unusable(&self, error: &io::Error) -> Refusal {
        let problem = format!(
            "the project's rules cannot be kept in {:?}: {error}. Ask the user to run `realm policy onboard`",
            self.path
        );
        Refusal::new(Code::PolicyInvalid, problem)
    }
}
