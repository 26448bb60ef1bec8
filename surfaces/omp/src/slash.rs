//! The `/realm` command.

use std::error::Error;
use std::path::Path;

use napi_derive::napi;
use realm_core::{Outcome, Reply, Status};
use realm_engine::{Check, Session};
use serde_json::json;

use crate::view::{View, printable};

const SUBCOMMANDS: [(&str, &str); 11] = [
    ("status", "Tell whether the realm is active, why, and since when"),
    ("retry", "Start the realm if it is disconnected"),
    ("doctor", "Check that the sandbox can start here, and give the fix if it cannot"),
    ("allow", "Open something for this workspace: KIND VALUE. Alone, list what is open"),
    ("revoke", "Take a grant back: KIND VALUE"),
    ("why", "Tell whether KIND VALUE is allowed, and which grant would allow it"),
    ("jobs", "List what runs in the realm"),
    ("log", "List the calls, with what each changed"),
    ("diff", "Show what a call changed: [ID] or --since ID"),
    ("undo", "Revert a call: [ID] or --since ID, with --dry-run or --force"),
    ("redo", "Reverse the last undo"),
];

#[napi(object)]
pub struct Notice {
    pub text: String,
    /// `info`, `warning` or `error`.
    pub level: String,
    /// What the model must know, since files are no longer as it left them.
    pub for_model: Option<String>,
}

#[napi(object)]
pub struct Completion {
    pub value: String,
    pub label: String,
    pub description: String,
}

#[napi(catch_unwind)]
pub fn complete(start: String) -> Vec<Completion> {
    let matching = SUBCOMMANDS.into_iter().filter(|(name, _)| name.starts_with(&start) && *name != start);
    matching
        .map(|(name, it)| Completion { value: name.into(), label: name.into(), description: it.into() })
        .collect()
}

pub async fn run(session: &Session, line: &str, cwd: &Path) -> Notice {
    let (name, rest) = first_word(line);
    let (text, is_well) = match name {
        "" | "status" => describe(session.call(json!({ "status": {} })).await),
        "retry" => describe(session.call(json!({ "retry": {} })).await),
        _ if session.is_behind_door() && SUBCOMMANDS.iter().any(|(known, _)| *known == name) => {
            return crate::outside::run(session, line).await;
        }
        "doctor" => {
            let checks = realm_engine::diagnose(session).await;
            (checks.iter().map(check).collect::<Vec<_>>().join("\n"), checks.iter().all(|check| check.ok))
        }
        "jobs" => (list(&session.jobs(), "no jobs"), true),
        "log" | "diff" | "undo" | "redo" => return crate::history::run(session, line).await,
        "allow" | "revoke" | "why" => match grant(session, name, rest, cwd).await {
            Ok(text) => (text, true),
            Err(problem) => (printable(&problem.to_string()), false),
        },
        other => {
            let known = SUBCOMMANDS.map(|(name, _)| name).join(", ");
            (format!("/realm has no {other:?}; it has {known}"), false)
        }
    };
    Notice::new(text, is_well)
}

impl Notice {
    pub fn new(text: String, is_well: bool) -> Self {
        Self { text, level: if is_well { "info" } else { "warning" }.into(), for_model: None }
    }
}

async fn grant(
    session: &Session,
    verb: &str,
    line: &str,
    cwd: &Path,
) -> Result<String, Box<dyn Error + Send + Sync>> {
    if line.is_empty() && verb == "allow" {
        return Ok(list(&session.grants()?, "no grants"));
    }
    // The rest of the line is the value, as it is or quoted as in a note.
    let (kind, value) = first_word(line);
    let (kind, value) = (kind.parse()?, &unquoted(value));
    Ok(printable(&match verb {
        "allow" => format!("allowed: {}", session.allow(kind, value, cwd).await?.0),
        "revoke" => format!("revoked: {}", session.revoke(kind, value, cwd).await?),
        _ => session.why(kind, value, cwd)?.to_string(),
    }))
}

pub fn unquoted(value: &str) -> String {
    value
        .strip_prefix('\'')
        .and_then(|it| it.strip_suffix('\''))
        .map_or(value.into(), |it| it.replace(r"'\''", "'"))
}

pub fn first_word(line: &str) -> (&str, &str) {
    line.trim()
        .split_once(char::is_whitespace)
        .map_or((line.trim(), ""), |(word, rest)| (word, rest.trim_start()))
}

fn list(items: &[impl ToString], if_none: &str) -> String {
    let lines: Vec<_> = items.iter().map(|item| printable(&item.to_string())).collect();
    if lines.is_empty() { if_none.into() } else { lines.join("\n") }
}

fn describe(outcome: Outcome) -> (String, bool) {
    let lines = |status: &Status, note: &str| {
        let (View { label, detail }, mode) = (View::of(status), format!("{:?}", status.mode).to_lowercase());
        (format!("{label}\n{detail}\nmode: {mode}\n{note}").trim_end().into(), status.state.is_up())
    };
    match outcome {
        Outcome::Ok { ok: Reply::Status(status), .. } => lines(&status, ""),
        Outcome::Ok { ok: Reply::Retry(retry), .. } => lines(&retry.status, retry.note),
        other => (json!(other).to_string(), false),
    }
}

fn check(Check { name, ok, detail, fix }: &Check) -> String {
    let fix = fix.iter().flat_map(|fix| fix.lines()).map(|line| format!("\n     {}", printable(line)));
    format!("{:<4} {name}: {}{}", if *ok { "ok" } else { "FAIL" }, printable(detail), fix.collect::<String>())
}
