//! Protects what lies inside a folder that commands can see: secrets, git's control files, and what hosts run.
//!
//! A watcher tells what changed. What the host put there gets a cover, a mount that hides it or makes it
//! read-only, so the folder itself never holds a placeholder. A mount cannot cover a name that does not exist
//! yet, so what a command plants is moved to quarantine.

mod appeals;
mod closed;
mod control;
mod covers;
pub(crate) mod memory;
mod quarantine;
mod repository;
mod root;
mod scan;
mod secrets;
mod tracked;
mod tree;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::appeals::may_be_removable;
use self::memory::{Memory, Role};
use self::root::Root;
pub(crate) use self::root::{Identity, Slot, folder_identity, identify, identity};
pub(crate) use self::tracked::{Inquiry, may_track_secrets};
use self::tree::{Touch, Tree};
use crate::broker::ledger::{Finished, Ledger, Pause};
use crate::deputy::covers::Covers;
use crate::mounts::cover::{Cover, Order};
use crate::policy::control as control_names;
use crate::policy::credentials::Suspect;
use crate::policy::grants::{Grants, Kind};
use crate::{Denial, Layout};

/// Names that tell of a repository, beside those that it obeys.
const GIT_NAMES: [&str; 5] = [".git", "HEAD", "objects", "refs", "index"];

pub(crate) struct Guard {
    root: Root,
    tree: Tree,
    is_writable: bool,
    found: Found,
    needs_audit: bool,
    /// The next look finds what was there before the guard, or was granted, and blames no command for it.
    is_survey: bool,
    /// Covers to be made.
    covers: BTreeMap<PathBuf, Order>,
    /// Earlier mounts of the folder, in which a process may still be.
    pub former: Vec<OwnedFd>,
}

/// Paths are relative to the root.
#[derive(Default)]
struct Found {
    /// Every credential-shaped entry, and whether it is hidden.
    secrets: BTreeMap<PathBuf, (Identity, bool)>,
    /// Hidden files that git may track, and has not been asked about.
    unasked: BTreeSet<PathBuf>,
    /// Control files and `.git` files.
    controls: BTreeSet<PathBuf>,
    /// Folders that are, or may become, a repository's.
    repositories: BTreeSet<PathBuf>,
    /// Entries that a command may have made, and that are not dealt with yet.
    planted: BTreeSet<PathBuf>,
    /// Names that are covered. Commands cannot replace those, so whatever appears there is the host's.
    trusted: HashSet<Slot>,
    /// Those of them that belong to a repository.
    git_slots: HashSet<Slot>,
    /// The folders of repositories that commands made.
    own_repositories: HashSet<Identity>,
    /// Files that a repository's `core.excludesFile` names.
    ignore_files: BTreeSet<PathBuf>,
    /// Ordinary names that have a role.
    role_names: HashSet<OsString>,
    /// Folders that cannot be listed: those that a command may have closed, and the host's.
    closed: BTreeSet<PathBuf>,
    sealed: BTreeSet<PathBuf>,
}

/// What all guards of a sandbox share during one look.
pub(crate) struct Round<'a> {
    pub layout: &'a Layout,
    pub grants: &'a Grants,
    pub memory: &'a mut Memory,
    pub denials: &'a mut Vec<Denial>,
    /// The folders in which a repository may lie.
    pub writable_roots: &'a [PathBuf],
    /// No command is in the middle of its work, such as building a repository.
    pub is_at_rest: bool,
    pub ledger: &'a Arc<Ledger>,
    /// Taken before the changes are read.
    pub finished: &'a Finished,
    /// Set for an audit if nothing inside is writing, and kept until its covers are made.
    pub pause: Option<Pause>,
    pub has_processes: bool,
    /// A relative `core.hooksPath` of the user's, which holds for every repository.
    pub hooks_path: Option<&'a Path>,
}

