//! What the sandbox can see: one table of mounts, which the kernel enforces for commands and
//! [`View::resolve`] for file tools.

mod agent;
mod claims;
mod git;
mod granted;
mod home;
mod judge;
mod layout;
mod place;
mod repository;
mod resolve;
mod search_path;
mod settings;
mod sieve;
mod source;
mod system;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(crate) use self::granted::short_name;
pub use self::judge::Secrets;
pub use self::layout::{DOOR, Layout, OUTPUT_FOLDER};
pub(crate) use self::layout::{GIT_IGNORE_FILE, RUN_FOLDER, SOCKET_FOLDER, STAND_IN_FOLDER};
pub use self::place::Place;
pub(crate) use self::resolve::{MAX_LINKS, reversed_names};
pub(crate) use self::settings::without_credentials;
pub use self::sieve::Sieve;
pub(crate) use self::source::Source;
pub(crate) use self::system::local_hosts;
use crate::policy::credentials::Suspect;
use crate::policy::environment::Environment;
use crate::policy::grants::{Grants, Kind};

#[derive(Clone, Debug)]
pub struct View {
    layout: Layout,
    grants: Grants,
    /// Where the user's git finds the patterns that it ignores everywhere.
    ignore_file: PathBuf,
    /// The user's `core.hooksPath`, if it lies in the workspace. A relative one lies in each worktree.
    pub(crate) hooks_path: Option<PathBuf>,
    /// Sorted, so a mount comes after the one that it lies on.
    mounts: BTreeMap<PathBuf, Source>,
    /// The host's folders in which a change could change this view. Some may not exist yet.
    probed: BTreeSet<PathBuf>,
}

impl View {
    /// The workspace alone, for paths that are known to stay in it.
    pub fn of_workspace(layout: &Layout, grants: &Grants) -> Self {
        let workspace = (layout.workspace.clone(), Source::Workspace(layout.workspace.clone()));
        Self {
            layout: layout.clone(),
            grants: grants.clone(),
            ignore_file: PathBuf::new(),
            hooks_path: None,
            mounts: BTreeMap::from([workspace]),
            probed: BTreeSet::new(),
        }
    }

    /// Looks at the host, and changes nothing. `env` is the launcher's, never a call's.
    pub fn discover(layout: &Layout, env: &Environment, grants: &Grants) -> Self {
        let mut view = Self::of_workspace(layout, grants);
        view.add_system();
        view.add_home(env);
        view.add_search_path(env);
        view.add_outside_repository();
        view.add_granted();
        view.add_enclosing_repository();
        view.add_extras();
        view.hide_private();
        view
    }

    pub(crate) fn mounts(&self) -> &BTreeMap<PathBuf, Source> {
        &self.mounts
    }

    pub(crate) fn probed(&self) -> &BTreeSet<PathBuf> {
        &self.probed
    }

    /// The innermost mount at or above a path.
    fn covering(&self, path: &Path) -> Option<&Source> {
        path.ancestors().find_map(|ancestor| self.mounts.get(ancestor))
    }

    /// Whether the host's own file at this path can be seen already.
    pub fn reveals(&self, path: &Path) -> bool {
        matches!(
            self.covering(path),
            Some(Source::Workspace(_) | Source::Shown { .. } | Source::Granted { .. } | Source::Link(_))
        )
    }

    /// Nothing is ever mounted in the workspace for the view's sake, since a mount point would be litter.
    fn add(&mut self, at: impl Into<PathBuf>, source: Source) {
        let at = at.into();
        if !at.starts_with(&self.layout.workspace) {
            self.mounts.entry(at).or_insert(source);
        }
    }

    /// Shows a file or folder of the host read-only, if it exists and showing it gives away nothing private.
    fn show(&mut self, at: &Path) {
        if self.reveals(at) {
            return;
        }
        if let Some((from, metadata)) = self.trusted_source(at) {
            self.add(at, Source::Shown { from, identity: (metadata.dev(), metadata.ino()) });
        }
    }

    fn trusted_source(&mut self, at: &Path) -> Option<(PathBuf, Metadata)> {
        self.probed.extend(at.parent().map(Path::to_owned));
        let metadata = at.metadata().ok().filter(|it| it.is_dir() || it.is_file())?;
        let from = self.resolve_on_host(at)?;
        self.probed.extend(from.parent().map(Path::to_owned));
        let Layout { home, state, config, .. } = &self.layout;
        let too_wide = home.starts_with(&from) || home::MIXED_FOLDERS.iter().any(|it| from == home.join(it));
        let private = from.starts_with(state)
            || from.starts_with(config)
            || from.iter().any(|it| Suspect::of_folder(it).is_some());
        (!too_wide && !private).then_some((from, metadata))
    }

    /// Like `canonicalize`, but gives up on a path that passes through a writable folder, where a command could
    /// have planted a link.
    fn resolve_on_host(&self, path: &Path) -> Option<PathBuf> {
        let mut pending = resolve::reversed_names(path);
        let (mut resolved, mut links) = (PathBuf::from("/"), 0..resolve::MAX_LINKS);
        while let Some(name) = pending.pop() {
            if name == ".." {
                resolved.pop();
                continue;
            }
            resolved.push(name);
            if resolved == self.layout.workspace || self.grants.names(Kind::Write, &resolved) {
                return None;
            }
            if let Ok(target) = resolved.read_link() {
                links.next()?;
                resolved.pop();
                pending.extend(resolve::reversed_names(&target));
            }
        }
        Some(resolved)
    }

    /// Covers what must stay out where a shown folder happens to hold it.
    fn hide_private(&mut self) {
        let private = [self.layout.state.clone(), self.layout.config.clone()];
        for path in private
            .into_iter()
            .chain(system::secrets().filter(|it| !self.grants.names(Kind::Read, it)))
            .collect::<Vec<_>>()
        {
            if self.reveals(&path)
                && let Ok(real) = path.canonicalize()
                && self.reveals(&real)
            {
                self.add(&real, Source::Hidden { is_folder: real.is_dir() });
            }
        }
    }
}

/// Takes out `.` and `..` by the names alone.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for name in path {
        if name == ".." {
            plain.pop();
        } else {
            plain.push(name);
        }
    }
    plain
}

/// Resolves the links in as much of the path as exists.
pub fn resolve_existing(path: &Path) -> PathBuf {
    let resolved = |existing: &Path| {
        Some(without_dots(&existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?)))
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}
