//! What a ban is matched by: paths, commands and pieces of code.

mod code;
mod command;
mod construct;
mod glob;

pub use code::{extensions_of, is_source_extension};
pub use command::CommandPattern;
pub use construct::{Construct, Source};
pub use glob::{Glob, Place, is_build_output};
