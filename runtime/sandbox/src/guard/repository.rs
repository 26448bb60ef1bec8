//! Finds repositories by their content, whatever their folder is called, and guards what git obeys in them.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::memory::Role;
use super::{Guard, Round};
use crate::git::{config, keys};
use crate::mounts::cover::Cover;
use crate::policy::control::{GIT_ENTRIES, GIT_RULE};
use crate::policy::grants::Kind;

impl Guard {
    pub(super) fn audit_repositories(
        &mut self,
        round: &mut Round<'_>,
        is_up_to_date: bool,
    ) -> io::Result<()> {
        self.found.repositories.retain(|folder| self.root.metadata(&folder.join("HEAD")).is_some());
        let mut found: BTreeSet<_> =
            self.found.repositories.iter().filter(|it| self.is_repository(it)).cloned().collect();
        // A worktree makes git obey the folder two above it, even if that has no HEAD.
        let commons: Vec<_> = found
            .iter()
            .filter(|it| self.is_plain_worktree(it))
            .filter_map(|it| it.ancestors().nth(2))
            .map(Path::to_owned)
            .collect();
        found.extend(commons);
        for folder in found {
            self.within(&folder, |guard| guard.audit_repository(round, &folder, is_up_to_date))?;
        }
        self.found.planted.retain(|path| self.root.metadata(path).is_some());
        Ok(())
    }

    fn audit_repository(
        &mut self,
        round: &mut Round<'_>,
        folder: &Path,
        is_up_to_date: bool,
    ) -> io::Result<()> {
        let is_planted = !is_up_to_date || self.found.planted.contains(folder);
        // Git may still be building it, and must not lose a change. Until then it is only disarmed.
        let is_finished = round.pause.is_some() && self.root.metadata(&folder.join("config.lock")).is_none();
        for entry in GIT_ENTRIES.map(|name| folder.join(name)) {
            if self.root.metadata(&entry).is_none() {
                self.distrust(&entry);
                continue;
            }
            if is_planted && !self.is_trusted(&entry) && !self.is_granted(round, Kind::Write, &entry) {
                self.found.planted.insert(folder.to_owned());
                if !round.is_at_rest {
                    continue;
                }
                self.disarm(round, folder, &entry, is_finished)?;
                if !is_finished {
                    continue;
                }
                let made = self.root.slot(&entry).filter(|_| entry.ends_with("config"));
                self.found.own_repositories.extend(made.map(|(folder, _)| folder));
            }
            self.protect_git_entry(round, folder, &entry)?;
        }
        if round.is_at_rest && is_finished {
            self.found.planted.remove(folder);
        }
        Ok(())
    }

