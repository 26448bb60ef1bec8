//! Stream sockets. The deputy makes each one and holds it until it listens or is connected, since a container's
//! seccomp profile leaves no way to take a socket out of another process.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt};

use super::areas::Area;
use super::caller::{Caller, Named};
use super::{Answer, DONE, Outcome, State, errno};
use crate::egress::{Loopback, Passage};
use crate::{broker, handle};

/// A socket that was closed unused stays until so many newer ones have pushed it out.
const MAX_HELD: usize = 512;
const MAX_NAMES: usize = 4096;
const MAX_ADDRESS_BYTES: usize = 128;

pub(super) struct Sockets {
    loopback: Loopback,
    held: VecDeque<Held>,
    /// The address that each socket's command asked for, by the socket's inode.
    names: VecDeque<((u64, End), Vec<u8>)>,
    /// The files of the Unix sockets that commands have bound. A host's socket may lie in the workspace too.
    files: HashMap<(u64, u64), Option<std::time::SystemTime>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Near,
    Far,
}

struct Held {
    socket: OwnedFd,
    inode: u64,
    family: AddressFamily,
    is_bound: bool,
    /// It will never listen, so a binding is all that it waits for.
    is_for_datagrams: bool,
}

enum Address {
    Internet(SocketAddr),
    File(PathBuf),
    Abstract(Vec<u8>),
}

impl Sockets {
    pub fn new(loopback: Loopback) -> Self {
        Self { loopback, held: VecDeque::new(), names: VecDeque::new(), files: HashMap::new() }
    }

    fn position(&self, inode: u64) -> Option<usize> {
        self.held.iter().rposition(|it| it.inode == inode)
    }

    fn name(&self, inode: u64, end: End) -> Option<&[u8]> {
        self.names.iter().find(|(known, _)| *known == (inode, end)).map(|(_, name)| &name[..])
    }

    fn remember(&mut self, inode: u64, end: End, name: Vec<u8>) {
        self.names.truncate(MAX_NAMES);
        self.names.push_front(((inode, end), name));
    }

    /// Abstract names are the whole host's, so each realm's get a start of their own.
    fn private_name(&self, name: &[u8]) -> Result<SocketAddrUnix> {
        SocketAddrUnix::new_abstract_name(&[&self.loopback.address(false).octets()[..], name].concat())
    }
}

