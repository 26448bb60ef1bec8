//! Carries granted connections out of the sandbox, and published ports in.
//!
//! A granted name resolves, inside, to an address of its own. When a command connects there, a listener is put in
//! its way, and what that accepts is relayed. So clients need to know of no proxy.

mod dial;
mod dns;
mod publish;
mod shared;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;

use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use tokio::task::{AbortHandle, JoinSet, spawn_local};

pub use self::dial::Upstream;
pub(crate) use self::shared::{Loopback, Passage, RESOLVER_SETTINGS};
use crate::inside::Order;
use crate::policy::destination::{self, LOCALHOST, Reach};
use crate::policy::grants::{Grant, Grants, Kind};
use crate::sandbox::Supervisor;
use crate::{Denial, sys};

/// Where the sandbox's `resolv.conf` points.
pub(crate) const RESOLVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 53)), 53);
/// Names get their addresses from 198.18.0.0/15, which is set aside for benchmarks and so is nobody's.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const MAX_NAMES: usize = 4096;
const RELAY_BUFFER_BYTES: usize = 256 << 10;

type Witness = Box<dyn Fn(&str, u16, Option<&io::Error>)>;

pub(crate) struct Egress {
    pub upstream: RefCell<Upstream>,
    pub witness: RefCell<Option<Witness>>,
    supervisor: Rc<Supervisor>,
    network: Network,
    grants: RefCell<Grants>,
    /// A name's position gives its address.
    names: RefCell<Vec<String>>,
    local_addresses: RefCell<BTreeSet<Ipv4Addr>>,
    doors: RefCell<HashMap<(SocketAddr, Option<tokio::task::Id>), Door>>,
    published: RefCell<HashMap<u16, JoinSet<()>>>,
    /// The thread that most likely asks the next question, since it has just connected to the resolver.
    asker: Cell<Option<i32>>,
}

pub(crate) enum Network {
    /// A namespace, with the resolver's socket in it.
    Private(UdpSocket),
    /// The host's, with the file in which granted names are listed.
    Shared { loopback: Loopback, hosts: std::path::PathBuf },
}

impl Network {
    pub fn private(resolver: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&resolver, true)?;
        UdpSocket::from_std(resolver.into()).map(Self::Private)
    }
}

/// A listener inside, with the connections that came through it.
struct Door {
    host: String,
    reach: Reach,
    task: AbortHandle,
}

impl Egress {
    pub fn start(supervisor: Rc<Supervisor>, network: Network) -> Rc<Self> {
        let egress = Rc::new(Self {
            upstream: RefCell::default(),
            witness: RefCell::default(),
            supervisor,
            network,
            grants: RefCell::default(),
            names: RefCell::default(),
            local_addresses: RefCell::default(),
            doors: RefCell::default(),
            published: RefCell::default(),
            asker: Cell::new(None),
        });
        spawn_local(Rc::clone(&egress).resolve_names());
        egress
    }

    /// A revocation also cuts the connections that are open. Returns what could not be published.
    pub fn apply(self: &Rc<Self>, grants: &Grants) -> io::Result<()> {
        self.grants.replace(grants.clone());
        let mut doors = self.doors.borrow_mut();
        let closed = doors.extract_if(|(address, _), door| {
            grants.reach(&door.host, Some(address.port())) != Some(door.reach)
        });
        closed.for_each(|(_, door)| door.task.abort());
        self.list_hosts(grants).and(self.publish(grants))
    }

    /// Called while a command's `connect` waits. Whatever happens here, the kernel then decides.
    pub async fn before_connect(self: &Rc<Self>, address: SocketAddr, thread: i32) {
        if address == RESOLVER {
            return self.asker.set(Some(thread));
        }
        // The C library connects to port 0 to sort a name's addresses.
        if address.port() != 0
            && !self.doors.borrow().contains_key(&(address, None))
            && let Some((host, reach)) = self.judge(address, thread)
        {
            // It fails where a command's own server has the port, which is then the one meant.
            let _ = self.open_door(address, host, reach).await;
        }
    }

    fn host_at(&self, address: SocketAddr) -> String {
        if address.ip().is_loopback() || address.ip().is_unspecified() {
            return LOCALHOST.into();
        }
        self.name_at(address.ip()).unwrap_or_else(|| address.ip().to_string())
    }

    /// The host that an address stands for, if it is granted.
    fn judge(&self, address: SocketAddr, thread: i32) -> Option<(String, Reach)> {
        let host = self.host_at(address);
        match self.grants.borrow().check_destination(&host, Some(address.port())) {
            Ok(reach) => return Some((host, reach)),
            // Programs connect a datagram socket to some public address to learn their own.
            Err(_) if host == LOCALHOST || address.is_ipv6() || [53, 65535].contains(&address.port()) => {}
            Err(denial) => self.supervisor.deny(Some(thread), denial),
        }
        None
    }

