//! The error catalogue.

use std::path::Path;
use std::{fmt, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const KEPT_AT_EACH_END: usize = 200;

/// Why a call was not carried out, or not to its end.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    /// The same call may succeed later, unchanged.
    pub retryable: bool,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), retryable: code.is_retryable() }
    }

    /// Serde quotes the faulty key or value, however long it is.
    pub(crate) fn of_schema(error: impl fmt::Display) -> Self {
        let mut message = error.to_string();
        if message.len() > 2 * KEPT_AT_EACH_END {
            let start = message.floor_char_boundary(KEPT_AT_EACH_END);
            message.replace_range(start..message.ceil_char_boundary(message.len() - KEPT_AT_EACH_END), "…");
        }
        Self::new(Code::SchemaInvalid, message)
    }

    /// The system's refusal of something done to `path`.
    pub fn io(path: &Path, error: &io::Error) -> Self {
        let code = if error.kind() == io::ErrorKind::NotFound { Code::NotFound } else { Code::IoFailed };
        Self::new(code, format!("{path:?}: {error}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    /// No realm was started, or the user took it down.
    RealmUnbound,
    /// The realm is connecting, degraded or failed, and the mode is `required`.
    RealmNotActive,
    /// The realm is shutting down.
    RealmStopping,
    /// The sandbox was not ready within `startupBudgetMs`.
    StartupBudgetExceeded,
    /// The sandbox could not start or was lost, and commands never run outside it.
    SandboxUnavailable,
    /// The policy file cannot be read or has a mistake.
    PolicyInvalid,
    /// The call does not fit the tool's schema.
    SchemaInvalid,
    /// The path is visible but may not be changed.
    PolicyDenied,
    /// The path leads out of what the realm can see or write.
    PathEscape,
    /// The path names a file that is shaped like a credential.
    CredentialPathDenied,
    /// The network destination is not granted.
    EgressDenied,
    /// A written rule of the project forbids the action.
    RuleViolated,
    /// The file is being written by another call, or no longer matches `ifMatchSha256`.
    LockConflict,
    /// An edit's `old` text does not occur exactly once.
    EditMismatch,
    /// The command ran out of time, and its whole process tree was ended.
    ToolTimeout,
    /// The caller cancelled the call.
    Cancelled,
    /// The input is larger than a stated limit.
    LimitExceeded,
    /// No such file or folder.
    NotFound,
    /// The system refused the operation; the message gives its reason.
    IoFailed,
    /// The audit entry could not be written, so the mutation did not run.
    AuditWriteFailed,
    /// The state before the mutation could not be stored, so the mutation did not run.
    CheckpointFailed,
    /// An undo would overwrite a later change, or cannot tell whose change it is. It changed nothing.
    UndoConflict,
}

impl Code {
    pub fn is_retryable(self) -> bool {
        matches!(
            self,
            Self::RealmUnbound
                | Self::RealmNotActive
                | Self::RealmStopping
                | Self::StartupBudgetExceeded
                | Self::SandboxUnavailable
                | Self::LockConflict
                | Self::ToolTimeout
                | Self::Cancelled
                | Self::AuditWriteFailed
                | Self::CheckpointFailed
        )
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
