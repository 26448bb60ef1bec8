//! The read policy for a walk over many files. It tells at a glance which entries no rule can concern, and leaves the
//! rest to [`View::resolve`].

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use realm_core::Refusal;

use super::{Layout, Place, View};
use crate::guard::memory::{Memory, Role};
use crate::policy::credentials::Suspect;
use crate::policy::environment::Environment;
use crate::policy::grants::Grants;

const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

/// Paths are relative to the folder at which the walk starts.
pub struct Sieve {
    view: View,
    pub start: Place,
    /// What the guard hides though its name is harmless.
    hidden_paths: BTreeSet<PathBuf>,
    hidden_inodes: BTreeSet<u64>,
}

impl Sieve {
    /// `start` must lie in the workspace.
    pub fn new(layout: &Layout, grants: &Grants, start: &Path) -> Result<Self, Refusal> {
        let (view, memory) = (View::of_workspace(layout, grants), Memory::load(layout));
        let start = view.resolve(start)?;
        let secrets = memory.roles.iter().filter(|(_, role)| **role == Role::Secret);
        let beneath_start = |path| Some(Path::new(path).strip_prefix(&start.path).ok()?.to_owned());
        let hidden_paths = secrets.filter_map(|(path, _)| beneath_start(path)).collect();
        Ok(Self {
            view,
            start,
            hidden_paths,
            hidden_inodes: memory.hidden.iter().map(|(inode, _)| *inode).collect(),
        })
    }

    /// For an entry of a folder that was itself admitted.
    pub fn admits_name(&self, path: &Path) -> bool {
        let is_doubtful =
            path.file_name().and_then(Suspect::of_name).is_some() || self.hidden_paths.contains(path);
        !is_doubtful || self.resolves(path)
    }

    pub fn admits_inode(&self, path: &Path, inode: u64) -> bool {
        !self.hidden_inodes.contains(&inode) || self.resolves(path)
    }

    fn resolves(&self, path: &Path) -> bool {
        self.view.resolve(&self.start.path.join(path)).is_ok()
    }

    /// The ignore patterns that hold at the start but lie outside it, weakest first, each with the folder that it is
    /// relative to. `names` are those of the ignore files.
    pub fn outer_ignores(&self, env: &Environment, names: &[&str]) -> Vec<(PathBuf, Vec<u8>)> {
        let (mut view, workspace) = (self.view.clone(), &self.view.layout.workspace);
        let config_home = env.get(OsStr::new("XDG_CONFIG_HOME")).and_then(|it| view.location(it));
        view.add_git_settings(&config_home.unwrap_or_else(|| view.layout.home.join(".config")));
        let mut ignores = vec![(workspace.clone(), view.ignored_by_user())];

        view.add_outside_repository();
        let repository = View::outside_repository(&view.layout).unwrap_or_else(|| workspace.join(".git"));
        let mut files = vec![(workspace.as_path(), repository.join("info/exclude"))];
        let above: Vec<_> =
            self.start.path.ancestors().skip(1).take_while(|it| it.starts_with(workspace)).collect();
        files.extend(
            above.into_iter().rev().flat_map(|folder| names.iter().map(move |it| (folder, folder.join(it)))),
        );
        ignores.extend(files.into_iter().filter_map(|(folder, file)| {
            let mut text = Vec::new();
            view.resolve(&file).ok()?.open().ok()?.take(MAX_IGNORE_FILE_BYTES).read_to_end(&mut text).ok()?;
            Some((folder.to_owned(), text))
        }));
        ignores.retain(|(_, text)| !text.is_empty());
        ignores
    }
}
