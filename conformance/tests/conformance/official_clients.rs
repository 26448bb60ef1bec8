//! The official MCP clients drive all the tools. The checks are in `hosts/mcp-checks.ts`.

use realm_conformance::{World, hosts};
use realm_omp_rig::build::{BUILT, succeed};

fn drive(style: &str) {
    let world = World::new();
    let said = succeed(hosts::node(&world, "mcp-checks.js").arg(style).arg(&BUILT.realm));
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
