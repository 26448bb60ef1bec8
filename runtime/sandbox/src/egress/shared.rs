//! The network of a realm that shares the host's. It listens on loopback addresses of its own, and each connection
//! that leaves passes a door that opens for that one socket.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::task::spawn_local;

use super::{Door, Egress, Network, RESOLVER, dns, relay};
use crate::policy::destination::{Destination, LOCALHOST};
use crate::policy::grants::{Grants, Kind};

/// Beside the list of hosts. It has resolvers ask over TCP.
pub(crate) const RESOLVER_SETTINGS: &str = "resolv.conf";
/// For the deputy to connect the socket once it has been told the door.
const DOOR_PATIENCE: Duration = Duration::from_secs(10);

/// Four addresses in 127.0.0.0/8: for IPv4 servers, for IPv6 servers, for doors, and one that nothing listens on.
#[derive(Clone, Copy)]
pub(crate) struct Loopback(u32);

impl Loopback {
    pub fn choose() -> Self {
        const BLOCKS: u64 = (1 << 22) - (1 << 16);
        let block = RandomState::new().hash_one(std::process::id()) % BLOCKS;
        Self(Ipv4Addr::new(127, 1, 0, 0).to_bits() + 4 * block as u32)
    }

    pub fn address(self, is_ipv6: bool) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.0 + u32::from(is_ipv6))
    }

    fn doors(self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.0 + 2)
    }

    /// Where a command's server has this port. A host's server that listens on all addresses would answer there too,
    /// and is known by also holding the address that nothing listens on.
    pub fn server(self, asked: SocketAddr) -> Option<SocketAddr> {
        let try_out = |ip: Ipv4Addr| {
            let socket = rustix::net::socket_with(
                AddressFamily::INET,
                SocketType::STREAM,
                SocketFlags::CLOEXEC,
                None,
            )?;
            rustix::net::sockopt::set_socket_reuseaddr(&socket, true)?;
            rustix::net::bind(socket, &SocketAddr::from((ip, asked.port())))
        };
        try_out(Ipv4Addr::from_bits(self.0 + 3)).ok()?;
        let own = [asked.is_ipv6(), asked.is_ipv4()].map(|is_ipv6| self.address(is_ipv6));
        own.into_iter().find(|ip| try_out(*ip) == Err(Errno::ADDRINUSE)).map(|ip| (ip, asked.port()).into())
    }
}

/// The deputy asks where to connect a command's socket.
pub(crate) struct Passage {
    address: SocketAddr,
    thread: i32,
    socket: OwnedFd,
    answer: std::sync::mpsc::Sender<Result<SocketAddr, Errno>>,
}

impl Passage {
    /// Blocks until the realm process has answered.
    pub fn ask(
        line: &UnboundedSender<Self>,
        address: SocketAddr,
        thread: i32,
        socket: BorrowedFd<'_>,
    ) -> Result<SocketAddr, Errno> {
        let ((answer, answered), socket) =
            (std::sync::mpsc::channel(), rustix::io::fcntl_dupfd_cloexec(socket, 0)?);
        drop(line.send(Self { address, thread, socket, answer }));
        answered.recv().unwrap_or(Err(Errno::NETDOWN))
    }
}

impl Egress {
    pub async fn open_passages(self: Rc<Self>, mut passages: UnboundedReceiver<Passage>) {
        while let Some(Passage { address, thread, socket, answer }) = passages.recv().await {
            let door = self.open_passage(address, thread, socket);
            // The deputy waits for nothing else.
            let _ = answer.send(door.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::NETDOWN)));
        }
    }

    fn open_passage(
        self: &Rc<Self>,
        address: SocketAddr,
        thread: i32,
        socket: OwnedFd,
    ) -> io::Result<SocketAddr> {
        let Network::Shared { loopback, .. } = &self.network else { return Err(Errno::NETDOWN.into()) };
        let refusal = if self.host_at(address) == LOCALHOST { Errno::CONNREFUSED } else { Errno::NETUNREACH };
        let granted =
            (address != RESOLVER).then(|| self.judge(address, thread).ok_or(refusal)).transpose()?;
        let listener = std::net::TcpListener::bind((loopback.doors(), 0))?;
        listener.set_nonblocking(true)?;
        let (door, accepted, egress) =
            (listener.local_addr()?, accept_only(TcpListener::from_std(listener)?, socket), Rc::clone(self));
        let Some((host, reach)) = granted else {
            spawn_local(async move { egress.resolve_over(accepted.await?, thread).await });
            return Ok(door);
        };
        let dialled = egress.dial(host.clone(), address.port(), reach);
        let task = spawn_local(async move {
            relay(accepted.await.ok()?, dialled).await;
            Some(())
        })
        .abort_handle();
        let mut doors = self.doors.borrow_mut();
        doors.retain(|_, door| !door.task.is_finished());
        // Its own address may be used again while it is open, so the task's number tells it from others.
        doors.insert((address, Some(task.id())), Door { host, reach, task });
        Ok(door)
    }

    /// DNS over TCP, where a message follows its length.
    async fn resolve_over(&self, mut stream: TcpStream, thread: i32) -> io::Result<()> {
        loop {
            let mut packet = vec![0; stream.read_u16().await?.into()];
            stream.read_exact(&mut packet).await?;
            let question = dns::Question::parse(&packet).ok_or(io::ErrorKind::InvalidData)?;
            self.asker.set(Some(thread));
            let answer = question.answer(self.address_of(&question.name));
            stream.write_all(&[&(answer.len() as u16).to_be_bytes()[..], &answer].concat()).await?;
        }
    }

    /// The list is for resolvers that cannot be told to use TCP, such as musl's.
    pub(super) fn list_hosts(&self, grants: &Grants) -> io::Result<()> {
        let Network::Shared { hosts, .. } = &self.network else { return Ok(()) };
        let mut text = crate::view::local_hosts();
        for Destination { host, .. } in grants.values(Kind::Net).flat_map(Destination::expand).flatten() {
            let is_name = host != LOCALHOST && host.parse::<Ipv4Addr>().is_err();
            text.extend(
                is_name
                    .then(|| self.address_of(&host))
                    .flatten()
                    .map(|address| format!("{address} {host}\n")),
            );
        }
        let settings = hosts.with_file_name(RESOLVER_SETTINGS);
        if !settings.exists() {
            std::fs::write(settings, format!("nameserver {}\noptions use-vc\n", RESOLVER.ip()))?;
        }
        let staged = hosts.with_extension("new");
        std::fs::write(&staged, text).and_then(|()| std::fs::rename(staged, hosts))
    }
}

/// Any user of the host can knock at a door.
async fn accept_only(listener: TcpListener, socket: OwnedFd) -> io::Result<TcpStream> {
    let accepted = async {
        loop {
            let (stream, peer) = listener.accept().await?;
            let expected = SocketAddr::try_from(rustix::net::getsockname(&socket)?)?;
            if (expected.ip().to_canonical(), expected.port()) == (peer.ip(), peer.port()) {
                return Ok(stream);
            }
        }
    };
    tokio::time::timeout(DOOR_PATIENCE, accepted).await?
}