impl Caller<'_> {
    /// A datagram can name a destination in memory that seccomp cannot read, so there are none. A Unix one
    /// can still be made and bound, as programs do to hold a lock.
    pub fn make_socket(&self) -> Outcome {
        let flags = SocketFlags::from_bits_retain(self.int(1) as u32)
            & (SocketFlags::CLOEXEC | SocketFlags::NONBLOCK);
        let kind = self.int(1) & !(flags.bits() as i32);
        let made = match (self.int(0), kind, self.int(2)) {
            (libc::AF_UNIX, libc::SOCK_SEQPACKET | libc::SOCK_DGRAM, 0 | libc::PF_UNIX) => {
                SocketType::SEQPACKET
            }
            (libc::AF_UNIX, libc::SOCK_STREAM, 0 | libc::PF_UNIX)
            | (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => {
                SocketType::STREAM
            }
            _ => return Err(Errno::PROTONOSUPPORT),
        };
        let family = AddressFamily::from_raw(self.int(0) as u16);
        let socket = rustix::net::socket_with(family, made, flags | SocketFlags::CLOEXEC, None)?;
        let file = socket.try_clone().map_err(errno)?;
        let held = &mut self.deputy.state().sockets.held;
        held.drain(..held.len().saturating_sub(MAX_HELD));
        held.push_back(Held {
            inode: rustix::fs::fstat(&socket)?.st_ino,
            socket,
            family,
            is_bound: false,
            is_for_datagrams: kind == libc::SOCK_DGRAM,
        });
        Ok(Answer::Descriptor { file, closes_on_exec: flags.contains(SocketFlags::CLOEXEC) })
    }

    pub fn bind(&self) -> Outcome {
        let (state, inode) = (&mut *self.deputy.state(), self.socket_inode()?);
        // Netlink. A socket that is swapped in gains nothing, since only one that was bound here may listen.
        if state.sockets.position(inode).is_none() {
            return state.sockets.name(inode, End::Near).map_or(Ok(Answer::GoOn), |_| Err(Errno::INVAL));
        }
        let mut asked = self.address_bytes()?;
        // For a bare family the kernel would choose an abstract name of five hex digits.
        if asked == (libc::AF_UNIX as u16).to_ne_bytes() {
            asked.extend(format!("\0{:05x}", inode & 0xfffff).bytes());
        }
        match self.bind_held(state, inode, asked.clone()) {
            Err(Errno::ADDRINUSE) => {
                self.drop_closed(&mut state.sockets)?;
                self.bind_held(state, inode, asked)
            }
            bound => bound,
        }
        .map(|()| DONE)
    }

    fn bind_held(&self, state: &mut State, inode: u64, mut asked: Vec<u8>) -> Result<()> {
        let position = state.sockets.position(inode).ok_or(Errno::BADF)?;
        let Held { socket, family, .. } = &state.sockets.held[position];
        match parse(&asked)? {
            Address::Abstract(name) if name.iter().all(|byte| *byte == 0) => return Err(Errno::INVAL),
            Address::Internet(address) if address.ip().is_loopback() || address.ip().is_unspecified() => {
                let own = state.sockets.loopback.address(*family == AddressFamily::INET6);
                rustix::net::bind(socket, &reachable(socket, *family, (own, address.port()).into()))?;
                let port = SocketAddr::try_from(rustix::net::getsockname(socket)?)?.port();
                asked[2..4].copy_from_slice(&port.to_be_bytes());
            }
            Address::Internet(_) => return Err(Errno::ADDRNOTAVAIL),
            Address::Abstract(name) => rustix::net::bind(socket, &state.sockets.private_name(&name)?)?,
            Address::File(path) => {
                let made = self.make(state, &Named { folder: libc::AT_FDCWD, path }, |entry, _| {
                    rustix::net::bind(
                        socket,
                        &SocketAddrUnix::new(handle::path_of(&entry.folder.handle).join(entry.spelt()))?,
                    )
                });
                let file = self
                    .deputy
                    .child(&made.map_err(|it| if it == Errno::EXIST { Errno::ADDRINUSE } else { it })?)?;
                rustix::fs::chmod(
                    handle::path_of(&file.handle),
                    Mode::from_raw_mode(0o777 & !self.umask()?),
                )?;
                state.sockets.files.insert((file.status.st_dev, file.status.st_ino), birth(&file.handle));
            }
        }
        state.sockets.held[position].is_bound = true;
        state.sockets.held.retain(|it| !(it.is_bound && it.is_for_datagrams));
        state.sockets.remember(inode, End::Near, asked);
        Ok(())
    }

    /// Programs find a free port by binding and closing a socket, whose copy here would keep the port taken.
    fn drop_closed(&self, sockets: &mut Sockets) -> Result<()> {
        let processes = crate::processes::Processes::read("/proc").map_err(errno)?;
        let folders = processes
            .descendants(self.deputy.kin.supervisor)
            .into_iter()
            .flat_map(|it| std::fs::read_dir(format!("/proc/{}/fd", it.pid)));
        let open: HashSet<_> = folders.flatten().flatten().flat_map(|it| it.path().read_link()).collect();
        sockets.held.retain(|it| !it.is_bound || open.contains(Path::new(&format!("socket:[{}]", it.inode))));
        Ok(())
    }

    pub fn listen(&self) -> Outcome {
        let (state, inode) = (&mut *self.deputy.state(), self.socket_inode()?);
        let Some(position) = state.sockets.position(inode) else {
            let has = |end| state.sockets.name(inode, end).is_some();
            return if has(End::Near) && !has(End::Far) { Ok(DONE) } else { Err(Errno::INVAL) };
        };
        let Held { family, is_bound, .. } = state.sockets.held[position];
        if !is_bound {
            // The kernel would choose a port on every interface. For a Unix socket this fails, as it should.
            let mut any = vec![0; if family == AddressFamily::INET { 16 } else { 28 }];
            any[..2].copy_from_slice(&family.as_raw().to_ne_bytes());
            self.bind_held(state, inode, any)?;
        }
        rustix::net::listen(&state.sockets.held[position].socket, self.int(1))?;
        state.sockets.held.remove(position);
        Ok(DONE)
    }

    pub fn connect(&self) -> Outcome {
        let (state, inode) = (&mut *self.deputy.state(), self.socket_inode()?);
        let position = state.sockets.position(inode).ok_or(Errno::ISCONN)?;
        let Held { socket, family, .. } = state.sockets.held.remove(position).ok_or(Errno::ISCONN)?;
        let asked = self.address_bytes();
        let destination =
            asked.as_ref().map_err(|error| *error).and_then(|it| self.destination(state, parse(it)?));
        Ok(Answer::Later(Box::new(move |caller| {
            let connected = destination.and_then(|destination| match destination {
                Destination::File(file) => {
                    rustix::net::connect(&socket, &SocketAddrUnix::new(handle::path_of(&file))?)
                }
                Destination::Abstract(name) => rustix::net::connect(&socket, &name),
                Destination::Inside(address) => {
                    rustix::net::connect(&socket, &reachable(&socket, family, address))
                }
                Destination::Outside(address) => {
                    let door = Passage::ask(&caller.deputy.passages, address, caller.thread, socket.as_fd())?;
                    rustix::net::connect(&socket, &reachable(&socket, family, door))
                }
            });
            let sockets = &mut caller.deputy.state().sockets;
            match connected {
                Ok(()) | Err(Errno::INPROGRESS) => sockets.remember(inode, End::Far, asked?),
                // The command may try again.
                Err(_) => sockets.held.push_back(Held {
                    socket,
                    inode,
                    family,
                    is_bound: false,
                    is_for_datagrams: false,
                }),
            }
            connected.map(|()| DONE)
        })))
    }

    fn destination(&self, state: &State, address: Address) -> Result<Destination> {
        match address {
            Address::Abstract(name) => state.sockets.private_name(&name).map(Destination::Abstract),
            Address::Internet(address) => {
                let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
                let inside = is_local.then(|| state.sockets.loopback.server(address)).flatten();
                Ok(inside.map_or(Destination::Outside(address), Destination::Inside))
            }
            Address::File(path) => {
                let file = self.find(&Named { folder: libc::AT_FDCWD, path }, 0)?;
                let is_granted =
                    state.areas.around(&file.path).is_some_and(|(_, area)| *area == Area::Socket);
                if is_granted
                    || state.sockets.files.get(&(file.status.st_dev, file.status.st_ino))
                        == Some(&birth(&file.handle))
                {
                    return Ok(Destination::File(file.handle));
                }
                // To a program that clears away a dead server's socket, a host's looks like one.
                self.deputy.may_read(state, &file).and(Err(Errno::CONNREFUSED))
            }
        }
    }

    /// A command is told the address that it asked for.
    pub fn tell_name(&self, end: End) -> Outcome {
        let inode = self.socket_inode()?;
        let Some(name) = self.deputy.state().sockets.name(inode, end).map(<[u8]>::to_vec) else {
            return Ok(Answer::GoOn);
        };
        let room = u32::from_ne_bytes(self.bytes(2, 4)?.try_into().map_err(|_| Errno::FAULT)?);
        self.write(1, &name[..name.len().min(room as usize)])?;
        self.write(2, &(name.len() as u32).to_ne_bytes()).map(|()| DONE)
    }

    fn socket_inode(&self) -> Result<u64> {
        let status = rustix::fs::fstat(self.descriptor(self.int(0))?)?;
        rustix::fs::FileType::from_raw_mode(status.st_mode)
            .is_socket()
            .then_some(status.st_ino)
            .ok_or(Errno::NOTSOCK)
    }

    fn address_bytes(&self) -> Result<Vec<u8>> {
        self.bytes(1, Some(self.int(2) as usize).filter(|it| *it <= MAX_ADDRESS_BYTES).ok_or(Errno::INVAL)?)
    }
}

