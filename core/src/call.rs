//! The arguments of the six tools. Doc comments here are the descriptions that a model reads.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Code, Refusal, Tool, os_path};

const MAX_EDITS: usize = 1000;
/// The most that the kernel takes for one argument or variable, and under any `ulimit` for all of them.
const MAX_WORD_BYTES: usize = (128 << 10) - 1;
const MAX_COMMAND_BYTES: usize = 6 << 20;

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
        // Serde would also fill a struct from an array, which the published schemas do not allow.
        if !call.as_object().is_some_and(|map| map.len() == 1 && map.values().all(Value::is_object)) {
            return Err(Refusal::of_schema(
                "a call is a map with one key, the tool's name, whose value is a map",
            ));
        }
        if call["write"]["edits"].as_array().is_some_and(|edits| !edits.iter().all(Value::is_object)) {
            return Err(Refusal::of_schema("write.edits: each edit is a map of `old` and `new`"));
        }
        let mut call: Self = serde_path_to_error::deserialize(call).map_err(Refusal::of_schema)?;
        call.check_size().map_err(|problem| Refusal::new(Code::LimitExceeded, problem))?;
        match &call {
            Self::Exec(args) => args.check(),
            Self::Write(args) => args.check(),
            _ => Ok(()),
        }
        .map_err(|problem| Refusal::of_schema(format!("{}: {problem}", call.tool().name())))?;
        if let Self::Exec(ExecArgs { script: Some(script), .. }) = &mut call {
            *script = as_bash_takes_it(script);
        }
        Ok(call)
    }

    /// With `~` expanded in its path.
    pub fn at_home(mut self, home: &Path) -> Self {
        if let Some(path) = self.path() {
            *path = os_path::at_home(Path::new(path), home).to_string_lossy().into();
        }
        self
    }

    fn path(&mut self) -> Option<&mut String> {
        match self {
            Self::Exec(ExecArgs { cwd: path, .. }) | Self::List(ListArgs { path, .. }) => path.as_mut(),
            Self::Read(ReadArgs { path, .. }) | Self::Write(WriteArgs { path, .. }) => Some(path),
            Self::Status(_) | Self::Retry(_) => None,
        }
    }

    /// Before the rules, the audit log and the checkpoint spend anything on it.
    fn check_size(&mut self) -> Result<(), String> {
        if self.path().is_some_and(|path| path.len() > os_path::MAX_BYTES) {
            return Err(format!("a path has at most {} bytes", os_path::MAX_BYTES));
        }
        match self {
            Self::Write(WriteArgs { edits: Some(edits), .. }) if edits.len() > MAX_EDITS => {
                Err(format!("one call takes at most {MAX_EDITS} edits"))
            }
            Self::Exec(args) if args.word_lengths().any(|length| length > MAX_WORD_BYTES) => Err(format!(
                "an argument or a variable has at most {MAX_WORD_BYTES} bytes; use `stdin` or a file"
            )),
            Self::Exec(args) if args.word_lengths().sum::<usize>() > MAX_COMMAND_BYTES => {
                Err(format!("`argv` and `env` have at most {} MiB together", MAX_COMMAND_BYTES >> 20))
            }
            _ => Ok(()),
        }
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

/// Bash takes a byte order mark and a carriage return for parts of words. A CRLF is data, and stays, if other lines
/// end in LF alone or if all stand in quotes.
fn as_bash_takes_it(script: &str) -> String {
    let script = script.trim_start_matches('\u{feff}');
    let is_crlf = script.match_indices('\n').all(|(at, _)| script[..at].ends_with('\r'));
    if is_crlf && ends_a_line_unquoted(script) { script.replace("\r\n", "\n") } else { script.into() }
}

fn ends_a_line_unquoted(script: &str) -> bool {
    let (mut characters, mut quote, mut last) = (script.chars(), None, ' ');
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '"' | '\'') => quote = Some(character),
            (None, '\n') => return true,
            (None, '#') if last.is_whitespace() => return characters.any(|it| it == '\n'),
            _ => quote = quote.filter(|open| *open != character),
        }
        last = character;
    }
    false
}

impl ExecArgs {
    fn word_lengths(&self) -> impl Iterator<Item = usize> {
        let variables = self.env.iter().flatten().map(|(name, value)| name.len() + "=".len() + value.len());
        self.argv.iter().flatten().map(String::len).chain(variables)
    }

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
