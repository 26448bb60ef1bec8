//! Typed messages, with descriptors attached, over a Unix stream socket.
//!
//! A frame is the body's length (four bytes, little-endian), the number of descriptors (one byte) and the
//! body in postcard.

use std::collections::VecDeque;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::Interest;

use crate::Watched;

const HEADER_BYTES: usize = 5;
/// Well above the largest argument list that the kernel would run.
const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_DESCRIPTORS: usize = 64;

/// For processes that do one thing at a time.
pub struct Channel {
    socket: OwnedFd,
    inbox: Inbox,
}

impl Channel {
    pub fn new(socket: impl Into<OwnedFd>) -> Self {
        Self { socket: socket.into(), inbox: Inbox::default() }
    }

    /// A channel and the socket for its other end.
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        let (near, far) = UnixStream::pair()?;
        Ok((Self::new(near), far.into()))
    }

    pub fn send<T: Serialize>(&self, message: &T, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut frame = Frame::new(message, descriptors)?;
        frame.send(self.socket.as_fd(), SendFlags::empty())
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, Vec<OwnedFd>)> {
        self.inbox.receive(self.socket.as_fd(), RecvFlags::empty())
    }

    pub fn into_async(self) -> io::Result<AsyncChannel> {
        let socket = Watched::new(self.socket, Interest::READABLE)?;
        Ok(AsyncChannel { socket, inbox: Mutex::new(self.inbox) })
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

pub struct AsyncChannel {
    socket: Watched,
    inbox: Mutex<Inbox>,
}

impl AsyncChannel {
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        let (near, far) = Channel::pair()?;
        Ok((near.into_async()?, far))
    }

    /// Short messages go out in one piece, so several tasks may send those at once.
    pub async fn send<T: Serialize>(&self, message: &T, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut frame = Frame::new(message, descriptors)?;
        let mut send = |socket: &OwnedFd| frame.send(socket.as_fd(), SendFlags::DONTWAIT);
        match send(self.socket.get_ref()) {
            // Watching for room only when there is none spares a wake-up for every message that the peer takes.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let socket = Watched::new(self.socket.get_ref().try_clone()?, Interest::WRITABLE)?;
                socket.async_io(Interest::WRITABLE, send).await
            }
            result => result,
        }
    }

    /// Safe to cancel: a message that has partly arrived is kept.
    pub async fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let receive = |socket: &OwnedFd| {
            self.inbox
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .receive(socket.as_fd(), RecvFlags::DONTWAIT)
        };
        self.socket.async_io(Interest::READABLE, receive).await
    }
}

struct Frame<'a> {
    bytes: Vec<u8>,
    sent: usize,
    descriptors: &'a [BorrowedFd<'a>],
}

impl<'a> Frame<'a> {
    fn new<T: Serialize>(message: &T, descriptors: &'a [BorrowedFd<'a>]) -> io::Result<Self> {
        let mut bytes = postcard::to_extend(message, vec![0; HEADER_BYTES]).map_err(io::Error::other)?;
        let length = bytes.len() - HEADER_BYTES;
        if length > MAX_BODY_BYTES || descriptors.len() > MAX_DESCRIPTORS {
            return Err(rustix::io::Errno::MSGSIZE.into());
        }
        bytes[..4].copy_from_slice(&(length as u32).to_le_bytes());
        bytes[4] = descriptors.len() as u8;
        Ok(Self { bytes, sent: 0, descriptors })
    }

    fn send(&mut self, socket: BorrowedFd<'_>, flags: SendFlags) -> io::Result<()> {
        while self.sent < self.bytes.len() {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            if self.sent == 0 && !self.descriptors.is_empty() {
                control.push(SendAncillaryMessage::ScmRights(self.descriptors));
            }
            let rest = [IoSlice::new(&self.bytes[self.sent..])];
            self.sent += retry_on_intr(|| {
                rustix::net::sendmsg(socket, &rest, &mut control, flags | SendFlags::NOSIGNAL)
            })?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Inbox {
    bytes: Vec<u8>,
    descriptors: VecDeque<OwnedFd>,
}

impl Inbox {
    fn receive<T: DeserializeOwned>(
        &mut self,
        socket: BorrowedFd<'_>,
        flags: RecvFlags,
    ) -> io::Result<(T, Vec<OwnedFd>)> {
        loop {
            if let Some(&[a, b, c, d, count]) = self.bytes.first_chunk() {
                let (length, count) = (u32::from_le_bytes([a, b, c, d]) as usize, usize::from(count));
                // The kernel drops descriptors that the receiver has no room for.
                if length > MAX_BODY_BYTES || count > self.descriptors.len() {
                    return Err(io::Error::new(io::ErrorKind::InvalidData, "a message arrived incomplete"));
                }
                if let Some(body) = self.bytes.get(HEADER_BYTES..HEADER_BYTES + length) {
                    let message = postcard::from_bytes(body).map_err(io::Error::other)?;
                    self.bytes = self.bytes.split_off(HEADER_BYTES + length);
                    return Ok((message, self.descriptors.drain(..count).collect()));
                }
            }
            self.fill(socket, flags)?;
        }
    }

    fn fill(&mut self, socket: BorrowedFd<'_>, flags: RecvFlags) -> io::Result<()> {
        let mut chunk = [0; 8192];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = flags | RecvFlags::CMSG_CLOEXEC;
        let received = retry_on_intr(|| {
            rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut chunk)], &mut control, flags)
        })?;
        if received.bytes == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the other process has ended"));
        }
        self.bytes.extend_from_slice(&chunk[..received.bytes]);
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                self.descriptors.extend(descriptors);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_stay_with_their_message_whatever_its_size() {
        let (sender, far) = Channel::pair().unwrap();
        let sizes_and_counts = [(0, 0), (3, 2), (1 << 20, 1), (5, 0), (8187, 3)];
        std::thread::spawn(move || {
            for (size, count) in sizes_and_counts {
                sender.send(&vec![7u8; size], &vec![io::stdin().as_fd(); count]).unwrap();
            }
        });
        let mut receiver = Channel::new(far);
        for (size, count) in sizes_and_counts {
            let (message, descriptors) = receiver.receive::<Vec<u8>>().unwrap();
            assert_eq!((message, descriptors.len()), (vec![7; size], count));
        }
        assert_eq!(receiver.receive::<()>().unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
