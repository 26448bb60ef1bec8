//! A throwaway home and workspace, and the shipped binary run in them.
#![allow(dead_code, reason = "each test program uses a part of this")]
#![expect(clippy::unwrap_used, reason = "a fixture that cannot be set up fails the test")]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

pub const REALM: &str = env!("CARGO_BIN_EXE_realm");

pub struct Fixture {
    pub home: PathBuf,
    pub workspace: PathBuf,
    /// Holds the home folder.
    pub root: TempDir,
}

/// What a finished process gave.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Fixture {
    pub fn new() -> Self {
        Self::named("project")
    }

    pub fn named(workspace: impl AsRef<Path>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let workspace = home.join(workspace);
        std::fs::create_dir_all(&workspace).unwrap();
        Self { home, workspace, root }
    }

    /// A program outside the sandbox, in the workspace, with a clean environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}/.local/bin:/usr/local/bin:/usr/bin:/bin", self.home.display());
        command
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", path)
            .env("LANG", "C.UTF-8")
            .env("REALM", REALM);
        command.current_dir(&self.workspace).stdin(Stdio::null());
        command
    }

    pub fn realm(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(REALM);
        command.args(arguments);
        command
    }

    /// Runs a bash script inside the realm.
    pub fn exec(&self, script: &str) -> Ran {
        run(&mut self.realm(&["exec", "--", "bash", "-c", script]))
    }

    /// Runs a bash script outside, where `$REALM` is the binary. It must succeed; its output is returned.
    #[track_caller]
    pub fn host(&self, script: &str) -> String {
        run(self.command("bash").args(["-ec", script])).succeeded()
    }

    /// Like [`Self::host`], as the root of namespaces of its own, where it can mount and set limits.
    #[track_caller]
    pub fn in_namespaces(&self, script: &str) -> String {
        let script = format!("trap '$REALM down > /dev/null' EXIT; {script}");
        run(self.command("unshare").args(["-Urm", "bash", "-ec", &script])).succeeded()
    }

    pub fn status(&self) -> Value {
        serde_json::from_str::<Value>(&run(&mut self.realm(&["status", "--json"])).succeeded()).unwrap()["ok"]
            .take()
    }

    /// `path` is relative to the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.workspace.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.workspace.join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.workspace.join(path).symlink_metadata().is_ok()
    }

    pub fn set_policy(&self, text: &str) {
        self.write(self.home.join(".config/realm/policy.toml"), text);
    }

    /// This workspace's state folder, once Realm has made it.
    pub fn state(&self) -> PathBuf {
        self.home.join(".local/state/realm/workspaces").read_dir().unwrap().next().unwrap().unwrap().path()
    }

    pub fn audit(&self) -> Vec<Value> {
        self.read(self.state().join("audit.jsonl"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn realm_pid(&self) -> u32 {
        self.read(self.state().join("realm.pid")).trim().parse().unwrap()
    }

    /// A `sleep` argument that no other test uses, for [`sleepers`] to find.
    pub fn long_sleep(&self) -> String {
        let name = self.root.path().file_name().unwrap().as_encoded_bytes();
        format!("600.{}", name.iter().map(u8::to_string).collect::<String>())
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        let _ = self.realm(&["down"]).output();
    }
}

impl Ran {
    /// Its standard output.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: status.code().unwrap_or(-1), stdout: text(&stdout), stderr: text(&stderr) }
    }
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

pub fn kill(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// How many `sleep DURATION` processes run on this machine, in any sandbox.
pub fn sleepers(duration: &str) -> usize {
    let command_lines =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|it| std::fs::read(it.path().join("cmdline")));
    command_lines.filter(|line| *line == format!("sleep\0{duration}\0").as_bytes()).count()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
