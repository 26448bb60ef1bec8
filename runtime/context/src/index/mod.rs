//! What is known of each file of a tree. It is held in memory, and checked against the disk on every call.

mod digest;
mod ignores;
mod kind;
mod tally;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::digest::Digest;
pub use self::ignores::FILES as IGNORE_FILES;
pub use self::kind::Kind;
pub use self::tally::Use;

#[derive(Default)]
pub struct Index {
    /// In no fixed order. Those that are not text are here too, so that they are not read again.
    pub files: Vec<Arc<Digest>>,
    root: PathBuf,
}
