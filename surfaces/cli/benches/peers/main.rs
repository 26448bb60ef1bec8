//! Realm beside its peers, in one run: `cargo bench -p realm-cli --bench peers [-- [everyday|landlock|context] [ROUNDS]]`.
//! docs/benchmarks.md gives the method.

#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a benchmark stops at the first failure")]

#[path = "../../tests/mcp/client.rs"]
mod client;
mod commands;
mod context;
mod everyday;
mod features;
mod files;
mod measure;
mod memory;
mod nono;
mod overview;
mod plugin;
mod report;
mod stage;
mod status;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::LazyLock;

/// Times everyday work beside the same work outside, in place of the peers.
const EVERYDAY: &str = "everyday";
/// The same, with no namespaces.
const LANDLOCK: &str = "landlock";
/// Times context selection.
const CONTEXT: &str = "context";
const DEFAULT_ROUNDS: usize = 100;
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
                overview::run(Path::new(&peers), rounds);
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
    nono::install();
    LazyLock::force(&realm_omp_rig::build::BUILT);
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
