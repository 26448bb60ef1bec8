//! Keeps control files as the host left them, and `.git` files pointing at a guarded repository.

use std::io;
use std::path::{Path, PathBuf};

use super::memory::Role;
use super::{Guard, Round};
use crate::git;
use crate::mounts::cover::Cover;
use crate::policy::control::{self, GIT_RULE};
use crate::policy::grants::Kind;

impl Guard {
    pub(super) fn audit_controls(&mut self, round: &mut Round<'_>, is_up_to_date: bool) -> io::Result<()> {
        for path in self.found.controls.clone() {
            self.beside(&path, |guard| guard.audit_control(round, &path, is_up_to_date))?;
        }
        Ok(())
    }

    fn audit_control(&mut self, round: &mut Round<'_>, path: &Path, is_up_to_date: bool) -> io::Result<()> {
        let rule = match self.root.metadata(path) {
            Some(entry) if path.ends_with(".git") => (!entry.is_dir()).then_some(GIT_RULE),
            Some(entry) => control::rule_of(path, entry.is_symlink())
                .or(self.role(round, path).map(|_| "a protected file leads to it")),
            None => None,
        };
        let Some(rule) = rule else {
            self.distrust(path);
            self.found.controls.remove(path);
            // A `.git` folder keeps its mark for the audit of repositories.
            if !self.found.repositories.contains(path) && !path.ends_with(".git") {
                self.found.planted.remove(path);
            }
            return Ok(());
        };
        let is_top = path.iter().count() == 1;
        let is_planted = !is_up_to_date || self.found.planted.contains(path);
        let may_move = !is_top || self.found.planted.contains(path);
        if path.ends_with(".git") && may_move && !self.is_trusted(path) && self.points_inside(round, path) {
            // Git rewrites these itself, when it moves a submodule or a worktree.
        } else if !is_planted || self.is_trusted(path) || self.is_granted(round, Kind::Write, path) {
            self.protect(round, path);
        } else if round.is_at_rest || is_top && path != Path::new(".git") {
            self.quarantine(round, path, rule)?;
        } else {
            self.found.planted.insert(path.to_owned());
            return Ok(());
        }
        self.found.planted.remove(path);
        Ok(())
    }

    /// Makes the host's entry read-only, and what it links to.
    pub(super) fn protect(&mut self, round: &mut Round<'_>, path: &Path) {
        if self.is_granted(round, Kind::Write, path) {
            self.distrust(path);
            return self.want(path, Cover::None);
        }
        self.trust(path);
        self.want_at_least_read_only(path);
        let children = self.root.names_in(path).into_iter().map(|name| path.join(name));
        for link in std::iter::once(path.to_owned()).chain(children) {
            if let Some((target, folder)) = self.root.read_link(&link).zip(link.parent()) {
                self.assign(round, folder, &target, Role::Control);
            }
        }
    }

    pub(super) fn is_trusted(&self, path: &Path) -> bool {
        self.root.slot(path).is_some_and(|slot| self.found.trusted.contains(&slot))
    }

    pub(super) fn trust(&mut self, path: &Path) {
        self.found.trusted.extend(self.root.lasting_slot(path));
    }

    pub(super) fn distrust(&mut self, path: &Path) {
        if let Some(slot) = self.root.slot(path) {
            if self.found.trusted.remove(&slot) {
                self.drop_cover(path);
            }
            self.found.git_slots.remove(&slot);
        }
    }

    pub(super) fn distrust_deleted_folders(&mut self) {
        let deleted = self.root.release_deleted();
        self.found.trusted.retain(|(folder, _)| !deleted.contains(folder));
        self.found.git_slots.retain(|(folder, _)| !deleted.contains(folder));
        self.found.own_repositories.retain(|folder| !deleted.contains(folder));
        self.root
            .table
            .iter()
            .filter(|_| !deleted.is_empty())
            .for_each(|table| table.forget_folders(&deleted));
    }

    fn points_inside(&mut self, round: &Round<'_>, gitfile: &Path) -> bool {
        self.tree.watch_content(&self.root, gitfile);
        let target = self.root.read_link(gitfile).or_else(|| git::gitfile_target(&self.root.read(gitfile)?));
        target.zip(gitfile.parent()).is_some_and(|(target, folder)| self.leads_inside(round, folder, &target))
    }

    /// Whether a path that is written in `folder` stays among the guarded folders, with no link on the way.
    pub(super) fn leads_inside(&self, round: &Round<'_>, folder: &Path, target: &Path) -> bool {
        let mut reached = self.root.path.join(folder);
        let is_inside = |path: &PathBuf| round.writable_roots.iter().any(|root| path.starts_with(root));
        target.iter().all(|name| {
            reached = crate::view::without_dots(&reached.join(name));
            !reached.is_symlink()
        }) && is_inside(&reached)
    }
}
