//! Reads what a command writes, up to the moment that it ends.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use realm_sandbox::Watched;
use rustix::io::Errno;
use tokio::io::Interest;

use crate::session::Link;
use crate::wire::Request;

const CHUNK_BYTES: usize = 64 << 10;
/// A pipe holds no more than this, so whatever comes after it was written by a process that lingers.
const MAX_PENDING_BYTES: usize = 1 << 20;

pub struct Stream {
    source: Watched,
    chunk: Vec<u8>,
    is_closed: bool,
}

impl Stream {
    /// A stream and the end that the command writes to.
    pub fn pipe() -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self::new(reader.into())?, writer.into()))
    }

    pub fn new(source: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&source, true)?;
        Ok(Self { source: Watched::new(source, Interest::READABLE)?, chunk: Vec::new(), is_closed: false })
    }

    /// Passes on what arrives until the stream closes. Safe to cancel.
    pub async fn pump(&mut self, mut sink: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        while !self.is_closed {
            let read = |source: &OwnedFd| read_chunk(source.as_fd(), &mut self.chunk);
            self.is_closed = self.source.async_io(Interest::READABLE, read).await?;
            sink(&self.chunk)?;
        }
        Ok(())
    }

    /// Passes on what has arrived, without waiting for a process that may hold the stream open for ever.
    pub fn drain(&mut self, mut sink: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut drained = 0;
        while !self.is_closed && drained <= MAX_PENDING_BYTES {
            self.is_closed = match read_chunk(self.source.as_fd(), &mut self.chunk) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                read => read?,
            };
            drained += self.chunk.len();
            sink(&self.chunk)?;
        }
        Ok(())
    }

    /// Leaves a stream that is still open to the realm process, so that its writer is not killed by SIGPIPE.
    pub async fn hand_over(self, link: &Link, file: Option<BorrowedFd<'_>>, limit: u64) {
        if !self.is_closed {
            let descriptors: Vec<_> = [self.source.as_fd()].into_iter().chain(file).collect();
            // If the realm process is gone, so is the writer.
            let _ = link.send(&Request::Relay { limit }, &descriptors).await;
        }
    }
}

/// Tells whether the stream has closed.
fn read_chunk(source: BorrowedFd<'_>, chunk: &mut Vec<u8>) -> io::Result<bool> {
    chunk.clear();
    chunk.reserve(CHUNK_BYTES);
    match rustix::io::read(source, rustix::buffer::spare_capacity(chunk)) {
        // A terminal says EIO where a pipe would end.
        Ok(0) | Err(Errno::IO) => Ok(true),
        read => Ok(read.map(|_| false)?),
    }
}
