//! The suite fails a surface that is wrong. Each fault changes what a real surface says, before its driver reads it.

use realm_conformance::generated::explore;
use realm_conformance::surfaces::{self, ACP, DISPATCHER};
use realm_conformance::transcript::Transcript;
use realm_conformance::{Fault, Observed, World, compare, run};

use crate::kept;

/// In an outcome's JSON, or as a line of a result's text.
const DROPPED_WARNING: Fault = Fault(r#",?"warning":"(?:[^"\\]|\\.)*"|realm: warning: (?:[^"\\]|\\.)*"#, "");
const RENAMED_CODE: Fault = Fault("REALM_NOT_ACTIVE", "REALM_INACTIVE");
const INVENTED_LABEL: Fault = Fault("realm active", "realm ready");

type Change = fn(&mut Observed);

fn with(fault: Fault) -> World {
    let mut world = World::new();
    world.fault = Some(fault);
    world
}

/// The script of a degraded realm has a refusal and a warning on every surface.
#[track_caller]
fn assert_caught(fault: Fault, shown: &str) {
    let script = kept("acp-sdk.degraded").script();
    for kind in surfaces::ALL.into_iter().chain([&DISPATCHER]) {
        let problem = compare(&script, None, kind, with(fault)).expect_err(kind.name);
        assert!(problem.starts_with(kind.name) && problem.contains(shown), "{problem}");
    }
}

#[test]
fn a_dropped_warning_is_caught() {
    assert_caught(DROPPED_WARNING, "warn");
}

#[test]
fn a_renamed_code_is_caught() {
    assert_caught(RENAMED_CODE, "REALM_INACTIVE");
}

#[test]
fn an_invented_label_is_caught() {
    assert_caught(INVENTED_LABEL, "realm ready");
}

#[test]
fn a_replay_catches_one_space_too_many() {
    for name in ["acp-sdk.work", "mcp-client.work"] {
        let problem = kept(name).replay(with(Fault(r#""exitCode":3"#, r#""exitCode": 3"#))).unwrap_err();
        assert!(problem.contains("exitCode\": 3"), "{problem}");
    }
}

#[test]
fn a_difference_in_the_statuses_the_audit_log_or_the_workspace_alone_is_caught() {
    let changes: [(&str, Change); _] = [
        ("statuses", |run| drop(run.statuses.pop())),
        ("audit log", |run| drop(run.audit[0].pop())),
        ("workspace", |run| drop(run.workspace.pop_last())),
    ];
    for transcript in ["mcp-sdk.required", "omp-plugin.required"].map(kept) {
        let sound = run(&transcript.script(), World::new(), DISPATCHER.open);
        for (what, change) in changes {
            let mut changed = sound.clone();
            change(&mut changed);
            let problem = transcript.agrees_with(&changed).expect_err(what);
            assert!(problem.contains(&format!("{what} differs")), "{problem}");
        }
    }
}

#[test]
fn a_generated_failure_shrinks_to_a_transcript_that_shows_it() {
    let check = |it: &Transcript, world| it.agrees_with(&run(&it.script(), world, ACP.open));
    let folder = tempfile::tempdir().unwrap();
    let faulty = || with(Fault("NOT_FOUND", "MISSING"));
    let (_, file) = explore(1, 100, folder.path(), |it| check(it, faulty())).unwrap_err();
    let shrunk = Transcript::load(&file);
    assert_eq!(shrunk.script().calls().len(), 1, "{shrunk:#?}");
    assert!(check(&shrunk, faulty()).unwrap_err().contains("MISSING"));
    check(&shrunk, World::new()).unwrap();
}
