//! How the six tools present themselves to a host.

use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;
use schemars::{JsonSchema, Schema};

use crate::{
    Class, ExecArgs, ExecReply, JobReply, ListArgs, ListReply, NoArgs, Outcome, ReadArgs, ReadReply,
    RetryReply, Status, WriteArgs, WriteReply,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Exec,
    Read,
    Write,
    List,
    Status,
    Retry,
}

impl Tool {
    pub const ALL: [Self; 6] = [Self::Exec, Self::Read, Self::Write, Self::List, Self::Status, Self::Retry];

    pub fn name(self) -> &'static str {
        match self {
            Self::Exec => "exec",
            Self::Read => "read",
            Self::Write => "write",
            Self::List => "list",
            Self::Status => "status",
            Self::Retry => "retry",
        }
    }

    pub fn class(self) -> Class {
        match self {
            Self::Exec => Class::Command,
            Self::Write => Class::Change,
            Self::Read | Self::List | Self::Status => Class::Observe,
            Self::Retry => Class::Retry,
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Exec => {
                "Run a command in the sandbox. The workspace is writable, the system is read-only, and the \
                 network is closed unless the user has granted a host. A non-zero exit is a normal result. Long output keeps its \
                 head and tail, and the result names a file that holds the whole."
            }
            Self::Read => "Read a file as text, whole or by lines, with the hash that `write` can check.",
            Self::Write => "Create or replace a file, or apply exact edits to one. The change is atomic.",
            Self::List => "List a folder, sorted by path. Links are listed, not followed.",
            Self::Status => "Tell whether the realm is active or disconnected, why, and since when.",
            Self::Retry => "Start the realm again if it is disconnected. Changes nothing otherwise.",
        }
    }

    pub fn input_schema(self) -> Schema {
        let settings = SchemaSettings::draft2020_12();
        match self {
            Self::Exec => schema::<ExecArgs>(settings),
            Self::Read => schema::<ReadArgs>(settings),
            Self::Write => schema::<WriteArgs>(settings),
            Self::List => schema::<ListArgs>(settings),
            Self::Status | Self::Retry => schema::<NoArgs>(settings),
        }
    }

    /// The schema of the whole outcome, refusals included.
    pub fn output_schema(self) -> Schema {
        let settings = SchemaSettings::draft2020_12().for_serialize();
        match self {
            Self::Exec => schema::<Outcome<ExecOrJob>>(settings),
            Self::Read => schema::<Outcome<ReadReply>>(settings),
            Self::Write => schema::<Outcome<WriteReply>>(settings),
            Self::List => schema::<Outcome<ListReply>>(settings),
            Self::Status => schema::<Outcome<Status>>(settings),
            Self::Retry => schema::<Outcome<RetryReply>>(settings),
        }
    }
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum ExecOrJob {
    Exec(ExecReply),
    Job(JobReply),
}

/// Inlined and plain, because model providers differ in how much of JSON Schema they accept.
pub(crate) fn schema<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut no_formats = RestrictFormats::default();
    no_formats.infer_from_meta_schema = false;
    settings.transforms.push(Box::new(no_formats));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema
}
