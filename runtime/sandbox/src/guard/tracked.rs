//! Secrets that git tracks. Commands can read the tracked version from the repository, so that is what they see.
//!
//! Git then finds the file unchanged: it is neither committed as empty nor with the user's edits.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::root::{Root, identity};
use super::{Guard, Round};
use crate::handle;
use crate::policy::credentials::{Shape, Suspect};

const MAX_INDEX_BYTES: u64 = 1 << 30;

/// A question for `git cat-file --batch`, which runs inside the sandbox.
pub(crate) struct Inquiry {
    pub worktree: PathBuf,
    pub input: Vec<u8>,
    files: Vec<PathBuf>,
}

impl Guard {
    pub(super) fn index_changed(&mut self) {
        self.found.unasked.extend(
            self.found.secrets.iter().filter(|(_, (_, is_hidden))| *is_hidden).map(|(path, _)| path.clone()),
        );
    }

    pub fn take_inquiries(&mut self, round: &Round<'_>) -> Vec<Inquiry> {
        let mut by_worktree = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
        for path in std::mem::take(&mut self.found.unasked) {
            let granted = || round.grants.worktree_around(&self.root.path).map(|_| Path::new(""));
            if let Some(worktree) = self
                .worktree_of(&path)
                .or_else(granted)
                .filter(|_| !path.as_os_str().as_encoded_bytes().contains(&b'\n'))
            {
                by_worktree.entry(worktree.to_owned()).or_default().push(path);
            }
        }
        let inquiry = |(worktree, files): (PathBuf, Vec<PathBuf>)| {
            let line = |file: &PathBuf| {
                [b":./", file.strip_prefix(&worktree).unwrap_or(file).as_os_str().as_encoded_bytes(), b"\n"]
                    .concat()
            };
            let input = files.iter().flat_map(line).collect();
            self.may_track(&worktree, &files).then(|| Inquiry {
                worktree: self.root.path.join(&worktree),
                input,
                files,
            })
        };
        by_worktree.into_iter().filter_map(inquiry).collect()
    }

    /// Spares the usual repository, whose secrets are not tracked, a run of git.
    fn may_track(&self, worktree: &Path, files: &[PathBuf]) -> bool {
        let Some(index) = whole_index(&self.root, worktree) else {
            return true;
        };
        let names: BTreeSet<_> = files.iter().filter_map(|file| file.file_name()).collect();
        let has_stand_in = files.iter().any(|file| self.root.cover(file).is_some_and(|it| it.is_file()));
        has_stand_in
            || names.len() > 16
            || names
                .iter()
                .any(|name| memmem::find(&index, &[name.as_encoded_bytes(), b"\0"].concat()).is_some())
    }

    /// Commands control the answer. It can only make them see what they put there themselves.
    pub fn hear(&mut self, round: &mut Round<'_>, inquiry: &Inquiry, mut answer: &[u8]) -> io::Result<()> {
        for path in &inquiry.files {
            let tracked = next_blob(&mut answer);
            self.beside(path, |guard| guard.show_tracked(round, path, tracked))?;
        }
        Ok(())
    }

    fn show_tracked(&mut self, round: &mut Round<'_>, path: &Path, tracked: Option<&[u8]>) -> io::Result<()> {
        let file = self.root.metadata(path);
        let Some(file) = file.filter(|it| self.found.secrets.get(path) == Some(&(identity(it), true))) else {
            return Ok(());
        };
        match tracked {
            Some(tracked) if self.root.read(path).as_deref() == Some(tracked) => {
                round.memory.learn(&file);
                self.consider_secret(round, path, false);
            }
            Some(tracked) if self.root.table.as_ref().is_none_or(|table| table.cover_status) => {
                self.want_stand_in(round.layout, path, tracked)?
            }
            _ => self.hide(round, path),
        }
        Ok(())
    }
}

/// If it has every path, and each in full: up to version 3, and unless it is split.
fn whole_index(root: &Root, worktree: &Path) -> Option<Vec<u8>> {
    let index = root.read_up_to(&worktree.join(".git/index"), MAX_INDEX_BYTES)?;
    let is_split =
        root.names_in(&worktree.join(".git")).iter().any(|it| it.as_bytes().starts_with(b"sharedindex."));
    (matches!(index.get(..8), Some(b"DIRC\0\0\0\x02" | b"DIRC\0\0\0\x03")) && !is_split).then_some(index)
}

/// Whether the repository at the top, or a submodule, may have a credential-shaped name in its index.
pub(crate) fn may_track_secrets(workspace: &Path) -> bool {
    let root = handle::open("/").and_then(|top| Root::new(workspace, top.as_fd(), None));
    let Ok(root) = root else { return true };
    let Some(index) = whole_index(&root, Path::new("")) else {
        return root.metadata(Path::new(".git")).is_some();
    };
    // A path ends in a zero, and follows its length, which has a zero for a first byte unless it is very long.
    let names = index
        .split(|byte| *byte == 0)
        .filter_map(|entry| entry.get(1..)?.rsplit(|byte| *byte == b'/').next());
    let is_suspect = |name: &[u8]| {
        name == b".gitmodules"
            || Suspect::of_file(OsStr::from_bytes(name)).is_some_and(|it| it.shape == Shape::Credential)
    };
    names.filter(|name| name.len() > 3).collect::<HashSet<_>>().into_iter().any(is_suspect)
}

/// An answer is `ID TYPE SIZE`, the content and a newline, or one line that ends in `missing`.
fn next_blob<'a>(answer: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (header, rest) = answer.split_at(memchr::memchr(b'\n', answer)? + 1);
    *answer = rest;
    let header = String::from_utf8_lossy(header);
    let [_, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let (content, rest) = rest.split_at_checked(size.parse().ok()?)?;
    *answer = rest.get(1..)?;
    (kind == "blob").then_some(content)
}
