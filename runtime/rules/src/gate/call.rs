//! A tool call as the gate sees it, and what the gate may ask of the surface.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::judge::Action;
use crate::site::Site;

#[derive(Clone, Debug, Default, Serialize, serde::Deserialize)]
pub struct Call {
    /// By OMP's names, in which `exec` is `bash`.
    pub tool: String,
    /// The arguments, where `actions` does not tell all of them.
    pub input: Value,
    pub cwd: PathBuf,
    pub actions: Vec<Action>,
    /// The same call comes again with the text that it would write.
    pub is_preview: bool,
}

/// What the user has allowed for one call, which may pass the gate once for each of its files.
#[derive(Clone, Debug, Default)]
pub struct Clearance {
    pub(super) is_approved: bool,
    /// The wording of each rule that they were asked about.
    pub(super) confirmed: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// The oldest first.
    pub user: Vec<String>,
    pub assistant: String,
}

/// What only a surface can do. Each method may block.
pub trait Host: Send + Sync {
    /// Puts a question to the user. `None` if there is no way to.
    fn confirm(&self, _question: &str) -> Option<bool> {
        None
    }

    /// The key that the user gave to `/login typesafe-ai`.
    fn credential(&self) -> Option<String> {
        None
    }

    fn conversation(&self) -> Option<Conversation> {
        None
    }

    /// Asks the session's own model.
    fn complete(&self, _prompt: &str) -> Result<String, String> {
        Err("this surface has no model of its own".into())
    }

    /// How the user types the gate's commands here.
    fn command(&self) -> &'static str {
        "realm policy"
    }
}

/// A surface with nobody to ask.
pub struct Headless;

impl Host for Headless {}

impl Call {
    /// The same for an exact retry, and for nothing else.
    pub(super) fn fingerprint(&self) -> String {
        let arguments =
            if self.input.is_null() { format!("{:?}", self.actions) } else { self.input.to_string() };
        hex::encode(Sha256::digest(format!("{:?} {:?} {arguments}", self.tool, self.cwd)))
    }

    /// It lacks what would be judged.
    pub(super) fn is_incomplete(&self) -> bool {
        let is_blank =
            |action: &Action| matches!(action, Action::Script { script, .. } if script.trim().is_empty());
        !self.input.is_null()
            && matches!(self.tool.as_str(), "bash" | "edit")
            && self.actions.iter().all(is_blank)
    }

    /// The names of the variables that it sets, and the call in words, with no value of theirs.
    pub(crate) fn describe(&self, site: &Site) -> (Vec<String>, String) {
        let (mut names, mut lines) = (Vec::new(), Vec::<String>::new());
        for action in &self.actions {
            let mut line = match action {
                Action::Script { script, .. } => script.clone(),
                Action::Argv { argv, .. } => argv.iter().map(|it| quoted(it)).collect::<Vec<_>>().join(" "),
                Action::Read { path } => format!("read {}", site.spell(path)),
                Action::Delete { path } => format!("remove {}", site.spell(path)),
                Action::Write { path, .. } | Action::Replace { path, .. } => {
                    format!("{} {}", self.tool, site.spell(path))
                }
            };
            let is_given_some = matches!(action, Action::Script { variables, .. } | Action::Argv { variables, .. } if !variables.is_empty());
            let effects = (is_given_some || line.contains('=')).then(|| action.effects(site).ok());
            let invocations = effects.flatten().unwrap_or_default().invocations;
            let mut variables: Vec<_> =
                invocations.iter().flat_map(|it| &it.variables).filter_map(|it| it.split_once('=')).collect();
            variables.sort_unstable();
            variables.dedup();
            for (name, value) in variables.into_iter().take(64) {
                for quote in ["\"", "'", ""].into_iter().filter(|_| !value.is_empty()) {
                    line = line.replace(&format!("{name}={quote}{value}{quote}"), &format!("{name}=…"));
                }
                names.push(name.to_owned());
            }
            if lines.last() != Some(&line) {
                lines.push(line);
            }
        }
        names.dedup();
        if lines.is_empty() {
            let mut input = self.input.clone();
            names.extend(
                input
                    .as_object_mut()
                    .and_then(|it| it.remove("env"))
                    .iter()
                    .filter_map(Value::as_object)
                    .flat_map(|it| it.keys().cloned()),
            );
            lines.push(format!("{} {input}", self.tool));
        }
        (names, lines.join("\n"))
    }
}

fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_./=:,@+%".contains(it));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
