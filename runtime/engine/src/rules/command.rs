//! `policy …` as the user types it, in a terminal or in a host.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use realm_core::encoding::decode;
use realm_core::{Code, Refusal, json, os_path};
use realm_rules::report::{self, Report};
use realm_rules::{Action, Force, Hearing};
use serde::Deserialize;
use serde_json::{Value, json};

use super::export::export;
use crate::{MAX_MESSAGE_BYTES, Session};

#[derive(Default, Subcommand)]
pub enum PolicyCommand {
    /// Tell which rules are in force, and whether semantic checks are on
    #[default]
    Status,
    /// Tell for each rule what enforces it
    Coverage,
    /// Show how each rule was understood, and which files have changed
    Review,
    /// List the latest decisions
    Audit {
        #[arg(default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=100))]
        count: u8,
    },
    /// Read the instruction files afresh, so that a rule which was removed or relaxed ends
    Onboard,
    /// Let evidence go to an evaluator, or stop that
    Consent {
        #[arg(ignore_case = true)]
        state: Switch,
    },
    /// List the calls that were blocked, or allow one of them once
    Maintenance {
        #[command(subcommand)]
        change: Option<Maintenance>,
    },
    /// Write bash.patterns and stream rules, for OMP without Realm
    Export {
        /// [default: .omp in the workspace]
        folder: Option<PathBuf>,
    },
    /// Judge the action on standard input by the project's rules alone, and run nothing
    ///
    /// Takes {"tool":"bash","command":…}, {"tool":"write","path":…,"content":…} or {"tool":"read","path":…}.
    Check,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    On,
    Off,
}

#[derive(Subcommand)]
pub enum Maintenance {
    /// Allow one exact retry of a blocked call
    Approve { id: String },
    /// Take back all approvals that are not used yet
    Revoke,
}

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "lowercase", deny_unknown_fields)]
enum Checked {
    Bash { command: String, cwd: Option<PathBuf> },
    Write { path: PathBuf, content: String },
    Read { path: PathBuf },
}

impl PolicyCommand {
    pub async fn run(self, session: &Session, cwd: &Path) -> Result<Report, Refusal> {
        let cwd = cwd.to_owned();
        session.context().hear_apart(move |hearing| self.carry_out(hearing, &cwd)).await
    }

    fn carry_out(self, hearing: &Hearing<'_>, cwd: &Path) -> Result<Report, Refusal> {
        let (gate, store) = (hearing.gate, &hearing.gate.store);
        let failed = |error| Refusal::io(&store.folder, &error);
        Ok(match self {
            Self::Status => report::status(hearing, &*gate.searched()?),
            Self::Onboard => report::status(hearing, &*gate.onboard()?),
            Self::Coverage => report::coverage(hearing, &*gate.searched()?),
            Self::Review => report::review(hearing, &*gate.searched()?),
            Self::Audit { count } => {
                let decisions = store.decisions().map_err(failed)?;
                report::audit(&decisions[decisions.len().saturating_sub(count.into())..])
            }
            Self::Consent { state } => {
                store.set_consent(state == Switch::On).map_err(failed)?;
                report::consent(hearing)
            }
            Self::Maintenance { change: None } => {
                report::maintenance(hearing, &store.blocked().map_err(failed)?)
            }
            Self::Maintenance { change: Some(Maintenance::Approve { id }) } => {
                let found =
                    store.blocked().map_err(failed)?.into_iter().find(|it| it.id().eq_ignore_ascii_case(&id));
                let unknown = format!(
                    "no blocked call has the id {id:?}; `{} maintenance` lists them",
                    hearing.host.command()
                );
                let blocked = found.ok_or_else(|| Refusal::new(Code::NotFound, unknown))?;
                store.approve(&blocked).map_err(failed)?;
                Report::new(
                    [format!("approved for one exact retry: {}", blocked.action)],
                    json!({ "approved": blocked.id() }),
                )
            }
            Self::Maintenance { change: Some(Maintenance::Revoke) } => {
                store.revoke_approvals().map_err(failed)?;
                Report::new(["no approval is open".into()], json!({ "approved": null }))
            }
            Self::Export { folder } => {
                let folder = folder.map_or_else(|| gate.site.workspace.join(".omp"), |it| cwd.join(it));
                export(&*gate.searched()?, &folder).map_err(|error| Refusal::io(&folder, &error))?
            }
            Self::Check => check(hearing, cwd)?,
        })
    }
}

fn check(hearing: &Hearing<'_>, cwd: &Path) -> Result<Report, Refusal> {
    let invalid = |problem: String| {
        Refusal::new(Code::SchemaInvalid, format!("the action on standard input: {problem}"))
    };
    let (mut bytes, limit) = (Vec::new(), MAX_MESSAGE_BYTES);
    if io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|it| invalid(it.to_string()))?
        > limit
    {
        return Err(Refusal::new(
            Code::LimitExceeded,
            format!("the action is larger than {} MiB", limit >> 20),
        ));
    }
    let workspace = &hearing.gate.site.workspace;
    let mut here = if cwd.starts_with(workspace) { cwd } else { workspace }.to_owned();
    let mut given = json::parse(decode(&bytes).as_bytes()).map_err(|it| invalid(format!("it {it}")))?;
    if let Some(Value::String(tool)) = given.get_mut("tool") {
        tool.make_ascii_lowercase();
    }
    let at_home = |path: PathBuf| os_path::at_home(&path, &hearing.gate.site.home);
    let action = match serde_json::from_value(given).map_err(|it| invalid(it.to_string()))? {
        Checked::Bash { command, cwd } => {
            here.extend(cwd.map(at_home));
            Action::Script { script: command, cwd: here, variables: Vec::new() }
        }
        Checked::Write { path, content } => {
            Action::Write { path: workspace.join(at_home(path)), content: Some(content) }
        }
        Checked::Read { path } => Action::Read { path: workspace.join(at_home(path)) },
    };
    let snapshot = hearing.gate.searched()?;
    let mut json = match hearing.gate.findings(&snapshot, &[action]).as_deref() {
        Ok([]) => json!({ "decision": "allow" }),
        Ok([found, ..]) => {
            let rule = json!({ "text": found.rule.text, "file": found.rule.file, "line": found.rule.line });
            json!({ "decision": if found.force == Force::Ask { "ask" } else { "deny" }, "rule": rule })
        }
        Err(refusal) => json!({ "decision": "deny", "reason": refusal.message }),
    };
    let problems: Vec<_> = report::problems(&snapshot).collect();
    if !problems.is_empty() {
        json["warnings"] = problems.into();
    }
    Ok(Report { text: json.to_string(), json })
}
