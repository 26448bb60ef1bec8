//! Where a file tool's path has led, and what may be done there.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use realm_core::{Code, Refusal};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::View;
use crate::guard::folder_identity;
use crate::guard::memory::{Memory, Role};
use crate::handle;
use crate::policy::credentials::{INSPECTED_BYTES, Shape, Suspect};
use crate::policy::grants::Kind;

pub(super) const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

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
pub(super) enum Area {
    Writable,
    Temp,
    Home,
    ReadOnly,
}

impl Place {
    /// Applies the policy that holds for reading and writing alike.
    pub(super) fn checked(
        view: &View,
        given: &Path,
        path: PathBuf,
        trail: Vec<Option<File>>,
        area: Area,
    ) -> Result<Self, Refusal> {
        let memory = Memory::load(&view.layout);
        let folder =
            |folder: &Path| folder_identity(trail.get(folder.iter().count().checked_sub(2)?)?.as_ref()?).ok();
        let control = view.control_at(&path, &memory, folder).map(|(_, rule)| rule);
        let is_granted = |kind| {
            let is_secret_itself =
                |entry: &&Path| *entry == path || entry.file_name().and_then(Suspect::of_folder).is_some();
            path.ancestors().filter(is_secret_itself).any(|entry| view.grants.names(kind, entry))
        };
        let (is_read_granted, is_write_granted) = (is_granted(Kind::Read), is_granted(Kind::Write));
        let mut place = Self { path, trail, area, suspect: None, control, is_write_granted };
        place.suspect = place.suspect(&view.layout.workspace, given, &memory);
        if !is_read_granted && !is_write_granted {
            place.check_not_credential(given)?;
        }
        place.check_not_the_hosts(given).map(|()| place)
    }

    /// By the name that was given, the one that it led to, or what the guard knows of the file.
    fn suspect(&self, workspace: &Path, given: &Path, memory: &Memory) -> Option<Suspect> {
        let file = self.metadata();
        let is_folder = file.as_ref().is_some_and(Metadata::is_dir);
        let by_name = |path: &Path| Suspect::of_path(path.strip_prefix(workspace).unwrap_or(path), is_folder);
        let is_hidden = memory.hides(file);
        let is_linked = || is_hidden || memory.enclosing(&self.path, Role::Secret).is_some();
        let named = by_name(&self.path).or_else(|| by_name(given));
        named
            .filter(|_| is_hidden || !Suspect::is_published(&self.path))
            .or_else(|| is_linked().then_some(Suspect::LINKED))
    }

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

    pub(super) fn node(&self) -> Option<&File> {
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

pub(super) fn escape(path: &Path, how: &str) -> Refusal {
    Refusal::new(Code::PathEscape, format!("{path:?} {how}"))
}

pub(super) fn credential(path: &Path, holds: &str) -> Refusal {
    Refusal::new(Code::CredentialPathDenied, format!("{path:?} is shaped like a file that holds {holds}"))
}
