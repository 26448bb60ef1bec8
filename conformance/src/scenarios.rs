//! What the hosts are asked to do while they are recorded. What Realm answers is not written here.

use realm_core::Mode::{self, Advisory, Required};
use realm_core::Phase::{Active, Degraded, Error, Unbound};
use serde_json::json;

use crate::writer::{Writer, bare, edit, read, shell, write};
use crate::{Script, Step};

pub fn all() -> [(&'static str, Script); 4] {
    [
        ("work", work()),
        ("required", without_a_realm(Required)),
        ("advisory", without_a_realm(Advisory)),
        ("degraded", degraded()),
    ]
}

fn work() -> Script {
    let mut it = Writer::default();
    slow_start(&mut it);
    six_tools(&mut it);
    refusals(&mut it);
    concurrent_calls(&mut it);
    cancellation(&mut it);
    crash_in_a_call(&mut it);
    it.script
}

fn slow_start(it: &mut Writer) {
    it.policy(Some(Required));
    it.step(Step::HoldStarts);
    it.step(Step::Open);
    let waiting = it.send(shell("echo waited > first.txt"));
    it.step(Step::ReleaseStarts);
    it.step(Step::Receive(waiting));
    it.settle(Active, Required);
}

fn six_tools(it: &mut Writer) {
    it.call(write("src/notes.txt", "one\ntwo é\n"));
    it.call(edit("src/notes.txt", "one", "three"));
    it.call(read("<workspace>/src/notes.txt"));
    it.call(json!({"list": {"depth": 2}}));
    it.call(shell("cat first.txt; exit 3"));
    it.call(json!({"exec": {"argv": ["sh", "-c", "pwd; echo aside >&2"]}}));
    it.call(json!({"exec": {"script": "cat; echo $A", "cwd": "src", "stdin": "in ", "env": {"A": "b"}}}));
    it.call(bare("status"));
    it.call(bare("retry"));
}

fn refusals(it: &mut Writer) {
    it.call(write("../outside.txt", "x"));
    it.call(write(".env", "A=b\n"));
    it.call(write(".mcp.json", "{}\n"));
    it.call(shell("mkdir .omp 2> /dev/null"));
    it.call(read("missing.txt"));
    it.call(edit("first.txt", "absent", ""));
    it.call(json!({"write": {"path": "first.txt", "content": "x", "ifMatchSha256": "0".repeat(64)}}));
    it.call(json!({"exec": {"argv": ["sleep", "600"], "timeoutMs": 50}}));
    it.call(json!({"exec": {"argv": ["true"], "script": "true"}}));
}

fn concurrent_calls(it: &mut Writer) {
    it.side_by_side([shell("echo a > a.txt"), write("b.txt", "b\n"), shell("echo c"), read("first.txt")]);
    let held = it.held_command();
    let command = it.send(held.call);
    it.call(bare("status"));
    it.step(Step::AwaitFile(held.begun));
    it.step(Step::Touch(held.go));
    it.step(Step::Receive(command));
}

fn cancellation(it: &mut Writer) {
    let held = it.held_command();
    let command = it.send(held.call);
    it.step(Step::AwaitFile(held.begun));
    it.step(Step::Cancel(command));
    it.step(Step::Touch(held.go));
    // A command that had survived would make its last file meanwhile.
    it.call(shell("sleep 0.05"));
}

fn crash_in_a_call(it: &mut Writer) {
    let held = it.held_command();
    let command = it.send(held.call);
    it.step(Step::AwaitFile(held.begun));
    it.step(Step::Crash);
    it.step(Step::Receive(command));
    it.settle(Active, Required);
    it.call(shell("echo back"));
}

/// A start that overruns its budget, `realm down` and a broken policy, each with its way back.
fn without_a_realm(mode: Mode) -> Script {
    let mut it = Writer::default();
    let retry = |it: &mut Writer, state| {
        it.call(bare("retry"));
        it.settle(state, mode);
    };
    it.step(Step::Touch("given.txt".into()));
    it.step(Step::HoldStarts);
    it.policy(Some(mode));
    it.step(Step::Open);
    it.settle(Error, mode);
    try_the_tools(&mut it, "overrun");
    retry(&mut it, Error);
    it.step(Step::ReleaseStarts);
    it.policy(Some(mode));
    retry(&mut it, Active);
    try_the_tools(&mut it, "active");

    it.step(Step::Down);
    it.settle(Unbound, mode);
    try_the_tools(&mut it, "down");
    retry(&mut it, Active);

    it.policy(None);
    it.settle(Error, Required);
    try_the_tools(&mut it, "broken");
    it.policy(Some(mode));
    it.settle(Active, mode);
    it.script
}

/// Mutations are refused in one mode, and go ahead with a warning in the other.
fn degraded() -> Script {
    let mut it = Writer::default();
    it.step(Step::Touch("given.txt".into()));
    it.policy(Some(Required));
    it.step(Step::UpWithoutLandlock);
    it.step(Step::Open);
    it.settle(Degraded, Required);
    try_the_tools(&mut it, "required");
    it.policy(Some(Advisory));
    it.settle(Degraded, Advisory);
    try_the_tools(&mut it, "advisory");
    it.script
}

fn try_the_tools(it: &mut Writer, name: &str) {
    it.call(write(&format!("{name}.txt"), "written\n"));
    it.call(shell(&format!("echo ran > {name}.log")));
    it.call(read("given.txt"));
    it.call(bare("status"));
}
