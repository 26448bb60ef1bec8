//! A repository that lies outside the workspace.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Layout, Source, View};
use crate::Denial;
use crate::git::{self, config};
use crate::policy::grants::{Grant, Grants, Kind};

const MAX_FILE_BYTES: u64 = 1 << 20;

impl View {
    /// The repository of a workspace that is a linked worktree or a submodule.
    pub fn outside_repository(layout: &Layout) -> Option<PathBuf> {
        let mut view = Self::of_workspace(layout, &Grants::default());
        view.add_outside_repository();
        view.mounts.into_keys().find(|at| *at != layout.workspace)
    }

    pub(super) fn add_outside_repository(&mut self) {
        if let Some(folder) = self.layout.repository_of(&self.layout.workspace) {
            self.add_for_git(folder, true);
        }
    }

    /// Once the user has granted the `.git` of the worktree around the workspace, the rest that git reads follows.
    pub(super) fn add_enclosing_repository(&mut self) {
        let layout = self.layout.clone();
        let Some(top) = &self.grants.worktree_around(&layout.workspace).map(Path::to_owned) else { return };
        if let Some(folder) = layout.repository_of(top) {
            self.add_for_git(folder, false);
        }
        for folder in layout.workspace.ancestors().skip(1).take_while(|it| it.starts_with(top)) {
            self.probed.insert(folder.into());
            for file in [".gitignore", ".gitattributes"].map(|name| folder.join(name)) {
                if file.symlink_metadata().is_ok_and(|it| it.is_file()) && !self.reveals(&file) {
                    self.add_for_git(file, false);
                }
            }
        }
    }

    fn add_for_git(&mut self, at: PathBuf, is_writable: bool) {
        if let Ok(found) = at.metadata() {
            let identity = (found.dev(), found.ino());
            self.add(at, Source::Granted { is_writable, is_folder: found.is_dir(), identity });
        }
    }

    /// Why git finds no repository, if it does on the host.
    pub fn missing_repository(&self) -> Option<Denial> {
        let workspace = &self.layout.workspace;
        let (repository, kind, rule) = match self.layout.enclosing_worktree() {
            Some(top) => {
                let rule = format!(
                    "the workspace is only a part of that repository, whose history holds the rest too. Reading it is \
                     enough for `git status .`, `git log .` and `git diff .`; to commit, make {top:?} the workspace"
                );
                (top.join(".git"), Kind::Read, rule)
            }
            None => {
                let rule = "the workspace's `.git` leads to it, but it does not lead back".into();
                (gitfile_folder(workspace)?, Kind::Write, rule)
            }
        };
        let grant =
            Grant::of_path(kind, &repository).filter(|_| self.layout.forbids(kind, &repository).is_none());
        (!self.reveals(&repository))
            .then(|| Denial::new(format!("git the repository {repository:?}"), rule, grant))
    }

    /// No grant is offered for it: git takes the files that it cannot see for deleted, and would commit that.
    pub(super) fn change_of_enclosing_repository(&self, path: &Path) -> Option<Denial> {
        let top = self.layout.enclosing_worktree()?;
        let repository = self.layout.repository_of(top).unwrap_or_else(|| top.join(".git"));
        let rule =
            format!("the workspace is only a part of that repository; to commit, make {top:?} the workspace");
        path.starts_with(repository).then(|| Denial::new(format!("writing {path:?}"), rule, None))
    }
}

impl Layout {
    /// The top of the worktree that the workspace is a subfolder of.
    fn enclosing_worktree(&self) -> Option<&Path> {
        let mut below_home = self.workspace.ancestors().take_while(|folder| !self.home.starts_with(folder));
        below_home.find(|folder| folder.join(".git").exists()).filter(|top| *top != self.workspace)
    }

    /// A linked worktree or a submodule keeps its repository elsewhere. A command could have written the `.git`
    /// file, so that folder counts only if it points back.
    fn repository_of(&self, worktree: &Path) -> Option<PathBuf> {
        let folder = gitfile_folder(worktree)?;
        let follow = |target: &str| folder.join(target).canonicalize().ok();
        let text = |name| String::from_utf8(read(&folder.join(name))?).ok();
        let repository = if let Some(back) = text("gitdir") {
            let common = folder.parent().filter(|it| it.ends_with("worktrees"))?.parent()?;
            (follow(back.trim_end())? == worktree.join(".git")).then_some(common)?
        } else {
            // A sparse checkout moves the key to the second file.
            let entries = ["config", "config.worktree"].map(|name| config::parse(&text(name)?));
            let named = entries.into_iter().flatten().flatten().rfind(|it| it.key == "core.worktree")?;
            (follow(&named.value)? == worktree).then_some(&folder)?
        };
        // Commands can write the realm's own folders, and so could forge a way back in those.
        let is_the_hosts =
            self.forbids(Kind::Write, repository).is_none() && repository.join("objects").is_dir();
        (is_the_hosts && !worktree.starts_with(repository)).then(|| repository.into())
    }
}

fn gitfile_folder(worktree: &Path) -> Option<PathBuf> {
    worktree.join(git::gitfile_target(&read(&worktree.join(".git"))?)?).canonicalize().ok()
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(|it| it.is_file() && it.len() < MAX_FILE_BYTES)?;
    std::fs::read(path).ok()
}
