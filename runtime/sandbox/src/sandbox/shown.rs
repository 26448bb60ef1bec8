//! Keeps the sandbox's mounts in step with the host's toolchains and settings.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use crate::environment::Environment;
use crate::mounts::helper::{self, Namespaces};
use crate::mounts::{self, Mount};
use crate::setup_error::During;
use crate::view::Source;
use crate::{Layout, SetupError, Step, View};

const CHANGES: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::MOVE_SELF);

/// Bounds the memory spent on clients whose environments all differ.
const MAX_CURRENT: usize = 64;

pub(super) struct Shown {
    layout: Layout,
    mounted: BTreeMap<PathBuf, Source>,
    /// Without it, as past the user's limit of watches, the host is looked at before every command.
    inotify: Option<OwnedFd>,
    watches: BTreeSet<i32>,
    /// Environments whose view is mounted, with no change on the host since.
    current: HashSet<Environment>,
}

impl Shown {
    pub fn new(layout: &Layout, env: &Environment, mounted: View) -> Self {
        let mut shown = Self {
            layout: layout.clone(),
            mounted: mounted.mounts().clone(),
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
            watches: BTreeSet::new(),
            current: HashSet::new(),
        };
        shown.watch(&mounted);
        if View::discover(layout, env).mounts() == mounted.mounts() {
            shown.current.insert(env.clone());
        }
        shown
    }

    pub async fn refresh(&mut self, env: &Environment, namespaces: &Namespaces) -> Result<(), SetupError> {
        if self.host_changed() || self.current.len() > MAX_CURRENT {
            self.current.clear();
        }
        if self.current.contains(env) {
            return Ok(());
        }
        let view = View::discover(&self.layout, env);
        // What changed just before a new watch began is found by looking once more.
        let was_watched = !self.watch(&view);
        self.mount(&view, namespaces).await?;
        self.current.extend(was_watched.then(|| env.clone()));
        Ok(())
    }

    async fn mount(&mut self, view: &View, namespaces: &Namespaces) -> Result<(), SetupError> {
        let changed: Vec<_> =
            view.mounts().iter().filter(|(at, source)| self.mounted.get(*at) != Some(source)).collect();
        if changed.is_empty() {
            return Ok(());
        }
        // A new mount covers those beneath it, so they are made again.
        let is_affected = |at: &Path| changed.iter().any(|(above, _)| at.starts_with(above));
        let affected = |mounts: &BTreeMap<PathBuf, Source>| -> Vec<Mount> {
            mounts
                .iter()
                .filter(|(at, _)| is_affected(at))
                .map(|(at, source)| (at.into(), source.clone()))
                .collect()
        };
        let (stale, fresh) = (affected(&self.mounted), affected(view.mounts()));
        mounts::prepare_sources(&fresh).during(Step::StateFolder)?;
        helper::mount(namespaces, &stale, &fresh).await?;
        self.mounted.retain(|at, _| !is_affected(at));
        self.mounted.extend(fresh.into_iter().map(|(at, source)| (at.into(), source)));
        Ok(())
    }

    /// Watches each probed folder, or the nearest one above it that exists. Tells whether any watch is new.
    fn watch(&mut self, view: &View) -> bool {
        let known = self.watches.len();
        for folder in view.probed() {
            let Some(inotify) = &self.inotify else { break };
            let mut tries = folder.ancestors().map(|folder| inotify::add_watch(inotify, folder, CHANGES));
            match tries.find(|added| !matches!(added, Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS))) {
                Some(Ok(watch)) => drop(self.watches.insert(watch)),
                _ => self.inotify = None,
            }
        }
        self.watches.len() > known
    }

    fn host_changed(&self) -> bool {
        let Some(inotify) = &self.inotify else { return true };
        std::iter::repeat_with(|| rustix::io::read(inotify, &mut [0; 4096])).take_while(Result::is_ok).count()
            > 0
    }
}
