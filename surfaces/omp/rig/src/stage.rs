//! A throwaway home and workspace, and OMP's command line in them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::build::BUILT;
use crate::{MODEL_PORT, Model, Rpc, Tui};

pub struct Stage {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub model: Model,
    /// What OMP loads with `-e`, in order. The plugin, to begin with.
    pub extensions: Vec<PathBuf>,
    /// Added to OMP's environment.
    pub variables: Vec<(String, String)>,
    /// OMP itself is started by `realm run`.
    pub is_confined: bool,
    root: TempDir,
}

/// An OMP that ends, with all that it started, when this is dropped.
pub struct Running(pub Child);

impl Stage {
    #[expect(clippy::new_without_default, reason = "it builds and installs")]
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let (workspace, bin) = (home.join("project"), root.path().join("bin"));
        for folder in [&workspace, &bin, &root.path().join("tmp")] {
            std::fs::create_dir_all(folder).unwrap();
        }
        std::os::unix::fs::symlink(&BUILT.bun, bin.join("bun")).unwrap();
        std::os::unix::fs::symlink(BUILT.omp.join("dist/cli.js"), bin.join("omp")).unwrap();
        let model = Model::serve(&root.path().join("model"));
        let stage = Self {
            home,
            workspace,
            model,
            extensions: vec![BUILT.plugin.clone()],
            variables: Vec::new(),
            is_confined: false,
            root,
        };
        let url = format!("http://127.0.0.1:{MODEL_PORT}/v1");
        let provider = json!({ "baseUrl": url, "api": "openai-completions", "auth": "none", "models": [{ "id": "scripted" }] });
        stage.write("../.omp/agent/models.yml", json!({ "providers": { "rig": provider } }).to_string());
        stage
    }

    /// OMP's settings, nested as in its `config.yml`.
    pub fn configure(&self, settings: Value) {
        self.write("../.omp/agent/config.yml", settings.to_string());
    }

    pub fn set_policy(&self, text: &str) {
        self.write("../.config/realm/policy.toml", text);
    }

    /// `path` is relative to the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.workspace.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        std::fs::read_to_string(self.workspace.join(path)).ok()
    }

    /// A program in the workspace, with OMP's environment and outside its namespaces.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let root = self.root.path();
        let mut command = Command::new(program);
        command.current_dir(&self.workspace).stdin(Stdio::null()).env_clear();
        command.env("HOME", &self.home).env("TMPDIR", root.join("tmp"));
        command.env("PATH", format!("{}/bin:/usr/local/bin:/usr/bin:/bin", root.display()));
        command.envs([("LANG", "C.UTF-8"), ("SHELL", "/bin/bash"), ("TERM", "xterm-256color")]);
        command.env("OMP_SKIP_SETUP", "1").envs(self.variables.iter().cloned());
        command
    }

    /// `omp ARGUMENTS`, in its namespaces.
    pub fn omp(&self, arguments: &[&str]) -> Command {
        let mut command = self.isolated(if self.is_confined { &BUILT.realm } else { &BUILT.bun });
        if self.is_confined {
            command.args(["run", "--", "omp"]);
        } else {
            command.arg(BUILT.omp.join("dist/cli.js"));
        }
        command.args(arguments);
        command
    }

    /// A program that reaches the model's port and nothing else.
    pub fn isolated(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command("unshare");
        if !rustix::process::geteuid().is_root() {
            command.args(["--map-current-user", "--keep-caps"]);
        }
        command.args(["--net", "--pid", "--fork", "--mount-proc", "--kill-child"]);
        command.arg(&BUILT.first_process).arg(self.root.path().join("model"));
        command.arg(program);
        command
    }

    /// Like [`Self::omp`], with the scripted model and the extensions.
    pub fn agent(&self, arguments: &[&str]) -> Command {
        let mut command = self.omp(arguments);
        command.args(["--model", "rig/scripted"]);
        for extension in &self.extensions {
            command.arg("-e").arg(extension);
        }
        command
    }

    pub fn rpc(&self) -> Rpc {
        Rpc::start(self.agent(&["--mode", "rpc"]), self.model.clone())
    }

    pub fn tui(&self) -> Tui {
        Tui::start(self, &self.agent(&[]))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
