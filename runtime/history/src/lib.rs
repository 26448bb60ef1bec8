//! What happened in a workspace.

mod audit;
mod redact;

pub use audit::{AuditLog, Entry, Fact};
pub use redact::Redactor;
