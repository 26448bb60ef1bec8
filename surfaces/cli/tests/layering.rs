//! Dependencies between the packages run one way.
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

/// A package may use only those of a lower layer.
fn layer(package: &str) -> u8 {
    match package {
        "realm-core" => 0,
        "realm-context" | "realm-history" | "realm-model" | "realm-rules" | "realm-sandbox" => 1,
        "realm-engine" => 2,
        "realm-jsonrpc" => 3,
        "realm-cli" => 5,
        "realm-conformance" => 6,
        _ => 4,
    }
}

fn dependencies() -> Vec<(String, String)> {
    let output =
        Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let mut pairs = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let shipped = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"].is_null());
        pairs.extend(shipped.map(|dependency| (name(package), name(dependency))));
    }
    assert!(pairs.contains(&("realm-engine".into(), "realm-core".into())));
    pairs
}

#[test]
fn packages_use_only_lower_layers_and_surfaces_reach_the_runtime_through_the_engine() {
    for (user, used) in dependencies().iter().filter(|(_, used)| used.starts_with("realm-")) {
        assert!(
            layer(used) < layer(user) && (layer(used) != 1 || user == "realm-engine"),
            "{user} uses {used}"
        );
    }
}

#[test]
fn the_core_uses_nothing_that_does_io() {
    let pure = ["jiff", "schemars", "serde", "serde_json", "serde_path_to_error", "thiserror"];
    for (_, used) in dependencies().iter().filter(|(user, _)| user == "realm-core") {
        assert!(pure.contains(&used.as_str()), "the core uses {used}");
    }
}

#[test]
fn what_only_linux_has_stays_where_a_port_would_look() {
    let marks = "/proc/|libc::|os::linux|rustix::(mount|system|thread)|inotify|memfd|pidfd|openat2|pwritev2|RawDir|OFlags::(PATH|TMPFILE)";
    let sources =
        ["core", "runtime/context", "runtime/engine", "runtime/rules"].into_iter().map(String::from);
    let sources =
        sources.chain(["acp", "cli", "jsonrpc", "mcp", "omp"].map(|name| format!("surfaces/{name}")));
    let mut grep = Command::new("grep");
    grep.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).args(["-rlE", marks]);
    let found = String::from_utf8(grep.args(sources.map(|it| it + "/src")).output().unwrap().stdout).unwrap();
    let known = [
        "core/src/os_path.rs",
        "runtime/context/src/index/walk.rs",
        "runtime/context/src/tree.rs",
        "surfaces/jsonrpc/src/descriptor.rs",
    ];
    assert_eq!(BTreeSet::from_iter(found.lines()), known.into());
}
