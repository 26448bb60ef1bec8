//! The tool contract as it appears on the wire.

mod calls;
mod outcomes;
mod schemas;
