//! What `policy status`, `coverage`, `review`, `audit` and `maintenance` tell, as text and as JSON.

mod export;

use realm_core::printable;
use serde_json::{Value, json};

pub use self::export::{EXPORTED, bash_patterns, stream_rules};
use crate::gate::{Decision, EvaluatorKind, Hearing};
use crate::rule::{Kind, Rule, Target};
use crate::snapshot::Snapshot;

pub struct Report {
    /// Fit for a terminal.
    pub text: String,
    pub json: Value,
}

impl Report {
    pub fn new(lines: impl IntoIterator<Item = String>, json: Value) -> Self {
        Self { text: lines.into_iter().map(|line| printable(&line)).collect::<Vec<_>>().join("\n"), json }
    }
}

/// One line, for a status bar.
pub fn summary(snapshot: &Snapshot) -> String {
    let local = snapshot.rules.iter().filter(|rule| !rule.bans.is_empty()).count();
    format!("{}, {local} checked locally", counted(snapshot.rules.len(), "rule"))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The files that gave no rules, each with the reason.
pub fn problems(snapshot: &Snapshot) -> impl Iterator<Item = String> {
    snapshot
        .sources
        .iter()
        .filter_map(|it| Some(format!("{} is not in force: {}", it.file, it.problem.as_ref()?)))
}

fn warnings(snapshot: &Snapshot, command: &str) -> Vec<String> {
    let changed = snapshot.sources.iter().filter(|it| it.is_changed);
    let changed = changed
        .map(|it| format!("{} has changed; until `{command} onboard` its earlier rules hold, and new ones get local checks only", it.file));
    problems(snapshot).chain(changed).collect()
}

pub fn status(hearing: &Hearing<'_>, snapshot: &Snapshot) -> Report {
    let (settings, command) = (hearing.settings, hearing.host.command());
    let files: Vec<_> =
        snapshot.sources.iter().filter(|it| it.problem.is_none()).map(|it| it.file.as_str()).collect();
    let (evaluator, has_consent) =
        (hearing.evaluator().map(|it| it.name()), hearing.gate.store.has_consent());
    let semantic = match &evaluator {
        Ok(name) => format!("on, by {name}"),
        Err(_) if !has_consent => format!("off; `{command} consent on` turns them on"),
        Err(why) => format!("consent is given, but {why}"),
    };
    let fallback = json!(settings.confirmation_default);
    let lines = [
        format!("{}, from {}", summary(snapshot), counted(files.len(), "file")),
        format!("  files:    {}", if files.is_empty() { "none".into() } else { files.join(", ") }),
        format!("  semantic: {semantic}"),
        format!(
            "  fallback: {}, with the dialog threshold at {}",
            fallback.as_str().unwrap_or_default(),
            settings.confirmation_threshold
        ),
    ];
    let warnings = warnings(snapshot, command);
    let json = json!({
        "rules": snapshot.rules.len(), "checkedLocally": snapshot.rules.iter().filter(|it| !it.bans.is_empty()).count(),
        "files": files, "consent": has_consent, "evaluator": evaluator.ok(), "settings": settings, "warnings": warnings,
    });
    Report::new(lines.into_iter().chain(warnings.iter().map(|it| format!("  warning:  {it}"))), json)
}

pub fn consent(hearing: &Hearing<'_>) -> Report {
    let receiver = match hearing.settings.evaluator {
        EvaluatorKind::Typesafe => "TypeSafe AI",
        EvaluatorKind::Session => "the session's model",
    };
    let has_consent = hearing.gate.store.has_consent();
    let given = format!(
        "consent is on for this workspace: rules, commands, proposed changes with their originals, and recent messages \
         go to {receiver}, with credentials masked"
    );
    let lines = match hearing.evaluator() {
        _ if !has_consent => vec!["consent is off: nothing leaves this machine".into()],
        Ok(_) => vec![given],
        Err(why) => vec![
            given,
            format!(
                "Nothing is sent yet, as {why}. Use `/login typesafe-ai` in OMP, or set TYPESAFE_API_KEY"
            ),
        ],
    };
    Report::new(lines, json!({ "consent": has_consent }))
}

/// What holds a rule, by the names that the manual gives.
fn surfaces(rule: &Rule, is_evaluated: bool) -> Vec<&'static str> {
    let concerns_files = rule.bans.iter().any(|ban| match &ban.target {
        Target::Path(_, access) => access.writes(),
        target => matches!(target, Target::Construct(_)),
    });
    let surfaces = [
        (!rule.bans.is_empty(), "gate"),
        (!export::patterns_of(rule).is_empty(), "bash.patterns"),
        (concerns_files, "note on the result"),
        (export::stream_rule(rule).is_some(), "stream rule, if exported"),
        (is_evaluated && rule.kind != Kind::Workflow, "evaluator"),
        (is_evaluated && rule.kind == Kind::Workflow, "evaluator at session stop"),
    ];
    let held: Vec<_> = surfaces.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect();
    if held.is_empty() { vec!["advice only"] } else { held }
}

