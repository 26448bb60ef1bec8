//! What the sandbox can see: one table of mounts, which the kernel enforces for commands and
//! [`View::resolve`] for file tools.

mod git;
mod granted;
mod home;
mod judge;
mod resolve;
mod search_path;
mod settings;
mod system;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::resolve::Place;
use crate::policy::credentials::Suspect;
use crate::policy::environment::Environment;
use crate::policy::grants::{Grants, Kind};

/// Where commands and `read` find output that was too long for a result, and the logs of jobs.
pub const OUTPUT_FOLDER: &str = "/run/realm/output";
/// Shows [`Layout::run`].
const RUN_FOLDER: &str = "/run/realm";
pub(crate) const STAND_IN_FOLDER: &str = "/run/realm/stand-ins";
pub(crate) const GIT_IGNORE_FILE: &str = "/run/realm/git-ignore";
pub(crate) const SOCKET_FOLDER: &str = "/run/realm-sockets";

/// The host's folders that one realm is built from. All but `home_as_given` have their links resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    #[serde(with = "crate::os_path")]
    pub workspace: PathBuf,
    #[serde(with = "crate::os_path")]
    pub home: PathBuf,
    #[serde(with = "crate::os_path")]
    pub home_as_given: PathBuf,
    /// The state of all realms, which no sandbox may see.
    #[serde(with = "crate::os_path")]
    pub state: PathBuf,
    /// The user's policy, which no sandbox may see.
    #[serde(with = "crate::os_path")]
    pub config: PathBuf,
    /// This workspace's part of `state`.
    #[serde(with = "crate::os_path")]
    pub own: PathBuf,
}

impl Layout {
    pub fn output(&self) -> PathBuf {
        self.run().join("output")
    }

    pub(crate) fn stand_ins(&self) -> PathBuf {
        self.run().join("stand-ins")
    }

    pub(crate) fn git_ignore(&self) -> PathBuf {
        self.run().join("git-ignore")
    }

    /// What the realm has to show to commands.
    fn run(&self) -> PathBuf {
        self.own.join("run")
    }

    pub fn temp(&self) -> PathBuf {
        self.own.join("tmp")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Source {
    Workspace(#[serde(with = "crate::os_path")] PathBuf),
    /// A folder of the realm's own that stands in for the host's.
    Own(#[serde(with = "crate::os_path")] PathBuf),
    /// Read-only. The identity tells when the host has replaced it.
    Shown {
        #[serde(with = "crate::os_path")]
        from: PathBuf,
        identity: (u64, u64),
    },
    /// A read-only copy of a settings file, without its credentials.
    Settings {
        #[serde(with = "crate::os_path")]
        copy: PathBuf,
        text: String,
        /// The host's file, if the copy is mounted over it, since replacing that takes the mount away.
        covers: Option<u64>,
    },
    /// The host's cache, with the realm's own changes laid over it.
    Cache {
        #[serde(with = "crate::os_path")]
        from: PathBuf,
        #[serde(with = "crate::os_path")]
        own: PathBuf,
        identity: (u64, u64),
    },
    /// The host's file or folder of the same path.
    Granted {
        is_writable: bool,
        is_folder: bool,
        identity: (u64, u64),
    },
    Link(#[serde(with = "crate::os_path")] PathBuf),
    Hidden {
        is_folder: bool,
    },
    /// The host's device of the same path.
    Device,
    SharedMemory,
    Terminals,
    Processes,
}

impl Source {
    /// Whether commands change the host's own files through it.
    fn is_writable(&self) -> bool {
        matches!(self, Self::Workspace(_) | Self::Granted { is_writable: true, .. })
    }
}

#[derive(Clone, Debug)]
pub struct View {
    layout: Layout,
    grants: Grants,
    /// Where the user's git finds the patterns that it ignores everywhere.
    ignore_file: PathBuf,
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
