//! The user's settings for git.

use std::path::Path;

use super::View;
use crate::git::config;

/// Git's own limit is 10.
const MAX_INCLUDE_DEPTH: u8 = 10;

/// Keys of the user's config that name a file or folder.
const NAMING_KEYS: &[&str] =
    &["core.attributesfile", "core.hookspath", "commit.template", "init.templatedir"];

impl View {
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
            let named = self.layout.named_path(&value);
            if key == "core.hookspath" && (named.is_relative() || named.starts_with(&self.layout.workspace)) {
                self.hooks_path = Some(named.clone());
            }
            if config::is_include(&key) && depth < MAX_INCLUDE_DEPTH {
                self.location(file.with_file_name("").join(named))
                    .inspect(|it| self.show_git_config(it, depth + 1));
            } else if key == "core.excludesfile" {
                self.ignore_file = self.location(named).unwrap_or_default();
            } else if NAMING_KEYS.contains(&key.as_str()) {
                self.location(named).inspect(|it| self.show(it));
            }
        }
    }
}
