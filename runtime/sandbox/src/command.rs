//! What to run, and why it could not be run.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::policy::environment::Environment;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub argv: Vec<OsString>,
    #[serde(with = "crate::os_path")]
    pub cwd: PathBuf,
    /// The whole environment.
    pub env: Environment,
    pub umask: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum SpawnError {
    #[error("{0}")]
    NoFolder(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    NotRunnable(String),
    #[error("the command line is longer than the kernel takes, which `getconf ARG_MAX` tells")]
    TooLong,
    #[error("the sandbox could not start the command: {0}")]
    Sandbox(String),
}

impl From<std::io::Error> for SpawnError {
    fn from(error: std::io::Error) -> Self {
        Self::Sandbox(error.to_string())
    }
}
