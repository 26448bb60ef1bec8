//! A call of one of OMP's tools, and what it needs of the realm.

use std::path::{Path, PathBuf};

use realm_core::Code;
use realm_engine::Layout;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::class::Class;
use crate::spelling::{Targets, scheme, without_dots, without_header};

const HUB_LOOKS: [&str; 7] = ["describe", "inbox", "jobs", "list", "logs", "ps", "wait"];
const LANGUAGE_LOOKS: [&str; 9] = [
    "capabilities",
    "definition",
    "diagnostics",
    "hover",
    "implementation",
    "references",
    "status",
    "symbols",
    "type_definition",
];

#[derive(Deserialize)]
pub struct Call {
    pub tool: String,
    pub input: Value,
    pub cwd: PathBuf,
    #[serde(default)]
    pub facts: Facts,
}

/// What only OMP knows of a call.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Facts {
    /// The files that an edit names, by OMP's own parser for the mode in force.
    pub edited: Vec<String>,
    pub moved_to: Vec<String>,
    /// The files behind `conflict://`.
    conflicts: Vec<String>,
    /// The files behind `xd://resolve`.
    staged: Vec<String>,
    /// What the call's [`Call::trial`] printed.
    trial: String,
    /// The user's `python.interpreter`.
    pub python: Option<String>,
}

impl Call {
    pub fn class(&self) -> Class {
        Class::of(&self.tool)
    }

    pub fn text(&self, key: &str) -> &str {
        self.input[key].as_str().unwrap_or_default()
    }

    /// How the audit log shows it.
    pub fn as_sent(&self) -> Value {
        json!({ &self.tool: self.input })
    }

    /// A language server chooses the files of a rename, so it is first asked for a preview, with this input.
    pub fn trial(&self) -> Option<Value> {
        let mut input = self.input.clone();
        let renames =
            self.class() == Class::Language && matches!(self.text("action"), "rename" | "rename_file");
        (renames && input.as_object_mut()?.insert("apply".into(), false.into()) != Some(false.into()))
            .then_some(input)
    }

    pub fn targets<'a>(&'a self, layout: &'a Layout) -> Targets<'a> {
        let mut targets = Targets::new(&self.cwd, &layout.home_as_given);
        match self.class() {
            Class::Session | Class::Select => {}
            Class::Read => targets.read(self.text("path")),
            Class::Search | Class::List => texts(&self.input["path"]).for_each(|it| targets.search(it)),
            Class::Write => self.write(&mut targets),
            Class::Edit => {
                targets.needs.mutates = true;
                // The content is judged later, file by file, when OMP has worked it out.
                self.facts.edited.iter().chain(&self.facts.moved_to).for_each(|it| targets.write(it, b""));
            }
            Class::Rewrite => {
                targets.needs.mutates = true;
                texts(&self.input["paths"]).for_each(|it| targets.search(it));
            }
            Class::Language => self.language(&mut targets),
            Class::Shell => (targets.needs.mutates, targets.needs.is_wrapper) = (true, true),
            Class::Change => targets.needs.mutates = true,
            Class::Eval if self.text("language") == "py" => targets.needs.mutates = true,
            Class::Eval => {
                unchecked(&mut targets, "JavaScript eval", "Use Python eval, or run bun or node with `bash`")
            }
            Class::Hub => {
                let op = self.text("op");
                let messages_an_agent = op == "send" && self.input["name"].is_null();
                targets.needs.mutates = !(HUB_LOOKS.contains(&op) || op == "cancel" || messages_an_agent);
            }
            // Each call that a subagent makes is judged on its own.
            Class::Subagent => {
                let mut tasks = self.input["tasks"].as_array().into_iter().flatten().chain([&self.input]);
                if tasks.any(|task| task["isolated"] == true) {
                    unchecked(&mut targets, "the merge of an isolated task", "Leave `isolated` out");
                }
            }
            Class::Media => {
                targets.needs.mutates = true;
                let images = self.input["input"].as_array().into_iter().flatten();
                images.flat_map(|image| texts(&image["path"])).for_each(|it| targets.read_as_named(it));
                texts(&self.input["output_path"]).for_each(|it| targets.write(it, b""));
            }
            Class::Unchecked => {
                let instead = "Run the program with `bash`, or with `hub start` if it takes input";
                unchecked(&mut targets, &format!("`{}`", self.tool), instead);
            }
        }
        targets
    }

    fn write(&self, targets: &mut Targets<'_>) {
        let (path, content) = (without_header(self.text("path")), self.text("content").as_bytes());
        let device =
            scheme(path).filter(|(scheme, _)| scheme == "xd").map(|(_, name)| name.to_ascii_lowercase());
        let files = match device {
            Some(device) if device.contains("resolve") => &self.facts.staged,
            // The device's own call follows, and is judged then.
            Some(_) => return,
            None if path.contains("conflict://") => {
                targets.write(path, content);
                &self.facts.conflicts
            }
            None => return targets.write(path, content),
        };
        targets.needs.mutates = true;
        targets.needs.writes.extend(files.iter().map(|file| (self.reported(file), content.to_vec())));
    }

    fn language(&self, targets: &mut Targets<'_>) {
        let (action, file) = (self.text("action"), self.text("file"));
        targets.search(file);
        match action {
            "diagnostics" if file == "*" => {
                unchecked(targets, "the build behind workspace diagnostics", "Run the compiler with `bash`");
            }
            "code_actions" if self.input["apply"] == true => {
                unchecked(targets, "a code action", "List the actions without `apply`, then use `edit`");
            }
            "request" => unchecked(targets, "a raw request", "Use one of the named actions"),
            "rename" | "rename_file" if self.trial().is_some() => {
                targets.write(file, b"");
                if action == "rename_file" {
                    targets.write(self.text("new_name"), b"");
                }
                for line in self.facts.trial.lines().filter(|line| line.starts_with(' ')).map(str::trim_start)
                {
                    self.previewed(line, targets);
                }
            }
            "code_actions" | "rename" | "rename_file" => {}
            _ => targets.needs.mutates = !LANGUAGE_LOOKS.contains(&action),
        }
    }

    /// A line of OMP's `formatWorkspaceEdit`.
    fn previewed(&self, line: &str, targets: &mut Targets<'_>) {
        let edited =
            line.rsplit_once(": ").filter(|(_, count)| count.ends_with(" edit") || count.ends_with(" edits"));
        let files = match (edited, line.split_once(": ")) {
            (Some((file, _)), _) | (_, Some(("CREATE" | "DELETE", file))) => vec![file],
            (_, Some(("RENAME", rest))) => match rest.split(' ').collect::<Vec<_>>()[..] {
                [from, _arrow, to] => vec![from, to],
                _ => return targets.refuse(Code::PolicyDenied, format!("cannot tell the files of {line:?}")),
            },
            _ => return,
        };
        targets.needs.writes.extend(files.into_iter().map(|file| (self.reported(file), Vec::new())));
    }

    /// A path as OMP reports it, which has no other spelling.
    pub fn reported(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = without_dots(&self.cwd.join(path));
        // Given several files, the structural tools report each as if it lay inside itself.
        let doubled = path.parent().filter(|file| file.file_name() == path.file_name() && file.is_file());
        doubled.map(Path::to_owned).unwrap_or(path)
    }
}

/// A text, or the texts of a list.
pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

fn unchecked(targets: &mut Targets<'_>, what: &str, instead: &str) {
    targets.needs.unchecked =
        Some(format!("{what} acts outside the realm, where it cannot be checked. {instead}."));
}
