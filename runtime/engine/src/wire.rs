//! What sessions and the realm process say to each other.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use realm_sandbox::environment::Environment;
use realm_sandbox::{Command, Denial, Layout, Limits, SetupError, SpawnError, Strength, Upstream, path_of};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

/// The number after the plus rises with every change to the messages below [`Greeting`].
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+3");

pub const SOCKET_NAME: &str = "control.sock";

/// The first message on a connection. It and [`Greeting`] keep their shape in every release.
#[derive(Serialize, Deserialize)]
pub enum Opening {
    /// A [`Hello`] follows.
    Attach { version: String },
    /// End the realm. The connection closes when nothing of it is left.
    Down,
}

#[derive(Serialize, Deserialize)]
pub enum Greeting {
    /// A [`Notice`] follows.
    Welcome,
    /// This process is leaving, or another holds the workspace. Connect anew.
    TryAgain,
    /// A realm of this other version is in use.
    OtherVersion(String),
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub layout: Layout,
    pub env: Environment,
    pub upstream: Upstream,
}

#[derive(Serialize, Deserialize)]
pub enum Notice {
    /// The sandbox is up and self-tested. Attached to the first: its `/dev/pts`.
    Health {
        strength: Strength,
        since: Timestamp,
    },
    Failed(SetupError),
    /// The user took the realm down.
    Stopped,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The session took the realm in time. One that nobody took ends with its last client.
    Accept,
    /// Stay up until `realm down`.
    Pin,
    /// Attached: a socket that gets a `Result<(), String>` once the stored grants are in force.
    Reload,
    /// Attached: a socket on which a [`Job`] arrives. Closing that socket kills the command.
    Exec,
    /// Attached: a pipe that a process still writes to, and the file, if any, that gets up to `limit` bytes of it.
    Relay { limit: u64 },
}

/// Attached: the command's three standard streams. Answered with one [`Ending`] and its [`Aftermath`].
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub command: Command,
    pub timeout: Option<Duration>,
    pub limits: Limits,
    pub in_background: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Interrupt {
    Signal(i32),
    Kill,
}

#[derive(Serialize, Deserialize)]
pub enum Ending {
    Exited(u8),
    InBackground { pid: i32 },
    TimedOut,
    NotStarted(SpawnError),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Aftermath {
    pub denials: Vec<Denial>,
    /// Paths that the command tried to write, and that the sandbox may have refused.
    pub attempts: Vec<OsString>,
    /// The limit that ended it.
    pub excess: Option<String>,
}

/// Names the socket through a handle on its folder, since a socket's path may have only 107 bytes.
pub fn at_socket<T>(layout: &Layout, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = rustix::fs::open(&layout.own, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    act(&path_of(&folder).join(SOCKET_NAME))
}