impl Guard {
    pub fn new(
        path: &Path,
        is_writable: bool,
        sandbox_root: BorrowedFd<'_>,
        table: Option<Arc<Covers>>,
    ) -> io::Result<Self> {
        let root = Root::new(path, sandbox_root, table)?;
        let (found, covers, former) = Default::default();
        Ok(Self {
            root,
            tree: Tree::new(),
            is_writable,
            found,
            needs_audit: false,
            is_survey: true,
            covers,
            former,
        })
    }

    pub fn path(&self) -> &Path {
        &self.root.path
    }

    pub fn inner(&self) -> BorrowedFd<'_> {
        self.root.inner.as_fd()
    }

    /// For the guard that takes over.
    pub fn into_mounts(mut self) -> Vec<OwnedFd> {
        self.former.push(self.root.inner);
        self.former
    }

    /// Whether the host has moved, deleted or replaced the folder.
    pub fn has_left(&self) -> bool {
        let own = self.root.metadata(Path::new("")).map(|it| identity(&it));
        self.path().metadata().ok().map(|it| identity(&it)) != own
    }

    pub fn events(&self) -> Option<BorrowedFd<'_>> {
        self.tree.events()
    }

    /// Looks at everything again, as after a change of grants.
    pub fn reconsider<'a>(&mut self, other_roots: impl Iterator<Item = &'a Path>) {
        let beneath = other_roots.filter_map(|other| other.strip_prefix(&self.root.path).ok());
        self.tree.skipped = beneath.filter(|it| !it.as_os_str().is_empty()).map(Path::to_owned).collect();
        self.tree.rescan(Path::new(""));
        self.is_survey = true;
    }

    /// Returns whether there were any changes to deal with.
    pub fn look(&mut self, round: &mut Round<'_>) -> io::Result<bool> {
        self.unseal_folders(round);
        let changes = self.tree.changes(&self.root, &|name| {
            Suspect::of_name(name).is_some()
                || is_git_name(name)
                || control_names::is_candidate(name)
                || self.found.role_names.contains(name)
        });
        let is_survey = std::mem::take(&mut self.is_survey);
        let anyone_wrote = !is_survey && round.ledger.has_writers();
        for path in &changes.renamed {
            self.beside(path, |guard| {
                // Only the host can rename what is covered, so a command's rename lifts nothing.
                if !round.ledger.has_writers() {
                    guard.want(path, Cover::None);
                }
            });
        }
        for (path, touch) in &changes.touched {
            self.consider_secret(round, path, !is_survey);
            // A descriptor that was opened long ago can still write.
            let is_doubtful = anyone_wrote || *touch == Touch::Content && round.has_processes && !is_survey;
            self.sort_out(round, path, is_doubtful);
        }
        for folder in changes.closed {
            self.consider_closed(folder, anyone_wrote);
        }
        // Any new link could lie on the way of a `.git` file.
        for gitfile in self.found.controls.iter().filter(|path| changes.any && path.ends_with(".git")) {
            self.found.planted.extend(anyone_wrote.then(|| gitfile.clone()));
            self.needs_audit = true;
        }
        if round.is_at_rest {
            self.open_closed_folders();
            self.needs_audit |= self
                .found
                .planted
                .iter()
                .any(|path| self.found.controls.contains(path) || self.is_repository(path));
        }
        let found_any = !changes.touched.is_empty() || self.needs_audit && self.is_writable;
        // An audit can find links and settings that lead to more.
        while std::mem::take(&mut self.needs_audit) {
            self.audit(round, is_survey).inspect_err(|_| self.needs_audit = true)?;
        }
        Ok(found_any)
    }

    fn audit(&mut self, round: &mut Round<'_>, is_survey: bool) -> io::Result<()> {
        if !self.is_writable {
            return self.show_configs(round);
        }
        round.pause = round.pause.take().or_else(|| round.ledger.pause(round.finished));
        // Otherwise what lies at a path may have come after the changes were read.
        let is_up_to_date = is_survey || round.pause.is_some();
        self.distrust_deleted_folders();
        self.audit_repositories(round, is_up_to_date)?;
        self.audit_controls(round, is_up_to_date)
    }

    /// Keeps to one folder for all that `work` finds out and decides beneath its path.
    fn within<T>(&mut self, folder: &Path, work: impl FnOnce(&mut Self) -> T) -> T {
        let held = folder.file_name().map(|_| self.root.hold(folder));
        let before = std::mem::replace(&mut self.root.held, held);
        let result = work(self);
        self.root.held = before;
        result
    }

    /// As [`Self::within`], for the folder that an entry is in.
    pub fn beside<T>(&mut self, entry: &Path, work: impl FnOnce(&mut Self) -> T) -> T {
        self.within(entry.parent().unwrap_or(entry), work)
    }

    /// Notes a touched entry for the next audit.
    fn sort_out(&mut self, round: &Round<'_>, path: &Path, is_doubtful: bool) {
        let (name, folder) = (path.file_name().unwrap_or_default(), path.parent().unwrap_or(path));
        let is_control =
            control_names::rule_of(path, true).is_some() || self.role(round, path) == Some(Role::Control);
        if name == "index" {
            return self.index_changed();
        }
        if is_control || name == ".git" {
            self.found.controls.insert(path.to_owned());
            self.found.planted.extend(is_doubtful.then(|| path.to_owned()));
            self.needs_audit = true;
        } else if is_git_name(name) {
            self.found.repositories.extend((name == "HEAD").then(|| folder.to_owned()));
            self.found.planted.extend(is_doubtful.then(|| folder.to_owned()));
            self.needs_audit |= self.found.repositories.contains(folder);
        }
    }

    /// The names that file tools must not write, wherever their folder is moved.
    pub fn protected_slots(&self) -> impl Iterator<Item = Slot> {
        let in_repositories = self
            .found
            .git_slots
            .iter()
            .flat_map(|(folder, _)| control_names::GIT_ENTRIES.map(|name| (*folder, name.into())));
        self.found.trusted.iter().cloned().chain(in_repositories)
    }

    /// Whether the last look left something for another.
    pub fn is_unsettled(&self) -> bool {
        self.tree.has_new_folders()
    }

    fn role(&self, round: &Round<'_>, path: &Path) -> Option<Role> {
        round.memory.roles.get(self.root.path.join(path).as_os_str()).copied()
    }

    /// Extends protection to where a link or a setting in `folder` leads, if that is in here.
    fn assign(&mut self, round: &mut Round<'_>, folder: &Path, target: &Path, role: Role) {
        let absolute = self.root.absolute(folder, target);
        let Some(path) = absolute.strip_prefix(&self.root.path).ok().filter(|it| !it.as_os_str().is_empty())
        else {
            return;
        };
        self.found.role_names.extend(path.file_name().map(OsStr::to_owned));
        if round.memory.roles.insert(absolute.clone().into(), role) != Some(role) {
            match role {
                Role::Secret => self.consider_secret(round, path, false),
                Role::Control => {
                    // What is there already was not planted as a control file.
                    let is_planted = |it: &Path| self.found.planted.contains(it);
                    let is_in_planted =
                        path.parent().is_some_and(|it| is_planted(it) && self.is_repository(it));
                    if !is_planted(path) && !is_in_planted && self.root.metadata(path).is_some() {
                        self.trust(path);
                    }
                    self.sort_out(round, path, false);
                }
            }
        }
    }

    fn is_granted(&self, round: &Round<'_>, kind: Kind, path: &Path) -> bool {
        round.grants.names(kind, &self.root.path.join(path))
    }
}

fn is_git_name(name: &OsStr) -> bool {
    GIT_NAMES.iter().chain(&control_names::GIT_ENTRIES).any(|it| name == *it)
}
