//! Output that passes through Realm on its way to the caller's terminal, file or pipe.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use super::explain::INSPECTED_BYTES;
use super::stream::Stream;
use crate::session::Link;

pub struct Relay {
    /// Dropped when the reader has gone, which the command then learns as it would outside.
    stream: Option<Stream>,
    target: File,
    tail: Vec<u8>,
}

impl Relay {
    pub fn new(stream: Stream, target: File) -> Self {
        Self { stream: Some(stream), target, tail: Vec::new() }
    }

    pub async fn pump(&mut self) -> io::Result<()> {
        let Some(stream) = &mut self.stream else { return Ok(()) };
        let pumped = stream.pump(|chunk| pass(chunk, &self.target, &mut self.tail)).await;
        self.unless_reader_left(pumped)
    }

    /// Passes on what is left.
    pub fn drain(&mut self) -> io::Result<()> {
        let drained = self
            .stream
            .as_mut()
            .map_or(Ok(()), |stream| stream.drain(|chunk| pass(chunk, &self.target, &mut self.tail)));
        self.unless_reader_left(drained)
    }

    /// Returns the end of all that passed.
    pub async fn finish(mut self, link: &Link) -> io::Result<Vec<u8>> {
        self.drain()?;
        if let Some(stream) = self.stream {
            // The user's terminal is not left to a process that lingers.
            let target = Some(self.target.as_fd()).filter(|target| !rustix::termios::isatty(target));
            stream.hand_over(link, target, u64::MAX).await;
        }
        Ok(self.tail)
    }

    fn unless_reader_left(&mut self, result: io::Result<()>) -> io::Result<()> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.stream = None,
            other => other?,
        }
        Ok(())
    }
}

fn pass(chunk: &[u8], target: &File, tail: &mut Vec<u8>) -> io::Result<()> {
    tail.extend_from_slice(&chunk[chunk.len().saturating_sub(INSPECTED_BYTES)..]);
    if tail.len() > 2 * INSPECTED_BYTES {
        tail.drain(..tail.len() - INSPECTED_BYTES);
    }
    write_all(target.as_fd(), chunk)
}

/// Waits also where somebody else has made the descriptor non-blocking.
pub fn write_all(target: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(target, bytes) {
            Err(Errno::AGAIN | Errno::INTR) => {
                _ = rustix::event::poll(&mut [PollFd::new(&target, PollFlags::OUT)], None)
            }
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}

/// For a stream that has outlived its call. It reads to the end whatever becomes of the target, so that the writer
/// is not killed.
pub fn pass_on_for_good(mut source: File, mut target: Option<File>, mut room: u64) -> io::Result<()> {
    rustix::io::ioctl_fionbio(&source, false)?;
    let mut chunk = vec![0; 64 << 10];
    while let length @ 1.. = source.read(&mut chunk)? {
        let kept = room.min(length as u64) as usize;
        room -= kept as u64;
        target = target.filter(|target| write_all(target.as_fd(), &chunk[..kept]).is_ok());
        if let Some(full) = target.take_if(|_| kept < length) {
            let _ = write_all(full.as_fd(), b"\n[realm: the log is full, and later output is dropped]\n");
        }
    }
    Ok(())
}
