//! Realm beside its peers, in one run: `cargo bench -p realm-cli --bench peers [-- [everyday|landlock|context] [ROUNDS]]`.
//! docs/benchmarks.md gives the method.

#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a benchmark stops at the first failure")]

#[path = "../../tests/mcp/client.rs"]
mod client;
mod commands;
mod context;
mod everyday;
mod files;
mod measure;
mod memory;
mod report;
mod stage;
mod status;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use report::Target;
use stage::Stage;

/// Times everyday work beside the same work outside, in place of the peers.
const EVERYDAY: &str = "everyday";
/// The same, with no namespaces.
const LANDLOCK: &str = "landlock";
/// Times context selection.
const CONTEXT: &str = "context";
const DEFAULT_ROUNDS: usize = 200;
/// File calls are quick enough for more samples.
const FILE_ROUNDS_FACTOR: usize = 10;
const STATUS_TARGET_MS: f64 = 0.1;
const WORKSPACE_FILES: [usize; 2] = [20, 50_000];
/// Names the installed peers, and tells the benchmark that it is inside its namespaces.
const PEERS_VARIABLE: &str = "REALM_BENCH_PEERS";

/// Each program, with the Debian package that has it.
const NEEDED: [(&str, &str); 6] = [
    ("bwrap", "bubblewrap"),
    ("socat", "socat"),
    ("rg", "ripgrep"),
    ("ip", "iproute2"),
    ("unshare", "util-linux"),
    ("node", "nodejs"),
];

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this program too, without the flag and without optimisation.
    if !env::args().any(|arg| arg == "--bench") {
        eprintln!("the benchmark runs under `cargo bench` only");
        return ExitCode::SUCCESS;
    }
    let rounds =
        env::args().skip(1).find(|arg| !["--bench", EVERYDAY, LANDLOCK, CONTEXT].contains(&arg.as_str()));
    let Some(rounds) =
        rounds.map_or(Some(DEFAULT_ROUNDS), |text| text.parse().ok().filter(|&count| count > 0))
    else {
        eprintln!(
            "the arguments are `everyday`, `landlock` or `context`, and the number of rounds, 1 or more"
        );
        return ExitCode::FAILURE;
    };
    match env::var_os(PEERS_VARIABLE) {
        None => prepare_and_isolate(),
        Some(peers) => {
            // The benchmark keeps its namespace's capabilities to read others' memory figures. Contenders get none.
            rustix::thread::clear_ambient_capability_set().unwrap();
            if let Some(work) = env::args().find(|arg| arg == EVERYDAY || arg == LANDLOCK) {
                everyday::run(Path::new(&peers), rounds, work == EVERYDAY);
            } else if env::args().any(|arg| arg == CONTEXT) {
                context::run(Path::new(&peers), rounds);
            } else {
                WORKSPACE_FILES.iter().for_each(|&files| run(Path::new(&peers), files, rounds));
            }
            ExitCode::SUCCESS
        }
    }
}

/// Peers are started by full path, like Realm: a search of `PATH` would count in their time.
fn locate(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

fn prepare_and_isolate() -> ExitCode {
    for (program, package) in NEEDED {
        if locate(program).is_none() {
            eprintln!("`{program}` is not on PATH: install it, for example with `apt install {package}`");
            return ExitCode::FAILURE;
        }
    }
    let peers = realm_omp_rig::npm::install("surfaces/cli/benches/peers/npm").join("node_modules");
    realm_omp_rig::npm::install(everyday::PACKAGE);
    if env::args().any(|arg| arg == CONTEXT) {
        context::install(&peers);
    }
    // The shell stays as process 1 to reap orphans. When it ends, so does all that the benchmark started.
    let inside = r#"ip link set lo up && "$@"; exit"#;
    let isolated = Command::new("unshare")
        .args(["--map-current-user", "--keep-caps", "--net", "--pid", "--kill-child", "--mount-proc"])
        .args(["sh", "-c", inside, "sh"])
        .arg(env::current_exe().unwrap())
        .args(env::args().skip(1))
        .env(PEERS_VARIABLE, peers)
        .status();
    if isolated.unwrap().success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(peers: &Path, files: usize, rounds: usize) {
    eprintln!("measuring with {files} files, {rounds} rounds");
    let stage = Stage::new(peers, files);

    let memory = memory::measure(&stage);
    let times = commands::measure(&stage, rounds);
    report::heading(&format!("A workspace of {files} files"));
    report::peer("`true`, bare spawn", &times.bare);
    report::peer("`true`, bubblewrap", &times.bubblewrap);
    report::peer("`true`, `codex sandbox` (native binary)", &times.codex);
    report::peer("`true`, srt (command line)", &times.srt);
    let (bubblewrap, codex) = (("bubblewrap", &times.bubblewrap), ("Codex", &times.codex));
    report::realm("warm `exec` through MCP", &times.warm_mcp, bubblewrap, Target::TimesFaster(2.0));
    report::realm("warm `realm exec -- true`", &times.warm_cli, bubblewrap, Target::None);
    report::realm("cold start to first result, MCP", &times.cold_mcp, codex, Target::TimesFaster(4.0));
    report::realm("cold `realm exec -- true`", &times.cold_cli, codex, Target::TimesFaster(4.0));
    report::peer("first MCP reply, Node server", &times.node_reply);
    report::realm("first MCP reply", &times.reply, ("Node", &times.node_reply), Target::TimesFaster(20.0));

    for (name, [realm, node]) in files::measure(&stage, rounds * FILE_ROUNDS_FACTOR) {
        report::peer(&format!("{name}, Node server"), &node);
        report::realm(name, &realm, ("Node", &node), Target::None);
    }
    let [mcp, acp] = status::measure(&stage, rounds * FILE_ROUNDS_FACTOR);
    report::under("warm `status` through MCP", &mcp, STATUS_TARGET_MS);
    report::under("warm `status` through ACP", &acp, STATUS_TARGET_MS);
    report::memory(&memory);
}
