//! The ignore files that hold in a folder, and the folders that are never worth entering.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Weakest first.
pub const FILES: [&str; 2] = [".gitignore", ".ignore"];
pub const MAX_FILE_BYTES: u64 = 1 << 20;

/// Repositories' own data and installed packages, which not every project ignores.
const SKIPPED_FOLDERS: &[&str] =
    &[".git", ".hg", ".jj", ".svn", "__pycache__", "node_modules", "site-packages"];
/// What marks a virtual environment and a build cache.
pub const MARKS_OF_SKIPPED: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

/// The patterns of one file.
pub struct Patterns {
    pub text: Vec<u8>,
    matcher: Gitignore,
}

/// Innermost first.
#[derive(Clone, Default)]
pub struct Ignores(Option<Arc<(PathBuf, Arc<Patterns>, Ignores)>>);

impl Patterns {
    /// A faulty line is skipped, as git skips it.
    pub fn new(text: Vec<u8>) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        for line in String::from_utf8_lossy(crate::tree::unmarked(&text)).lines() {
            let _ = builder.add_line(None, line);
        }
        Self { matcher: builder.build().unwrap_or_else(|_| Gitignore::empty()), text }
    }
}

impl Ignores {
    pub fn with(self, folder: &Path, patterns: Arc<Patterns>) -> Self {
        Self(Some(Arc::new((folder.join(""), patterns, self))))
    }

    /// `path` is absolute.
    pub fn skips(&self, path: &Path, name: &str, is_folder: bool) -> bool {
        let mut chain = std::iter::successors(self.0.as_ref(), |link| link.2.0.as_ref());
        let verdict = chain.find_map(|link| {
            let (folder, patterns, _) = &**link;
            let beneath = path.as_os_str().as_encoded_bytes().get(folder.as_os_str().len()..)?;
            let beneath = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(beneath);
            Some(patterns.matcher.matched(beneath, is_folder))
                .filter(|it| !it.is_none())
                .map(|it| it.is_ignore())
        });
        verdict == Some(true) || SKIPPED_FOLDERS.contains(&name)
    }
}
