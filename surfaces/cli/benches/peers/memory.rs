//! The memory of idle servers.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::client::{memory_kib, request};
use crate::commands::exec_true;
use crate::measure;
use crate::stage::{Home, REALM, Stage, connect};

/// How long the servers have been left alone when they are measured.
const IDLE: Duration = Duration::from_secs(1);

/// In MiB.
pub struct Memory {
    pub node_rss: f64,
    pub server_rss: f64,
    pub server_anonymous: f64,
    pub total_rss: f64,
    pub total_pss: f64,
}

pub fn measure(stage: &Stage) -> Memory {
    let (mut realm, mut node) = (connect(stage.realm(Home::Warm, &["mcp"])), connect(stage.node_server()));
    for client in [&mut realm, &mut node] {
        measure::call(client, &request(1, "tools/list", json!({})));
    }
    exec_true(&mut realm);
    std::thread::sleep(IDLE);

    let all = realm_processes();
    assert!(all.len() > 1 && all.contains(&realm.server.id()), "Realm's processes were not found: {all:?}");
    let mib = |pids: &[u32], field| {
        pids.iter().map(|&pid| memory_kib(pid, "smaps_rollup", field)).sum::<u64>() as f64 / 1024.0
    };
    Memory {
        node_rss: mib(&[node.server.id()], "Rss"),
        server_rss: mib(&[realm.server.id()], "Rss"),
        server_anonymous: mib(&[realm.server.id()], "Anonymous"),
        total_rss: mib(&all, "Rss"),
        total_pss: mib(&all, "Pss"),
    }
}

/// The benchmark has a process namespace of its own, in which one realm runs at this point.
fn realm_processes() -> Vec<u32> {
    let realm = fs::canonicalize(REALM).unwrap();
    let pids =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| fs::read_link(format!("/proc/{pid}/exe")).unwrap() == realm).collect()
}
