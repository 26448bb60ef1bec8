//! Reads and writes an inherited descriptor on the runtime's own thread.
//!
//! tokio's stdio hands every operation to another thread, and its pipes and sockets set `O_NONBLOCK`, which
//! the shell or host that shares the description would see too. Here the flags stay as they are, and
//! `poll` tells beforehand that an operation will not block.

use std::io::{self, IoSlice};
use std::os::fd::{BorrowedFd, OwnedFd};

use realm_engine::Watched;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ReadWriteFlags, pwritev2, read, retry_on_intr, write};
use rustix::pipe::PIPE_BUF;
use tokio::io::Interest;

const CURRENT_OFFSET: u64 = u64::MAX;

pub struct Descriptor {
    fd: OwnedFd,
    interest: Interest,
    /// `None` for what epoll refuses because it is always ready: a regular file, or `/dev/null`.
    readiness: Option<Watched>,
}

impl Descriptor {
    pub fn input(fd: BorrowedFd<'_>) -> io::Result<Self> {
        Self::new(fd, Interest::READABLE)
    }

    pub fn output(fd: BorrowedFd<'_>) -> io::Result<Self> {
        Self::new(fd, Interest::WRITABLE)
    }

    fn new(fd: BorrowedFd<'_>, interest: Interest) -> io::Result<Self> {
        let readiness = match Watched::new(fd.try_clone_to_owned()?, interest) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::PERM) => None,
            registered => Some(registered?),
        };
        Ok(Self { fd: fd.try_clone_to_owned()?, interest, readiness })
    }

    /// Cancel safe.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(|| read(&self.fd, &mut *buffer)).await
    }

    pub async fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.when_ready(|| self.write_some(bytes)).await?..];
        }
        Ok(())
    }

    fn write_some(&self, bytes: &[u8]) -> Result<usize, Errno> {
        if self.readiness.is_none() {
            return write(&self.fd, bytes);
        }
        match pwritev2(&self.fd, &[IoSlice::new(bytes)], CURRENT_OFFSET, ReadWriteFlags::NOWAIT) {
            // Terminals lack the flag, as pipes do on older kernels, where `poll` vouches for this much room.
            Err(Errno::OPNOTSUPP) => write(&self.fd, &bytes[..bytes.len().min(PIPE_BUF)]),
            written => written,
        }
    }

    async fn when_ready(&self, mut operation: impl FnMut() -> Result<usize, Errno>) -> io::Result<usize> {
        let Some(readiness) = &self.readiness else { return Ok(retry_on_intr(operation)?) };
        let events = if self.interest.is_readable() { PollFlags::IN } else { PollFlags::OUT };
        let mut attempt = || match poll(&mut [PollFd::new(&self.fd, events)], Some(&Timespec::default()))? {
            0 => Err(Errno::AGAIN),
            _ => operation(),
        };
        readiness.async_io(self.interest, |_| Ok(retry_on_intr(&mut attempt)?)).await
    }
}
