//! What a call proposes to do, in the gate's terms.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use realm_core::{Call, ExecArgs, WriteArgs};
use realm_rules::{Action, Clearance};
use serde_json::Value;

use crate::{Asker, Attached};

/// Anything longer is judged on a thread of its own.
const SMALL_BYTES: usize = 16 << 10;

/// Its clones share what the user has allowed.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub call: realm_rules::Call,
    pub(super) clearance: Arc<Mutex<Clearance>>,
    /// Is asked in place of the session's host.
    pub(super) asker: Option<Asker>,
}

impl Proposal {
    /// `input` is the host's own, and null for Realm's tools.
    pub fn new(tool: &str, input: Value, cwd: PathBuf, actions: Vec<Action>) -> Self {
        let call = realm_rules::Call { tool: tool.into(), input, cwd, actions, is_preview: false };
        Self { call, clearance: Arc::default(), asker: None }
    }

    pub(crate) fn asking(self, asker: Asker) -> Self {
        Self { asker: Some(asker), ..self }
    }

    /// The same for its clones, and for no other while one of them lives.
    pub(crate) fn family(&self) -> usize {
        Arc::as_ptr(&self.clearance).addr()
    }

    pub(crate) fn of_call(call: &Call, workspace: &Path) -> Option<Self> {
        let mut cwd = workspace.to_owned();
        let (tool, actions) = match call.clone() {
            Call::Exec(ExecArgs { argv, script, cwd: folder, env, stdin, .. }) => {
                cwd.extend(folder);
                let (cwd, variables) = (cwd.clone(), env.into_iter().flatten().collect());
                let action = match script {
                    Some(script) => Action::Script { script, cwd, variables },
                    None => Action::Argv { argv: argv?, stdin: stdin.unwrap_or_default(), cwd, variables },
                };
                ("bash", vec![action])
            }
            Call::Read(args) => ("read", vec![Action::Read { path: workspace.join(args.path) }]),
            Call::Write(WriteArgs { path, edits: Some(edits), .. }) => {
                let replace = |edit: realm_core::Edit| Action::Replace {
                    path: workspace.join(&path),
                    old: edit.old,
                    new: edit.new,
                };
                ("edit", edits.into_iter().map(replace).collect())
            }
            Call::Write(WriteArgs { path, content, .. }) => {
                ("write", vec![Action::Write { path: workspace.join(path), content }])
            }
            Call::List(_) | Call::Status(_) | Call::Retry(_) => return None,
        };
        Some(Self::new(tool, Value::Null, cwd, actions))
    }

    pub(crate) fn of_attached(Attached { argv, cwd, .. }: &Attached, workspace: &Path) -> Self {
        let cwd = if cwd.starts_with(workspace) { cwd } else { workspace };
        let argv = argv.iter().map(|word| word.to_string_lossy().into()).collect();
        let action = Action::Argv { argv, stdin: String::new(), cwd: cwd.into(), variables: Vec::new() };
        Self::new("bash", Value::Null, cwd.into(), vec![action])
    }

    pub(super) fn is_small(&self) -> bool {
        let size = |action: &Action| match action {
            Action::Script { script, .. } => script.len(),
            Action::Argv { argv, stdin, .. } => argv.iter().map(String::len).sum::<usize>() + stdin.len(),
            Action::Write { content, .. } => content.as_ref().map_or(0, String::len),
            Action::Replace { new, .. } => new.len(),
            Action::Read { .. } | Action::Delete { .. } => 0,
        };
        self.call.actions.iter().map(|it| 256 + size(it)).sum::<usize>() < SMALL_BYTES
    }
}
