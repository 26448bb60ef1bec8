//! What sessions and the realm process say to each other.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use realm_core::Refusal;
use realm_history::{Call, Ended};
use realm_sandbox::environment::Environment;
use realm_sandbox::{Command, Denial, Layout, Limits, SetupError, SpawnError, Strength, Upstream};
use serde::{Deserialize, Serialize};

/// The number after the plus rises with every change to the messages below [`Greeting`].
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+4");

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
        checkpoints: Standing,
    },
    Failed(SetupError),
    /// The user took the realm down.
    Stopped,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// Why the last checkpoint failed.
    pub failure: Option<String>,
    /// While the first checkpoint is taken, how many files it has seen.
    pub progress: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The session took the realm in time. One that nobody took ends with its last client.
    Accept,
    /// Stay up until `realm down`.
    Pin,
    /// Attached: a socket that gets a `Result<(), String>` once the stored grants are in force.
    Reload,
    /// Attached: a socket on which a [`Job`] arrives, now or later. Closing that socket kills the command.
    Exec,
    /// Attached: a socket for a change that the session makes. On it, the call and whether it is warned are
    /// answered with its step once the checkpoint stands, and its result with [`Recorded`].
    Span,
    /// Attached: a socket on which an undo and its call are answered with the reply.
    Undo,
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
    /// For the history.
    pub call: Call,
    /// It goes ahead even with no checkpoint.
    pub is_warned: bool,
    /// It runs beside the host's calls, so changes are laid to those.
    pub serves_host: bool,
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
    Refused(Refusal),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Aftermath {
    pub denials: Vec<Denial>,
    /// Paths that the command tried to write, and that the sandbox may have refused.
    pub attempts: Vec<OsString>,
    /// The limit that ended it.
    pub excess: Option<String>,
    pub recorded: Recorded,
}

/// What the history has to say of a call that has ended.
#[derive(Default, Serialize, Deserialize)]
pub struct Recorded {
    pub step: Option<u64>,
    pub not_undoable: Vec<String>,
    pub note: Option<String>,
    /// For the project's rules: the files that it changed.
    pub changes: Vec<realm_history::Change>,
}

impl Recorded {
    const MAX_CHANGES: usize = 5000;
    const MAX_NAMES: usize = 10;

    /// A build that fills its own folder is routine, so only a loss gets a note.
    pub fn new(step: u64, Ended { mut left_out, mut lost, mut changes }: Ended) -> Self {
        changes.retain(|it| {
            it.after.or(it.before).is_some_and(|it| !it.is_folder()) && !it.path.starts_with(".git")
        });
        changes.truncate(Self::MAX_CHANGES);
        left_out.truncate(Self::MAX_NAMES);
        lost.truncate(Self::MAX_NAMES);
        let note = format!("undo cannot bring back {}, which checkpoints leave out.", lost.join(", "));
        Self { step: Some(step), not_undoable: left_out, note: (!lost.is_empty()).then_some(note), changes }
    }
}

pub fn socket(layout: &Layout) -> PathBuf {
    layout.own.join("control.sock")
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::net::UnixStream;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use realm_sandbox::Channel;
    use serde::de::DeserializeOwned;

    use super::*;

    /// The message's length when it is sent on again, if the bytes are one.
    fn decode<T: Serialize + DeserializeOwned>(length: u32, body: &[u8]) -> Option<usize> {
        let (mut near, far) = UnixStream::pair().unwrap();
        near.write_all(&[&length.to_le_bytes()[..], &[0], body].concat()).unwrap();
        near.shutdown(std::net::Shutdown::Write).unwrap();
        let mut channel = Channel::new(far);
        let (message, _): (T, _) = channel.receive().ok()?;
        channel.send(&message, &[]).unwrap();
        Some(rustix::io::ioctl_fionread(&near).unwrap() as usize - 5)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn stray_bytes_never_make_a_message_larger_than_themselves(
            body in prop::collection::vec(prop_oneof![8 => 0..3u8, 1 => any::<u8>()], 0..64),
            claimed in prop::option::weighted(0.1, any::<u32>()),
        ) {
            let decoders = [decode::<Opening>, decode::<Hello>, decode::<Notice>, decode::<Request>, decode::<Job>, decode::<(Ending, Aftermath)>];
            for decode in decoders {
                prop_assert!(decode(claimed.unwrap_or(body.len() as u32), &body).is_none_or(|length| length <= body.len()));
            }
        }
    }
}
