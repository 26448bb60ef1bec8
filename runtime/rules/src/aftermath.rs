//! Judges what a command did to the files, which its text could not show.

use std::path::PathBuf;

use crate::judge::{Action, Finding, Subject, matches};
use crate::pattern::is_build_output;
use crate::rule::{Rule, Target};
use crate::shell::{How, Invocation, Touch, Written};
use crate::site::Site;
use crate::words::among;

/// A file that a command changed. A side is `None` if the file was not there, and empty if it was not looked at.
pub struct Changed {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Whether any rule could be found broken after the fact.
pub fn is_watched(rules: &[Rule]) -> bool {
    rules.iter().flat_map(|rule| &rule.bans).any(|ban| match &ban.target {
        Target::Path(_, access) => access.writes(),
        Target::Construct(_) => true,
        Target::Command(_) => false,
    })
}

/// Leaves out the rules that the command's text broke, since the user has allowed that.
pub fn findings<'a>(
    rules: &'a [Rule],
    command: &Action,
    changes: Vec<Changed>,
    site: &Site,
) -> Vec<Finding<'a>> {
    let invocations = command.effects(site).unwrap_or_default().invocations;
    if invocations.iter().any(restores) {
        return Vec::new();
    }
    let is_generated = !invocations.iter().any(|it| is_improvised(it, &invocations, rules));
    let (mut touches, mut originals) = (Vec::new(), Vec::new());
    for Changed { path, before, after } in changes {
        // A bundle holds whatever its libraries do.
        let after = after
            .map(|text| if site.spell(&path).split('/').any(is_build_output) { String::new() } else { text });
        let how =
            after.map_or(How::Delete, |text| How::Write(Written { text, replaces: None, is_generated }));
        touches.push(Touch { path, how });
        originals.push(before);
    }
    let subject = |(touch, original): (_, Option<String>)| Subject {
        original: original.into(),
        is_generated,
        ..Subject::of(touch, site)
    };
    let subjects: Vec<_> = touches.iter().zip(originals).map(subject).collect();
    let foreseen = crate::judge::findings(rules, command, site).unwrap_or_default();
    let mut found = matches(rules, &[], &subjects, site);
    found.retain(|it| !foreseen.iter().any(|known| std::ptr::eq(known.rule, it.rule)));
    found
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
