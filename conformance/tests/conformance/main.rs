//! All surfaces, in their real hosts, against one behaviour.
#![expect(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a helper that fails, fails its test"
)]

mod generated;
mod official_clients;
mod planted;
mod recorder;
mod transcripts;
mod wrapped;

use realm_conformance::transcript::Transcript;

fn kept(name: &str) -> Transcript {
    Transcript::load(&Transcript::folder().join(name).with_added_extension("jsonl"))
}
