//! A throwaway workspace and homes, and the command line of each contender.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::TempDir;

use crate::client::Client;
use crate::measure;

pub const REALM: &str = env!("CARGO_BIN_EXE_realm");
pub const MCP_VERSION: &str = "2025-11-25";
const FILES_PER_FOLDER: usize = 12;

/// Each home has a realm of its own, so one can stay warm while the other starts cold.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Warm,
    Cold,
    Peers,
}

pub struct Stage {
    root: TempDir,
    peers: PathBuf,
    pub workspace: PathBuf,
}

impl Stage {
    pub fn new(peers: &Path, files: usize) -> Self {
        // Not /tmp: it may be in memory, where durable writes cost nothing, and Codex objects to a home there.
        let root = tempfile::Builder::new().prefix("realm-bench-").tempdir_in("/var/tmp").unwrap();
        let stage = Self { workspace: root.path().join("workspace"), peers: peers.into(), root };
        for home in [Home::Warm, Home::Cold, Home::Peers] {
            fs::create_dir(stage.home(home)).unwrap();
        }
        fs::create_dir(stage.root.path().join("tmp")).unwrap();
        fs::create_dir(&stage.workspace).unwrap();
        for file in 0..files {
            let folder = file / FILES_PER_FOLDER;
            let folder = stage.workspace.join(format!("package{}/module{folder}", folder / 64));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("file{file}.js")), format!("// file {file}\n").repeat(64)).unwrap();
        }
        let srt = json!({
            "network": {"allowedDomains": [], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
        });
        fs::write(stage.home(Home::Peers).join("srt.json"), srt.to_string()).unwrap();
        // The writing back of these files is not to fall into the measurements.
        rustix::fs::syncfs(fs::File::open(&stage.workspace).unwrap()).unwrap();
        stage
    }

    pub fn home(&self, home: Home) -> PathBuf {
        self.root.path().join(format!("{home:?}").to_lowercase())
    }

    pub fn command(&self, home: Home, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.workspace).env_clear();
        command.env("HOME", self.home(home)).env("PATH", env::var_os("PATH").unwrap());
        // srt leaves a socket named after its pid there, and pids repeat from one run to the next.
        command.env("TMPDIR", self.root.path().join("tmp"));
        command
    }

    pub fn realm(&self, home: Home, args: &[&str]) -> Command {
        self.command(home, REALM, args)
    }

    /// Ends that home's realm, which must be running, and waits until its process is gone.
    pub fn realm_down(&self, home: Home) {
        let mut states = self.home(home).join(".local/state/realm/workspaces").read_dir().unwrap();
        let pid = fs::read_to_string(states.next().unwrap().unwrap().path().join("realm.pid")).unwrap();
        let process = Path::new("/proc").join(pid.trim());
        assert!(process.exists(), "no realm was running");
        measure::process(self.realm(home, &["down"]));
        let began = Instant::now();
        while process.exists() {
            assert!(began.elapsed() < Duration::from_secs(60), "`realm down` left the realm running");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn bare(&self) -> Command {
        self.command(Home::Peers, "/bin/true", &[])
    }

    pub fn bubblewrap(&self) -> Command {
        let system = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
        let mut command = self.command(Home::Peers, crate::locate("bwrap").unwrap(), &system);
        command.arg("--bind").args([&self.workspace, &self.workspace]);
        command.args(["--unshare-all", "--die-with-parent", "--new-session", "--", "true"]);
        command
    }

    pub fn codex(&self) -> Command {
        let arch = env::consts::ARCH;
        let npm_arch = if arch == "aarch64" { "arm64" } else { "x64" };
        let native = format!("@openai/codex-linux-{npm_arch}/vendor/{arch}-unknown-linux-musl/bin/codex");
        self.command(
            Home::Peers,
            self.peers.join(native),
            &["sandbox", "-P", ":workspace", "-C", ".", "--", "true"],
        )
    }

    pub fn srt(&self) -> Command {
        let mut command = self.node("srt");
        command.arg("-s").arg(self.home(Home::Peers).join("srt.json")).arg("true");
        command
    }

    pub fn node_server(&self) -> Command {
        let mut command = self.node("mcp-server-filesystem");
        command.arg(&self.workspace).stderr(Stdio::null());
        command
    }

    fn node(&self, script: &str) -> Command {
        let mut command = self.command(Home::Peers, crate::locate("node").unwrap(), &[]);
        command.arg(self.peers.join(".bin").join(script));
        command
    }
}

pub fn connect(server: Command) -> Client {
    let mut client = Client::spawn(server);
    client.initialize(MCP_VERSION);
    client
}
