//! What the sandbox can see: one table of mounts, which the kernel enforces for commands and
//! [`View::resolve`] for file tools.

mod home;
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
use crate::credentials::Suspect;
use crate::environment::Environment;

/// Where commands and `read` find output that was too long for a result, and the logs of jobs.
pub const OUTPUT_FOLDER: &str = "/run/realm/output";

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
        self.own.join("output")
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

#[derive(Clone, Debug)]
pub struct View {
    layout: Layout,
    /// Sorted, so a mount comes after the one that it lies on.
    mounts: BTreeMap<PathBuf, Source>,
    /// The host's folders in which a change could change this view. Some may not exist yet.
    probed: BTreeSet<PathBuf>,
}

impl View {
    /// The workspace alone, for paths that are known to stay in it.
    pub fn of_workspace(layout: &Layout) -> Self {
        let workspace = (layout.workspace.clone(), Source::Workspace(layout.workspace.clone()));
        Self { layout: layout.clone(), mounts: BTreeMap::from([workspace]), probed: BTreeSet::new() }
    }

    /// Looks at the host, and changes nothing. `env` is the launcher's, never a call's.
    pub fn discover(layout: &Layout, env: &Environment) -> Self {
        let mut view = Self::of_workspace(layout);
        view.add_system();
        view.add_home(env);
        view.add_search_path(env);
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
    fn reveals(&self, path: &Path) -> bool {
        matches!(self.covering(path), Some(Source::Workspace(_) | Source::Shown { .. } | Source::Link(_)))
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

    /// Like `canonicalize`, but gives up on a path that passes through the workspace, where a command could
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
            if resolved == self.layout.workspace {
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
        for path in private.into_iter().chain(system::secrets()) {
            if self.reveals(&path)
                && let Ok(real) = path.canonicalize()
                && self.reveals(&real)
            {
                self.add(&real, Source::Hidden { is_folder: real.is_dir() });
            }
        }
    }
}
