//! The code that runs inside the namespaces, and its messages to and from the realm process.

mod keeper;
pub(crate) mod nursery;
pub(crate) mod self_test;
pub(crate) mod supervisor;
pub(crate) mod sweep;
mod understudy;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::mounts::Mount;
use crate::{Gap, SetupError, SpawnError};

/// The first message to the supervisor, sent once its ids are mapped. The answer is a [`Tested`]. Attached to that: the
/// user and mount namespaces, the root, `/dev/pts`, the resolver's socket, the broker's listener if there is one, and
/// the caches' handles.
#[derive(Serialize, Deserialize)]
pub(crate) struct Blueprint {
    pub mounts: Vec<Mount>,
    #[serde(with = "crate::os_path")]
    pub workspace: PathBuf,
    pub canary: self_test::Canary,
    pub landlock_abi: u8,
}

/// The first message where there are no namespaces. The first answer carries the deputy's listener, if there is one,
/// and the second is a [`Tested`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub canary: self_test::Canary,
    /// For Landlock, if there is to be no deputy.
    pub rules: Vec<(OsString, bool)>,
    pub landlock_abi: u8,
    /// The launcher's limit on open files.
    pub descriptors: Option<u64>,
    /// The realm process can read the memory of its descendants.
    pub may_delegate: bool,
    pub delegates_status: bool,
}

pub(crate) type Tested = Result<BTreeSet<Gap>, SetupError>;

/// The supervisor answers each with a `Result<i32, String>`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Order {
    /// Make a TCP socket in the sandbox's network, and attach it to the answer.
    NewSocket {
        is_ipv6: bool,
    },
    /// Start a keeper on the attached socket, and tell its pid.
    NewKeeper,
    /// Kill this keeper and all that descends from it.
    EndKeeper(i32),
    Signal {
        group: i32,
        signal: i32,
    },
}

/// What a keeper says about the command that it was sent.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Started(Result<i32, SpawnError>),
    /// `lingers` if the command left processes behind; `Vacant` then follows when the last has ended.
    Exited {
        status: u8,
        lingers: bool,
    },
    Vacant,
}
