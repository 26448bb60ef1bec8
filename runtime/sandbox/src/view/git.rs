//! What git needs from outside the workspace.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Layout, Source, View};
use crate::git::{self, config};
use crate::policy::grants::Grants;

/// Git's own limit is 10.
const MAX_INCLUDE_DEPTH: u8 = 10;

/// Keys of the user's config that name a file or folder.
const NAMING_KEYS: &[&str] =
    &["core.attributesfile", "core.hookspath", "commit.template", "init.templatedir"];

impl View {
    /// The repository of a workspace that is a linked worktree or a submodule.
    pub fn outside_repository(layout: &Layout) -> Option<PathBuf> {
        let mut view = Self::of_workspace(layout, &Grants::default());
        view.add_outside_repository();
        view.mounts.into_keys().find(|at| *at != layout.workspace)
    }

    pub(super) fn add_git_settings(&mut self, config_home: &Path) {
        self.ignore_file = config_home.join("git/ignore");
        for file in [config_home.join("git/config"), self.layout.home.join(".gitconfig")] {
            self.show_git_config(&file, 0);
        }
        self.show(&self.ignore_file.clone());
    }

    /// The user's own patterns, as far as commands may see them.
    pub(crate) fn ignored_by_user(&self) -> Vec<u8> {
        Some(&self.ignore_file)
            .filter(|file| self.resolve_on_host(file).is_some())
            .and_then(|file| std::fs::read(file).ok())
            .unwrap_or_default()
    }

    fn show_git_config(&mut self, file: &Path, depth: u8) {
        let Some(text) = self.show_settings(file) else { return };
        for config::Entry { key, value, .. } in config::parse(&text).unwrap_or_default() {
            let named = self.named_path(&value);
            if key.starts_with("include") && key.ends_with(".path") && depth < MAX_INCLUDE_DEPTH {
                self.location(file.with_file_name("").join(named))
                    .inspect(|it| self.show_git_config(it, depth + 1));
            } else if key == "core.hookspath" && named.is_relative() {
                self.hooks_path = Some(named);
            } else if key == "core.excludesfile" {
                self.ignore_file = self.location(named).unwrap_or_default();
            } else if NAMING_KEYS.contains(&key.as_str()) {
                self.location(named).inspect(|it| self.show(it));
            }
        }
    }

    /// A linked worktree or a submodule keeps its repository elsewhere. A command could have written the `.git`
    /// file, so that folder is opened only if it points back here.
    pub(super) fn add_outside_repository(&mut self) {
        let workspace = self.layout.workspace.clone();
        let read = |path: PathBuf| {
            path.symlink_metadata()
                .ok()
                .filter(|it| it.is_file() && it.len() < 1 << 20)
                .and_then(|_| std::fs::read(path).ok())
        };
        let follow = |folder: &Path, target: &[u8]| {
            folder.join(str::from_utf8(target).ok()?.trim_end()).canonicalize().ok()
        };
        let found = || {
            let folder =
                workspace.join(git::gitfile_target(&read(workspace.join(".git"))?)?).canonicalize().ok()?;
            if let Some(back) = read(folder.join("gitdir")) {
                let common = folder.parent().filter(|it| it.ends_with("worktrees"))?.parent()?;
                return (follow(&folder, &back)? == workspace.join(".git")).then(|| common.to_owned());
            }
            let entries = config::parse(&String::from_utf8(read(folder.join("config"))?).ok()?)?;
            (follow(&folder, entries.iter().rfind(|it| it.key == "core.worktree")?.value.as_bytes())?
                == workspace)
                .then_some(folder)
        };
        // Commands can write the realm's own folders, and so could forge a way back in those.
        let is_the_hosts = |folder: &PathBuf| {
            self.layout.forbids(crate::policy::grants::Kind::Write, folder).is_none()
                && folder.join("objects").is_dir()
        };
        if let Some(folder) = found().filter(is_the_hosts).filter(|it| !workspace.starts_with(it))
            && let Ok(metadata) = folder.metadata()
        {
            self.add(
                folder,
                Source::Granted {
                    is_writable: true,
                    is_folder: true,
                    identity: (metadata.dev(), metadata.ino()),
                },
            );
        }
    }
}
