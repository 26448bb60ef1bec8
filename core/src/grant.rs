//! One thing that the user can open for a workspace.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Read,
    Write,
    Net,
    Port,
    Env,
    Device,
    Socket,
}

impl FromStr for Kind {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(&text.to_ascii_lowercase()))
    }
}

/// A path in it is absolute, with its links resolved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub kind: Kind,
    pub value: String,
}

impl Grant {
    pub fn new(kind: Kind, value: impl ToString) -> Self {
        Self { kind, value: value.to_string() }
    }

    /// `None` for a path that is not UTF-8.
    pub fn of_path(kind: Kind, path: &Path) -> Option<Self> {
        path.to_str().map(|path| Self::new(kind, path))
    }
}

/// As it is typed after `realm allow`. A command may have chosen the value, so it is quoted for the shell.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.serialize(&mut *f)?;
        if self.value.chars().all(|it| it.is_ascii_alphanumeric() || "/._-:@+".contains(it)) {
            write!(f, " {}", self.value)
        } else {
            write!(f, " '{}'", self.value.replace('\'', r"'\''"))
        }
    }
}
