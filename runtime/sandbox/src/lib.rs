//! The kernel sandbox, and the path policy that commands and file tools share.
//!
//! ```text
//! realm process       outside; holds a `Sandbox`
//! └─ supervisor       process 1 of the namespaces; builds the root, confines itself, tests that
//!    └─ keeper        one for each running command, reused; adopts whatever the command leaves
//!       └─ command
//! ```
//!
//! Where the host allows no namespaces, the realm process's `deputy` takes their place.

mod broker;
mod channel;
mod command;
mod confine;
mod deputy;
mod egress;
mod git;
mod guard;
mod handle;
mod inside;
mod mounts;
mod policy;
mod processes;
mod sandbox;
mod setup_error;
mod strength;
mod sys;
pub mod system;
mod view;

pub use channel::{AsyncChannel, Channel};
pub use command::{Command, SpawnError};
pub use egress::Upstream;
pub use handle::path_of;
pub use mounts::helper::{HELPER_ARGUMENT, run_mount_helper};
pub use policy::{Denial, destination, environment, extras::Extras, grants};
pub use realm_core::os_path;
pub use sandbox::{CHECK_INTERVAL, Launching, Limits, Running, Sandbox};
pub use setup_error::{SetupError, Step};
pub use strength::{Gap, Means, Strength, Tier};
pub use sys::{Watched, detach, is_ignored};
pub use view::{DOOR, Layout, OUTPUT_FOLDER, Place, Secrets, Sieve, View, resolve_existing};
