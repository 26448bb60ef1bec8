//! The file tools, beside the Node filesystem server's.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::{Client, tool_call};
use crate::measure::{self, Times, interleave};
use crate::stage::{Home, Stage, connect};

const FILE_BYTES: usize = 4096;
const LISTED_FILES: usize = 1000;

/// Each call's name, with Realm's times and then Node's.
pub fn measure(stage: &Stage, rounds: usize) -> [(&'static str, [Times; 2]); 3] {
    let [source, target, folder] =
        ["source.txt", "target.txt", "listed"].map(|name| stage.workspace.join(name));
    let text = content(0);
    fs::write(&source, &text).unwrap();
    fs::create_dir(&folder).unwrap();
    (0..LISTED_FILES).for_each(|file| fs::write(folder.join(format!("file{file}.txt")), "").unwrap());
    let (mut realm, mut node) = (connect(stage.realm(Home::Warm, &["mcp"])), connect(stage.node_server()));

    let read = |client: &mut Client, tool, pointer| {
        let (took, found) = call(client, tool, json!({"path": source}));
        assert_eq!(found.pointer(pointer).unwrap(), &text);
        took
    };
    let reads = interleave(
        rounds,
        [&mut || read(&mut realm, "read", "/ok/content"), &mut || {
            read(&mut node, "read_text_file", "/content")
        }],
    );

    let write = |client: &mut Client, tool| {
        let text = content(fastrand::u64(..));
        let (took, _) = call(client, tool, json!({"path": target, "content": text}));
        assert_eq!(fs::read_to_string(&target).unwrap(), text);
        took
    };
    let writes =
        interleave(rounds, [&mut || write(&mut realm, "write"), &mut || write(&mut node, "write_file")]);

    let list = |client: &mut Client, tool, count: fn(&Value) -> usize| {
        let (took, found) = call(client, tool, json!({"path": folder}));
        assert_eq!(count(&found), LISTED_FILES);
        took
    };
    let lists = interleave(
        rounds,
        [
            &mut || list(&mut realm, "list", |found| found["ok"]["entries"].as_array().unwrap().len()),
            &mut || {
                list(&mut node, "list_directory", |found| found["content"].as_str().unwrap().lines().count())
            },
        ],
    );

    realm.finish();
    stage.realm_down(Home::Warm);
    [("`read` 4 KiB", reads), ("`write` 4 KiB", writes), ("`list` 1,000", lists)]
}

fn call(client: &mut Client, tool: &str, arguments: Value) -> (Duration, Value) {
    let (took, mut result) = measure::call(client, &tool_call(1, tool, arguments));
    (took, result["structuredContent"].take())
}

fn content(version: u64) -> String {
    let line = format!("{version:<20} is the version that this line belongs to.\n");
    line.chars().cycle().take(FILE_BYTES).collect()
}
