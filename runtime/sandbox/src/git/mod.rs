//! What Realm knows of git's files. It never runs git outside the sandbox.

pub mod config;
pub mod keys;

use std::path::{Path, PathBuf};

/// Where a `.git` file leads, as it is written there.
pub fn gitfile_target(content: &[u8]) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let mut target = content.strip_prefix(b"gitdir: ")?;
    // Git cuts line ends and nothing else.
    while let [rest @ .., b'\n' | b'\r'] = target {
        target = rest;
    }
    Some(Path::new(std::ffi::OsStr::from_bytes(target)).to_owned())
}
