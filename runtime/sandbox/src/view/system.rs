//! The system's part of the view.

use std::path::{Path, PathBuf};

use super::{RUN_FOLDER, Source, View};
use crate::egress::RESOLVER;

/// Programs, libraries and their settings. `/run`, `/srv`, `/mnt` and most of `/var` hold sockets and
/// other people's data, and stay out.
#[rustfmt::skip]
const SHOWN: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap", "/nix/store",
    "/gnu/store", "/home/linuxbrew/.linuxbrew", "/var/cache/fontconfig", "/var/lib/alternatives",
    "/var/lib/ca-certificates", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/texmf",
];

const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom", "tty"];

const LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/var/run", "/run"),
];

/// File modes keep these from an ordinary user, but not from root or a member of the right group.
#[rustfmt::skip]
const SECRETS: &[&str] = &[
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/security/opasswd", "/etc/krb5.keytab",
    "/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssl/private", "/etc/pki/tls/private", "/etc/letsencrypt", "/etc/wireguard", "/etc/kubernetes",
    "/etc/NetworkManager/system-connections", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
];

const SETTINGS: &[&str] = &["/etc/environment", "/etc/gitconfig", "/etc/npmrc", "/etc/pip.conf"];

pub(super) fn secrets() -> impl Iterator<Item = PathBuf> {
    let is_readable = |path: &&&str| rustix::fs::access(**path, rustix::fs::Access::READ_OK).is_ok();
    SECRETS.iter().filter(is_readable).map(PathBuf::from)
}

pub(crate) fn local_hosts() -> String {
    format!(
        "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 {}\n",
        rustix::system::uname().nodename().to_string_lossy()
    )
}

impl View {
    pub(super) fn add_system(&mut self) {
        for path in SHOWN.iter().map(Path::new) {
            match path.read_link() {
                Ok(target) if self.reveals(&Path::new("/").join(&target)) => {
                    self.add(path, Source::Link(target))
                }
                _ => self.show(path),
            }
        }
        for path in SETTINGS {
            self.show_settings(Path::new(path));
        }
        // Names mean inside what the realm's resolver says, and nothing that the host has set up.
        let resolver = format!("nameserver {}\n", RESOLVER.ip());
        for (path, text) in [("/etc/hosts", local_hosts()), ("/etc/resolv.conf", resolver)] {
            if Path::new(path).symlink_metadata().is_ok() {
                self.add_settings(Path::new(path), text);
            }
        }
        for name in DEVICES {
            self.add(Path::new("/dev").join(name), Source::Device);
        }
        for (path, target) in LINKS {
            self.add(path, Source::Link(target.into()));
        }
        self.add("/dev/pts", Source::Terminals);
        self.add("/dev/shm", Source::SharedMemory);
        self.add("/proc", Source::Processes);
        self.add("/tmp", Source::Own(self.layout.temp()));
        self.add("/var/tmp", Source::Own(self.layout.lasting_temp()));
        self.add(RUN_FOLDER, Source::Shown { from: self.layout.run(), identity: (0, 0) });
    }
}
