//! What happened in a workspace, and the way back.
//!
//! [`History`] takes checkpoints and undoes calls. It has one writer, the realm process. [`Timeline`] and the
//! [`AuditLog`] are read by anyone, with or without a realm.

mod audit;
mod collect;
mod contents;
mod coverage;
mod git;
mod history;
mod journal;
mod look;
mod mounts;
mod redact;
pub mod report;
mod roots;
mod scan;
mod snapshot;
mod spans;
pub mod staged;
mod store;
mod timeline;
mod tree;
mod undo;
mod version;
mod watch;

pub use audit::{AuditLog, Entry, Fact, Verified};
pub use contents::Contents;
pub use coverage::{Guarded, Settings};
pub use history::{Ended, History};
pub use journal::Call;
pub use redact::Redactor;
pub use timeline::{DONE, Selection, Timeline};
pub use undo::Undo;
pub use version::{Change, Version};
