//! The view, told by the host's real paths, since without mounts nothing can appear in another place.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::Stat;

use crate::egress::RESOLVER_SETTINGS;
use crate::view::{SOCKET_FOLDER, Source, resolve_existing};
use crate::{Layout, handle};

/// Everyone's. A command may add an entry, and use what commands added.
pub(super) const SHARED_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Area {
    Writable,
    ReadOnly,
    Shared,
    /// The host's cache. Changes go to the realm's folder of links into it.
    Cache(PathBuf),
    /// Commands read this file in its place.
    Copy(PathBuf),
    Hidden,
    Device,
    Socket,
    Terminals,
    Processes,
}

pub(crate) struct Areas {
    by_top: HashMap<OsString, Area>,
    /// The folders that a guard watches. Held open, so that no other gets their numbers.
    guarded: HashMap<OsString, Option<(OwnedFd, Stat)>>,
}

impl Areas {
    pub fn of(layout: &Layout, mounts: &BTreeMap<PathBuf, Source>) -> Self {
        let mut areas = HashMap::new();
        let mut add = |path: &Path, area| {
            let known =
                areas.entry(OsString::from(path.components().collect::<PathBuf>())).or_insert(Area::ReadOnly);
            if *known == Area::ReadOnly {
                *known = area;
            }
        };
        for (at, source) in mounts {
            match source {
                Source::Workspace(folder) | Source::Own(folder) => add(folder, Area::Writable),
                Source::Shown { from, .. } if at.starts_with(SOCKET_FOLDER) => add(from, Area::Socket),
                Source::Shown { from, .. } => add(from, Area::ReadOnly),
                Source::Settings { copy, .. } => {
                    let copy = match at.to_str() {
                        Some("/etc/hosts") => &layout.granted_hosts(),
                        Some("/etc/resolv.conf") => &layout.granted_hosts().with_file_name(RESOLVER_SETTINGS),
                        _ => copy,
                    };
                    add(copy, Area::ReadOnly);
                    add(&resolve_existing(at), Area::Copy(copy.clone()));
                }
                Source::Cache { from, own, .. } => {
                    add(from, Area::Cache(linked(own)));
                    add(&linked(own), Area::Writable);
                }
                Source::Granted { is_writable: true, .. } => add(at, Area::Writable),
                Source::Granted { .. } => add(at, Area::ReadOnly),
                Source::Hidden { .. } => add(at, Area::Hidden),
                Source::Device => add(at, Area::Device),
                Source::Terminals => {
                    [at, Path::new("/dev/ptmx")].into_iter().for_each(|it| add(it, Area::Terminals))
                }
                Source::Processes => add(at, Area::Processes),
                Source::Link(_) | Source::SharedMemory => {}
            }
        }
        SHARED_FOLDERS.iter().for_each(|folder| add(&resolve_existing(Path::new(folder)), Area::Shared));
        let hold = |top: &Path| {
            let folder = handle::open(top).ok()?;
            rustix::fs::fstat(&folder).ok().map(|status| (folder, status))
        };
        let guarded = mounts.iter().filter_map(|(at, source)| match source {
            Source::Workspace(top) => Some(top),
            Source::Granted { is_folder: true, .. } => Some(at),
            _ => None,
        });
        Self { by_top: areas, guarded: guarded.map(|top| (top.into(), hold(top))).collect() }
    }

    /// Whether the host has put another folder at an area's top. Nothing in there is covered yet.
    pub(super) fn is_replaced(&self, top: &Path) -> bool {
        let is_there = |(_, held): &(OwnedFd, Stat)| {
            rustix::fs::stat(top).is_ok_and(|it| (it.st_dev, it.st_ino) == (held.st_dev, held.st_ino))
        };
        self.guarded.get(top.as_os_str()).is_some_and(|held| !held.as_ref().is_some_and(is_there))
    }

    /// The innermost area at or above a path, with its top.
    pub(super) fn around<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Area)> {
        path.ancestors().find_map(|top| Some((top, self.by_top.get(top.as_os_str())?)))
    }

    /// The entries of a folder that lead to an area.
    pub(super) fn names_in<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a std::ffi::OsStr> {
        self.by_top.keys().filter_map(move |top| Path::new(top).strip_prefix(folder).ok()?.iter().next())
    }

    /// For Landlock, where there is no deputy: each top, and whether it is writable.
    pub fn rules(&self) -> Vec<(OsString, bool)> {
        let rule = |(top, area): (&OsString, &Area)| match area {
            Area::Writable | Area::Device => Some((top.clone(), true)),
            Area::ReadOnly | Area::Cache(_) | Area::Processes => Some((top.clone(), false)),
            _ => None,
        };
        self.by_top.iter().filter_map(rule).collect()
    }
}

/// `own` is a cache's folder in the realm's state.
pub(super) fn linked(own: &Path) -> PathBuf {
    own.join("linked")
}
