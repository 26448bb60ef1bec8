//! Reads a shell command for what it would run, read and write. It runs nothing.

mod bounds;
mod files;
mod inline;
mod invocation;
mod search;
mod syntax;
mod word;
mod wrapper;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use realm_core::os_path;

pub use self::bounds::TooComplex;
pub use self::invocation::Invocation;
pub use self::search::shown;
pub use self::wrapper::is_interpreter;
use crate::site::{Site, without_dots};

/// Stands for text that is known only when the command runs.
pub const UNKNOWN: &str = "\u{fffd}";

#[derive(Debug, Default)]
pub struct Effects {
    pub invocations: Vec<Invocation>,
    pub touches: Vec<Touch>,
    pub searches: Vec<search::Search>,
}

/// Something done to a path.
#[derive(Debug)]
pub struct Touch {
    /// Absolute, with no `.` or `..`.
    pub path: PathBuf,
    pub how: How,
}

#[derive(Debug)]
pub enum How {
    Read,
    Stage,
    Delete,
    Write(Written),
}

#[derive(Debug, Default)]
pub struct Written {
    /// As much of the new text as is known.
    pub text: String,
    /// The text that it takes the place of. `None` for the whole file.
    pub replaces: Option<String>,
    /// It is the output of a program that is no mere text tool.
    pub is_generated: bool,
}

/// The state of the shell as it goes through a script.
struct Shell<'a> {
    site: &'a Site,
    effects: Effects,
    cwd: PathBuf,
    variables: HashMap<String, Vec<String>>,
    exported: Vec<String>,
    /// The command stands behind a pipe.
    is_fed: bool,
    budget: bounds::Budget,
}

/// What flows into or out of a command.
#[derive(Clone, Default)]
struct Stream {
    text: String,
    is_generated: bool,
}

pub fn script(
    script: &str,
    cwd: &Path,
    variables: &[(String, String)],
    site: &Site,
) -> Result<Effects, TooComplex> {
    bounds::with_stack(&[script], || {
        let mut shell = Shell::new(site, cwd, variables);
        shell.script(script, &Stream::default())?;
        shell.budget.check().map(|()| shell.effects)
    })
}

pub fn argv(
    argv: &[String],
    stdin: &str,
    cwd: &Path,
    variables: &[(String, String)],
    site: &Site,
) -> Result<Effects, TooComplex> {
    bounds::with_stack(&argv.iter().map(String::as_str).chain([stdin]).collect::<Vec<_>>(), || {
        let mut shell = Shell::new(site, cwd, variables);
        let launch = wrapper::Launch { variables: shell.exported.clone(), ..wrapper::Launch::default() };
        shell.run(argv, launch, &Stream { text: stdin.into(), is_generated: false })?;
        shell.budget.check().map(|()| shell.effects)
    })
}

/// For a command that a rule quotes, which has no folder.
pub fn invocations(line: &str) -> Option<Vec<Invocation>> {
    let nowhere = Site::nowhere();
    script(line, &nowhere.workspace, &[], &nowhere).ok().map(|effects| effects.invocations)
}

impl<'a> Shell<'a> {
    fn new(site: &'a Site, cwd: &Path, variables: &[(String, String)]) -> Self {
        Self {
            site,
            effects: Effects::default(),
            cwd: cwd.into(),
            variables: variables.iter().map(|(name, value)| (name.clone(), vec![value.clone()])).collect(),
            exported: variables.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            is_fed: false,
            budget: bounds::Budget::default(),
        }
    }

    fn resolve(&self, path: &str) -> PathBuf {
        // The kernel would not take it.
        let path = if path.len() > os_path::MAX_BYTES { UNKNOWN } else { path };
        // What starts with an unknown part may lie anywhere, so it is not taken to lie here.
        let is_placed = !path.starts_with(UNKNOWN) && self.cwd.as_os_str().len() <= os_path::MAX_BYTES;
        without_dots(&if is_placed { &self.cwd } else { Path::new("/") }.join(path))
    }

    fn touch(&mut self, path: &str, how: How) {
        // A spent budget refuses the command in the end.
        if !path.is_empty() && path != "-" && !path.starts_with("/dev/") && self.budget.check().is_ok() {
            let path = self.resolve(path);
            self.budget
                .spend_bytes(path.as_os_str().len().saturating_sub(self.site.workspace.as_os_str().len()));
            self.effects.touches.push(Touch { path, how });
        }
    }

    /// A change whose text is not known.
    fn change(&mut self, path: &str) {
        self.add(path, "");
    }

    fn add(&mut self, path: &str, text: &str) {
        let text = self.copied(text);
        self.touch(path, How::Write(Written { text, replaces: Some(String::new()), is_generated: false }));
    }

    fn pour(&mut self, path: &str, stream: &Stream, appends: bool) {
        let (text, is_generated) = (self.copied(&stream.text), stream.is_generated);
        self.touch(path, How::Write(Written { text, replaces: appends.then(String::new), is_generated }));
    }

    /// One text may go to very many files.
    fn copied(&mut self, text: &str) -> String {
        self.budget.spend_bytes(text.len());
        self.budget.check().map(|()| text.into()).unwrap_or_default()
    }

    /// Runs `inner` as a subshell does: its change of folder ends with it.
    fn apart<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let cwd = self.cwd.clone();
        let result = inner(self);
        self.cwd = cwd;
        result
    }
}
