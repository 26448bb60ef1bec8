//! Where an action takes place.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use realm_core::encoding::decode;
use realm_core::os_path;
pub use realm_core::os_path::without_dots;
use rustix::fs::{Mode, OFlags};

#[derive(Clone, Debug)]
pub struct Site {
    /// With no symbolic link in it.
    pub workspace: PathBuf,
    pub home: PathBuf,
}

impl Site {
    pub(crate) fn nowhere() -> Self {
        Self { workspace: "/nonexistent/workspace".into(), home: "/nonexistent/home".into() }
    }

    /// A path as rules spell it: from the workspace, else from `~`, else from the root.
    pub fn spell(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.workspace), path.strip_prefix(&self.home)) {
            (Ok(inside), _) => inside.to_string_lossy().into(),
            (_, Ok(at_home)) => format!("~/{}", at_home.display()),
            _ => path.to_string_lossy().into(),
        }
    }
}

/// Of a path that [`Site::spell`] gave.
pub fn is_outside(spelled: &str) -> bool {
    spelled.starts_with('/') || spelled.starts_with("~/")
}

/// With the links followed in as much of it as exists.
pub fn real(path: &Path) -> PathBuf {
    let resolved = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    let is_too_long = |it: &&Path| it.as_os_str().len() > os_path::MAX_BYTES;
    without_dots(&path.ancestors().skip_while(is_too_long).find_map(resolved).unwrap_or_else(|| path.into()))
}

/// A pipe in its place must not hold the reader up.
pub fn open_plain(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is no plain file")) }
}

/// Reads a plain file, however it was saved.
pub fn read_text(path: &Path, max_bytes: u64) -> io::Result<String> {
    let file = open_plain(path)?;
    if file.metadata()?.len() > max_bytes {
        return Err(io::Error::other(format!("it is larger than {max_bytes} bytes")));
    }
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(decode(&bytes).into())
}
