//! Tells, without trying, whether a command may read or write a path, and which grant it would take.

use std::path::{Path, PathBuf};

use super::{Layout, Source, View};
use crate::Denial;
use crate::guard::memory::{Memory, Role};
use crate::guard::{Identity, identify};
use crate::policy::control;
use crate::policy::credentials::{INSPECTED_BYTES, Suspect};
use crate::policy::grants::{Grant, Grants, Kind};

/// Which entries of the workspace are hidden, as of the guard's last look.
pub struct Secrets {
    view: View,
    memory: Memory,
}

impl Secrets {
    pub fn load(layout: &Layout, grants: &Grants) -> Self {
        Self { view: View::of_workspace(layout, grants), memory: Memory::load(layout) }
    }

    /// For a walk from the top: the folders above the entry are taken to be visible.
    pub fn hides(&self, entry: &Path) -> bool {
        self.view.hidden_holds(entry, &self.memory).is_some()
    }

    /// Whether a file with this path and content would be taken for a credential, whoever made it.
    pub fn is_shaped_like_one(path: &Path, content: &[u8]) -> bool {
        Suspect::of_path(path, false).is_some_and(|it| it.is_credential(|| Some(content.to_vec())))
    }
}

impl View {
    /// `kind` is `Read` or `Write`, and `path` is absolute and means the host's file.
    pub fn judge(&self, kind: Kind, path: &Path) -> Result<(), Denial> {
        let path = self.location(path).unwrap_or_default();
        // Links in the workspace are followed inside as outside. Elsewhere the view shows their targets in their place.
        let path = if self.guarded_root(&path).is_some() { super::resolve_existing(&path) } else { path };
        let verb = if kind == Kind::Write { "writing" } else { "reading" };
        let deny = |rule: &str, entry: &Path| {
            let entry = super::resolve_existing(entry);
            let (rule, grant) = self
                .layout
                .forbids(kind, &entry)
                .map_or((rule, Grant::of_path(kind, &entry)), |never| (never, None));
            Err(Denial::new(format!("{verb} {path:?}"), rule, grant))
        };
        let memory = Memory::load(&self.layout);
        let nearest = path.ancestors().find(|it| it.exists()).unwrap_or(&path);
        if let Some((entry, holds)) =
            self.secret_at(&path, &memory).filter(|(entry, _)| !self.grants.names(kind, entry))
        {
            return deny(&format!("it is shaped like a file that holds {holds}"), &entry);
        }
        match self.covering(&path) {
            Some(source) if source.is_writable() || kind == Kind::Read && self.reveals(&path) => {
                match self
                    .control_at(&path, &memory, |folder| identify(folder).ok())
                    .filter(|_| kind == Kind::Write)
                {
                    Some((entry, rule)) => deny(rule, &entry),
                    None => Ok(()),
                }
            }
            Some(Source::Granted { .. }) if let Some(denial) = self.change_of_enclosing_repository(&path) => {
                Err(denial)
            }
            Some(Source::Cache { .. } | Source::Settings { .. }) if kind == Kind::Read => Ok(()),
            Some(Source::Device | Source::Terminals | Source::SharedMemory | Source::Processes) => Ok(()),
            Some(
                Source::Shown { .. } | Source::Settings { .. } | Source::Granted { .. } | Source::Link(_),
            ) => deny("outside the workspace, what is visible is read-only", nearest),
            Some(Source::Cache { .. }) => deny("commands change a copy of the host's cache", nearest),
            _ => deny(
                "the realm shows only the workspace, the system and toolchains",
                if kind == Kind::Write { nearest } else { &path },
            ),
        }
    }

    /// Whether the realm has its own folder there, so that a write succeeds but does not reach the host's file.
    pub fn is_stood_in_for(&self, path: &Path) -> bool {
        matches!(self.covering(path), Some(Source::Own(_)))
    }

    /// Whether a folder of the home folder belongs to a toolchain.
    pub fn shows_part_of(&self, folder: &Path) -> bool {
        self.mounts.iter().any(|(at, source)| {
            at.starts_with(folder) && matches!(source, Source::Shown { .. } | Source::Cache { .. })
        })
    }

    pub(super) fn guarded_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors()
            .find(|it| self.mounts.contains_key(*it))
            .filter(|it| matches!(self.mounts[*it], Source::Workspace(_) | Source::Granted { .. }))
    }

    /// The protected entry at or above a path, unless it is granted.
    pub(super) fn control_at(
        &self,
        path: &Path,
        memory: &Memory,
        folder: impl Fn(&Path) -> Option<Identity>,
    ) -> Option<(PathBuf, &'static str)> {
        let root = self.guarded_root(path)?;
        // A linked worktree's repository is a root of its own.
        let repository = root.ancestors().find(|it| it.ends_with(".git") && root != self.layout.workspace);
        let base = repository.and_then(Path::parent).unwrap_or(root);
        let named =
            control::enclosing(path.strip_prefix(base).ok()?).map(|(entry, rule)| (base.join(entry), rule));
        let is_covered = |entry: &&Path| {
            entry.file_name().is_some_and(|name| memory.protects(name, || folder(entry.parent()?)))
        };
        let learnt = || memory.enclosing(path, Role::Control).or_else(|| path.ancestors().find(is_covered));
        let found =
            named.or_else(|| Some((learnt()?.to_owned(), "git or a protected file makes the host run it")));
        found.filter(|(entry, _)| !self.grants.names(Kind::Write, entry))
    }

    fn secret_at(&self, path: &Path, memory: &Memory) -> Option<(PathBuf, &'static str)> {
        let root = self.guarded_root(path)?;
        let mut entries = path.ancestors().take_while(|entry| *entry != root);
        entries.find_map(|entry| Some((entry.to_owned(), self.hidden_holds(entry, memory)?)))
    }

    /// What this very entry holds, if it is hidden for that.
    fn hidden_holds(&self, entry: &Path, memory: &Memory) -> Option<&'static str> {
        let name = entry.file_name()?;
        let linked = memory.enclosing(entry, Role::Secret).map(|_| Suspect::LINKED.holds);
        Suspect::of_name(name).map(|it| it.holds).or(linked)?;
        let file = entry
            .symlink_metadata()
            .ok()
            .filter(|it| !memory.knows(it) && !self.grants.names(Kind::Write, entry))?;
        let suspect = if file.is_dir() {
            Suspect::of_folder(name)
        } else {
            Suspect::of_file(name).filter(|_| !Suspect::is_published(entry))
        };
        let content =
            || (file.is_file() && file.len() <= INSPECTED_BYTES).then(|| std::fs::read(entry).ok())?;
        suspect.filter(|it| it.is_credential(content)).map(|it| it.holds).or(linked)
    }
}
