//! What stays the same for all of a session's calls.

use std::ffi::OsString;
use std::path::PathBuf;

use realm_sandbox::environment::{self, Environment};
use realm_sandbox::{Command, Layout};

use super::Options;
use super::record::Recorder;
use crate::files::Files;

pub struct Context {
    pub layout: Layout,
    pub program: PathBuf,
    /// What passes of the launcher's environment.
    pub env: Environment,
    pub(super) recorder: Recorder,
    umask: u32,
}

impl Context {
    pub(super) fn new(layout: Layout, Options { variables, program, surface, .. }: Options) -> Self {
        let recorder = Recorder::new(&layout, surface, &variables);
        let mut env = environment::passed(variables);
        env.insert("HOME".into(), layout.home_as_given.clone().into());
        Self { recorder, layout, program, env, umask: umask().unwrap_or(0o022) }
    }

    pub fn files(&self) -> Files<'_> {
        Files::new(&self.layout, &self.env)
    }

    pub fn command(&self, argv: Vec<OsString>, cwd: PathBuf) -> Command {
        let mut env = self.env.clone();
        env.insert("PWD".into(), cwd.clone().into());
        env.insert("REALM_WORKSPACE".into(), self.layout.workspace.clone().into());
        Command { argv, cwd, env, umask: self.umask }
    }
}

/// The system call can only swap it, which would race with a host's other threads.
fn umask() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}