    async fn resolve_names(self: Rc<Self>) {
        let Network::Private(resolver) = &self.network else { return };
        let mut packet = [0; 512];
        while let Ok((length, asker)) = resolver.recv_from(&mut packet).await {
            let Some(question) = dns::Question::parse(&packet[..length]) else { continue };
            let answer = question.answer(self.address_of(&question.name));
            // The asker may have given up.
            let _ = resolver.send_to(&answer, asker).await;
        }
    }

    /// Asks nobody outside, whether or not the name is granted.
    fn address_of(&self, name: &str) -> Option<Ipv4Addr> {
        if name.ends_with(".localhost") {
            return Some(Ipv4Addr::LOCALHOST);
        }
        if !destination::is_host_name(name) || name.ends_with(".arpa") {
            return None;
        }
        self.grants
            .borrow()
            .check_destination(name, None)
            .map_err(|denial| self.supervisor.deny(self.asker.get(), denial))
            .ok()?;
        let mut names = self.names.borrow_mut();
        let index = names.iter().position(|known| known == name).unwrap_or(names.len());
        if index == names.len() {
            names.extend((index < MAX_NAMES).then(|| name.to_owned()));
        }
        (index < names.len()).then(|| Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + index as u32))
    }

    fn name_at(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        self.names.borrow().get(address.to_bits().checked_sub(FIRST_ADDRESS.to_bits())? as usize).cloned()
    }

    async fn open_door(self: &Rc<Self>, address: SocketAddr, host: String, reach: Reach) -> io::Result<()> {
        if let IpAddr::V4(ip) = address.ip()
            && host != LOCALHOST
            && let Network::Private(resolver) = &self.network
            && let mut local = self.local_addresses.borrow_mut()
            && local.insert(ip)
        {
            sys::add_loopback_address(resolver.as_fd(), local.len(), ip)?;
        }
        let socket = self.socket_inside(address.ip()).await?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let (egress, name) = (Rc::clone(self), host.clone());
        let dial = move || Rc::clone(&egress).dial(name.clone(), address.port(), reach);
        let task = spawn_local(relay_all(socket.listen(1024)?, dial)).abort_handle();
        self.doors.borrow_mut().insert((address, None), Door { host, reach, task });
        Ok(())
    }

    async fn dial(self: Rc<Self>, host: String, port: u16, reach: Reach) -> io::Result<TcpStream> {
        let upstream = self.upstream.borrow().clone();
        let dialled = dial::dial(&host, port, reach, &upstream).await;
        self.witness.borrow().iter().for_each(|witness| witness(&host, port, dialled.as_ref().err()));
        dialled.inspect_err(|error| {
            let (rule, grant) = match (error.kind(), reach) {
                (io::ErrorKind::PermissionDenied, Reach::Public) => (
                    "a wildcard does not reach a private address".into(),
                    Some(Grant::new(Kind::Net, format!("{host}:{port}"))),
                ),
                (io::ErrorKind::PermissionDenied, Reach::Private) => {
                    ("link-local and cloud metadata addresses are never opened".into(), None)
                }
                _ => (format!("it is granted, but the host could not connect either: {error}"), None),
            };
            self.supervisor.deny(None, Denial::new(format!("connecting to {host}:{port}"), rule, grant));
        })
    }

    /// A socket belongs to the network in which it was made, whoever holds it.
    async fn socket_inside(&self, address: IpAddr) -> io::Result<TcpSocket> {
        let (_, mut made) =
            self.supervisor.order(&Order::NewSocket { is_ipv6: address.is_ipv6() }, None).await?;
        let socket = made.pop().ok_or(io::ErrorKind::InvalidData)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        Ok(TcpSocket::from_std_stream(socket.into()))
    }
}

/// Dropping it cuts all of its connections.
async fn relay_all<Dialled>(listener: TcpListener, dial: impl Fn() -> Dialled)
where
    Dialled: Future<Output = io::Result<TcpStream>> + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((near, _)) => drop(connections.spawn_local(relay(near, dial()))),
            // Out of descriptors, most likely.
            Err(_) => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn relay(mut near: TcpStream, far: impl Future<Output = io::Result<TcpStream>>) {
    let relayed = async {
        let mut far = far.await?;
        near.set_nodelay(true).and(far.set_nodelay(true))?;
        tokio::io::copy_bidirectional_with_sizes(&mut near, &mut far, RELAY_BUFFER_BYTES, RELAY_BUFFER_BYTES)
            .await
    };
    if relayed.await.is_err() {
        // A reset, so that a broken download cannot pass for a whole one.
        let _ = rustix::net::sockopt::set_socket_linger(&near, Some(std::time::Duration::ZERO));
    }
}
