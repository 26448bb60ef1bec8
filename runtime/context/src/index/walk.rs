//! Walks the tree, and reads the files that have changed since the last walk.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rustix::fs::{AtFlags, FileType, RawDir};

use super::Index;
use super::digest::{Digest, Digester};
use super::ignores::{self, Ignores};
use crate::parallel::PerThread;
use crate::tree::{Stamp, Tree};

/// A large folder is shared among threads in batches of this many files.
const BATCH: usize = 64;
const MAX_PATH_BYTES: usize = 3500;

enum Job {
    /// Its path is empty or ends in a slash.
    Folder(String, Ignores),
    Files(Arc<File>, Vec<String>),
}

struct Walker<'a> {
    tree: &'a Tree<'a>,
    known: &'a HashMap<&'a str, &'a Arc<Digest>>,
    digester: Digester,
    listing: Vec<u8>,
    found: Found,
}

#[derive(Default)]
struct Found {
    files: Vec<Arc<Digest>>,
    refused: Vec<PathBuf>,
}

impl Index {
    /// If the call is cancelled, the result only serves to spare the next walk some reading.
    pub fn refreshed(&self, tree: &Tree<'_>) -> Self {
        let reusable = self.files.iter().filter(|file| self.root == tree.path && file.is_settled);
        let known: HashMap<_, _> = reusable.map(|file| (&*file.path, file)).collect();
        let walkers = PerThread::new(|| Walker {
            tree,
            known: &known,
            digester: Digester::default(),
            listing: Vec::with_capacity(32 << 10),
            found: Found::default(),
        });
        let outer = tree.outer_ignores.iter();
        let outer = outer.fold(Ignores::default(), |all, (folder, text)| all.with(folder, text));
        rayon::scope(|scope| Job::Folder(String::new(), outer).spawn(scope, &walkers));

        let (mut index, mut refused) = (Self { root: tree.path.into(), ..Self::default() }, Vec::new());
        for Walker { found, .. } in walkers.into_all() {
            index.files.extend(found.files);
            refused.extend(found.refused);
        }
        if tree.is_cancelled() {
            let mut all = known;
            all.extend(index.files.iter().map(|file| (&*file.path, file)));
            index.files = all.into_values().cloned().collect();
        }
        index.drop_other_names_of(&refused);
        index
    }

    /// A refused name may be a link, hard or symbolic, to a file or folder with a harmless one.
    fn drop_other_names_of(&mut self, refused: &[PathBuf]) {
        let targets = refused.iter().filter_map(|path| Some((path, path.metadata().ok()?)));
        let (folders, files): (Vec<_>, Vec<_>) = targets.partition(|(_, target)| target.is_dir());
        let files: HashSet<_> = files.iter().map(|(_, file)| (file.dev(), file.ino())).collect();
        let beneath_root =
            |path: &Path| Some(path.canonicalize().ok()?.strip_prefix(&self.root).ok()?.to_owned());
        let folders: HashSet<_> = folders.iter().filter_map(|(path, _)| beneath_root(path)).collect();
        self.files.retain(|file| {
            !files.contains(&file.stamp.identity)
                && (folders.is_empty() || !Path::new(&*file.path).ancestors().any(|it| folders.contains(it)))
        });
    }
}

impl Job {
    /// A thread takes its newest job first, which keeps few folders open.
    fn spawn<'s>(self, scope: &rayon::Scope<'s>, walkers: &'s PerThread<Walker<'_>>) {
        scope.spawn(move |scope| {
            let mut more = Vec::new();
            walkers.own().run(self, &mut more);
            more.into_iter().for_each(|job| job.spawn(scope, walkers));
        });
    }
}

impl Walker<'_> {
    fn run(&mut self, job: Job, more: &mut Vec<Job>) {
        match job {
            _ if self.tree.is_cancelled() => {}
            Job::Folder(path, ignores) => {
                if let Ok(folder) = self.tree.open_folder(&path) {
                    self.enter(Arc::new(folder), &path, ignores, more);
                }
            }
            Job::Files(folder, paths) => paths.into_iter().for_each(|path| self.take(&folder, path)),
        }
    }

    fn enter(&mut self, folder: Arc<File>, prefix: &str, mut ignores: Ignores, more: &mut Vec<Job>) {
        let entries = self.list(&folder, prefix);
        let find =
            |name: &str| entries.iter().map(|(path, _)| path).find(|path| path[prefix.len()..] == *name);
        if !prefix.is_empty() && ignores::MARKS_OF_SKIPPED.into_iter().any(|name| find(name).is_some()) {
            return;
        }
        let mut absolute = self.tree.path.join(prefix);
        for path in ignores::FILES.into_iter().filter_map(find) {
            if let Some((text, _)) = self.tree.read(path, ignores::MAX_FILE_BYTES) {
                ignores = ignores.with(&absolute, &text);
            }
        }
        let mut files = Vec::new();
        for (path, kind) in entries {
            let name = &path[prefix.len()..];
            absolute.push(name);
            match kind {
                _ if !self.tree.policy.admits_name(path.as_ref()) => {
                    self.found.refused.push(absolute.clone())
                }
                _ if ignores.skips(&absolute, name, kind == FileType::Directory) => {}
                FileType::Directory => more.push(Job::Folder(path + "/", ignores.clone())),
                FileType::RegularFile => files.push(path),
                _ => {}
            }
            absolute.pop();
        }
        while !files.is_empty() {
            more.push(Job::Files(Arc::clone(&folder), files.split_off(files.len().saturating_sub(BATCH))));
        }
    }

    /// Leaves out names that no tool call could spell.
    fn list(&mut self, folder: &File, prefix: &str) -> Vec<(String, FileType)> {
        let mut listed = Vec::new();
        let mut entries = RawDir::new(folder, self.listing.spare_capacity_mut());
        while let Some(Ok(entry)) = entries.next() {
            let Ok(name) = entry.file_name().to_str() else { continue };
            let kind = match entry.file_type() {
                _ if name == "." || name == ".." || prefix.len() > MAX_PATH_BYTES => continue,
                // Some file systems do not say.
                FileType::Unknown => rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
                    .map_or(FileType::Unknown, |it| FileType::from_raw_mode(it.st_mode)),
                known => known,
            };
            listed.push(([prefix, name].concat(), kind));
        }
        listed
    }

    fn take(&mut self, folder: &File, path: String) {
        let name = path.rsplit('/').next().unwrap_or(&path);
        let is_current = |known: &&&Arc<Digest>| Stamp::at(folder, name).is_ok_and(|now| now == known.stamp);
        let digest = match self.known.get(&*path).filter(is_current) {
            Some(known) => {
                self.tree.policy.admits_file(path.as_ref(), known.stamp.identity.1).then(|| Arc::clone(known))
            }
            None => self.digester.read(self.tree, folder, name, &path).map(Arc::new),
        };
        self.found.files.extend(digest);
    }
}
