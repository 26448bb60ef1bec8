//! Judges what a command did to the files, which its text could not show.

use std::path::{Path, PathBuf};

use realm_core::{Refusal, printable};

use crate::gate::{Decision, Hearing};
use crate::judge::{Action, Finding, Subject, matches};
use crate::pattern::{is_build_output, is_source_extension};
use crate::rule::{Rule, Target};
use crate::shell::{How, Invocation, Touch, Written};
use crate::site::{Site, read_text, real};
use crate::words::among;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TOLD: usize = 3;

/// A file that a call changed.
pub struct Changed {
    pub path: PathBuf,
    pub existed: bool,
    pub exists: bool,
}

/// The earlier text of the change with this index.
pub type Before<'a> = &'a dyn Fn(usize) -> Option<String>;

/// Whether any rule could be found broken after the fact.
pub fn is_watched(rules: &[Rule]) -> bool {
    rules.iter().flat_map(|rule| &rule.bans).any(|ban| match &ban.target {
        Target::Path(_, access) => access.writes(),
        Target::Construct(_) => true,
        Target::Command(_) => false,
    })
}

impl Hearing<'_> {
    /// The note for the call that the history knows as `step`, if it broke a rule.
    pub fn after(
        &self,
        command: Option<&Action>,
        changes: Vec<Changed>,
        before: Before<'_>,
        step: u64,
    ) -> Result<Option<String>, Refusal> {
        let snapshot = self.gate.snapshot()?;
        let found = findings(&snapshot.rules, command, changes, before, &self.gate.site);
        let Some(first) = found.first() else { return Ok(None) };
        let decision = Decision::new(format!("call {step} {}", first.deed), true, "found broken afterwards");
        let _ = self.gate.store.record(&Decision { rule: Some(first.rule.cited()), ..decision });
        let told: Vec<_> = found
            .iter()
            .take(MAX_TOLD)
            .map(|it| format!("it {}, against {}", printable(&it.deed), it.rule.cited()))
            .collect();
        let undo = if self.host.command().starts_with('/') { "/realm undo" } else { "realm undo" };
        Ok(Some(format!(
            "this call broke the project's rules: {}. Put that right, or ask the user to run `{undo} {step}`.",
            told.join("; ")
        )))
    }
}

/// Leaves out the rules that the command's text broke, since the user has allowed that.
fn findings<'a>(
    rules: &'a [Rule],
    command: Option<&Action>,
    changes: Vec<Changed>,
    before: Before<'_>,
    site: &Site,
) -> Vec<Finding<'a>> {
    let invocations = command.and_then(|it| it.effects(site).ok()).unwrap_or_default().invocations;
    if invocations.iter().any(restores) {
        return Vec::new();
    }
    let is_generated = !invocations.iter().any(|it| is_improvised(it, &invocations, rules));
    let foreseen = command.and_then(|it| crate::judge::findings(rules, it, site).ok()).unwrap_or_default();
    let mut found: Vec<Finding<'_>> = Vec::new();
    for (index, Changed { path, existed, exists }) in changes.into_iter().enumerate() {
        let text = if exists { new_text(&path, site) } else { String::new() };
        let how = if exists {
            How::Write(Written { text: text.clone(), replaces: None, is_generated })
        } else {
            How::Delete
        };
        let touch = Touch { path, how };
        let against = |original: Option<String>| {
            matches(
                rules,
                &[],
                &[Subject { original: original.into(), is_generated, ..Subject::of(&touch, site) }],
                site,
            )
        };
        // The earlier text is fetched only if it could matter. If it is gone, nothing counts as added.
        let mut broken = against(existed.then(String::new));
        if existed && !text.is_empty() && !broken.is_empty() {
            broken = against(before(index).or(Some(text)));
        }
        broken.retain(|it| !foreseen.iter().chain(&found).any(|known| std::ptr::eq(known.rule, it.rule)));
        found.extend(broken);
    }
    found
}

/// Empty for a bundle, which holds whatever its libraries do, and for a link.
fn new_text(path: &Path, site: &Site) -> String {
    let is_source =
        path.extension().is_some_and(|it| is_source_extension(&it.to_string_lossy().to_lowercase()));
    let is_written_here =
        is_source && !site.spell(path).split('/').any(is_build_output) && real(path) == path;
    is_written_here.then(|| read_text(path, MAX_FILE_BYTES).ok()).flatten().unwrap_or_default()
}

/// What git takes from another commit is not the command's own writing.
fn restores(invocation: &Invocation) -> bool {
    let subcommand = invocation.words.first().map_or("", |word| &word.text);
    invocation.program == "git"
        && among(
            subcommand,
            "checkout switch restore reset merge rebase pull stash revert cherry-pick clone submodule worktree",
        )
}

/// Code given on the command line, or a script that is not known as a generator. Build tools are taken to be one.
fn is_improvised(invocation: &Invocation, all: &[Invocation], rules: &[Rule]) -> bool {
    let Invocation { program, .. } = invocation;
    let is_interpreter = crate::shell::is_interpreter(program) && program != "bun";
    let is_script = program
        .rsplit_once('.')
        .is_some_and(|(_, extension)| among(extension, "sh bash py js mjs cjs ts rb pl php"));
    let generates = |text: &str| {
        ["gen", "build", "compile", "sync", "dump", "manage", "vendor", "bundle"]
            .iter()
            .any(|it| text.contains(it))
    };
    if is_script {
        return !generates(program)
            && !rules.iter().any(|rule| rule.text.to_lowercase().contains(program.as_str()));
    }
    let has_file = all.iter().any(|it| invocation.words.iter().any(|word| word.written == it.written));
    (is_interpreter && !has_file) || among(program, "sed awk patch")
}
