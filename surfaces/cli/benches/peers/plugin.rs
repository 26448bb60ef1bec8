//! The real OMP's own tools, with the plugin and without it.

use std::time::{Duration, Instant};

use realm_omp_rig::Rpc;
use serde_json::{Value, json};

use crate::measure::interleave;
use crate::overview::Rows;
use crate::stage::Stage;

pub fn measure(stage: &Stage, rounds: usize) -> Rows {
    let hosts = [true, false].map(|has_plugin| {
        let mut host = realm_omp_rig::Stage::new();
        host.workspace.clone_from(&stage.workspace);
        host.extensions.retain(|_| has_plugin);
        host
    });
    let [mut guarded, mut plain] = hosts.each_ref().map(realm_omp_rig::Stage::rpc);
    guarded.await_status("realm", "realm active");
    // OMP answers a second read of the same text from memory.
    let new_file = || {
        let path = format!("read{}.txt", fastrand::u64(..));
        std::fs::write(stage.workspace.join(&path), &path).unwrap();
        json!({"path": path})
    };
    let tools: [(&str, &dyn Fn() -> Value); 3] = [
        ("bash", &|| json!({"command": "/bin/true"})),
        ("read", &new_file),
        ("write", &|| json!({"path": "written.txt", "content": fastrand::u64(..).to_string()})),
    ];
    let rows = tools.into_iter().flat_map(|(tool, input)| {
        let [alone, with] = interleave(
            rounds,
            [&mut || call(&mut plain, tool, input()), &mut || call(&mut guarded, tool, input())],
        );
        [(format!("OMP's `{tool}`, no plugin"), alone), (format!("OMP's `{tool}`"), with)]
    });
    rows.collect()
}

fn call(omp: &mut Rpc, tool: &str, input: Value) -> Duration {
    omp.begin([vec![(tool.into(), input)]]);
    omp.await_frame("the call began", |it| it["type"] == "tool_execution_start");
    let began = Instant::now();
    let end = omp.await_frame("the call ended", |it| it["type"] == "tool_execution_end");
    let took = began.elapsed();
    assert_ne!(end["isError"], true, "{end}");
    omp.await_end();
    took
}
