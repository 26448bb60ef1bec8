//! Every kept transcript, on its own surface and on all others.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use realm_conformance::transcript::{Entry, Protocol, Transcript};
use realm_conformance::{Script, World, hold_to, hosts, scenarios, surfaces};

use crate::kept;

const ADVICE: &str = "If the change is meant, run `cargo run -p realm-conformance --example record`.";

fn of(protocols: &[Protocol]) -> Vec<(PathBuf, Transcript)> {
    let all = Transcript::kept().into_iter().map(|file| (file.clone(), Transcript::load(&file)));
    let chosen: Vec<_> = all.filter(|(_, transcript)| protocols.contains(&transcript.protocol)).collect();
    assert!(!chosen.is_empty());
    chosen
}

fn replay(protocol: Protocol) {
    for (file, transcript) in of(&[protocol]) {
        transcript.replay(World::new()).unwrap_or_else(|problem| panic!("{file:?}: {problem}\n{ADVICE}"));
    }
}

/// Hosts that did the same share one run.
fn lift(protocols: &[Protocol]) {
    let mut groups: Vec<(Script, Vec<(PathBuf, Transcript)>)> = Vec::new();
    for (file, transcript) in of(protocols) {
        let script = transcript.script();
        match groups.iter_mut().find(|(known, _)| *known == script) {
            Some((_, group)) => group.push((file, transcript)),
            None => groups.push((script, vec![(file, transcript)])),
        }
    }
    for (script, group) in groups {
        let as_recorded = |run: &_| {
            let agrees = |(file, it): &(PathBuf, Transcript)| {
                it.agrees_with(run).map_err(|problem| format!("{problem}\nin {file:?}. {ADVICE}"))
            };
            group.iter().try_for_each(agrees)
        };
        hold_to(&script, as_recorded, &surfaces::ALL)
            .unwrap_or_else(|problem| panic!("{:?}: {problem}", group[0].0));
    }
}

#[test]
fn tool_05_acp_transcripts_replay_byte_for_byte() {
    replay(Protocol::Acp);
}

#[test]
fn mcp_transcripts_replay_byte_for_byte() {
    replay(Protocol::Mcp);
}

#[test]
fn plugin_transcripts_replay_in_omp() {
    replay(Protocol::Omp);
}

#[test]
fn tool_05_acp_and_mcp_transcripts_hold_on_every_surface() {
    lift(&[Protocol::Acp, Protocol::Mcp]);
}

#[test]
fn plugin_transcripts_and_kept_sequences_hold_on_every_surface() {
    lift(&[Protocol::Omp, Protocol::Steps]);
}

/// A call that a host kept to itself, or a scenario that has grown since, would thin the suite out unseen.
#[test]
fn every_host_has_made_every_call_of_every_scenario_that_it_can_say() {
    // A host may send the calls of a batch in any order.
    let calls = |script: &Script| {
        let mut calls: Vec<_> = script.calls().iter().map(ToString::to_string).collect();
        calls.sort();
        calls
    };
    for host in hosts::ALL {
        for (scenario, script) in scenarios::all() {
            let name = format!("{}.{scenario}", host.name);
            assert_eq!(calls(&kept(&name).script()), calls(&host.sayable(&script)), "{name}. {ADVICE}");
        }
    }
}

fn validate<'a>(files: impl IntoIterator<Item = &'a Path>) -> Output {
    hosts::node(&World::new(), "validate.js").args(files).output().unwrap()
}

#[test]
fn every_acp_and_mcp_frame_meets_the_official_schema() {
    let transcripts = of(&[Protocol::Acp, Protocol::Mcp]);
    let entries = transcripts.iter().flat_map(|(_, transcript)| &transcript.entries);
    let frames = entries.filter(|entry| matches!(entry, Entry::Host(_) | Entry::Realm(_))).count();
    let ran = validate(transcripts.iter().map(|(file, _)| file.as_path()));
    assert_eq!(
        String::from_utf8_lossy(&ran.stdout).trim(),
        frames.to_string(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
}

#[test]
fn a_frame_that_breaks_its_schema_is_found() {
    for (name, from, to, definition) in [
        ("acp-sdk.work", r#""agentInfo":{"name""#, r#""agentInfo":{"title""#, "InitializeResponse"),
        ("mcp-sdk.work", r#""isError":true"#, r#""isError":"yes""#, "CallToolResult"),
        ("mcp-client.work", r#""inputSchema""#, r#""schema""#, "ListToolsResult"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        kept(name).save(file.path());
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(from, to)).unwrap();
        let said = String::from_utf8(validate([file.path()]).stderr).unwrap();
        assert!(said.contains(&format!("#/$defs/{definition}: ")), "{name}: {said}");
    }
}
