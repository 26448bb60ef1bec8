//! Calls through the addon while the realm process is killed again and again.

use realm_omp_rig::Stage;
use realm_omp_rig::build::{BUILT, succeed};
use serde_json::json;

use crate::{Expect, WHERE, active, audit, bash, write};

const ROUNDS: usize = 6;
const CALLS: usize = 12;

#[test]
fn every_call_gets_one_true_answer() {
    let stage = Stage::new();
    let (mut omp, mut failures) = (active(&stage), 0);
    for round in 0..ROUNDS {
        // The user's own command runs beside OMP, and strikes once that call has left its mark.
        let killer = format!(
            "until [ -e mark{round}-{round} ]; do sleep 0.005; done; kill -9 $(cat ~/.local/state/realm/workspaces/*/realm.pid)"
        );
        omp.request(json!({ "type": "bash", "command": format!("/bin/sh -c 'setsid sh -c \"$0\" >/dev/null 2>&1 &' '{killer}'") }));
        let marks = Vec::from_iter((0..CALLS).map(|call| format!("mark{round}-{call}")));
        let turns = marks.iter().enumerate().map(|(call, mark)| match call % 2 {
            0 => bash(&format!("test -d /run/realm/output && echo x >> {mark}; sleep 0.05")),
            _ => write(mark, "x\n"),
        });
        let results = omp.run(turns);
        assert_eq!(results.len(), CALLS);
        for (mark, result) in marks.iter().zip(results) {
            let says = |code| result.text.contains(code);
            let is_true = match stage.read(mark).as_deref() {
                Some("x\n") => !result.is_error || says("SANDBOX_UNAVAILABLE"),
                Some("") => says("SANDBOX_UNAVAILABLE"),
                None => {
                    result.is_error
                        && ["SANDBOX_UNAVAILABLE", "REALM_NOT_ACTIVE", "CHECKPOINT_FAILED"]
                            .into_iter()
                            .any(says)
                }
                Some(_) => false,
            };
            assert!(is_true, "{mark} holds {:?} after {result:#?}", stage.read(mark));
            failures += usize::from(result.is_error);
        }
        omp.slash("/realm retry");
        omp.await_status("realm", "realm active");
    }
    assert!(failures > 0, "no kill hit a call");
    omp.gives(bash(WHERE), "inside");

    let count = |event: &str| audit(&stage).iter().filter(|it| it["event"] == event).count();
    assert!(count("admitted") >= ROUNDS * CALLS - failures && count("answered") >= count("admitted"));
    succeed(stage.command(&BUILT.realm).args(["log", "--verify"]));
}
