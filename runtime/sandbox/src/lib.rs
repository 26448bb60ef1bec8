//! The kernel sandbox, and the path policy that commands and file tools share.
//!
//! ```text
//! realm process       outside; holds a `Sandbox`
//! └─ supervisor       process 1 of the namespaces; builds the root, confines itself, tests that
//!    └─ keeper        one for each running command, reused; adopts whatever the command leaves
//!       └─ command
//! ```

mod channel;
mod command;
mod confine;
pub mod credentials;
pub mod environment;
mod inside;
mod mounts;
pub mod os_path;
mod sandbox;
mod setup_error;
mod sys;
mod view;

pub use channel::{AsyncChannel, Channel};
pub use command::{Command, SpawnError};
pub use mounts::helper::{HELPER_ARGUMENT, run_mount_helper};
pub use sandbox::{Launching, Running, Sandbox};
pub use setup_error::{SetupError, Step};
pub use sys::{Watched, detach, is_ignored};
pub use view::{Layout, OUTPUT_FOLDER, Place, View};
