//! Keeps the sandbox's mounts in step with the host's toolchains and settings.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use super::remount::{self, is_granted};
use crate::deputy::{Deputy, areas::Areas, covers::Covers, furnish};
use crate::mounts::helper::{self, Namespaces, Task};
use crate::mounts::{self, Mount};
use crate::policy::environment::Environment;
use crate::policy::grants::Grants;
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

/// What holds commands to the view and the covers.
pub(super) enum Enforcer {
    Mounts(Namespaces),
    /// With no deputy, nothing obeys the tables.
    Tables {
        covers: Arc<Covers>,
        deputy: Option<Arc<Deputy>>,
        mirrors: furnish::Mirrors,
        since: std::time::SystemTime,
    },
}

pub(super) struct Shown {
    pub caches: Vec<OwnedFd>,
    layout: Layout,
    grants: Grants,
    /// The latest client's.
    view: View,
    guarded: BTreeMap<PathBuf, bool>,
    mounted: BTreeMap<PathBuf, Source>,
    /// Mounted settings and caches that the host has too. Realm makes up some others.
    of_host: BTreeSet<PathBuf>,
    /// Without it, as past the user's limit of watches, the host is looked at before every command.
    inotify: Option<OwnedFd>,
    watches: BTreeSet<i32>,
    /// Environments whose view is mounted, with no change on the host since.
    current: HashSet<Environment>,
}

impl Shown {
    pub fn new(layout: &Layout, env: &Environment, grants: Grants, view: View) -> Self {
        let mut shown = Self {
            caches: Vec::new(),
            layout: layout.clone(),
            mounted: view.mounts().clone(),
            guarded: view.guarded(),
            of_host: BTreeSet::new(),
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
            watches: BTreeSet::new(),
            current: HashSet::new(),
            grants,
            view,
        };
        shown.watch();
        shown.take_deleted();
        if View::discover(layout, env, &shown.grants).mounts() == &shown.mounted {
            shown.current.insert(env.clone());
        }
        shown
    }

    /// Returns the places that were mounted afresh.
    pub async fn refresh(
        &mut self,
        env: &Environment,
        grants: &Grants,
        enforcer: &mut Enforcer,
        root: BorrowedFd<'_>,
    ) -> Result<Vec<OsString>, SetupError> {
        // An overlay remembers which names were missing below it. Reconfiguring makes it forget.
        self.caches.retain(|cache| rustix::mount::fsconfig_reconfigure(cache).is_ok());
        if self.host_changed() || self.current.len() > MAX_CURRENT || *grants != self.grants {
            self.current.clear();
        }
        if let Enforcer::Tables { mirrors, .. } = enforcer {
            furnish::refresh_caches(&self.mounted, mirrors);
        }
        if self.current.contains(env) {
            return Ok(Vec::new());
        }
        self.view = View::discover(&self.layout, env, grants);
        // What changed just before a new watch began is found by looking once more.
        let was_watched = !self.watch();
        let deleted = self.take_deleted();
        let places = match enforcer {
            Enforcer::Mounts(namespaces) => self.remount(namespaces, root, deleted).await?,
            Enforcer::Tables { deputy, mirrors, .. } => {
                self.relink(deputy.as_deref(), mirrors, &deleted).during(Step::StateFolder)?
            }
        };
        (self.grants, self.guarded) = (grants.clone(), self.view.guarded());
        self.current.extend(was_watched.then(|| env.clone()));
        Ok(places)
    }

    /// The settings and caches that the host has deleted since the last time.
    fn take_deleted(&mut self) -> Vec<PathBuf> {
        let mounts = self.view.mounts();
        let deleted =
            self.of_host.extract_if(.., |at| !at.exists()).filter(|at| !mounts.contains_key(at)).collect();
        let copies =
            mounts.iter().filter(|(_, it)| matches!(it, Source::Settings { .. } | Source::Cache { .. }));
        self.of_host.extend(copies.map(|(at, _)| at).filter(|at| at.exists()).cloned());
        deleted
    }

