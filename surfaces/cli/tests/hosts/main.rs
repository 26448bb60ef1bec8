//! Hosts that allow no namespaces, and agents that run their own tools.
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod agents;
mod editors;
mod gaps;
mod landlock_tier;
#[path = "../support/mod.rs"]
mod support;
