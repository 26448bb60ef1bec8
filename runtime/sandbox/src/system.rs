//! What the engine needs of the operating system, and cannot have in a portable way.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::sync::LazyLock;

use realm_core::EntryKind;
use rustix::fs::{AtFlags, FileType, MemfdFlags, RawDir};
use rustix::process::{Pid, PidfdFlags, Signal};
use tokio::io::Interest;

use crate::{Watched, handle};

/// Such as `Linux 6.8.0`.
pub fn name() -> String {
    format!("Linux {}", rustix::system::uname().release().to_string_lossy())
}

pub fn memory_mib() -> u64 {
    static MIB: LazyLock<u64> = LazyLock::new(|| {
        let system = rustix::system::sysinfo();
        (system.totalram * u64::from(system.mem_unit)) >> 20
    });
    *MIB
}

/// The system call can only swap it, which would race with a host's other threads.
pub fn umask() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}

/// The TCP ports on which something listens in this process's network.
pub fn listening_ports() -> Vec<u16> {
    let port = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, "0A", ..] => u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok(),
        _ => None,
    };
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|it| std::fs::read_to_string(it).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).filter_map(port).collect()
}

/// A file with no name, to be read from its start.
pub fn file_in_memory(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create("realm", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

/// Goes through a handle if the path is longer than the 107 bytes of a socket's address.
pub fn connect(socket: &Path) -> io::Result<UnixStream> {
    match SocketAddr::from_pathname(socket) {
        Ok(address) => UnixStream::connect_addr(&address),
        Err(_) => UnixStream::connect(handle::path_of(&handle::open(socket)?)),
    }
}

/// Takes the place of an earlier socket, at a path of any length. The listener does not block.
pub fn listen(socket: &Path) -> io::Result<UnixListener> {
    let (folder, name) = socket.parent().zip(socket.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let _ = std::fs::remove_file(socket);
    let listener = UnixListener::bind(handle::path_of(&handle::open(folder)?).join(name))?;
    listener.set_nonblocking(true).map(|()| listener)
}

pub fn names_in(folder: &File) -> io::Result<Vec<(OsString, EntryKind)>> {
    let mut buffer = Vec::with_capacity(64 << 10);
    let mut entries = RawDir::new(folder, buffer.spare_capacity_mut());
    let mut names = Vec::new();
    while let Some(entry) = entries.next().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        let file_type = match entry.file_type() {
            // Some file systems do not say.
            FileType::Unknown => {
                FileType::from_raw_mode(rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode)
            }
            known => known,
        };
        let kind = match file_type {
            FileType::RegularFile => EntryKind::File,
            FileType::Directory => EntryKind::Dir,
            FileType::Symlink => EntryKind::Symlink,
            _ => EntryKind::Other,
        };
        if name != "." && name != ".." {
            names.push((name.to_owned(), kind));
        }
    }
    Ok(names)
}

/// Stays with one process, even once its number is given to another.
pub struct ProcessHandle(Watched);

impl ProcessHandle {
    pub fn new(pid: Pid) -> io::Result<Self> {
        Watched::new(rustix::process::pidfd_open(pid, PidfdFlags::empty())?, Interest::READABLE).map(Self)
    }

    /// Does nothing to a process that has ended.
    pub fn signal(&self, signal: Signal) {
        let _ = rustix::process::pidfd_send_signal(self.0.as_fd(), signal);
    }

    pub async fn ended(&self) {
        let _ = self.0.readable().await;
    }
}

impl AsFd for ProcessHandle {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
