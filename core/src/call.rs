//! The arguments of the six tools. Doc comments here are the descriptions that a model reads.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Code, Refusal, Tool};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Call {
    Exec(ExecArgs),
    Read(ReadArgs),
    Write(WriteArgs),
    List(ListArgs),
    Status(NoArgs),
    Retry(NoArgs),
}

impl Call {
    /// Checks a call as it came off the wire: a map with one key, the tool's name.
    pub fn parse(call: &Value) -> Result<Self, Refusal> {
        let invalid = |message: String| Refusal::new(Code::SchemaInvalid, message);
        // Serde would also fill a struct from an array, which the published schemas do not allow.
        if !call.as_object().is_some_and(|map| map.len() == 1 && map.values().all(Value::is_object)) {
            return Err(invalid(
                "a call is a map with one key, the tool's name, whose value is a map".into(),
            ));
        }
        if call["write"]["edits"].as_array().is_some_and(|edits| !edits.iter().all(Value::is_object)) {
            return Err(invalid("write.edits: each edit is a map of `old` and `new`".into()));
        }
        let call: Self =
            serde_path_to_error::deserialize(call).map_err(|error| invalid(error.to_string()))?;
        match &call {
            Self::Exec(args) => args.check(),
            Self::Write(args) => args.check(),
            _ => Ok(()),
        }
        .map_err(|problem| invalid(format!("{}: {problem}", call.tool().name())))?;
        Ok(call)
    }

    pub fn tool(&self) -> Tool {
        match self {
            Self::Exec(_) => Tool::Exec,
            Self::Read(_) => Tool::Read,
            Self::Write(_) => Tool::Write,
            Self::List(_) => Tool::List,
            Self::Status(_) => Tool::Status,
            Self::Retry(_) => Tool::Retry,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExecArgs {
    /// The program and its arguments, with no shell. Give this or `script`.
    pub argv: Option<Vec<String>>,
    /// A bash script. Give this or `argv`.
    pub script: Option<String>,
    /// The folder to start in. Default: the workspace.
    pub cwd: Option<String>,
    /// Variables to add to the command's environment.
    pub env: Option<BTreeMap<String, String>>,
    /// Text for standard input. Default: none.
    pub stdin: Option<String>,
    /// Ends the command and all that it started. Default: 600000, or no limit in the background.
    pub timeout_ms: Option<NonZeroU64>,
    /// Return at once with the job's pid and the path of its log.
    pub background: Option<bool>,
}

impl ExecArgs {
    fn check(&self) -> Result<(), &'static str> {
        let mut names = self.env.iter().flat_map(BTreeMap::keys);
        let values = self.env.iter().flat_map(BTreeMap::values);
        let words = self.argv.iter().flatten().chain(&self.script).chain(&self.cwd);
        if self.argv.is_some() == self.script.is_some() {
            Err("give either `argv` or `script`")
        } else if self.argv.as_ref().is_some_and(Vec::is_empty) {
            Err("`argv` needs at least the program")
        } else if names.any(|name| name.is_empty() || name.contains(['=', '\0'])) {
            Err("a name in `env` is empty, or holds `=` or a NUL")
        } else if words.chain(values).any(|text| text.contains('\0')) {
            Err("`argv`, `script`, `cwd` and `env` cannot hold a NUL")
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReadArgs {
    /// Relative to the workspace, or absolute.
    pub path: String,
    /// How many lines to skip. Default: 0.
    pub offset: Option<u64>,
    /// The most lines to return.
    pub limit: Option<u64>,
    /// The most bytes to return. Default: 262144.
    pub max_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WriteArgs {
    /// Relative to the workspace, or absolute. Missing folders are made.
    pub path: String,
    /// The whole new content. Give this or `edits`.
    pub content: Option<String>,
    /// Replacements in an existing file, applied in order, all or none. Give this or `content`.
    pub edits: Option<Vec<Edit>>,
    /// Write only if the file still has this hash, as `read` returned it.
    pub if_match_sha256: Option<String>,
}

impl WriteArgs {
    fn check(&self) -> Result<(), &'static str> {
        let is_sha256 = |text: &String| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if self.content.is_some() == self.edits.is_some() {
            Err("give either `content` or `edits`")
        } else if self.edits.as_ref().is_some_and(Vec::is_empty) {
            Err("`edits` needs at least one edit")
        } else if self.edits.iter().flatten().any(|edit| edit.old.is_empty()) {
            Err("an edit's `old` cannot be empty")
        } else if !self.if_match_sha256.iter().all(is_sha256) {
            Err("`ifMatchSha256` is 64 hexadecimal digits")
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// Text that occurs exactly once in the file.
    pub old: String,
    pub new: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListArgs {
    /// The folder, relative to the workspace or absolute. Default: the workspace.
    pub path: Option<String>,
    /// How many levels to list. Default: 1.
    pub depth: Option<NonZeroU32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("properties" = {}))]
pub struct NoArgs {}
