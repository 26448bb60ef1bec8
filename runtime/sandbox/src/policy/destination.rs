//! Which network destinations a grant opens.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

const PRESETS: &[(&str, &[&str])] = &[
    ("crates", &["crates.io", "index.crates.io", "static.crates.io"]),
    ("npm", &["registry.npmjs.org", "registry.yarnpkg.com"]),
    ("pypi", &["pypi.org", "files.pythonhosted.org"]),
    ("go", &["proxy.golang.org", "sum.golang.org"]),
    (
        "maven",
        &["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"],
    ),
    ("rubygems", &["rubygems.org", "index.rubygems.org"]),
    ("github", &["github.com", "api.github.com", "codeload.github.com", "*.githubusercontent.com"]),
];

/// Every preset but `github`.
const REGISTRIES: &str = "registries";

/// Cloud metadata services that are not link-local.
const METADATA: [IpAddr; 3] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

pub const LOCALHOST: &str = "localhost";

/// A name, `*.` and a name, or an IPv4 address, in lower case. With no port it stands for all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub host: String,
    pub port: Option<u16>,
}

/// How far a grant reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// A wildcard: whoever controls one name beneath it must not be able to point it into the user's network.
    Public,
    Private,
}

impl Destination {
    /// What the value of a `net` grant stands for.
    pub fn expand(value: &str) -> Result<Vec<Self>, String> {
        let is_meant = |name: &str| {
            name.eq_ignore_ascii_case(value) || value.eq_ignore_ascii_case(REGISTRIES) && name != "github"
        };
        let hosts = PRESETS.iter().filter(|(name, _)| is_meant(name)).flat_map(|(_, hosts)| *hosts);
        let preset: Vec<_> = hosts.map(|host| Self { host: (*host).into(), port: Some(443) }).collect();
        if preset.is_empty() { Ok(vec![value.parse()?]) } else { Ok(preset) }
    }

    /// The smallest preset with this host, which also has the other hosts that its clients go on to.
    pub fn preset_with(host: &str) -> Option<&'static str> {
        PRESETS.iter().find(|(name, hosts)| *name != "github" && hosts.contains(&host)).map(|(name, _)| *name)
    }

    /// With no port, whether any port of the host is open.
    pub fn opens(&self, host: &str, port: Option<u16>) -> Option<Reach> {
        if self.port.zip(port).is_some_and(|(granted, asked)| granted != asked) {
            return None;
        }
        match self.host.strip_prefix('*') {
            Some(ending) => {
                (host.ends_with(ending) && host.parse::<IpAddr>().is_err()).then_some(Reach::Public)
            }
            None => (self.host == host).then_some(Reach::Private),
        }
    }
}

impl FromStr for Destination {
    type Err = String;

    /// Also takes a URL, since that is what people have at hand.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase().replace("[::1]", LOCALHOST);
        let (scheme, rest) = lower.split_once("://").unwrap_or(("", &lower));
        let authority = if scheme.is_empty() {
            rest.trim_end_matches('/')
        } else {
            rest.split('/').next().unwrap_or_default()
        };
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) => (
                host,
                Some(port.parse().ok().filter(|port| *port > 0).ok_or("the port must be from 1 to 65535")?),
            ),
            None => (
                authority,
                [("https", 443), ("http", 80)]
                    .into_iter()
                    .find(|(it, _)| *it == scheme)
                    .map(|(_, port)| port),
            ),
        };
        let host = host.strip_suffix('.').unwrap_or(host);
        let address = host.parse::<Ipv4Addr>().ok();
        let host = if address.is_some_and(|it| it.is_loopback()) { LOCALHOST } else { host };
        if !is_host_name(host.strip_prefix("*.").unwrap_or(host)) {
            Err("give a host name, `*.` and a name, or an IPv4 address, with or without `:PORT`, or a preset"
                .into())
        } else if host == LOCALHOST && port.is_none() {
            Err("the host's loopback is opened one port at a time, as in `localhost:5432`".into())
        } else if address.is_some_and(|it| !Reach::Private.includes(it.into())) {
            Err("link-local and cloud metadata addresses are never opened".into())
        } else {
            Ok(Self { host: host.into(), port })
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host)?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))
    }
}

pub(crate) fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
    };
    name.len() <= 253 && !name.starts_with('-') && name.split('.').all(is_label)
}

impl Reach {
    /// Whether a granted name may lead to this address.
    pub fn includes(self, address: IpAddr) -> bool {
        let address = match address {
            IpAddr::V6(v6) => embedded_ipv4(v6).map_or(address, IpAddr::V4),
            IpAddr::V4(_) => address,
        };
        let (is_link_local, is_private) = match address {
            IpAddr::V4(v4) => {
                let is_special = matches!(
                    v4.octets(),
                    [0 | 240.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
                );
                (v4.is_link_local(), v4.is_private() || is_special)
            }
            // Only 2000::/3 is global.
            IpAddr::V6(v6) => (v6.is_unicast_link_local(), v6.segments()[0] >> 13 != 1),
        };
        let is_never = is_link_local
            || address.is_unspecified()
            || address.is_multicast()
            || METADATA.contains(&address);
        !is_never && (self == Self::Private || !is_private && !address.is_loopback())
    }
}

/// Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
fn embedded_ipv4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_never_reaches_a_private_address_and_nothing_a_link_local_one() {
        let public = ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"];
        let private = [
            "10.0.0.1",
            "172.16.0.1",
            "192.168.1.1",
            "127.0.0.1",
            "100.64.0.1",
            "::1",
            "fd12::1",
            "::ffff:10.0.0.1",
            "2002:a00:1::",
        ];
        let never = [
            "169.254.169.254",
            "fe80::1",
            "::ffff:169.254.169.254",
            "64:ff9b::a9fe:a9fe",
            "fd00:ec2::254",
            "0.0.0.0",
            "224.0.0.1",
        ];
        for (addresses, expected) in
            [(&public[..], [true, true]), (&private, [false, true]), (&never, [false, false])]
        {
            for address in addresses {
                assert_eq!(
                    [Reach::Public, Reach::Private].map(|it| it.includes(address.parse().unwrap())),
                    expected,
                    "{address}"
                );
            }
        }
    }

    #[test]
    fn a_grant_opens_only_what_it_names() {
        let opens = |grant: &str, host, port| grant.parse::<Destination>().unwrap().opens(host, Some(port));
        assert_eq!(opens("Example.TEST.", "example.test", 22), Some(Reach::Private));
        assert_eq!(opens("*.example.test:443", "a.b.example.test", 443), Some(Reach::Public));
        assert_eq!(opens("https://example.test/a:b", "example.test", 80), None);
        for host in ["example.test", "badexample.test", "a.example.test.evil"] {
            assert_eq!(opens("*.example.test", host, 443), None);
        }
        for refused in [
            "*",
            "",
            "a b",
            "a:0",
            "localhost",
            "127.0.0.1",
            "169.254.169.254",
            "u:p@example.test",
            "10.0.0.0/8",
        ] {
            assert!(refused.parse::<Destination>().is_err(), "{refused}");
        }
    }
}
