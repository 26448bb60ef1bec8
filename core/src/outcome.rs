//! What the six tools return.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Grant, Refusal, Status, UndoReply};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("type" = "object"))]
pub enum Outcome<R = Reply> {
    Ok {
        ok: R,
        /// Something that the user should be told, such as a change made while the realm was not active.
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
    },
    Refused {
        refused: Refusal,
    },
}

impl<R> From<Result<R, Refusal>> for Outcome<R> {
    fn from(result: Result<R, Refusal>) -> Self {
        result.map_or_else(|refused| Self::Refused { refused }, |ok| Self::Ok { ok, warning: None })
    }
}

impl<R> Outcome<R> {
    pub fn is_refused(&self) -> bool {
        matches!(self, Self::Refused { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Reply {
    Exec(ExecReply),
    Job(JobReply),
    Read(ReadReply),
    Write(WriteReply),
    List(ListReply),
    Status(Status),
    Retry(RetryReply),
    Undo(UndoReply),
    /// The host carried the call out with a tool of its own, and only the host knows the result.
    Hosted {
        failed: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecReply {
    /// The exit status; 128 plus the signal's number if a signal ended the command.
    pub exit_code: u8,
    pub stdout: String,
    pub stderr: String,
    /// The middle of a stream was left out.
    pub truncated: bool,
    /// Where the whole of a truncated standard output can be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout_path: Option<String>,
    /// Where the whole of a truncated standard error can be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr_path: Option<String>,
    /// What the sandbox refused while the command ran, or which limit ended it. Another tool is no way round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What the user could allow to make the command work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    /// Changed files and folders that checkpoints leave out, such as `node_modules`. Undo cannot restore them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_undoable: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobReply {
    /// The job's process and process group, as later commands see it.
    pub pid: u32,
    /// The file that receives its standard output and error.
    pub log_path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadReply {
    /// Bytes that are not UTF-8 appear as U+FFFD.
    pub content: String,
    /// The hash of the whole file, whatever part was returned.
    pub sha256: String,
    /// The file goes on past the end of `content`.
    pub truncated: bool,
    /// The size of the whole file.
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteReply {
    pub bytes: u64,
    pub sha256: String,
    /// Changed files and folders that checkpoints leave out, such as `node_modules`. Undo cannot restore them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_undoable: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ListReply {
    pub entries: Vec<Entry>,
    /// There are more entries than one call returns. Shallow ones were kept first.
    pub truncated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Entry {
    /// Relative to the workspace if inside it, else absolute.
    pub path: String,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    File,
    Dir,
    Symlink,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RetryReply {
    #[serde(flatten)]
    pub status: Status,
    /// Whether the realm was in a state that retry acts on.
    pub changed: bool,
    /// The same in words.
    pub note: &'static str,
}

impl RetryReply {
    pub fn new(status: Status, changed: bool) -> Self {
        let note = if changed {
            "the realm was asked to start again; `state` tells how that went"
        } else {
            "nothing changed: retry acts only on a realm that is unbound or in error"
        };
        Self { status, changed, note }
    }
}
