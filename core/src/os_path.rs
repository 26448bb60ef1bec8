//! Paths as the system has them. With `#[serde(with)]` one goes as its bytes, since serde's own form refuses
//! names that are not UTF-8.

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The kernel's own limit.
pub const MAX_BYTES: usize = 4096;

/// Expands `~`, as no shell has done for a path from a settings file or a model. `./~` names a folder of that name.
pub fn at_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}

/// By the names alone, with no look at links.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_os_str().serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    OsString::deserialize(deserializer).map(PathBuf::from)
}

/// Names an open file or folder, for calls that take only a path.
pub fn path_of(handle: &impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd()).into()
}
