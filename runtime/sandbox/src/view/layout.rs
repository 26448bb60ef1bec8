//! Where a realm's folders are, on the host and inside.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where commands and `read` find output that was too long for a result, and the logs of jobs.
pub const OUTPUT_FOLDER: &str = "/run/realm/output";
/// Shows [`Layout::run`].
pub(crate) const RUN_FOLDER: &str = "/run/realm";
pub(crate) const STAND_IN_FOLDER: &str = "/run/realm/stand-ins";
pub(crate) const GIT_IGNORE_FILE: &str = "/run/realm/git-ignore";
pub(crate) const SOCKET_FOLDER: &str = "/run/realm-sockets";
/// Where an agent finds [`Layout::door`].
pub const DOOR: &str = "/run/realm-sockets/door";

/// The host's folders that one realm is built from. All but `home_as_given` have their links resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    #[serde(with = "crate::os_path")]
    pub workspace: PathBuf,
    #[serde(with = "crate::os_path")]
    pub home: PathBuf,
    #[serde(with = "crate::os_path")]
    pub home_as_given: PathBuf,
    /// The state of all realms, which no sandbox may see.
    #[serde(with = "crate::os_path")]
    pub state: PathBuf,
    /// The user's policy, which no sandbox may see.
    #[serde(with = "crate::os_path")]
    pub config: PathBuf,
    /// This workspace's part of `state`.
    #[serde(with = "crate::os_path")]
    pub own: PathBuf,
}

impl Layout {
    /// A path as a settings file names it, with `~/` expanded.
    pub(crate) fn named_path(&self, value: &str) -> PathBuf {
        crate::os_path::at_home(value.as_ref(), &self.home)
    }

    pub fn output(&self) -> PathBuf {
        self.run().join("output")
    }

    pub(crate) fn stand_ins(&self) -> PathBuf {
        self.run().join("stand-ins")
    }

    pub(crate) fn git_ignore(&self) -> PathBuf {
        self.run().join("git-ignore")
    }

    /// What the realm has to show to commands.
    pub(crate) fn run(&self) -> PathBuf {
        self.own.join("run")
    }

    /// Holds the state of each agent's own sandbox.
    pub fn agents(&self) -> PathBuf {
        self.state.join("agents")
    }

    /// The socket by which an agent reaches its launcher.
    pub fn door(&self) -> PathBuf {
        self.own.join("door.sock")
    }

    /// The realm's own home folder.
    pub(crate) fn own_home(&self) -> PathBuf {
        self.own.join("home")
    }

    /// Without namespaces: the entries of shared temp folders that commands made.
    pub(crate) fn claims(&self) -> PathBuf {
        self.own.join("claims-1")
    }

    /// Without namespaces: what commands list in place of the folders above the view.
    pub(crate) fn outlines(&self) -> PathBuf {
        self.run().join("outlines")
    }

    /// Without namespaces: what commands read in place of `/etc/hosts`.
    pub(crate) fn granted_hosts(&self) -> PathBuf {
        self.run().join("hosts")
    }

    pub(crate) fn lasting_temp(&self) -> PathBuf {
        self.own.join("var-tmp")
    }

    pub fn temp(&self) -> PathBuf {
        self.own.join("tmp")
    }
}
