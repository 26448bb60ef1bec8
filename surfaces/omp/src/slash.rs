//! The `/realm` command.

use napi_derive::napi;
use realm_core::{Outcome, Reply, Status};
use realm_engine::{Check, Session};
use serde_json::json;

use crate::view::{View, printable};

const SUBCOMMANDS: [(&str, &str); 3] = [
    ("status", "Tell whether the realm is active, why, and since when"),
    ("retry", "Start the realm if it is disconnected"),
    ("doctor", "Check that the sandbox can start here, and give the fix if it cannot"),
];

#[napi(object)]
pub struct Notice {
    pub text: String,
    /// `info`, `warning` or `error`.
    pub level: String,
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

pub async fn run(session: &Session, line: &str) -> Notice {
    let (text, is_well) = match line.trim() {
        "" | "status" => describe(session.call(json!({ "status": {} })).await),
        "retry" => describe(session.call(json!({ "retry": {} })).await),
        "doctor" => {
            let checks = realm_engine::diagnose(session).await;
            (checks.iter().map(check).collect::<Vec<_>>().join("\n"), checks.iter().all(|check| check.ok))
        }
        other => {
            let known = SUBCOMMANDS.map(|(name, _)| name).join(", ");
            (format!("/realm has no {other:?}; it has {known}"), false)
        }
    };
    Notice { text, level: if is_well { "info" } else { "warning" }.into() }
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
