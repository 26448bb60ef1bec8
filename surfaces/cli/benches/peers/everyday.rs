//! Everyday work inside the realm, beside the same work outside.

use std::env;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::commands::exec_true;
use crate::measure::{self, Times, interleave};
use crate::report;
use crate::stage::{Home, Stage, connect};

const OVERHEAD_TARGET: f64 = 1.02;
const SECOND_TIER_TARGET: f64 = 1.1;
const SECOND_TIER_EXEC_TARGET: f64 = 2.0;
const LARGE_WORKSPACE_TARGET: f64 = 1.1;
const RELAY_TARGET_MB_PER_SECOND: f64 = 500.0;
const DOWNLOAD_MB: usize = 1000;
/// A build or an install takes seconds, so it gets this much fewer rounds.
const SLOW_DIVISOR: usize = 8;

/// The package whose dependencies are installed. Installing it once has filled the user's npm cache.
pub const PACKAGE: &str = "surfaces/cli/benches/peers/install";

pub fn run(peers: &Path, rounds: usize, has_namespaces: bool) {
    let (small, large) = (Stage::new(peers, 20), Stage::new(peers, 50_000));
    let target = if has_namespaces { OVERHEAD_TARGET } else { SECOND_TIER_TARGET };
    let slow_rounds = rounds.div_ceil(SLOW_DIVISOR);
    println!(
        "### Everyday work\n\n| What | Baseline, ms | Realm, ms | Ratio | Target |\n|---|--:|--:|--:|---|"
    );

    if !has_namespaces {
        compare_tiers(&small, rounds);
        [&small, &large].iter().for_each(|stage| forbid_namespaces(&stage.home(Home::Peers)));
    }
    let [mut in_small, mut in_large] =
        [&small, &large].map(|stage| connect(stage.realm(Home::Warm, &["mcp"])));
    let times = interleave(rounds * 5, [&mut || exec_true(&mut in_small), &mut || exec_true(&mut in_large)]);
    report::overhead("warm `exec`, 50,000 files beside 20", &times, LARGE_WORKSPACE_TARGET);
    [in_small, in_large].into_iter().for_each(|client| drop(client.finish()));

    shell(
        &large,
        "git init -q && git add . && git -c user.name=- -c user.email=- -c gc.auto=0 commit -qm files && sleep 2 && git status && sync",
    );
    report::overhead("`git status`, 50,000 files", &compare(&large, rounds, "true", "git status"), target);

    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    shell(&small, &format!("git -C {repository:?} archive HEAD | tar -x && cp {PACKAGE}/package*.json ."));
    let install = compare(
        &small,
        slow_rounds,
        "rm -rf node_modules && sync",
        "npm ci --offline --ignore-scripts --no-audit --no-fund",
    );
    report::overhead("`npm ci` from the cache", &install, target);
    let build = compare(&small, slow_rounds, "rm -rf target && sync", "cargo build --offline -p realm-core");
    report::overhead("`cargo build` of `realm-core` and its dependencies", &build, target);

    let port = serve_download();
    measure::process(small.as_user(&[crate::stage::REALM, "allow", "net", &format!("localhost:{port}")]));
    let download =
        format!("test $(dd bs=1M status=none < /dev/tcp/127.0.0.1/{port} | wc -c) = {DOWNLOAD_MB}000000");
    let script = small.workspace.join("download");
    std::fs::write(&script, download).unwrap();
    report::rate(
        "a download of 1 GB on loopback",
        &compare(&small, slow_rounds, "true", "bash download"),
        DOWNLOAD_MB,
        RELAY_TARGET_MB_PER_SECOND,
    );
}

fn compare_tiers(stage: &Stage, rounds: usize) {
    forbid_namespaces(&stage.home(Home::Cold).join(".config"));
    let [mut first, mut second] = [Home::Warm, Home::Cold].map(|home| connect(stage.realm(home, &["mcp"])));
    let times = interleave(rounds * 5, [&mut || exec_true(&mut first), &mut || exec_true(&mut second)]);
    report::overhead("warm `exec`, beside the first tier's", &times, SECOND_TIER_EXEC_TARGET);
    [first, second].into_iter().for_each(|client| drop(client.finish()));
}

fn forbid_namespaces(config_home: &Path) {
    std::fs::create_dir_all(config_home.join("realm")).unwrap();
    std::fs::write(config_home.join("realm/policy.toml"), "namespaces = false").unwrap();
}

/// Outside, and through `realm exec` in a warm realm. `reset` is not timed.
fn compare(stage: &Stage, rounds: usize, reset: &str, command: &str) -> [Times; 2] {
    let words: Vec<_> = command.split(' ').collect();
    let time = |prefix: &[&str]| {
        shell(stage, reset);
        measure::process(stage.as_user(&[prefix, &words].concat()))
    };
    interleave(rounds, [&mut || time(&[]), &mut || time(&[crate::stage::REALM, "exec", "--"])])
}

fn shell(stage: &Stage, script: &str) {
    measure::process(stage.as_user(&["sh", "-c", script]));
}

fn serve_download() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let megabyte = vec![0; 1_000_000];
        for mut client in listener.incoming().flatten() {
            (0..DOWNLOAD_MB).for_each(|_| client.write_all(&megabyte).unwrap());
        }
    });
    port
}

impl Stage {
    /// With the user's own toolchains and caches, and a throwaway realm.
    fn as_user(&self, argv: &[&str]) -> Command {
        let mut command = self.command(
            Home::Cold,
            crate::locate(argv[0]).unwrap_or_else(|| PathBuf::from(argv[0])),
            &argv[1..],
        );
        command.envs(
            ["HOME", "CARGO_HOME", "RUSTUP_HOME"]
                .into_iter()
                .filter_map(|name| Some((name, env::var_os(name)?))),
        );
        command.env("XDG_STATE_HOME", self.home(Home::Cold)).env("XDG_CONFIG_HOME", self.home(Home::Peers));
        command
    }
}
