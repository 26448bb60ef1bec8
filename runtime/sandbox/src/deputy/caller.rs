//! The thread whose call waits.

use std::fmt::Display;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};

use super::{Deputy, errno};
use crate::{broker, sys};

pub(super) struct Caller<'a> {
    pub deputy: &'a Deputy,
    pub thread: i32,
    pub call: i64,
    pub arguments: [u64; 6],
    id: u64,
}

/// A path, and the descriptor of the folder that it starts in.
pub(super) struct Named {
    pub folder: i32,
    pub path: PathBuf,
}

impl<'a> Caller<'a> {
    pub fn new(deputy: &'a Deputy, call: &libc::seccomp_notif) -> Self {
        Self {
            deputy,
            thread: call.pid as i32,
            call: call.data.nr.into(),
            arguments: call.data.args,
            id: call.id,
        }
    }

    pub fn int(&self, position: usize) -> i32 {
        self.arguments[position] as i32
    }

    pub fn text(&self, position: usize) -> Result<PathBuf> {
        broker::read_path(self.thread as u32, self.arguments[position])
    }

    /// The path at a position, which starts in the current folder.
    pub fn path(&self, position: usize) -> Result<Named> {
        Ok(Named { folder: libc::AT_FDCWD, path: self.text(position)? })
    }

    /// The descriptor at a position, and the path after it.
    pub fn path_at(&self, position: usize) -> Result<Named> {
        Ok(Named { folder: self.int(position), path: self.text(position + 1)? })
    }

    pub fn bytes(&self, position: usize, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        match sys::read_memory(self.thread as u32, self.arguments[position], &mut bytes) {
            Ok(read) if read == length => Ok(bytes),
            _ => Err(Errno::FAULT),
        }
    }

    /// The file is opened first, so that the bytes cannot land in another process that has since got this number.
    pub fn write(&self, position: usize, bytes: &[u8]) -> Result<()> {
        let memory = self.own("mem", OFlags::WRONLY)?;
        if !self.is_waiting()
            || rustix::io::pwrite(memory, bytes, self.arguments[position]) != Ok(bytes.len())
        {
            return Err(Errno::FAULT);
        }
        Ok(())
    }

    pub fn is_waiting(&self) -> bool {
        sys::is_notification_live(self.deputy.listener.as_fd(), self.id)
    }

    /// A handle on what one of its descriptors, or `AT_FDCWD`, stands for.
    pub fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        match number {
            libc::AT_FDCWD => self.own("cwd", OFlags::PATH),
            _ => self.own(format_args!("fd/{number}"), OFlags::PATH).map_err(|_| Errno::BADF),
        }
    }

    pub fn umask(&self) -> Result<u32> {
        status_field(self.thread, "Umask:", 8)
    }

    pub fn process(&self) -> Result<u32> {
        status_field(self.thread, "Tgid:", 10)
    }

    fn own(&self, entry: impl Display, flags: OFlags) -> Result<OwnedFd> {
        let path = format!("{}/{entry}", self.thread);
        rustix::fs::openat(&self.deputy.processes, path, flags | OFlags::CLOEXEC, Mode::empty())
    }
}

/// One of the numbers at the start of a process's status.
pub(super) fn status_field(process: impl Display, name: &str, radix: u32) -> Result<u32> {
    let mut start = [0; 256];
    let file = std::fs::File::open(format!("/proc/{process}/status")).map_err(errno)?;
    let length = rustix::io::read(file, &mut start)?;
    let text = String::from_utf8_lossy(&start[..length]);
    let value = text.lines().find_map(|line| line.strip_prefix(name)).ok_or(Errno::SRCH)?;
    u32::from_str_radix(value.trim(), radix).map_err(|_| Errno::SRCH)
}
