//! A project's written rules, and the verdict that they give on an action.
//!
//! [`Snapshot::onboard`] compiles the instruction files, and [`findings`] matches an [`Action`] with the result. A
//! [`Gate`] keeps both for a session, asks the user and an evaluator, and records what was decided. Nothing here runs
//! a program.

pub mod aftermath;
mod discover;
mod gate;
mod git;
mod grammar;
mod judge;
mod markdown;
mod pattern;
pub mod report;
mod rule;
mod semantic;
mod shell;
mod site;
mod snapshot;
mod words;

pub use gate::{Call, Clearance, Conversation, Gate, Headless, Hearing, Host, Settings, Surroundings};
pub use judge::{Action, Finding, ReadBans, findings};
pub use rule::{Force, Kind, Rule};
pub use semantic::check_key;
pub use shell::TooComplex;
pub use site::{Site, read_text};
pub use snapshot::{Snapshot, Source};
