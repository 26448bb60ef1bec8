//! Holds all of Realm's surfaces to one behaviour. `docs/conformance.md` is the manual.
//!
//! A [`Script`] is tool calls and lifecycle events in no protocol. [`run`] plays one on a [`Surface`] and
//! returns what was [`Observed`], and [`hold_to`] compares that between surfaces. Scripts come from recorded
//! [`transcript`]s, and are [`generated`].
#![expect(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a rig that breaks fails the test"
)]

#[expect(dead_code, reason = "the command's own tests use the rest")]
#[path = "../../surfaces/cli/tests/mcp/client.rs"]
mod client;
pub mod generated;
pub mod hosts;
mod normalise;
mod observed;
mod runner;
pub mod scenarios;
mod script;
pub mod surfaces;
pub mod transcript;
mod world;
pub mod wrapped;
mod writer;

pub use normalise::Normaliser;
pub use observed::{Detail, Observed};
pub use runner::{compare, hold_to, run};
pub use script::{Script, Standing, Step};
pub use surfaces::{Kind, Surface};
pub use world::{Fault, World};