pub fn coverage(hearing: &Hearing<'_>, snapshot: &Snapshot) -> Report {
    let is_evaluated = hearing.evaluator().is_ok();
    let rules = snapshot.rules.iter().map(|rule| (rule, surfaces(rule, is_evaluated && !rule.is_unvetted)));
    let lines =
        rules.clone().flat_map(|(rule, surfaces)| [rule.cited(), format!("    {}", surfaces.join("; "))]);
    let json: Value = rules
        .map(|(rule, it)| json!({ "text": rule.text, "file": rule.file, "line": rule.line, "surfaces": it }))
        .collect();
    Report::new([summary(snapshot)].into_iter().chain(lines), json!({ "rules": json }))
}

/// How each rule was understood, for the user to check.
pub fn review(hearing: &Hearing<'_>, snapshot: &Snapshot) -> Report {
    let checks = |rule: &Rule| rule.bans.iter().map(ToString::to_string).collect::<Vec<_>>();
    let describe = |rule: &Rule| {
        let scope = (!rule.scope.folder.is_empty()).then(|| format!("only in {}/", rule.scope.folder));
        let unchecked = rule.bans.is_empty().then(|| "needs judgement, so it has no local check".to_owned());
        [rule.cited()]
            .into_iter()
            .chain(checks(rule).into_iter().chain(unchecked).chain(scope).map(|it| format!("    {it}")))
    };
    let strict = snapshot.rules.iter().filter(|rule| rule.kind != Kind::Guidance);
    let warnings = warnings(snapshot, hearing.host.command());
    let rules = snapshot.rules.iter().map(|rule| {
        let globs: Vec<_> = rule.scope.globs.iter().map(|it| it.spelled()).collect();
        json!({
            "text": rule.text, "lead": rule.lead, "file": rule.file, "line": rule.line, "headings": rule.headings,
            "scope": { "folder": rule.scope.folder, "globs": globs }, "kind": rule.kind, "checks": checks(rule),
        })
    });
    let json = json!({ "rules": rules.collect::<Value>(), "warnings": warnings });
    Report::new([summary(snapshot)].into_iter().chain(warnings).chain(strict.flat_map(describe)), json)
}

pub fn audit(decisions: &[Decision]) -> Report {
    let describe = |it: &Decision| {
        let verdict = if it.allowed { "allowed" } else { "blocked" };
        let details = [
            it.rule.clone(),
            (!it.scores.is_null()).then(|| it.scores.to_string()),
            (!it.id().is_empty()).then(|| format!("id {}", it.id())),
        ];
        let head = format!("{:.0} {verdict} ({}): {}", it.at, it.by, it.action);
        [head].into_iter().chain(details.into_iter().flatten().map(|it| format!("    {it}")))
    };
    let none = decisions.is_empty().then(|| "no decisions yet".into());
    Report::new(decisions.iter().flat_map(describe).chain(none), json!({ "decisions": decisions }))
}

pub fn maintenance(hearing: &Hearing<'_>, blocked: &[Decision]) -> Report {
    let store = &hearing.gate.store;
    let describe = |it: &Decision| {
        let state = if store.is_approved(it) { " (approved for one retry)" } else { "" };
        [format!("{}{state}  {}", it.id(), it.action)]
            .into_iter()
            .chain(it.rule.as_ref().map(|rule| format!("    {rule}")))
    };
    let how = format!("`{} maintenance approve ID` allows one exact retry", hearing.host.command());
    let last = if blocked.is_empty() { "no call was blocked lately".into() } else { how };
    let json = blocked.iter().map(|it| json!({ "id": it.id(), "action": it.action, "rule": it.rule, "approved": store.is_approved(it) }));
    Report::new(
        blocked.iter().flat_map(describe).chain([last]),
        json!({ "blocked": json.collect::<Value>() }),
    )
}
