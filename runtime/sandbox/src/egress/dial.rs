//! Connects, on the host, to a destination that is granted.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use base64::Engine;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::policy::destination::{LOCALHOST, Reach};
use crate::policy::environment::Environment;

const PATIENCE_PER_ADDRESS: Duration = Duration::from_secs(10);
const MAX_PROXY_ANSWER_BYTES: usize = 16 << 10;

pub(super) const LOOPBACKS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// The user's own proxy. Its login stays in the realm process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Upstream {
    for_http: Option<String>,
    for_others: Option<String>,
    exceptions: String,
}

impl Upstream {
    pub fn of(variables: &Environment) -> Self {
        let get = |name: &str| {
            let values =
                [name.to_owned(), name.to_uppercase()].map(|name| variables.get(std::ffi::OsStr::new(&name)));
            values
                .into_iter()
                .flatten()
                .find_map(|value| value.to_str().filter(|it| !it.is_empty()).map(str::to_owned))
        };
        let (http, https, all) = (get("http_proxy"), get("https_proxy"), get("all_proxy"));
        Self {
            for_http: http.clone().or(all.clone()),
            for_others: https.or(all).or(http),
            exceptions: get("no_proxy").unwrap_or_default(),
        }
    }

    fn proxy_for(&self, host: &str, port: u16) -> Option<&str> {
        let excepts = |entry: &str| {
            let entry = entry.trim().to_ascii_lowercase();
            let domain =
                entry.strip_suffix(&format!(":{port}")).unwrap_or(&entry).trim_start_matches(['*', '.']);
            entry == "*"
                || host == domain
                || host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
        };
        let proxy = if port == 80 { &self.for_http } else { &self.for_others };
        proxy.as_deref().filter(|_| host != LOCALHOST && !self.exceptions.split(',').any(excepts))
    }
}

/// It connects to the very address that it checked, so a name that changes meanwhile gains nothing. An address
/// out of reach gives `PermissionDenied`.
pub(super) async fn dial(host: &str, port: u16, reach: Reach, upstream: &Upstream) -> io::Result<TcpStream> {
    let found: io::Result<Vec<_>> = match host {
        LOCALHOST => Ok(LOOPBACKS.map(|ip| SocketAddr::new(ip, port)).into()),
        _ => tokio::net::lookup_host((host, port)).await.map(Iterator::collect),
    };
    let is_in_reach = |address: &SocketAddr| reach.includes(address.ip());
    if let Some(proxy) = upstream.proxy_for(host, port) {
        // Behind a proxy, names often do not resolve here. The proxy then has the last word.
        let allowed = found.unwrap_or_default().iter().all(is_in_reach);
        return if allowed {
            tunnel(proxy, host, port).await
        } else {
            Err(io::ErrorKind::PermissionDenied.into())
        };
    }
    let mut failure = io::ErrorKind::PermissionDenied.into();
    for address in found?.into_iter().filter(is_in_reach) {
        match tokio::time::timeout(PATIENCE_PER_ADDRESS, TcpStream::connect(address))
            .await
            .unwrap_or_else(|late| Err(late.into()))
        {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

async fn tunnel(proxy: &str, host: &str, port: u16) -> io::Result<TcpStream> {
    let address = proxy.strip_prefix("http://").unwrap_or(proxy);
    if address.contains("://") {
        return Err(io::Error::other("the upstream proxy must be an http:// one"));
    }
    let (login, address) =
        address.trim_end_matches('/').rsplit_once('@').unwrap_or(("", address.trim_end_matches('/')));
    let mut stream = if address.contains(':') {
        TcpStream::connect(address).await
    } else {
        TcpStream::connect((address, 80)).await
    }?;
    let mut request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n");
    if !login.is_empty() {
        let login: Vec<u8> = percent_encoding::percent_decode_str(login).collect();
        request +=
            &format!("Proxy-Authorization: Basic {}\r\n", base64::prelude::BASE64_STANDARD.encode(login));
    }
    stream.write_all((request + "\r\n").as_bytes()).await?;
    // Byte by byte, because what follows the answer is the server's.
    let mut answer = Vec::new();
    while !answer.ends_with(b"\r\n\r\n") && answer.len() < MAX_PROXY_ANSWER_BYTES {
        answer.push(stream.read_u8().await?);
    }
    match String::from_utf8_lossy(&answer)
        .split_whitespace()
        .nth(1)
        .and_then(|status| status.parse::<u16>().ok())
    {
        Some(200..300) => Ok(stream),
        status => {
            Err(io::Error::other(format!("the upstream proxy answered {}", status.unwrap_or_default())))
        }
    }
}