    /// Where commands cannot write, all that a repository needs is to keep its credentials.
    pub(super) fn show_configs(&mut self, round: &mut Round<'_>) -> io::Result<()> {
        let found: Vec<_> =
            self.found.repositories.iter().filter(|it| self.is_repository(it)).cloned().collect();
        for folder in found {
            for file in ["config", "config.worktree"].map(|name| folder.join(name)) {
                if self.root.metadata(&file).is_some() && !self.is_granted(round, Kind::Read, &file) {
                    self.show_config(round, &folder, &file)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_repository(&self, folder: &Path) -> bool {
        let has = |name| self.root.metadata(&folder.join(name)).is_some();
        self.found.repositories.contains(folder) && (has("commondir") || has("objects") && has("refs"))
    }

    fn is_plain_worktree(&self, folder: &Path) -> bool {
        folder.parent().is_some_and(|it| it.ends_with("worktrees"))
            && self.root.read(&folder.join("commondir")).is_some_and(|it| it == b"../..\n")
    }

    /// Takes out of an entry that a command made whatever would run on the host.
    fn disarm(
        &mut self,
        round: &mut Round<'_>,
        folder: &Path,
        entry: &Path,
        is_finished: bool,
    ) -> io::Result<()> {
        let is_harmless = match entry.file_name().and_then(|name| name.to_str()) {
            Some("commondir") => self.is_plain_worktree(folder),
            Some("hooks") => {
                self.root.unlock(entry);
                let is_folder = self.root.metadata(entry).is_some_and(|it| it.is_dir());
                let hooks = self
                    .root
                    .names_in(entry)
                    .into_iter()
                    .filter(|name| !name.as_encoded_bytes().ends_with(b".sample"));
                hooks
                    .map(|name| entry.join(name))
                    .try_for_each(|hook| self.quarantine(round, &hook, GIT_RULE))?;
                is_folder
            }
            _ => return self.disarm_config(round, folder, entry, is_finished),
        };
        if is_harmless { Ok(()) } else { self.quarantine(round, entry, GIT_RULE) }
    }

    /// A finished file is made anew even if it is harmless, so that no hard link or open descriptor leads to it.
    fn disarm_config(
        &mut self,
        round: &mut Round<'_>,
        folder: &Path,
        path: &Path,
        is_finished: bool,
    ) -> io::Result<()> {
        let text = self.root.read(path).and_then(|bytes| String::from_utf8(bytes).ok());
        let Some((mut text, entries)) =
            text.and_then(|text| config::parse(&text).map(|entries| (text, entries)))
        else {
            return self.quarantine(round, path, GIT_RULE);
        };
        let refused: Vec<_> = entries.iter().filter(|entry| !self.allows(round, folder, entry)).collect();
        match refused.first() {
            Some(first) => self.quarantine(
                round,
                path,
                &format!("its key {:?} is not known to be harmless, and was taken out", first.key),
            )?,
            None if is_finished => _ = self.root.unlock(folder),
            None => return Ok(()),
        }
        refused.iter().rev().for_each(|entry| text.replace_range(entry.span.clone(), ""));
        self.root.replace(path, PermissionsExt::from_mode(0o644), text.as_bytes())
    }

    pub(super) fn allows(&self, round: &Round<'_>, folder: &Path, entry: &config::Entry) -> bool {
        keys::is_allowed(entry, |path| self.leads_inside(round, folder, Path::new(path)))
    }

    fn protect_git_entry(&mut self, round: &mut Round<'_>, folder: &Path, entry: &Path) -> io::Result<()> {
        let Some(metadata) = self.root.metadata(entry) else { return Ok(()) };
        let is_config = metadata.is_file() && !entry.ends_with("commondir") && !entry.ends_with("hooks");
        if !is_config || self.is_granted(round, Kind::Write, entry) {
            self.protect(round, entry);
        } else {
            self.trust(entry);
            self.show_config(round, folder, entry)?;
        }
        self.found.git_slots.extend(self.root.slot(entry).filter(|slot| self.found.trusted.contains(slot)));
        Ok(())
    }

    /// Commands get a copy without credentials. What the config makes git run or read is protected too.
    pub(super) fn show_config(
        &mut self,
        round: &mut Round<'_>,
        folder: &Path,
        path: &Path,
    ) -> io::Result<()> {
        self.tree.watch_content(&self.root, path);
        let Some(bytes) = self.root.read(path) else {
            self.want(path, Cover::Hidden);
            return Ok(());
        };
        let text = String::from_utf8_lossy(&bytes);
        let entries = config::parse(&text).unwrap_or_default();
        let named_worktree =
            entries.iter().rfind(|it| it.key == "core.worktree").map(|it| folder.join(&it.value));
        let worktree: PathBuf =
            named_worktree.unwrap_or_else(|| folder.parent().unwrap_or(folder).to_owned());
        if let Some(hooks) = round.hooks_path {
            self.assign(round, &worktree, hooks, Role::Control);
        }
        let (mut pending, mut included) = (vec![(folder.to_owned(), entries)], BTreeSet::new());
        while let Some((folder, entries)) = pending.pop() {
            for config::Entry { key, value, .. } in &entries {
                let target = &*round.layout.named_path(value);
                let inside = |folder| {
                    self.root.absolute(folder, target).strip_prefix(&self.root.path).map(Path::to_owned).ok()
                };
                if key == "core.hookspath" {
                    // Husky's hooks run the scripts in the folder above them.
                    let hooks =
                        if target.ends_with(".husky/_") { target.parent().unwrap_or(target) } else { target };
                    self.assign(round, &worktree, hooks, Role::Control);
                } else if key == "core.excludesfile" {
                    self.found.ignore_files.extend(inside(&worktree));
                } else if config::is_include(key)
                    && let Some(file) = inside(&folder).filter(|it| included.insert(it.clone()))
                {
                    self.assign(round, &folder, target, Role::Control);
                    self.tree.watch_content(&self.root, &file);
                    let entries =
                        self.root.read(&file).and_then(|it| config::parse(&String::from_utf8_lossy(&it)));
                    pending.extend(file.parent().map(Path::to_owned).zip(entries));
                }
            }
        }
        self.want_stand_in(round.layout, path, config::shown(&text).concat().as_bytes())
    }
}
