//! Makes a port of the sandbox reachable on the host's loopback.

use std::collections::hash_map::Entry;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::dial::LOOPBACKS;
use super::{Egress, Network, relay_all};
use crate::policy::grants::{Grants, Kind};

impl Egress {
    pub(super) fn publish(self: &Rc<Self>, grants: &Grants) -> io::Result<()> {
        let ports: Vec<u16> = grants.values(Kind::Port).filter_map(|port| port.parse().ok()).collect();
        let mut published = self.published.borrow_mut();
        published.retain(|port, _| ports.contains(port));
        let mut result = Ok(());
        for port in ports {
            if let Entry::Vacant(vacant) = published.entry(port) {
                let listening = self.listen(port).map(|tasks| _ = vacant.insert(tasks));
                result = result.and(
                    listening
                        .map_err(|error| io::Error::other(format!("port {port} is not published: {error}"))),
                );
            }
        }
        result
    }

    /// A host without IPv6 gets the first listener alone.
    fn listen(self: &Rc<Self>, port: u16) -> io::Result<JoinSet<()>> {
        let [ipv4, ipv6] = LOOPBACKS.map(|ip| {
            let listener = std::net::TcpListener::bind((ip, port))?;
            listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
        });
        let mut tasks = JoinSet::new();
        for listener in [ipv4?].into_iter().chain(ipv6) {
            let egress = Rc::clone(self);
            tasks.spawn_local(relay_all(listener, move || Rc::clone(&egress).connect_inside(port)));
        }
        Ok(tasks)
    }

    /// A server that binds `localhost` gets whichever loopback its runtime prefers.
    async fn connect_inside(self: Rc<Self>, port: u16) -> io::Result<TcpStream> {
        if let Network::Shared { loopback, .. } = &self.network {
            let server = loopback.server((LOOPBACKS[0], port).into());
            return TcpStream::connect(server.ok_or(io::ErrorKind::ConnectionRefused)?).await;
        }
        let connect = async |ip: IpAddr| {
            let address = SocketAddr::new(ip, port);
            // The port is also granted outwards, and the connection would go round for ever.
            if self.doors.borrow().contains_key(&(address, None)) {
                return Err(io::ErrorKind::ConnectionRefused.into());
            }
            self.socket_inside(ip).await?.connect(address).await
        };
        match connect(LOOPBACKS[0]).await {
            Err(_) => connect(LOOPBACKS[1]).await,
            connected => connected,
        }
    }
}
