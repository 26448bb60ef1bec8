//! Runs the real, pinned Oh My Pi (OMP) against a scripted model.
//!
//! OMP gets a throwaway home, and network and process namespaces of its own: it reaches only the model, and
//! nothing that it starts outlives it. The file system is the real one.
//!
//! ```no_run
//! use realm_omp_rig::Stage;
//! use serde_json::json;
//!
//! let stage = Stage::new();
//! let mut omp = stage.rpc();
//! omp.await_status("realm", "realm active");
//! assert!(omp.tool("bash", json!({ "command": "echo hi" })).text.contains("hi"));
//! ```
#![expect(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a rig that breaks fails the test"
)]

pub mod build;
mod model;
pub mod npm;
mod rpc;
mod stage;
mod tui;
pub mod typesafe;

use std::time::{Duration, Instant};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

pub use model::{Model, Turn};
pub use rpc::{Rpc, ToolResult};
pub use stage::{Running, Stage};
pub use tui::Tui;

/// Where the model listens in OMP's network namespace.
pub const MODEL_PORT: u16 = 18_080;
const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What this thread starts from here on meets a kernel without Landlock.
pub fn hide_landlock() {
    let (rules, missing) = ([(libc::SYS_landlock_create_ruleset, Vec::new())], libc::ENOSYS as u32);
    let processor = std::env::consts::ARCH.try_into().unwrap();
    let filter =
        SeccompFilter::new(rules.into(), SeccompAction::Allow, SeccompAction::Errno(missing), processor);
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}
