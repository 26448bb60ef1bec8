//! The real programs that transcripts are recorded from.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use realm_omp_rig::build::BUILT;
use realm_omp_rig::npm;
use serde_json::{Value, json};

use crate::script::parts;
use crate::surfaces::jsonrpc::Dialect;
use crate::surfaces::omp::{Agent, result_text};
use crate::surfaces::{ACP, MCP, OMP};
use crate::transcript::{Entry, Protocol, Transcript};
use crate::{Kind, Script, Surface, World, run};

pub struct Host {
    pub name: &'static str,
    protocol: Protocol,
    surface: Kind,
}

pub const ALL: [Host; 5] = [
    Host::new("acp-sdk", Protocol::Acp, Kind { open: |world| official_client(world, "acp", "acp"), ..ACP }),
    Host::new(
        "mcp-sdk",
        Protocol::Mcp,
        Kind { open: |world| official_client(world, "handshake", "mcp"), ..MCP },
    ),
    Host::new(
        "mcp-client",
        Protocol::Mcp,
        Kind { open: |world| official_client(world, "2026-07-28", "mcp"), ..MCP },
    ),
    Host::new("omp-mcp", Protocol::Mcp, Kind { open: OmpOverMcp::open, sayable: OmpOverMcp::sayable, ..MCP }),
    OMP_PLUGIN,
];

pub const OMP_PLUGIN: Host = Host::new("omp-plugin", Protocol::Omp, OMP);

impl Host {
    const fn new(name: &'static str, protocol: Protocol, surface: Kind) -> Self {
        Self { name, protocol, surface }
    }

    pub fn sayable(&self, script: &Script) -> Script {
        (self.surface.sayable)(script)
    }

    pub fn record(&self, script: &Script, mut world: World) -> Transcript {
        let file = tempfile::NamedTempFile::new().unwrap();
        Entry::Protocol(self.protocol).append_to(file.path()).unwrap();
        world.recording = Some(file.path().into());
        if self.protocol != Protocol::Omp {
            world.stage.extensions.clear();
        }
        let mut end = run(&self.sayable(script), world, self.surface.open);
        // The frames hold them.
        end.outcomes.clear();
        let mut transcript = Transcript::load(file.path());
        transcript.tidy();
        transcript.entries.push(Entry::End(end));
        transcript
    }
}

/// One of the programs in `conformance/hosts`, with no network.
pub fn node(world: &World, program: &str) -> Command {
    let mut node = world.stage.command("unshare");
    node.args(["--map-current-user", "--net"])
        .arg(node_program())
        .arg(installed().join("dist").join(program));
    node
}

pub(crate) fn installed() -> &'static PathBuf {
    static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| npm::install("conformance/hosts"));
    &INSTALLED
}

pub(crate) fn node_program() -> PathBuf {
    let search_path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&search_path).map(|it| it.join("node")).find(|it| it.is_file());
    found.expect("install Node.js 20 or later")
}

pub fn recorder() -> PathBuf {
    BUILT.realm.with_file_name("realm-record")
}

/// `relay.js` takes calls as `realm acp` does, and makes them with the official client.
fn official_client(world: &World, style: &str, server: &str) -> Box<dyn Surface> {
    let mut relay = node(world, "relay.js");
    relay.arg(style).arg(recorder()).args(&world.recording).arg(&BUILT.realm).arg(server);
    Dialect::Acp.connect(relay)
}

struct OmpOverMcp(Agent);

impl OmpOverMcp {
    /// When its user aborts, OMP stops waiting but does not tell the server.
    fn sayable(script: &Script) -> Script {
        (MCP.sayable)(&script.without_cancelling())
    }

    fn open(world: &World) -> Box<dyn Surface> {
        let server = json!({"command": recorder(), "args": [world.recording, BUILT.realm, "mcp"]});
        world.stage.write("../.omp/agent/mcp.json", json!({"mcpServers": {"realm": server}}).to_string());
        Box::new(Self(Agent::new(world)))
    }
}

impl Surface for OmpOverMcp {
    fn send(&mut self, _: &World, calls: &[(u64, Value)]) {
        let as_called = |(number, call): &(u64, Value)| {
            parts(call).map(|(name, arguments)| (*number, (format!("mcp__realm_{name}"), arguments.clone())))
        };
        self.0.begin(calls.iter().filter_map(as_called).collect());
    }

    /// Only a settling session's status is read from this. The transcript has what Realm answered.
    fn receive(&mut self, _: &World, number: u64) -> Value {
        serde_json::from_str(&result_text(&self.0.result(number))).unwrap_or_default()
    }

    fn cancel(&mut self, _: &World, _: u64) {
        unreachable!("OMP cannot say it");
    }
}