    /// Another client's toolchains stay.
    fn relink(
        &mut self,
        deputy: Option<&Deputy>,
        mirrors: &mut furnish::Mirrors,
        deleted: &[PathBuf],
    ) -> std::io::Result<Vec<OsString>> {
        let changed = self.view.mounts().iter().filter(|(at, source)| self.mounted.get(*at) != Some(source));
        let fresh: Vec<Mount> = changed.map(|(at, source)| (at.into(), source.clone())).collect();
        mounts::prepare_sources(&fresh)?;
        let is_opened = |at: &PathBuf| {
            at.ancestors().any(|above| self.view.mounts().get(above).is_some_and(|it| is_granted(above, it)))
        };
        self.mounted.retain(|at, source| {
            let is_deleted = matches!(source, Source::Settings { .. }) && deleted.contains(at);
            !is_granted(at, source)
                && !is_opened(at)
                && !matches!(source, Source::Hidden { .. })
                && !is_deleted
        });
        self.mounted.extend(self.view.mounts().clone());
        deputy.inspect(|deputy| deputy.set_areas(Areas::of(&self.layout, &self.mounted)));
        furnish::make_links(&self.mounted)?;
        furnish::refresh_caches(&self.mounted, mirrors);
        Ok(fresh.into_iter().map(|(at, _)| at).collect())
    }

    async fn remount(
        &mut self,
        namespaces: &Namespaces,
        root: BorrowedFd<'_>,
        deleted: Vec<PathBuf>,
    ) -> Result<Vec<OsString>, SetupError> {
        let (mut stale, fresh) = remount::changes(&self.mounted, &self.view);
        let is_copy = |at: &PathBuf| {
            matches!(self.mounted.get(at), Some(Source::Settings { .. } | Source::Cache { .. }))
        };
        stale.extend(deleted.into_iter().filter(is_copy).map(Into::into));
        let places = fresh.iter().map(|(at, _)| at.clone()).collect();
        if !fresh.is_empty() || !stale.is_empty() {
            mounts::prepare_sources(&fresh).during(Step::StateFolder)?;
            let task = Task::Mount { stale: stale.clone(), fresh: fresh.clone() };
            let done = helper::run(namespaces, &task, root).await;
            let replaced = || stale.iter().chain(fresh.iter().map(|(at, _)| at));
            self.mounted.retain(|at, it| {
                !replaced().any(|above| at.starts_with(above)) || done.is_err() && is_granted(at, it)
            });
            for (at, mut source) in fresh {
                // After a failure any of them may stand. The next time, each is made again or covered.
                match &mut source {
                    _ if done.is_ok() => {}
                    Source::Granted { identity, .. } => *identity = (0, 0),
                    _ => continue,
                }
                self.mounted.insert(at.into(), source);
            }
            self.caches.extend(done?);
        }
        Ok(places)
    }

    pub fn mounted(&self) -> &BTreeMap<PathBuf, Source> {
        &self.mounted
    }

    pub fn guarded(&self) -> &BTreeMap<PathBuf, bool> {
        &self.guarded
    }

    pub fn reveals_parent_of(&self, path: &Path) -> bool {
        path.parent().is_some_and(|it| self.view.reveals(it))
    }

    pub fn hooks_path(&self) -> Option<PathBuf> {
        self.view.hooks_path.clone()
    }

    pub fn ignored_by_user(&self) -> Vec<u8> {
        self.view.ignored_by_user()
    }

    /// Watches each probed folder, or the nearest one above it that exists. Tells whether any watch is new.
    fn watch(&mut self) -> bool {
        let known = self.watches.len();
        for folder in self.view.probed() {
            let Some(inotify) = &self.inotify else { break };
            let mut tries = folder.ancestors().map(|folder| inotify::add_watch(inotify, folder, CHANGES));
            match tries.find(|added| !matches!(added, Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS))) {
                Some(Ok(watch)) => drop(self.watches.insert(watch)),
                _ => self.inotify = None,
            }
        }
        // A folder or a link on the way can be moved or replaced too.
        let on_the_way: BTreeSet<_> = self.view.probed().iter().flat_map(|it| it.ancestors()).collect();
        if let Some(inotify) = &self.inotify {
            let how = WatchFlags::MOVE_SELF
                | WatchFlags::DELETE_SELF
                | WatchFlags::DONT_FOLLOW
                | WatchFlags::MASK_ADD;
            self.watches
                .extend(on_the_way.into_iter().flat_map(|entry| inotify::add_watch(inotify, entry, how)));
        }
        self.watches.len() > known
    }

    fn host_changed(&self) -> bool {
        let Some(inotify) = &self.inotify else { return true };
        std::iter::repeat_with(|| rustix::io::read(inotify, &mut [0; 4096])).take_while(Result::is_ok).count()
            > 0
    }
}
