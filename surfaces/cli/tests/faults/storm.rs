//! Many clients on one workspace, while the realm process is killed at random. `REALM_CALLS` sets how many calls.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};

use crate::client::{Client, memory_kib};
use crate::support::{Fixture, eventually};
use crate::{Caller, verify_audit_log};

const CLIENTS: usize = 32;
const MAX_KILLS: usize = 200;
/// The supervisor, and four keepers that each have the next command's process ready.
const MAX_IDLE_PROCESSES: usize = 9;
/// A call with one of these may have done its work.
const CUT_OFF: [&str; 1] = ["SANDBOX_UNAVAILABLE"];
const HELD_BACK: [&str; 2] = ["REALM_NOT_ACTIVE", "CHECKPOINT_FAILED"];

/// Each mutation leaves its number in the client's own file. Returns what became of the call, and whether it left it.
fn one_call(fixture: &Fixture, caller: &mut Caller<'_>, client: usize, id: usize) -> (String, bool) {
    let (path, mark) = (format!("client{client}"), format!("mark{id}."));
    let (tool, input) = match fastrand::Rng::with_seed(id as u64).usize(..5) {
        choice if choice < 2 || matches!(caller, Caller::Cli(_)) => {
            ("exec", json!({ "script": format!("echo {mark} > {path}") }))
        }
        2 => ("write", json!({ "path": path, "content": mark })),
        3 => ("read", json!({ "path": path })),
        _ => ("list", json!({})),
    };
    let outcome = caller.call(id, tool, input);
    let (is_mutation, has_marked) =
        (matches!(tool, "exec" | "write"), fixture.read(&path).starts_with(&mark));
    assert!(outcome["warning"].is_null(), "{outcome}");
    let Some(code) = outcome["refused"]["code"].as_str() else {
        assert!(
            has_marked == is_mutation && outcome["ok"]["exitCode"].as_u64().unwrap_or(0) == 0,
            "{tool}: {outcome}"
        );
        return ("ok".into(), has_marked);
    };
    assert!(
        is_mutation && (CUT_OFF.contains(&code) || HELD_BACK.contains(&code) && !has_marked),
        "{tool}: {outcome}"
    );
    caller.call(id, "retry", json!({}));
    (code.into(), has_marked)
}

