//! The rules in OMP's own forms, which hold without Realm but match text alone.

use serde_json::{Value, json};

use crate::pattern::Place;
use crate::rule::{Ban, Force, Rule, Target};
use crate::snapshot::Snapshot;

/// Marks a file as Realm's own output, which is no source of rules.
pub const EXPORTED: &str = "exportedBy: realm";

/// The entries of OMP's `bash.patterns`.
pub fn bash_patterns(snapshot: &Snapshot) -> Vec<Value> {
    let mut patterns: Vec<_> = snapshot.rules.iter().flat_map(patterns_of).collect();
    patterns.sort();
    patterns.dedup();
    patterns.into_iter().map(|pattern| json!({ "match": pattern, "approval": "deny" })).collect()
}

/// The name and content of each file for `.omp/rules`.
pub fn stream_rules(snapshot: &Snapshot) -> Vec<(String, String)> {
    snapshot
        .rules
        .iter()
        .filter_map(stream_rule)
        .zip(1..)
        .map(|(text, number)| (format!("realm-{number}.md"), text))
        .collect()
}

fn is_absolute(ban: &Ban) -> bool {
    ban.force == Force::Deny && ban.except.is_empty()
}

pub(super) fn patterns_of(rule: &Rule) -> Vec<String> {
    let holds_everywhere = rule.scope.folder.is_empty() && rule.scope.globs.is_empty();
    let bans = rule.bans.iter().filter(|ban| holds_everywhere && is_absolute(ban) && ban.within.is_empty());
    bans.flat_map(
        |ban| if let Target::Command(pattern) = &ban.target { pattern.as_globs() } else { Vec::new() },
    )
    .collect()
}

/// For the bans on code that the first of them shares its files with.
pub(super) fn stream_rule(rule: &Rule) -> Option<String> {
    let exported = |ban: &Ban| {
        let Target::Construct(construct) = &ban.target else { return None };
        let folder =
            if rule.scope.folder.is_empty() { String::new() } else { format!("{}/**/", rule.scope.folder) };
        let files = match (&ban.within[..], &rule.scope.globs[..]) {
            ([], []) => construct.extensions().map(|it| format!("{folder}*.{it}")).collect(),
            ([], globs) => globs.iter().map(|it| it.portable()).collect(),
            ([Place::Glob(glob)], []) => {
                construct.extensions().map(|it| format!("{}/**/*.{it}", glob.portable())).collect()
            }
            _ => Vec::new(),
        };
        Some((construct.as_regex()?, files))
            .filter(|(_, files): &(_, Vec<String>)| is_absolute(ban) && !files.is_empty())
    };
    let found: Vec<_> = rule.bans.iter().filter_map(exported).collect();
    let (_, files) = found.first()?;
    let conditions: Vec<_> =
        found.iter().filter(|(_, others)| others == files).map(|(regex, _)| regex.as_str()).collect();
    let scope: Vec<_> =
        files.iter().flat_map(|it| [format!("tool:edit({it})"), format!("tool:write({it})")]).collect();
    // JSON is YAML too, and quotes whatever the text holds.
    let (description, condition, scope) = (json!(rule.wording()), json!(conditions.join("|")), json!(scope));
    Some(format!(
        "---\n{EXPORTED}\ndescription: {description}\ncondition: {condition}\nscope: {scope}\n---\n\nThis breaks a rule of the project: {}\n",
        rule.cited()
    ))
}
