//! Carries out what `realm-core` decides.
//!
//! A surface holds a [`Session`], which runs the core's `step` and the file tools in the surface's own process,
//! so that it can still answer when the sandbox is gone. Commands go to the realm process, which all sessions
//! of a workspace share.

mod agent;
mod doctor;
mod exec;
mod files;
mod gaps;
mod history_command;
mod jobs;
mod layout;
mod output;
mod policy;
mod process;
pub mod rules;
mod session;
mod wire;

pub use agent::{Agent, Streams};
pub use doctor::{Check, diagnose};
pub use exec::{Attached, Listener, Progress};
pub use history_command::{HistoryCommand, Said};
pub use layout::{LayoutError, find as find_layout};
pub use process::run_if_internal;
pub use realm_history::{Selection, Undo};
pub use realm_sandbox::environment::passed as passed_variables;
pub use realm_sandbox::{Layout, OUTPUT_FOLDER, Watched};
pub use session::{Asked, Asker, Finished, Leave, Needs, Options, Question, Session, Turn, Verdict};

/// The largest message that a surface takes from its host.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
