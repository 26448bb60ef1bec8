//! The way from a confined agent to the session that its launcher holds.
//!
//! A session inside an agent's sandbox sends each call here, and the session outside decides, records and runs it.
//! Whatever runs in that sandbox can knock, so the door gives no more than the tools give a model: what only the user
//! may do is put to the user, where the sandbox can neither see nor answer.

mod inner;
mod outer;
mod rules;

use std::ffi::OsString;
use std::time::Duration;

use realm_core::Refusal;
use serde::{Deserialize, Serialize};

pub(crate) use self::inner::Door;
pub(crate) use self::outer::Doorkeeper;
use self::rules::Proposed;
use super::Needs;

pub(crate) const DOOR_VARIABLE: &str = "REALM_DOOR";

/// Each comes on a connection of its own, after the version. Closing that cancels it. JSON travels as text.
#[derive(Serialize, Deserialize)]
enum Knock {
    /// Answered with every status from now on.
    Watch,
    /// Answered with [`Piece`]s.
    Call { call: String, title: Option<String> },
    /// Answered with a `Result<(), Refusal>`.
    Check(Needs),
    /// Answered with [`Admitted`]. How the host's tool ended follows.
    Admit { as_sent: String, needs: Needs, proposed: Option<Proposed> },
    /// Attached: a socket on which the agent's host serves the rules.
    Lend,
    /// Answered with a `bool`.
    PassesAtOnce(Proposed),
    /// Answered with a `Result<(), Refusal>`.
    Judge(Proposed),
    /// Answered with an `Option<String>`.
    WorkLeft { is_repeat: bool },
    /// Attached: three streams. Signals may follow. Answered with the exit status.
    Exec { argv: Vec<OsString>, cwd: OsString, timeout: Option<Duration>, serves_host: bool },
    /// One of the user's commands. Answered with what it printed, as a `Result<String, String>`.
    Command(Vec<String>),
}

#[derive(Serialize, Deserialize)]
enum Piece {
    Output(Vec<u8>),
    Outcome(String),
}

/// The warning, and whether there is a sandbox.
type Admitted = Result<(Option<String>, bool), Refusal>;
