//! What the gate keeps for a workspace, where no command can reach it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::snapshot::replace;

const FORMAT_VERSION: u32 = 1;
/// Past this the log starts afresh, and one older part is kept.
const MAX_LOG_BYTES: u64 = 1 << 20;
const ID_LENGTH: usize = 12;
const LISTED_BLOCKS: usize = 10;

pub struct Store {
    pub folder: PathBuf,
}

/// One entry of the gate's audit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub version: u32,
    pub at: Timestamp,
    /// Of the exact call, for one that was stopped.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fingerprint: String,
    pub action: String,
    pub allowed: bool,
    /// Who or what decided.
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// What an evaluator said.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub scores: Value,
}

impl Decision {
    pub fn new(action: String, allowed: bool, by: &str) -> Self {
        let (version, at) = (FORMAT_VERSION, Timestamp::now());
        Self {
            version,
            at,
            fingerprint: String::new(),
            action,
            allowed,
            by: by.into(),
            rule: None,
            scores: Value::Null,
        }
    }

    pub fn id(&self) -> &str {
        self.fingerprint.get(..ID_LENGTH).unwrap_or_default()
    }
}

impl Store {
    pub fn snapshot(&self) -> PathBuf {
        self.folder.join("snapshot")
    }

    pub fn has_consent(&self) -> bool {
        self.folder.join("consent").exists()
    }

    pub fn set_consent(&self, is_given: bool) -> io::Result<()> {
        let path = self.folder.join("consent");
        if is_given { replace(&path, b"") } else { unless_missing(std::fs::remove_file(path)) }
    }

    pub fn record(&self, decision: &Decision) -> io::Result<()> {
        let path = self.folder.join("decisions.jsonl");
        let mut file = File::options().append(true).create(true).mode(0o600).open(&path)?;
        file.write_all((serde_json::to_string(decision)? + "\n").as_bytes())?;
        if file.metadata()?.len() > MAX_LOG_BYTES {
            unless_missing(std::fs::rename(path, self.folder.join("decisions.old.jsonl")))?;
        }
        Ok(())
    }

    /// The oldest first.
    pub fn decisions(&self) -> io::Result<Vec<Decision>> {
        let mut decisions = Vec::new();
        for name in ["decisions.old.jsonl", "decisions.jsonl"] {
            let text = unless_missing(std::fs::read_to_string(self.folder.join(name)))?;
            decisions.extend(text.lines().filter_map(|line| serde_json::from_str::<Decision>(line).ok()));
        }
        Ok(decisions)
    }

    /// The calls that were stopped lately and have not gone ahead since, the newest first.
    pub fn blocked(&self) -> io::Result<Vec<Decision>> {
        let mut seen = std::collections::HashSet::new();
        let latest = self
            .decisions()?
            .into_iter()
            .rev()
            .filter(|it| !it.fingerprint.is_empty() && seen.insert(it.fingerprint.clone()));
        Ok(latest.filter(|it| !it.allowed).take(LISTED_BLOCKS).collect())
    }

    fn approval(&self, fingerprint: &str) -> PathBuf {
        self.folder.join("approved").join(fingerprint)
    }

    pub fn approve(&self, decision: &Decision) -> io::Result<()> {
        replace(&self.approval(&decision.fingerprint), b"")
    }

    pub fn is_approved(&self, decision: &Decision) -> bool {
        self.approval(&decision.fingerprint).exists()
    }

    /// Of two calls at once, only one can remove the file.
    pub fn take_approval(&self, fingerprint: &str) -> bool {
        std::fs::remove_file(self.approval(fingerprint)).is_ok()
    }

    pub fn revoke_approvals(&self) -> io::Result<()> {
        unless_missing(std::fs::remove_dir_all(self.folder.join("approved")))
    }
}

fn unless_missing<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}
