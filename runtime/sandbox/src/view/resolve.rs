//! Follows a path through the view for a file tool, one name at a time beneath open folders.
//!
//! No step lets the kernel follow a link or `..`, so a folder that is swapped meanwhile cannot lead out.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use realm_core::os_path::MAX_BYTES as MAX_PATH_BYTES;
use realm_core::{Code, Refusal};
use rustix::fs::Mode;
use rustix::io::Errno;

use super::place::{Area, HANDLE, Place, credential, escape};
use super::{Source, View};

/// The kernel's own limit.
pub(crate) const MAX_LINKS: u32 = 40;

impl View {
    /// Applies the path policy that holds for reading and writing alike. A path that enters the workspace, as
    /// every relative one does, must end there or in what is granted.
    pub fn resolve(&self, given: &Path) -> Result<Place, Refusal> {
        match self.resolve_in(given, Layer::Own)? {
            place
                if place.node().is_none()
                    && matches!(self.covering(&place.path), Some(Source::Cache { .. })) =>
            {
                self.resolve_in(given, Layer::Host)
            }
            place => Ok(place),
        }
    }

    fn resolve_in(&self, given: &Path, layer: Layer) -> Result<Place, Refusal> {
        if given.as_os_str().len() > MAX_PATH_BYTES {
            return Err(Refusal::new(
                Code::LimitExceeded,
                format!("a path has at most {MAX_PATH_BYTES} bytes"),
            ));
        }
        let workspace = &self.layout.workspace;
        let mut pending = reversed_names(&self.layout.as_meant(workspace.join(given)));
        let (mut path, mut trail) = (PathBuf::from("/"), Vec::<Option<File>>::new());
        let (mut links, mut entered_workspace) = (0..MAX_LINKS, false);
        while let Some(name) = pending.pop() {
            if name == "/" {
                (path, trail) = ("/".into(), Vec::new());
            } else if name == ".." {
                path.pop();
                trail.pop();
            } else {
                path.push(&name);
                entered_workspace |= path == *workspace;
                match self
                    .look_up(&path, trail.last(), &name, layer)
                    .map_err(|error| Refusal::io(given, &error))?
                {
                    Found::Link(target) => {
                        links.next().ok_or_else(|| Refusal::io(given, &Errno::LOOP.into()))?;
                        path.pop();
                        pending.extend(reversed_names(&target));
                    }
                    Found::Node(node) => trail.push(node),
                }
            }
        }
        let area = match self.covering(&path) {
            Some(source) if source.is_writable() => Area::Writable,
            Some(Source::Granted { .. }) => Area::ReadOnly,
            _ if entered_workspace => return Err(escape(given, "leads out of the workspace")),
            Some(Source::Own(_)) if path.starts_with(&self.layout.home) => Area::Home,
            Some(Source::Own(_)) => Area::Temp,
            Some(Source::Shown { .. } | Source::Settings { .. } | Source::Cache { .. }) => Area::ReadOnly,
            Some(Source::Hidden { .. }) => {
                return Err(credential(given, "the system's or Realm's own secrets"));
            }
            _ => return Err(escape(given, "is outside what the realm shows")),
        };
        Place::checked(self, given, path, trail, area)
    }

    fn look_up(
        &self,
        path: &Path,
        parent: Option<&Option<File>>,
        name: &OsStr,
        layer: Layer,
    ) -> io::Result<Found> {
        let opened = match (self.mounts.get(path), parent) {
            (Some(Source::Link(target)), _) => return Ok(Found::Link(target.clone())),
            (Some(Source::Workspace(from) | Source::Own(from)), _)
            | (Some(Source::Shown { from, .. } | Source::Settings { copy: from, .. }), _) => {
                rustix::fs::open(from, HANDLE, Mode::empty())
            }
            (Some(Source::Granted { .. }), _) => rustix::fs::open(path, HANDLE, Mode::empty()),
            (Some(Source::Cache { from, own, .. }), _) => rustix::fs::open(
                if layer == Layer::Own { own.join("upper") } else { from.clone() },
                HANDLE,
                Mode::empty(),
            ),
            (None, Some(Some(parent))) => match rustix::fs::openat(parent, name, HANDLE, Mode::empty()) {
                Err(Errno::NOENT)
                    if path.parent() == Some(Path::new("/tmp")) && self.layout.is_claimed(path) =>
                {
                    rustix::fs::open(path, HANDLE, Mode::empty())
                }
                opened => opened,
            },
            _ => Err(Errno::NOENT),
        };
        let node = match opened {
            Err(Errno::NOENT) => return Ok(Found::Node(None)),
            opened => File::from(opened?),
        };
        if !node.metadata()?.is_symlink() {
            return Ok(Found::Node(Some(node)));
        }
        let target = rustix::fs::readlinkat(&node, "", Vec::new())?;
        Ok(Found::Link(OsString::from_vec(target.into_bytes()).into()))
    }
}

/// Which of a cache's two folders is looked in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer {
    Own,
    Host,
}

enum Found {
    Link(PathBuf),
    Node(Option<File>),
}

/// The names to walk, last first. The root is the name `/`.
pub(crate) fn reversed_names(path: &Path) -> Vec<OsString> {
    path.iter().rev().filter(|name| *name != ".").map(OsStr::to_owned).collect()
}
