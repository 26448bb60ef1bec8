//! What kind of thing each of OMP's tools does. The table is `tools.json`, which the shim reads too.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// Touches only the conversation, or a provider that the user chose.
    Session,
    Read,
    /// Returns the content of files that it finds itself.
    Search,
    /// Returns names.
    List,
    /// Realm's own, which applies the read policy itself.
    Select,
    Write,
    Edit,
    /// Stages changes to files that it finds itself.
    Rewrite,
    Language,
    Shell,
    Eval,
    Hub,
    Subagent,
    /// Makes an image or a sound, with a provider that the user chose.
    Media,
    /// Changes something for which it names no path.
    Change,
    /// Runs programs on the host in a way that cannot be wrapped.
    Unchecked,
}

type Table = HashMap<String, HashMap<Class, Vec<String>>>;

static CLASSES: LazyLock<HashMap<String, Class>> = LazyLock::new(|| {
    #[expect(clippy::expect_used, reason = "the table is built in, and every test reads it")]
    let table: Table = serde_json::from_str(include_str!("../tools.json")).expect("tools.json is broken");
    let groups = table.into_values().flatten();
    groups.flat_map(|(class, tools)| tools.into_iter().map(move |tool| (tool, class))).collect()
});

impl Class {
    /// A tool of an MCP server, of another extension or of a newer OMP counts as mutating.
    pub fn of(tool: &str) -> Self {
        CLASSES.get(tool).copied().unwrap_or(Self::Change)
    }
}
