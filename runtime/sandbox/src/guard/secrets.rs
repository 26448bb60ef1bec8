//! Hides credential-shaped files, unless commands know their content anyway.

use std::fs::Metadata;
use std::path::Path;

use super::memory::Role;
use super::root::identity;
use super::{Guard, Identity, Round, Slot};
use crate::mounts::cover::Cover;
use crate::policy::credentials::Suspect;
use crate::policy::grants::Kind;

impl Guard {
    /// `may_be_claimed` if a command that writes to this name is to count as the file's author.
    pub(super) fn consider_secret(&mut self, round: &mut Round<'_>, path: &Path, may_be_claimed: bool) {
        let is_linked = self.role(round, path) == Some(Role::Secret);
        if is_linked || path.file_name().and_then(Suspect::of_name).is_some() {
            self.beside(path, |guard| guard.judge_secret(round, path, is_linked, may_be_claimed));
        }
    }

    fn judge_secret(&mut self, round: &mut Round<'_>, path: &Path, is_linked: bool, may_be_claimed: bool) {
        let (name, linked) = (path.file_name().unwrap_or_default(), is_linked.then_some(Suspect::LINKED));
        self.found.secrets.remove(path);
        self.tree.watch_content(&self.root, path);
        let file = self.root.metadata(path);
        let suspect = file.as_ref().and_then(|file| {
            if file.is_dir() { Suspect::of_folder(name) } else { Suspect::of_file(name).or(linked) }
        });
        if (suspect.is_none() || file.as_ref().is_some_and(Metadata::is_symlink)) && !self.is_trusted(path) {
            self.drop_cover(path);
        }
        let Some((file, suspect)) = file.zip(suspect) else { return };
        let was_hidden = round.memory.hidden.contains(&identity(&file));
        // Asked after the file was seen, since a command may have made it a moment ago.
        let is_claimed = |((folder, _), name): Slot| round.ledger.is_claimed(&(folder, name));
        if may_be_claimed && !was_hidden && self.root.slot(path).is_some_and(is_claimed) {
            round.memory.learn(&file);
        }
        let is_shown = round.memory.knows(&file)
            || [Kind::Read, Kind::Write].iter().any(|kind| self.is_granted(round, *kind, path))
            || !was_hidden && Suspect::is_published(path);
        if let Some(target) = self.root.read_link(path) {
            if !is_shown {
                self.assign(round, path.parent().unwrap_or(path), &target, Role::Secret);
            }
        } else if is_shown || !suspect.is_credential(|| self.root.read(path)) {
            let is_read_only = (self.is_granted(round, Kind::Read, path) || self.is_trusted(path))
                && !self.is_granted(round, Kind::Write, path);
            self.want(path, if is_read_only { Cover::ReadOnly } else { Cover::None });
        } else {
            round.memory.hide(&file);
            self.found.unasked.extend(file.is_file().then(|| path.to_owned()));
            self.hide(round, path);
            self.found.secrets.insert(path.to_owned(), (identity(&file), true));
        }
        self.found.secrets.entry(path.to_owned()).or_insert((identity(&file), false));
    }

    /// npm would take a file that it cannot read for an empty one, and turn to the public registry.
    pub(super) fn hide(&mut self, round: &Round<'_>, path: &Path) {
        let settings = path.ends_with(".npmrc").then(|| self.root.read(path)).flatten();
        let shown =
            settings.map(|bytes| crate::view::without_credentials(&realm_core::encoding::legible(&bytes)));
        if shown.is_none_or(|text| self.want_stand_in(round.layout, path, text.as_bytes()).is_err()) {
            self.want(path, Cover::Hidden);
        }
    }

    /// The patterns of the repositories' own `core.excludesFile`, which Realm's takes the place of.
    pub fn own_ignore_patterns(&self) -> Vec<u8> {
        let visible = self.found.ignore_files.iter().filter(|file| {
            !self.found.secrets.contains_key(*file)
                && file.iter().all(|name| Suspect::of_folder(name).is_none())
        });
        visible.filter_map(|file| self.root.read(file)).collect::<Vec<_>>().join(&b'\n')
    }

    pub fn secret_files(&self) -> impl Iterator<Item = Identity> {
        self.found.secrets.values().map(|(file, _)| *file)
    }

    /// Patterns that keep git from trying to add what is hidden, each relative to its repository.
    pub fn ignore_patterns(&self) -> impl Iterator<Item = String> {
        let hidden = self.found.secrets.iter().filter(|(_, (_, is_hidden))| *is_hidden);
        hidden.filter_map(|(path, _)| {
            let relative = path.strip_prefix(self.worktree_of(path).unwrap_or(Path::new(""))).ok()?;
            let escape = |it: char| match it {
                '\\' | '*' | '?' | '[' | ' ' => format!("\\{it}"),
                '\n' | char::REPLACEMENT_CHARACTER => "*".into(),
                _ => it.into(),
            };
            Some(format!("/{}\n", relative.to_string_lossy().chars().map(escape).collect::<String>()))
        })
    }

    pub(super) fn worktree_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().skip(1).find(|folder| self.root.metadata(&folder.join(".git")).is_some())
    }
}
