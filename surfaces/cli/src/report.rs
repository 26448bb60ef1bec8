//! What the command prints.

use std::io::{self, Write};

use realm_core::{Outcome, Reply, Status};
use realm_engine::Check;
use serde_json::json;

use crate::arguments::Format;

/// One of Realm's own notes.
pub fn note(text: &str) {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "realm: {}", printable(text));
}

/// Realm's own part of an outcome: a refusal, a warning, or why a command could not be run.
pub fn notes(outcome: &Outcome) {
    match outcome {
        Outcome::Refused { refused } => note(&refused.to_string()),
        Outcome::Ok { ok, warning } => {
            if let Reply::Exec(reply) = ok {
                reply.stderr.lines().for_each(|line| note(line.trim_start_matches("realm: ")));
            }
            warning.iter().for_each(|warning| note(&format!("warning: {warning}")));
        }
    }
}

pub fn status(status: &Status, format: Format) -> io::Result<()> {
    outcome(&Outcome::Ok { ok: Reply::Status(status.clone()), warning: None }, format)
}

pub fn outcome(outcome: &Outcome, format: Format) -> io::Result<()> {
    let mut out = io::stdout();
    if format.json {
        return writeln!(out, "{}", json!(outcome));
    }
    notes(outcome);
    match outcome {
        Outcome::Ok { ok: Reply::Status(status), .. } => writeln!(out, "{}", describe(status)),
        Outcome::Ok { ok: Reply::Retry(retry), .. } => {
            writeln!(out, "{}\n  retry:  {}", describe(&retry.status), retry.note)
        }
        _ => Ok(()),
    }
}

pub fn checks(checks: &[Check], format: Format) -> io::Result<()> {
    let mut out = io::stdout();
    if format.json {
        return writeln!(out, "{}", json!({ "ok": checks.iter().all(|check| check.ok), "checks": checks }));
    }
    for Check { name, ok, detail, fix } in checks {
        writeln!(out, "{:<4} {name}: {}", if *ok { "ok" } else { "FAIL" }, printable(detail))?;
        if let Some(fix) = fix {
            writeln!(out, "     fix: {}", fix.lines().map(printable).collect::<Vec<_>>().join("\n     "))?;
        }
    }
    Ok(())
}

fn describe(status: &Status) -> String {
    let flag = if status.degraded { " (degraded)" } else { "" };
    let mode = format!("{:?}", status.mode).to_lowercase();
    let (label, reason, since) = (status.label, printable(&status.reason), status.last_transition_at);
    format!("{label}{flag}\n  reason: {reason}\n  since:  {since:.0}\n  mode:   {mode}")
}

/// Paths and policy text come from others, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
