//! A project's written rules, and the verdict that they give on an action.
//!
//! [`Snapshot::onboard`] compiles the instruction files, and [`judge`] matches an [`Action`] with the result. Neither
//! runs anything.

mod discover;
mod git;
mod grammar;
mod judge;
mod markdown;
mod pattern;
mod rule;
mod shell;
mod site;
mod snapshot;
mod words;

pub use judge::{Action, Finding, judge};
pub use rule::{Force, Kind, Rule};
pub use shell::TooComplex;
pub use site::Site;
pub use snapshot::{Snapshot, Source, Stamp, replace};
