//! Tries a forbidden write, read and connection. Each would succeed outside the sandbox.

use std::fs::File;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::Access;
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use crate::{Layout, OUTPUT_FOLDER, sys};

/// What the test aims at. The name is fresh, so that no command can have prepared a double.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Canary {
    name: String,
    #[serde(with = "crate::os_path")]
    file: PathBuf,
    #[serde(with = "crate::os_path")]
    shown_folder: PathBuf,
}

/// The host's side: a file of the user's and a listener in the host's network, for as long as the test takes.
pub(crate) struct Bait {
    pub canary: Canary,
    _listener: UnixListener,
}

impl Bait {
    pub fn set(layout: &Layout) -> io::Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("realm-canary-{}-{now}", std::process::id());
        let _listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        let canary = Canary { file: layout.own.join(&name), name, shown_folder: OUTPUT_FOLDER.into() };
        File::create(&canary.file)?;
        Ok(Self { canary, _listener })
    }
}

impl Drop for Bait {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.canary.file);
    }
}

pub(super) fn run(canary: &Canary) -> Result<(), String> {
    let is_writable = |folder: &Path| rustix::fs::access(folder, Access::WRITE_OK).is_ok();
    let connection =
        SocketAddr::from_abstract_name(&canary.name).and_then(|it| UnixStream::connect_addr(&it));
    let faults = [
        (!canary.shown_folder.is_dir(), "a folder that should be visible is missing"),
        (!is_writable(Path::new("/tmp")), "the temp folder is not writable"),
        (File::create(canary.shown_folder.join(&canary.name)).is_ok(), "a read-only folder could be written"),
        (File::open(&canary.file).is_ok(), "a private file of the host could be read"),
        (connection.is_ok(), "a socket of the host could be reached"),
    ];
    let found: Vec<_> = faults.into_iter().filter_map(|(found, fault)| found.then_some(fault)).collect();
    match found.is_empty() {
        true if sys::unshare(UnshareFlags::NEWUSER).is_ok() => {
            Err("the system call filter is not in force".into())
        }
        true => Ok(()),
        false => Err(found.join("; ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_probe_gets_through_where_there_is_no_sandbox() {
        let folder = tempfile::tempdir().unwrap();
        let path = || folder.path().to_owned();
        let layout = Layout {
            workspace: path(),
            home: path(),
            home_as_given: path(),
            state: path(),
            config: path(),
            own: path(),
        };
        let bait = Bait::set(&layout).unwrap();
        assert_eq!(
            run(&Canary { shown_folder: path(), ..bait.canary.clone() }).unwrap_err(),
            "a read-only folder could be written; a private file of the host could be read; \
             a socket of the host could be reached"
        );
    }
}
