//! What can appear at a place in the sandbox.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Source {
    Workspace(#[serde(with = "crate::os_path")] PathBuf),
    /// A folder of the realm's own that stands in for the host's.
    Own(#[serde(with = "crate::os_path")] PathBuf),
    /// Read-only. The identity tells when the host has replaced it.
    Shown {
        #[serde(with = "crate::os_path")]
        from: PathBuf,
        identity: (u64, u64),
    },
    /// A read-only copy of a settings file, without its credentials.
    Settings {
        #[serde(with = "crate::os_path")]
        copy: PathBuf,
        text: String,
        /// The host's file, if the copy is mounted over it, since replacing that takes the mount away.
        covers: Option<u64>,
    },
    /// The host's cache, with the realm's own changes laid over it.
    Cache {
        #[serde(with = "crate::os_path")]
        from: PathBuf,
        #[serde(with = "crate::os_path")]
        own: PathBuf,
        identity: (u64, u64),
    },
    /// The host's file or folder of the same path.
    Granted {
        is_writable: bool,
        is_folder: bool,
        identity: (u64, u64),
    },
    Link(#[serde(with = "crate::os_path")] PathBuf),
    Hidden {
        is_folder: bool,
    },
    /// The host's device of the same path.
    Device,
    SharedMemory,
    Terminals,
    Processes,
}

impl Source {
    /// Whether commands change the host's own files through it.
    pub(super) fn is_writable(&self) -> bool {
        matches!(self, Self::Workspace(_) | Self::Granted { is_writable: true, .. })
    }
}