enum Destination {
    File(OwnedFd),
    Abstract(SocketAddrUnix),
    Inside(SocketAddr),
    Outside(SocketAddr),
}

fn parse(address: &[u8]) -> Result<Address> {
    let (family, rest) = address.split_first_chunk().ok_or(Errno::INVAL)?;
    match (i32::from(u16::from_ne_bytes(*family)), rest) {
        (libc::AF_UNIX, []) => Err(Errno::INVAL),
        (libc::AF_UNIX, [0, name @ ..]) => Ok(Address::Abstract(name.to_vec())),
        (libc::AF_UNIX, path) => Ok(Address::File(
            OsStr::from_bytes(&path[..memchr::memchr(0, path).unwrap_or(path.len())]).into(),
        )),
        _ => broker::internet_address(address).map(Address::Internet).ok_or(Errno::AFNOSUPPORT),
    }
}

/// The realm's addresses are all IPv4 ones, which an IPv6 socket reaches in their mapped form.
fn reachable(socket: &OwnedFd, family: AddressFamily, address: SocketAddr) -> SocketAddr {
    let mapped = |ip: Ipv4Addr| -> Ipv6Addr {
        // It fails for a socket that is bound, which has been through here.
        let _ = sockopt::set_ipv6_v6only(socket, false);
        ip.to_ipv6_mapped()
    };
    match address.ip() {
        IpAddr::V4(ip) if family == AddressFamily::INET6 => (mapped(ip), address.port()).into(),
        _ => address,
    }
}

fn birth(file: &OwnedFd) -> Option<std::time::SystemTime> {
    handle::path_of(file).metadata().ok()?.created().ok()
}
