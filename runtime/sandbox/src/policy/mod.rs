//! What is protected and what the user has opened. Mostly data.

pub mod control;
pub mod credentials;
pub mod destination;
pub mod environment;
pub mod extras;
pub mod grants;

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::grants::Grant;

/// Folders of installed packages. They hold published files, and no host reads its settings from them.
const PACKAGE_FOLDERS: &[&str] = &["node_modules", "site-packages"];

pub(crate) fn is_in_packages(path: &Path) -> bool {
    path.parent().into_iter().flatten().any(|name| PACKAGE_FOLDERS.iter().any(|folder| name == *folder))
}

/// Something that the sandbox refuses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    /// Such as `writing "/etc/hosts"`.
    pub action: String,
    pub rule: String,
    /// The narrowest grant that would permit it, if any can.
    pub grant: Option<Grant>,
}

impl Denial {
    pub fn new(action: impl Into<String>, rule: impl Into<String>, grant: Option<Grant>) -> Self {
        Self { action: action.into(), rule: rule.into(), grant }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the sandbox refused {}: {}.", self.action, self.rule)?;
        self.grant
            .iter()
            .try_for_each(|grant| write!(f, " The user can permit it with `realm allow {grant}`."))
    }
}
