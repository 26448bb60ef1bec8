//! The tool contract as it appears on the wire.

mod adoption;
mod calls;
mod outcomes;
mod schemas;
