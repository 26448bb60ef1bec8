//! The paths that the user has granted, and the folders that need a guard.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::{Layout, SOCKET_FOLDER, Source, View};
use crate::handle;
use crate::policy::grants::Kind;

impl Layout {
    /// Why a path can never be granted.
    pub fn forbids(&self, kind: Kind, path: &Path) -> Option<&'static str> {
        let own = [&self.state, &self.config];
        if self.home.starts_with(path) {
            Some("the home folder, and any folder above it, is never opened whole")
        } else if own.iter().any(|it| path.starts_with(it) || kind == Kind::Write && it.starts_with(path)) {
            Some("Realm's own policy and state are never opened")
        } else if ["/proc", "/run/realm"].iter().any(|it| path.starts_with(it))
            || ["/tmp", "/var", "/var/tmp", "/run", "/dev"].map(Path::new).contains(&path)
        {
            Some("the sandbox has its own in that place; name something beneath it")
        } else if kind == Kind::Write && path.starts_with("/sys")
            || kind != Kind::Device && path.starts_with("/dev")
        {
            Some("the kernel's settings are never opened, and a device only by `realm allow device`")
        } else {
            None
        }
    }
}

impl View {
    /// A grant replaces whatever the view would have had at and beneath its place.
    pub(super) fn add_granted(&mut self) {
        for grant in self.grants.0.clone() {
            let path = Path::new(&grant.value);
            let is_path = !matches!(grant.kind, Kind::Net | Kind::Port | Kind::Env) && path.is_absolute();
            if !is_path || self.layout.forbids(grant.kind, path).is_some() {
                continue;
            }
            self.probed.extend(path.parent().map(Path::to_owned));
            // A link that has taken the path's place is not what the user granted.
            let Some(found) =
                path.metadata().ok().filter(|_| path.canonicalize().is_ok_and(|real| real == path))
            else {
                continue;
            };
            let (identity, is_writable) = ((found.dev(), found.ino()), grant.kind == Kind::Write);
            let source = match grant.kind {
                Kind::Device => Source::Device,
                // Landlock lets sockets be reached only beneath a folder that it was told of at the start.
                Kind::Socket => {
                    let at = Path::new(SOCKET_FOLDER).join(short_name(path));
                    self.add(&at, Source::Shown { from: path.into(), identity });
                    if self.reveals(path) {
                        continue;
                    }
                    Source::Link(at)
                }
                _ if self.is_writable(path) || !is_writable && self.reveals(path) => continue,
                _ => Source::Granted { is_writable, is_folder: found.is_dir(), identity },
            };
            if !path.starts_with(&self.layout.workspace) {
                self.mounts.retain(|at, it| {
                    !at.starts_with(path)
                        || matches!(it, Source::Workspace(_))
                        || at != path && it.is_writable()
                });
                self.add(path, source);
            }
        }
    }

    /// The folders whose insides need protecting, and whether commands can write there.
    pub(crate) fn guarded(&self) -> BTreeMap<PathBuf, bool> {
        let folders = self
            .mounts
            .iter()
            .filter(|(_, it)| matches!(it, Source::Workspace(_) | Source::Granted { is_folder: true, .. }));
        folders.map(|(at, source)| (at.clone(), source.is_writable())).collect()
    }

    /// Removes what a revoked grant was mounted on in the realm's own folders, where it would pass for an empty file.
    pub fn clear_mount_point(&self, path: &Path) {
        for point in path.ancestors().take_while(|it| !self.mounts.keys().any(|at| at.starts_with(it))) {
            let own = point.ancestors().find_map(|at| Some((at, self.mounts.get(at)?)));
            let Some((at, Source::Own(folder))) = own else { return };
            let remove = || {
                let (parent, name) = point.strip_prefix(at).ok()?.parent().zip(point.file_name())?;
                let parent =
                    handle::open_beneath(handle::open(folder).ok()?.as_fd(), parent, OFlags::PATH).ok()?;
                let point = handle::path_of(&parent).join(name);
                let is_empty_file = point
                    .symlink_metadata()
                    .is_ok_and(|it| !it.is_dir() && (it.len() == 0 || it.is_symlink()));
                if is_empty_file { std::fs::remove_file(point) } else { std::fs::remove_dir(point) }.ok()
            };
            if remove().is_none() {
                return;
            }
        }
    }

    /// What to put over a place whose grant is gone.
    pub(crate) fn after_revocation(&self, at: &Path, is_folder: bool, is_above_others: bool) -> Source {
        match at.metadata() {
            Ok(found) if self.reveals(at) && !at.starts_with(SOCKET_FOLDER) => {
                Source::Shown { from: at.into(), identity: (found.dev(), found.ino()) }
            }
            _ if is_above_others => Source::Own(self.layout.own.join("tools").join(short_name(at))),
            _ => Source::Hidden { is_folder },
        }
    }

    /// Whether commands can change the host's own files there.
    pub fn is_writable(&self, path: &Path) -> bool {
        self.covering(path).is_some_and(Source::is_writable)
    }
}

pub(crate) fn short_name(path: &Path) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(path))
}
