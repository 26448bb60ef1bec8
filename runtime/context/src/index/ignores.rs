//! The ignore files that hold in a folder, and the folders that are never worth entering.

use std::path::Path;
use std::sync::Arc;

use crate::patterns::Patterns;

/// Weakest first.
pub const FILES: [&str; 2] = [".gitignore", ".ignore"];
pub const MAX_FILE_BYTES: u64 = 1 << 20;

/// Repositories' own data and installed packages, which not every project ignores.
const SKIPPED_FOLDERS: &[&str] =
    &[".git", ".hg", ".jj", ".svn", "__pycache__", "node_modules", "site-packages"];
/// What marks a virtual environment and a build cache.
pub const MARKS_OF_SKIPPED: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

/// Innermost first.
#[derive(Clone, Default)]
pub struct Ignores(Option<Arc<IgnoreFile>>);

struct IgnoreFile {
    /// The length of its folder's absolute path, with the last slash.
    folder_bytes: usize,
    patterns: Patterns,
    outer: Ignores,
}

impl Ignores {
    pub fn with(self, folder: &Path, text: &[u8]) -> Self {
        let (folder_bytes, patterns) = (folder.join("").as_os_str().len(), Patterns::of_ignore_file(text));
        Self(Some(Arc::new(IgnoreFile { folder_bytes, patterns, outer: self })))
    }

    /// `path` is absolute.
    pub fn skips(&self, path: &Path, name: &str, is_folder: bool) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        let mut files = std::iter::successors(self.0.as_ref(), |file| file.outer.0.as_ref());
        files.find_map(|file| file.patterns.verdict(path.get(file.folder_bytes..)?, is_folder)) == Some(true)
            || SKIPPED_FOLDERS.contains(&name)
    }
}
