//! Hosts that allow no namespaces, and agents that run their own tools.

mod gaps;
mod landlock_tier;
#[path = "../support/mod.rs"]
mod support;
