//! `log`, `diff`, `undo` and `redo` as the user types them, in a terminal or in a host.

use std::io::{self, Write};

use clap::{Args, Subcommand};
use realm_core::{Outcome, Reply, printable};
use realm_history::{Selection, Undo};
use serde_json::json;

use crate::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum HistoryCommand {
    /// List the calls, with what each changed
    Log {
        /// How many, from the newest back
        #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
        count: usize,
        /// Print the audit log's entries instead, reads and refusals too, as JSON lines
        #[arg(long)]
        audit: bool,
        /// Check that no entry of the audit log was edited or removed; exits with 1 if one was
        #[arg(long, conflicts_with = "audit")]
        verify: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what a call changed [default: the last that changed something]
    Diff {
        #[command(flatten)]
        steps: Steps,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Revert a call [default: the last that changed something]
    Undo {
        #[command(flatten)]
        steps: Steps,
        #[command(flatten)]
        manner: Manner,
    },
    /// Reverse the last undo
    Redo(Manner),
}

#[derive(Args)]
pub struct Steps {
    /// Numbers from `realm log`
    #[arg(value_name = "ID")]
    ids: Vec<u64>,
    /// This call and every later one
    #[arg(long, value_name = "ID", conflicts_with = "ids")]
    since: Option<u64>,
}

#[derive(Args)]
pub struct Manner {
    /// Only tell what would change
    #[arg(long)]
    dry_run: bool,
    /// Go ahead over later changes, which are kept so that they can be brought back
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What a command has to tell beside its output.
#[derive(Default)]
pub struct Said {
    /// Of an undo, or of a diff that was refused. Its refusal or warning is not in the plain output.
    pub outcome: Option<Outcome>,
    pub is_tampered: bool,
}

impl HistoryCommand {
    pub fn needs_realm(&self) -> bool {
        matches!(self, Self::Undo { .. } | Self::Redo(_))
    }

    pub async fn run(
        self,
        session: &Session,
        is_coloured: bool,
        out: &mut (dyn Write + Send),
    ) -> io::Result<Said> {
        match self {
            Self::Log { verify: true, json, .. } => return verify(session, json, out),
            Self::Log { audit: true, count, .. } => {
                session
                    .audit_log()
                    .last(count)?
                    .iter()
                    .try_for_each(|entry| writeln!(out, "{}", printable(&entry.to_string())))?;
            }
            Self::Log { count, json: true, .. } => {
                writeln!(out, "{}", json!({ "calls": session.log(count)? }))?
            }
            Self::Log { count, .. } => match session.log(count)? {
                steps if steps.is_empty() => writeln!(out, "no calls yet")?,
                steps => steps.iter().try_for_each(|step| writeln!(out, "{step}"))?,
            },
            Self::Diff { steps, json } => {
                let mut text = Vec::new();
                let shown = session.diff(
                    &steps.selection(),
                    is_coloured && !json,
                    if json { &mut text } else { out },
                )?;
                let outcome = shown.err().map(|refused| Outcome::Refused { refused });
                if json {
                    let ok = || json!({ "ok": { "diff": String::from_utf8_lossy(&text) } });
                    writeln!(out, "{}", outcome.as_ref().map_or_else(ok, |refused| json!(refused)))?;
                }
                return Ok(Said { outcome, ..Said::default() });
            }
            Self::Undo { steps, manner } => return undo(session, steps.selection(), manner, out).await,
            Self::Redo(manner) => return undo(session, Selection::LastUndo, manner, out).await,
        }
        Ok(Said::default())
    }
}

impl Steps {
    fn selection(self) -> Selection {
        match self.since {
            Some(first) => Selection::Since(first),
            None if self.ids.is_empty() => Selection::Last,
            None => Selection::These(self.ids),
        }
    }
}

async fn undo(
    session: &Session,
    steps: Selection,
    manner: Manner,
    out: &mut (dyn Write + Send),
) -> io::Result<Said> {
    let outcome = session.undo(Undo { steps, dry_run: manner.dry_run, force: manner.force }).await;
    match &outcome {
        _ if manner.json => writeln!(out, "{}", json!(outcome))?,
        Outcome::Ok { ok: Reply::Undo(reply), .. } => writeln!(out, "{reply}")?,
        _ => {}
    }
    Ok(Said { outcome: Some(outcome), ..Said::default() })
}

fn verify(session: &Session, json: bool, out: &mut dyn Write) -> io::Result<Said> {
    let verified = session.audit_log().verify()?;
    match &verified.problems[..] {
        _ if json => writeln!(out, "{}", json!(verified))?,
        [] => writeln!(
            out,
            "the audit log is whole: {} entries, ending in {}",
            verified.entries, verified.head
        )?,
        problems => {
            problems.iter().try_for_each(|problem| writeln!(out, "the audit log is not whole: {problem}"))?
        }
    }
    Ok(Said { outcome: None, is_tampered: !verified.problems.is_empty() })
}
