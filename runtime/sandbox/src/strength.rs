//! What a sandbox is built on, and which promised protections its self-test did not see hold.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strength {
    pub tier: Tier,
    pub gaps: BTreeSet<Gap>,
    /// 0 where there is no Landlock.
    pub landlock_abi: u8,
    pub has_broker: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    Namespaces,
    /// With the reason why there are no namespaces.
    Landlock(String),
}

/// How much of the kernel the user lets Realm use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Means {
    pub namespaces: bool,
    pub max_landlock_abi: u8,
}

impl Default for Means {
    fn default() -> Self {
        Self { namespaces: true, max_landlock_abi: u8::MAX }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Gap {
    Landlock,
    Notification,
    Secrets,
    ControlFiles,
    Metadata,
    Signals,
    Processes,
}

impl Gap {
    pub const ALL: [Self; 7] = [
        Self::Landlock,
        Self::Notification,
        Self::Secrets,
        Self::ControlFiles,
        Self::Metadata,
        Self::Signals,
        Self::Processes,
    ];

    /// As the policy file has it.
    pub fn name(self) -> &'static str {
        self.described().0
    }

    fn described(self) -> (&'static str, &'static str) {
        match self {
            Self::Landlock => ("landlock", "passed files can be reopened, or host processes inspected"),
            Self::Notification => {
                ("notification", "granted hosts stay closed, and what commands plant passes for the host's")
            }
            Self::Secrets => ("secrets", "secrets in the workspace and in the system's folders can be read"),
            Self::ControlFiles => {
                ("control-files", "git's hooks and config, and what hosts run, can be changed")
            }
            Self::Metadata => ("metadata", "the modes and times of the user's other files can be changed"),
            Self::Signals => ("signals", "the user's other processes can be signalled"),
            Self::Processes => ("processes", "the command lines of host processes can be read"),
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::Landlock => "Boot Linux 5.19 or newer with `landlock` in the `lsm=` kernel parameter.",
            _ => {
                "Seccomp notification needs Linux 5.19 or newer, a kernel.yama.ptrace_scope of 0 or 1, and no other \
                 sandbox around Realm that listens to seccomp, as WSL 2 does."
            }
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, consequence) = self.described();
        write!(f, "{name} ({consequence})")
    }
}
