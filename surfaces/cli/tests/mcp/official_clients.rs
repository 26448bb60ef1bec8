//! The official TypeScript clients drive all six tools. The checks are in `typescript/main.ts`.

use realm_omp_rig::npm;

use crate::support::{Fixture, REALM, run};

fn drive(style: &str) {
    let script = npm::install("surfaces/cli/tests/mcp/typescript").join("dist/main.js");
    let fixture = Fixture::new();
    let mut node = fixture.command("unshare");
    node.args(["--map-current-user", "--net", "node"]).arg(script).args([style, REALM]);
    let said = run(node.env("PATH", std::env::var_os("PATH").unwrap())).succeeded();
    assert!(said.contains("passed: progressAndCancellation"), "{said}");
}

#[test]
fn the_sdk_with_the_handshake() {
    drive("handshake");
}

#[test]
fn the_client_without_the_handshake() {
    drive("2026-07-28");
}