/// Returns how often each outcome came, and how many mutations took effect.
fn storm(
    fixture: &Fixture,
    callers: &mut [Caller<'_>],
    ids: std::ops::Range<usize>,
    kills: usize,
) -> (BTreeMap<String, usize>, usize) {
    let next = AtomicUsize::new(ids.start);
    let results: Vec<_> = std::thread::scope(|scope| {
        let work = |(client, caller)| {
            let ids = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|id| *id < ids.end);
            scope.spawn(move || {
                let caller: &mut Caller<'_> = caller;
                Vec::from_iter(ids.map(|id| one_call(fixture, caller, client, id)))
            })
        };
        let threads: Vec<_> = callers.iter_mut().enumerate().map(work).collect();
        let mut random = fastrand::Rng::with_seed(10);
        let mut moments = Vec::from_iter((0..kills).map(|_| random.usize(ids.clone())));
        moments.sort_unstable();
        for moment in moments {
            while next.load(Ordering::Relaxed) < moment && !threads.iter().all(|it| it.is_finished()) {
                std::thread::sleep(Duration::from_millis(1));
            }
            let pid =
                fixture.read(fixture.state().join("realm.pid")).trim().parse().ok().and_then(Pid::from_raw);
            // It may be dead already.
            pid.map(|pid| rustix::process::kill_process(pid, Signal::KILL));
        }
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(results.len(), ids.len());
    let mut counts = BTreeMap::new();
    results.iter().for_each(|(outcome, _)| *counts.entry(outcome.clone()).or_insert(0) += 1);
    (counts, results.iter().filter(|(_, has_marked)| *has_marked).count())
}

/// Descriptors, mounts, and KiB of memory.
fn holdings(pid: u32) -> [u64; 3] {
    let folder = std::path::PathBuf::from(format!("/proc/{pid}/fd"));
    // Only root may list the supervisor's. From Linux 6.2 the folder's size is their number.
    let descriptors =
        folder.read_dir().map_or_else(|_| folder.metadata().unwrap().len(), |all| all.count() as u64);
    let mounts = std::fs::read_to_string(format!("/proc/{pid}/mountinfo")).unwrap().lines().count();
    [descriptors, mounts as u64, memory_kib(pid, "status", "RssAnon")]
}

fn sandboxed_processes(fixture: &Fixture) -> Vec<u32> {
    let pids =
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    let mounts = |pid: &u32| std::fs::read_to_string(format!("/proc/{pid}/mountinfo")).unwrap_or_default();
    pids.filter(|pid| mounts(pid).contains(fixture.workspace.to_str().unwrap())).collect()
}

#[test]
fn every_call_gets_one_answer_and_nothing_leaks() {
    let (fixture, calls) =
        (Fixture::new(), std::env::var("REALM_CALLS").map_or(1200, |it| it.parse().unwrap()));
    let caller = |client: usize| {
        fixture.write(format!("client{client}"), "");
        match client % 8 {
            0 => Caller::Cli(&fixture),
            1..4 => Caller::Acp(Client::spawn(fixture.realm(&["acp"]))),
            _ => Caller::mcp(&fixture),
        }
    };
    let mut callers: Vec<_> = (0..CLIENTS).map(caller).collect();
    fixture.exec("true").succeeded();
    let (outcomes, marks) = storm(&fixture, &mut callers, 0..calls, MAX_KILLS.min(calls / 200));
    println!("with kills: {outcomes:?}");
    assert!(outcomes.len() > 1, "no kill hit a call");

    // Two calm spells, of which the second must leave no more behind than the first.
    let mut calm = |ids: std::ops::Range<usize>| {
        let (_, marks) = storm(&fixture, &mut callers, ids, 0);
        eventually("all commands have ended", || sandboxed_processes(&fixture).len() <= MAX_IDLE_PROCESSES);
        let servers = callers.iter().filter_map(|caller| match caller {
            Caller::Mcp(client) | Caller::Acp(client) => Some(client.server.id()),
            Caller::Cli(_) => None,
        });
        let pids =
            servers.chain([fixture.realm_pid(), sandboxed_processes(&fixture).into_iter().min().unwrap()]);
        (pids.map(holdings).collect::<Vec<_>>(), marks)
    };
    let spell = calls / 4;
    let ((before, first), (after, second)) =
        (calm(calls..calls + spell), calm(calls + spell..calls + 2 * spell));
    println!("the realm process held {:?}, then {:?}", before[before.len() - 2], after[after.len() - 2]);
    for (before, after) in before.iter().zip(&after) {
        let slack = [8, 0, 2048];
        assert!((0..3).all(|kind| after[kind] <= before[kind] + slack[kind]), "{before:?} grew to {after:?}");
    }
    for caller in callers {
        if let Caller::Mcp(client) | Caller::Acp(client) = caller {
            assert_eq!(client.finish(), [Value::Null; 0], "a second answer");
        }
    }

    verify_audit_log(&fixture);
    let entries = fixture.host("cat ~/.local/state/realm/workspaces/*/audit*.jsonl");
    let entries: Vec<Value> = entries.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ids = |event: &str| -> HashSet<_> {
        entries.iter().filter(|it| it["event"] == event).map(|it| it["id"].to_string()).collect()
    };
    assert!(ids("admitted").len() >= marks + first + second && ids("admitted").is_subset(&ids("answered")));
    fixture.host("$REALM log; $REALM down");
    eventually("nothing is left of the sandbox", || sandboxed_processes(&fixture).is_empty());
}
