//! Follows a path through the view for a file tool, one name at a time beneath open folders.
//!
//! No step lets the kernel follow a link or `..`, so a folder that is swapped meanwhile cannot lead out.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use realm_core::{Code, Refusal};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::{Source, View};
use crate::guard::memory::{Memory, Role};
use crate::handle;
use crate::policy::credentials::{INSPECTED_BYTES, Shape, Suspect};
use crate::policy::grants::Kind;

/// The kernel's own limits.
pub(super) const MAX_LINKS: u32 = 40;
const MAX_PATH_BYTES: usize = 4096;

const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Where a path leads, whether or not something is there.
pub struct Place {
    /// The path as commands would see it, with links resolved.
    pub path: PathBuf,
    /// A handle for each name of `path` that exists.
    trail: Vec<Option<File>>,
    area: Area,
    suspect: Option<Suspect>,
    /// Why it may not be changed, if a host obeys it.
    control: Option<&'static str>,
    is_write_granted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Area {
    Writable,
    Temp,
    Home,
    ReadOnly,
}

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
        let asked = workspace.join(given);
        let mut pending = reversed_names(&asked);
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
        let control = self.control_at(&path).map(|(_, rule)| rule);
        let mut place = Place { path, trail, area, suspect: None, control, is_write_granted: false };
        let is_folder = place.metadata().is_some_and(|it| it.is_dir());
        let suspect = |path: &Path| Suspect::of_path(path.strip_prefix(workspace).unwrap_or(path), is_folder);
        let linked =
            || Memory::load_roles(&self.layout).enclosing(&place.path, Role::Secret).map(|_| Suspect::LINKED);
        place.suspect = suspect(&place.path)
            .or_else(|| suspect(&asked))
            .filter(|_| {
                !Suspect::is_published(&place.path) || Memory::load(&self.layout).hides(place.metadata())
            })
            .or_else(linked);
        let is_granted = |kind| {
            place.path.ancestors().any(|entry| {
                self.grants.names(kind, entry)
                    && (entry == place.path || entry.file_name().and_then(Suspect::of_folder).is_some())
            })
        };
        let is_read_granted = is_granted(Kind::Read);
        place.is_write_granted = is_granted(Kind::Write);
        if !is_read_granted && !place.is_write_granted {
            place.check_not_credential(given)?;
        }
        place.check_not_the_hosts(given)?;
        Ok(place)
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
            (None, Some(Some(parent))) => rustix::fs::openat(parent, name, HANDLE, Mode::empty()),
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

impl Place {
    pub fn metadata(&self) -> Option<Metadata> {
        self.node()?.metadata().ok()
    }

    /// Opens the very file or folder that was checked. A pipe or device is refused, since it could block.
    pub fn open(&self) -> io::Result<File> {
        let node = self.node().ok_or(Errno::NOENT)?;
        let kind = node.metadata()?.file_type();
        if !kind.is_file() && !kind.is_dir() {
            return Err(io::Error::other("not a regular file"));
        }
        File::open(handle::path_of(node))
    }

    /// The further policy for a change that would leave `content` here.
    pub fn check_writable(&self, content: &[u8]) -> Result<(), Refusal> {
        if let Some(rule) = self.control {
            return Err(Refusal::new(Code::PolicyDenied, format!("{:?} is protected: {rule}", self.path)));
        }
        match self.suspect.filter(|_| !self.is_write_granted) {
            _ if self.area == Area::ReadOnly => {
                Err(Refusal::new(Code::PolicyDenied, format!("{:?} is read-only in the realm", self.path)))
            }
            Some(suspect) if suspect.is_credential(|| Some(content.to_vec())) => {
                Err(credential(&self.path, suspect.holds))
            }
            _ => Ok(()),
        }
    }

    /// The folder that holds this place, made first where it is missing.
    pub fn make_parent(&mut self) -> io::Result<BorrowedFd<'_>> {
        let parent = self.trail.len().checked_sub(2).ok_or(Errno::ISDIR)?;
        let deepest = self.trail[..=parent].iter().rposition(Option::is_some).ok_or(Errno::NOENT)?;
        for (index, name) in self.path.iter().skip(1).enumerate().take(parent + 1).skip(deepest + 1) {
            let above = self.trail[index - 1].as_ref().ok_or(Errno::NOENT)?;
            match rustix::fs::mkdirat(above, name, Mode::from_raw_mode(0o777)) {
                Err(Errno::EXIST) => {}
                made => made.and_then(|()| sync_folder(above))?,
            }
            let folder = rustix::fs::openat(above, name, HANDLE | OFlags::DIRECTORY, Mode::empty())?;
            self.trail[index] = Some(folder.into());
        }
        Ok(self.trail[parent].as_ref().ok_or(Errno::NOENT)?.as_fd())
    }

    /// Makes a change of this place's name durable.
    pub fn sync_parent(&mut self) -> io::Result<()> {
        Ok(sync_folder(self.make_parent()?)?)
    }

    fn node(&self) -> Option<&File> {
        self.trail.last()?.as_ref()
    }

    fn check_not_credential(&self, given: &Path) -> Result<(), Refusal> {
        let content = || {
            let mut bytes = Vec::new();
            self.open().ok()?.take(INSPECTED_BYTES + 1).read_to_end(&mut bytes).ok()?;
            Some(bytes).filter(|bytes| bytes.len() as u64 <= INSPECTED_BYTES)
        };
        match self.suspect {
            // A doubtful name with no file yet is settled by what is written to it.
            Some(suspect) if self.node().is_none() && suspect.shape != Shape::Credential => Ok(()),
            Some(suspect) if suspect.is_credential(content) => Err(credential(given, suspect.holds)),
            _ => Ok(()),
        }
    }

    /// The realm's own home and temp folders stand where the host's do. A caller who means the host's must not
    /// be told that its file is missing, or that it was written.
    fn check_not_the_hosts(&self, given: &Path) -> Result<(), Refusal> {
        let top: PathBuf = self.path.iter().take(if self.path.starts_with("/var") { 4 } else { 3 }).collect();
        let means_the_hosts = self.node().is_none()
            && (self.area == Area::Home || self.area == Area::Temp && top.symlink_metadata().is_ok());
        if means_the_hosts { Err(escape(given, "is outside what the realm shows")) } else { Ok(()) }
    }
}

fn sync_folder(handle: impl AsFd) -> rustix::io::Result<()> {
    rustix::fs::fsync(rustix::fs::openat(handle, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)
}

/// The names to walk, last first. The root is the name `/`.
pub(super) fn reversed_names(path: &Path) -> Vec<OsString> {
    path.iter().rev().filter(|name| *name != ".").map(OsStr::to_owned).collect()
}

fn escape(path: &Path, how: &str) -> Refusal {
    Refusal::new(Code::PathEscape, format!("{path:?} {how}"))
}

fn credential(path: &Path, holds: &str) -> Refusal {
    Refusal::new(Code::CredentialPathDenied, format!("{path:?} is shaped like a file that holds {holds}"))
}
