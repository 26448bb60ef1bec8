//! The tool contract as it appears on the wire.

mod adoption;
mod calls;
mod display;
mod input;
mod outcomes;
mod schemas;
mod secrets;
