//! What the command prints.

use std::io::{self, Write};

use realm_core::{Grant, Job, Outcome, Reply, Status, first_checkpoint, printable};
use realm_engine::{Check, Verdict};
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
        // A card has several lines, each of which is printable already.
        Outcome::Refused { refused } if refused.code == realm_core::Code::RuleViolated => {
            let _ = writeln!(io::stderr(), "realm: {refused}");
        }
        Outcome::Refused { refused } => note(&refused.to_string()),
        Outcome::Ok { ok, warning } => {
            if let Reply::Exec(reply) = ok {
                reply
                    .stderr
                    .lines()
                    .map(|line| line.trim_start_matches("realm: "))
                    .chain(reply.note.as_deref())
                    .for_each(note);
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

pub fn jobs(jobs: &[Job], format: Format) -> io::Result<()> {
    match jobs {
        _ if format.json => writeln!(io::stdout(), "{}", json!({ "jobs": jobs })),
        [] => writeln!(io::stdout(), "no jobs"),
        _ => jobs.iter().try_for_each(|job| writeln!(io::stdout(), "{}", printable(&job.to_string()))),
    }
}

pub fn grants(prefix: &str, grants: &[Grant], format: Format) -> io::Result<()> {
    match grants {
        _ if format.json => writeln!(io::stdout(), "{}", json!({ "grants": grants })),
        [] => writeln!(io::stdout(), "no grants"),
        _ => grants
            .iter()
            .try_for_each(|grant| writeln!(io::stdout(), "{prefix}{}", printable(&grant.to_string()))),
    }
}

pub fn verdict(verdict: &Verdict, format: Format) -> io::Result<()> {
    writeln!(
        io::stdout(),
        "{}",
        if format.json { json!(verdict).to_string() } else { printable(&verdict.to_string()) }
    )
}

fn describe(status: &Status) -> String {
    let flag = if status.degraded { " (degraded)" } else { "" };
    let mode = format!("{:?}", status.mode).to_lowercase();
    let (label, reason, since) = (status.label, printable(&status.reason), status.last_transition_at);
    let jobs: String =
        status.jobs.iter().map(|job| format!("\n  job:    {}", printable(&job.to_string()))).collect();
    let undo = status
        .first_checkpoint_files
        .map(|files| format!("\n  undo:   {}", first_checkpoint(files)))
        .unwrap_or_default();
    format!("{label}{flag}\n  reason: {reason}\n  since:  {since:.0}\n  mode:   {mode}{undo}{jobs}")
}
