//! Random calls and faults on every surface. `REALM_SEED` and `REALM_CASES` widen the search.

use std::path::Path;

use realm_conformance::generated::explore;
use realm_conformance::surfaces::{ACP, CLI, MCP, OMP};
use realm_conformance::transcript::Transcript;
use realm_conformance::{Kind, hold_to};

fn setting<T: std::str::FromStr>(name: &str, default: T) -> T {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number"));
    std::env::var(name).map_or(default, parse)
}

fn search(seed: u64, cases: u32, surfaces: &[&Kind]) {
    let check = |it: &Transcript| hold_to(&it.script(), |run| it.agrees_with(run), surfaces);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    if let Err((problem, file)) =
        explore(setting("REALM_SEED", seed), setting("REALM_CASES", cases), folder, check)
    {
        panic!(
            "{problem}\nThe shrunk sequence is in {file:?}. To keep it, move it to conformance/transcripts."
        );
    }
}

#[test]
fn tool_05_acp_mcp_and_the_cli_do_what_the_core_predicts() {
    search(1, 12, &[&ACP, &MCP, &CLI]);
}

/// Fewer, since each starts OMP.
#[test]
fn the_plugin_does_what_the_core_predicts() {
    search(2, 3, &[&OMP]);
}
