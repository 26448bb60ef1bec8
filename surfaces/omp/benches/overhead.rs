//! What the plugin adds to the real OMP. Prints a Markdown table; `-- N` sets the number of rounds.
#![expect(clippy::unwrap_used, reason = "a call that fails ends the benchmark")]

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use realm_omp_rig::{Rpc, Stage, Turn};
use serde_json::json;

const READS: usize = 300;
const COMMANDS: usize = 100;
/// OMP runs the first inside its own process, and starts a program for the second.
const SCRIPTS: [&str; 2] = ["echo", "/bin/echo"];

fn main() {
    let rounds = std::env::args().find_map(|it| it.parse().ok()).unwrap_or(9);
    let mut samples: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    let mut record = |name: &str, sample| samples.entry(name.into()).or_default().push(sample);
    for round in 0..rounds {
        for (name, sample) in guard() {
            record(name, sample);
        }
        for script in SCRIPTS {
            let mut seconds = [0.0; 2];
            for has_plugin in [round % 2 == 0, round % 2 != 0] {
                seconds[usize::from(has_plugin)] = commands(script, has_plugin);
            }
            record(&format!("{COMMANDS} × `{script}`, no plugin (s)"), seconds[0]);
            record(&format!("{COMMANDS} × `{script}`, plugin (s)"), seconds[1]);
            record(&format!("{COMMANDS} × `{script}`, ratio"), seconds[1] / seconds[0]);
        }
    }
    println!("| Measure | Median | Least | Most |\n|---|---|---|---|");
    for (name, mut samples) in samples {
        let middle = median(&mut samples);
        println!("| {name} | {middle:.2} | {:.2} | {:.2} |", samples[0], samples[samples.len() - 1]);
    }
}

fn guard() -> [(&'static str, f64); 3] {
    let mut stage = Stage::new();
    stage.extensions.insert(0, Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/stopwatch.ts"));
    let mut omp = ready(&stage);
    omp.slash("/times begin");
    let turn = |number| {
        let path = format!("src/file{number}.txt");
        stage.write(&path, format!("text {number}\n"));
        vec![("read".into(), json!({ "path": path }))]
    };
    run(&mut omp, (0..READS).map(turn).collect());
    let mut times: BTreeMap<String, Vec<f64>> = serde_json::from_str(&omp.slash("/times")).unwrap();
    let mut hook: Vec<_> =
        times["hooked"].iter().zip(&times["own"]).map(|(outer, inner)| outer - inner).collect();
    let events = ["tool_call", "tool_result"].map(|name| times.get_mut(name).map_or(0.0, |it| median(it)));
    [
        ("`session_start` (ms)", times["session_start"][0] / 1000.0),
        ("A read, the guard's checks (µs)", median(&mut hook)),
        ("A read, OMP's delivery of events to the plugin (µs)", events.iter().sum()),
    ]
}

/// From the prompt to the end of the run.
fn commands(script: &str, has_plugin: bool) -> f64 {
    let mut stage = Stage::new();
    stage.extensions.retain(|_| has_plugin);
    let mut omp = ready(&stage);
    let turn = |number| vec![("bash".into(), json!({ "command": format!("{script} text {number}") }))];
    let started = Instant::now();
    run(&mut omp, (0..COMMANDS).map(turn).collect());
    started.elapsed().as_secs_f64()
}

fn ready(stage: &Stage) -> Rpc {
    let mut omp = stage.rpc();
    if !stage.extensions.is_empty() {
        omp.await_status("realm", "realm active");
    }
    omp.run([]);
    omp
}

fn run(omp: &mut Rpc, turns: Vec<Turn>) {
    let (expected, results) = (turns.len(), omp.run(turns));
    assert_eq!(results.iter().filter(|it| !it.is_error && it.text.contains("text ")).count(), expected);
}

fn median(samples: &mut [f64]) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
