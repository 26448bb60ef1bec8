//! Editors, with the real OMP behind `realm acp`.

use realm_conformance::transcript::Transcript;
use realm_conformance::wrapped::{self, Editor};
use realm_conformance::{World, hosts};
use realm_omp_rig::build::succeed;

fn replay(editor: Editor) {
    let world = World::new();
    let (stage, gist) = (&world.stage, editor.record(&world.stage).gist());
    assert_eq!(
        gist,
        Transcript::load(&editor.file()).gist(),
        "if that is meant, record the transcripts afresh"
    );
    assert!(!gist.iter().any(|line| line.contains("fs/") || line.contains("terminal/")), "{gist:#?}");
    assert_eq!(gist.iter().filter(|line| line.contains("Realm: ")).count(), 1, "{gist:#?}");
    let files =
        || ["sum.py", "result", "copy", "../outside"].map(|file| stage.read(file).unwrap_or_default());
    assert_eq!(files(), ["print(40 + 2)\n", "42\n", "granted\n", "granted\n"]);
    succeed(&mut world.realm(&["undo"]));
    succeed(&mut world.realm(&["down"]));
    assert_eq!(files(), ["", "", "", "granted\n"]);
}

#[test]
fn the_official_client_drives_omp() {
    replay(wrapped::ALL[0]);
}

#[test]
fn acpx_drives_omp() {
    replay(wrapped::ALL[1]);
}

#[test]
fn the_official_client_drives_omp_with_the_plugin() {
    replay(wrapped::ALL[2]);
}

#[test]
fn every_frame_meets_the_official_schema() {
    let frames: usize = wrapped::ALL.iter().map(|it| Transcript::load(&it.file()).entries.len()).sum();
    let said = succeed(hosts::node(&World::new(), "validate.js").args(wrapped::ALL.map(Editor::file)));
    assert_eq!(said.trim(), frames.to_string());
}
