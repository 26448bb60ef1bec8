//! Records the transcripts afresh: `cargo run -p realm-conformance --example record [-- PART OF A NAME]`.

use realm_conformance::transcript::Transcript;
use realm_conformance::{World, hosts, scenarios, wrapped};

fn main() {
    let wanted = std::env::args().nth(1).unwrap_or_default();
    for host in hosts::ALL {
        for (scenario, script) in scenarios::all() {
            let name = format!("{}.{scenario}.jsonl", host.name);
            if name.contains(&wanted) {
                host.record(&script, World::new()).save(&Transcript::folder().join(&name));
                println!("recorded {name}");
            }
        }
    }
    for editor in wrapped::ALL.into_iter().filter(|it| format!("wrapped/{}", it.name).contains(&wanted)) {
        editor.record(&World::new().stage).save(&editor.file());
        println!("recorded wrapped/{}.jsonl", editor.name);
    }
}
