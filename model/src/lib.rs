//! Explores [`realm_core::step`] against every behaviour of a hostile driver. `docs/model.md` says what that proves.
//!
//! A [`World`] is a session and the facts around it. An [`Action`] changes those facts or tells the session of them.
//! Each [`Step`] is held to the [`LAWS`], and a [`Scope`] keeps the number of worlds finite.

mod action;
mod check;
pub mod diagram;
mod laws;
mod model;
mod scope;
mod witnesses;
mod world;

pub use action::{Action, Policy, Report};
pub use check::{Check, Step};
pub use laws::LAWS;
pub use model::RealmModel;
pub use scope::{BUDGET_TICKS, Scope, TICK};
pub use world::World;
