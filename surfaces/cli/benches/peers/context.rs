//! Context selection beside probe and ripgrep, on the real sources that Oh My Pi installs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use realm_omp_rig::build::succeed;
use serde_json::json;

use crate::client::{Client, memory_kib, tool_call};
use crate::report::{self, Target};
use crate::stage::{Home, Stage, connect};
use crate::{locate, measure};

const SOURCES: &str = "surfaces/omp/rig/npm";
const PROBE_VERSION: &str = "0.6.0-rc325";
/// probe takes seconds.
const MAX_ROUNDS: usize = 20;

const QUERIES: [&str; 10] = [
    "retry the request when the provider returns a rate limit error",
    "the status line flickers when the terminal is resized",
    "compaction drops the last tool result",
    "parse the frontmatter of a skill file",
    "race in the OAuth token refresh",
    "kill the background job on timeout",
    "render markdown tables with wide characters",
    "where is the session title generated",
    "lsp diagnostics are stale after a write",
    "load MCP servers from the project config",
];

/// probe's package depends on a git repository, so only its own binary is taken from it.
pub fn install(peers: &Path) {
    realm_omp_rig::npm::install(SOURCES);
    let script = r#"test -d "$1" || tar xzOf "$(npm pack --silent "@probelabs/probe@$2")" "package/bin/binaries/$1.tar.gz" | tar xz"#;
    succeed(Command::new("sh").args(["-c", script, "sh", &probe_folder(), PROBE_VERSION]).current_dir(peers));
}

pub fn run(peers: &Path, rounds: usize) {
    let (rounds, modules) =
        (rounds.min(MAX_ROUNDS), realm_omp_rig::npm::install(SOURCES).join("node_modules"));
    let all = sources(&modules);
    let is_omps = |it: &&String| it.starts_with("@oh-my-pi/") && it.contains("/src/") && it.ends_with(".ts");
    let own: Vec<_> = all.iter().filter(is_omps).cloned().collect();

    let stage = lay_out(peers, &modules, &own, 2000);
    let mut server = without_realm(&stage);
    let [mut for_probe, mut for_ripgrep, mut for_cold, mut for_warm] =
        [(); 4].map(|()| QUERIES.into_iter().cycle());
    let probe = peers.join(probe_folder()).join("probe");
    let [probe, ripgrep, cold, warm] = measure::interleave(
        rounds,
        [
            &mut || {
                measure::process(stage.command(
                    Home::Peers,
                    &probe,
                    &["search", for_probe.next().unwrap(), ".", "--max-tokens", "10000"],
                ))
            },
            &mut || ripgrep(&stage, for_ripgrep.next().unwrap()),
            &mut || measure::process(stage.realm(Home::Cold, &["context", for_cold.next().unwrap()])),
            &mut || select(&mut server, for_warm.next().unwrap()),
        ],
    );
    report::peer("`probe search`", &probe);
    report::peer("one ripgrep pass", &ripgrep);
    report::realm("cold `realm context`", &cold, ("probe", &probe), Target::TimesFaster(10.0));
    report::realm("the same", &cold, ("ripgrep", &ripgrep), Target::Within(5.0));
    report::under("warm `select_context`", &warm, 10.0);
    memory(&stage);

    let stage = lay_out(peers, &modules, &all, 50_000);
    let mut server = without_realm(&stage);
    let [ripgrep, cold, warm] = measure::interleave(
        rounds.div_ceil(2),
        [
            &mut || self::ripgrep(&stage, QUERIES[0]),
            &mut || measure::process(stage.realm(Home::Cold, &["context", QUERIES[0]])),
            &mut || select(&mut server, for_warm.next().unwrap()),
        ],
    );
    report::peer("one ripgrep pass", &ripgrep);
    report::under("cold `realm context`", &cold, 1500.0);
    report::realm("warm `select_context`", &warm, ("ripgrep", &ripgrep), Target::None);
    memory(&stage);

    memory(&lay_out(peers, &modules, &all, 500_000));
}

fn probe_folder() -> String {
    format!("probe-v{PROBE_VERSION}-{}-unknown-linux-musl", std::env::consts::ARCH)
}

fn sources(modules: &Path) -> Vec<String> {
    let names = ["-type", "f", "(", "-name", "*.ts", "-o", "-name", "*.js", ")", "-printf", "%P\n"];
    let mut files: Vec<_> =
        succeed(Command::new("find").arg(modules).args(names)).lines().map(Into::into).collect();
    files.sort();
    files
}

/// Past the last source it starts again, with hard links. No folder keeps a name that would make Realm read less.
fn lay_out(peers: &Path, modules: &Path, sources: &[String], files: usize) -> Stage {
    let (stage, mut bytes) = (Stage::new(peers, 0), 0);
    let place = |copy: usize, source: &str| -> PathBuf {
        stage
            .workspace
            .join(copy.to_string())
            .join(source.replace("node_modules/", "modules/").replace("dist/", "built/"))
    };
    for (number, source) in sources.iter().cycle().take(files).enumerate() {
        let (copy, to) = (number / sources.len(), place(number / sources.len(), source));
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        match copy {
            0 => fs::copy(modules.join(source), &to).map(drop).unwrap(),
            _ => fs::hard_link(place(0, source), &to).unwrap(),
        }
        bytes += to.metadata().unwrap().len();
    }
    rustix::fs::syncfs(fs::File::open(&stage.workspace).unwrap()).unwrap();
    report::heading(&format!("Context selection in {files} files, {} MB", bytes / 1_000_000));
    stage
}

/// Counts the lines with any of the query's longer words, as an agent's first search might.
fn ripgrep(stage: &Stage, query: &str) -> Duration {
    let words: Vec<_> = query.split(' ').filter(|word| word.len() > 4).collect();
    measure::process(stage.command(Home::Peers, locate("rg").unwrap(), &["-ic", &words.join("|"), "."]))
}

/// A realm's first checkpoint of the tree would share the processor with every contender. An unusable policy keeps
/// it from starting, and selection needs none.
fn without_realm(stage: &Stage) -> Client {
    let folder = stage.home(Home::Warm).join(".config/realm");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("policy.toml"), "unusable").unwrap();
    connect(stage.realm(Home::Warm, &["mcp"]))
}

fn select(server: &mut Client, query: &str) -> Duration {
    let (took, result) =
        measure::call(server, &tool_call(1, "select_context", json!({ "instructions": query })));
    assert!(result["structuredContent"]["ok"]["files"][0].is_object(), "{result}");
    took
}

fn memory(stage: &Stage) {
    let mut server = without_realm(stage);
    let mib = |server: &Client, field| memory_kib(server.server.id(), "status", field) as f64 / 1024.0;
    let before = mib(&server, "VmRSS");
    let took = select(&mut server, QUERIES[0]).as_secs_f64();
    let (after, peak) = (mib(&server, "VmRSS"), mib(&server, "VmHWM"));
    println!(
        "\nThe server's RSS: {before:.1} MiB before a first selection of {took:.2} s, {after:.1} after, {peak:.1} at most.\n"
    );
}
