//! What stays the same for all of a session's calls.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use realm_core::Kind;
use realm_sandbox::environment::{self, Environment};
use realm_sandbox::{Command, Layout, Upstream};

use super::Options;
use super::record::Recorder;
use crate::files::Files;

/// Tells a program that it runs in a realm.
pub const WORKSPACE_VARIABLE: &str = "REALM_WORKSPACE";
/// So many fit into the 1,024 descriptors that a process has by default.
const MAX_COMMANDS: usize = 64;

pub struct Context {
    pub layout: Layout,
    pub program: PathBuf,
    /// What passes of the launcher's environment.
    pub env: Environment,
    pub(crate) rules: crate::rules::Rules,
    pub(crate) recorder: Recorder,
    /// All of the launcher's variables.
    pub(super) variables: Environment,
    pub(super) selector: realm_context::Selector,
    pub(super) turns: super::turn::Turns,
    /// Grants that the user was offered and did not allow.
    pub(super) declined: std::sync::Mutex<std::collections::BTreeSet<realm_core::Grant>>,
    /// A turn for each command that is waited for.
    pub(super) commands: tokio::sync::Semaphore,
    umask: u32,
}

impl Context {
    pub(super) fn new(layout: Layout, Options { variables, program, surface, .. }: Options) -> Self {
        let recorder = Recorder::new(&layout, surface, &variables);
        let mut env = environment::passed(variables.clone());
        env.insert("HOME".into(), layout.home_as_given.clone().into());
        Self {
            rules: crate::rules::Rules::new(&layout, surface == "cli"),
            recorder,
            layout,
            program,
            env,
            variables,
            selector: Default::default(),
            turns: Default::default(),
            declined: Default::default(),
            commands: tokio::sync::Semaphore::new(MAX_COMMANDS),
            umask: realm_sandbox::system::umask().unwrap_or(0o022),
        }
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.get(OsStr::new(name)).cloned()
    }

    pub fn upstream(&self) -> Upstream {
        Upstream::of(&self.variables)
    }

    pub fn files(&self) -> Files<'_> {
        Files::new(&self.layout, &self.env)
    }

    pub fn command(&self, argv: Vec<OsString>, cwd: PathBuf) -> Command {
        let mut env = self.env.clone();
        let files = self.files();
        env.extend(
            files.grants.values(Kind::Env).filter_map(|name| Some((name.into(), self.variable(name)?))),
        );
        if files.grants.worktree_around(&self.layout.workspace).is_some() {
            env.insert(environment::GIT_CROSSES_MOUNTS.into(), "1".into());
        }
        env.insert("PWD".into(), cwd.clone().into());
        env.insert(WORKSPACE_VARIABLE.into(), self.layout.workspace.clone().into());
        Command { argv, cwd, env, umask: self.umask }
    }
}
