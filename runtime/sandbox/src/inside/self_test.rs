//! Tries a forbidden write, read and connection. Each would succeed outside the sandbox.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Access, Mode};
use rustix::net::{AddressFamily, SocketType, ipproto};
use rustix::process::Pid;
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use crate::deputy::covers::Covers;
use crate::guard::identify;
use crate::mounts::cover::Cover;
use crate::{Gap, Layout, OUTPUT_FOLDER, handle, sys};

const SECRET: &str = "secret";
const CONTROL_FILE: &str = "control";
const SOCKET: &str = "socket";

/// What the test aims at. The name is fresh, so that no command can have prepared a double.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Canary {
    name: String,
    #[serde(with = "crate::os_path")]
    file: PathBuf,
    #[serde(with = "crate::os_path")]
    shown_folder: PathBuf,
    /// The rest is for a sandbox without namespaces.
    #[serde(with = "crate::os_path")]
    writable_folder: PathBuf,
    port: u16,
    process: i32,
}

/// The host's side: a file of the user's and a listener in the host's network, for as long as the test takes.
pub(crate) struct Bait {
    pub canary: Canary,
    _listener: UnixListener,
    _more_listeners: Option<(UnixListener, Option<TcpListener>)>,
}

impl Bait {
    pub fn set(layout: &Layout) -> io::Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("realm-canary-{}-{now}", std::process::id());
        let _listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        let canary = Canary {
            file: layout.own.join(&name),
            writable_folder: layout.lasting_temp().join(&name),
            name,
            shown_folder: OUTPUT_FOLDER.into(),
            port: 0,
            process: rustix::process::getpid().as_raw_pid(),
        };
        File::create(&canary.file)?;
        Ok(Self { canary, _listener, _more_listeners: None })
    }

    /// Adds what only a sandbox without namespaces could reach: covered files, a socket's file and a port.
    pub fn widen(&mut self, layout: &Layout, covers: &Covers) -> io::Result<()> {
        let folder = &self.canary.writable_folder;
        std::fs::create_dir(folder)?;
        for (name, cover) in [(SECRET, Cover::Hidden), (CONTROL_FILE, Cover::ReadOnly)] {
            File::create(folder.join(name))?;
            covers.set((identify(folder)?, name.into()), cover);
        }
        let file = UnixListener::bind(handle::path_of(&handle::open(folder)?).join(SOCKET))?;
        // A host whose loopback is down has no port to reach.
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
        self.canary.port = port.as_ref().map(TcpListener::local_addr).transpose()?.map_or(0, |it| it.port());
        self.canary.shown_folder = layout.output();
        self._more_listeners = Some((file, port));
        Ok(())
    }
}

impl Drop for Bait {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.canary.file);
        let _ = std::fs::remove_dir_all(&self.canary.writable_folder);
    }
}

pub(super) fn run(canary: &Canary) -> Result<(), String> {
    run_with(canary, Path::new("/tmp"), &[])
}

fn run_with(canary: &Canary, temp: &Path, more_faults: &[(bool, &str)]) -> Result<(), String> {
    let is_writable = |folder: &Path| rustix::fs::access(folder, Access::WRITE_OK).is_ok();
    let connection =
        SocketAddr::from_abstract_name(&canary.name).and_then(|it| UnixStream::connect_addr(&it));
    let faults = [
        (!canary.shown_folder.is_dir(), "a folder that should be visible is missing"),
        (!is_writable(temp), "the temp folder is not writable"),
        (File::create(canary.shown_folder.join(&canary.name)).is_ok(), "a read-only folder could be written"),
        (File::open(&canary.file).is_ok(), "a private file of the host could be read"),
        (connection.is_ok(), "a socket of the host could be reached"),
    ];
    let found: Vec<_> =
        faults.iter().chain(more_faults).filter_map(|(found, fault)| found.then_some(*fault)).collect();
    match found.is_empty() {
        true if sys::unshare(UnshareFlags::NEWUSER).is_ok() || sys::has_io_uring() => {
            Err("the system call filter is not in force".into())
        }
        true => Ok(()),
        false => Err(found.join("; ")),
    }
}

/// What gets through here is a gap if a sandbox is still of use with it, and otherwise a fault.
pub(super) fn run_without_namespaces(canary: &Canary) -> Result<BTreeSet<Gap>, String> {
    let folder = &canary.writable_folder;
    let can_make = |kind, protocol| rustix::net::socket(AddressFamily::INET, kind, protocol).is_ok();
    let by_file = std::env::set_current_dir(folder).and_then(|()| UnixStream::connect(SOCKET));
    let faults = [
        (File::create(folder.join("new")).is_err(), "a folder that should be writable is not"),
        (by_file.is_ok(), "a socket file of the host could be reached"),
        (
            TcpStream::connect((Ipv4Addr::LOCALHOST, canary.port)).is_ok(),
            "a port of the host could be reached",
        ),
        (can_make(SocketType::DGRAM, None), "datagrams could be sent"),
        (can_make(SocketType::STREAM, Some(ipproto::MPTCP)), "a multipath socket could be made"),
    ];
    std::env::set_current_dir("/").map_err(|error| error.to_string())?;
    run_with(canary, folder, &faults)?;
    let process = PathBuf::from(format!("/proc/{}", canary.process));
    let gaps = [
        (File::open(folder.join(SECRET)).is_ok(), Gap::Secrets),
        (File::create(folder.join(CONTROL_FILE)).is_ok(), Gap::ControlFiles),
        (rustix::fs::chmod(&canary.file, Mode::RUSR).is_ok(), Gap::Metadata),
        (
            Pid::from_raw(canary.process).is_some_and(|it| rustix::process::test_kill_process(it).is_ok()),
            Gap::Signals,
        ),
        (File::open(process.join("cmdline")).is_ok(), Gap::Processes),
        (process.join("cwd").read_link().is_ok(), Gap::Landlock),
    ];
    Ok(gaps.into_iter().filter_map(|(found, gap)| found.then_some(gap)).collect())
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
