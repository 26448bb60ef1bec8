//! Every measure in every workspace, the targets, and a chart.

use std::fmt::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::measure::Times;
use crate::stage::Stage;
use crate::{commands, features, files, memory, plugin, report, status};

pub type Rows = Vec<(String, Times)>;

/// The number of files, whether every core is kept busy, and the share of the rounds.
const CONDITIONS: [(usize, bool, usize); 4] =
    [(20, false, 1), (20, true, 2), (50_000, false, 4), (500_000, false, 20)];
/// File calls are quick enough for more samples.
const FILE_ROUNDS_FACTOR: usize = 10;

/// Realm's row, the peer's, and the most that the first may take of the second.
const TARGETS: [(&str, &str, f64); 8] = [
    ("warm `exec`, MCP", "nono-py", 0.5),
    ("warm `exec`, MCP", "bare spawn", 1.3),
    ("warm `realm exec`", "bubblewrap", 0.5),
    ("cold start, MCP", "Codex", 0.25),
    ("cold `realm exec`", "Codex", 0.25),
    ("first MCP reply", "first MCP reply, Node", 1.0 / 30.0),
    ("`read` 4 KiB", "`read` 4 KiB, Node", 0.5),
    ("`list` 1,000", "`list` 1,000, Node", 0.5),
];

/// Each row with whether it is Realm's.
const CHARTED: [(&str, bool); 8] = [
    ("bare spawn", false),
    ("warm `exec`, MCP", true),
    ("nono-py", false),
    ("warm `realm exec`", true),
    ("bubblewrap", false),
    ("cold `realm exec`", true),
    ("Codex", false),
    ("srt", false),
];

pub fn run(peers: &Path, rounds: usize) {
    let columns = CONDITIONS.map(|(files, is_busy, share)| {
        eprintln!("measuring with {files} files");
        let (stage, is_over) = (Stage::new(peers, files), AtomicBool::new(false));
        let memory = memory::measure(&stage);
        let hogs = if is_busy { std::thread::available_parallelism().unwrap().get() } else { 0 };
        std::thread::scope(|scope| {
            (0..hogs).for_each(|_| {
                drop(scope.spawn(|| {
                    while !is_over.load(Ordering::Relaxed) {
                        std::hint::spin_loop()
                    }
                }))
            });
            let rows = scope.spawn(|| measure(&stage, rounds.div_ceil(share))).join();
            is_over.store(true, Ordering::Relaxed);
            (rows.unwrap(), memory)
        })
    });
    let heads =
        CONDITIONS.map(|(files, is_busy, _)| format!("{files} files{}", if is_busy { ", busy" } else { "" }));
    let heading =
        |title: &str| println!("\n| {title} | {} |\n|---|{}", heads.join(" | "), "--:|".repeat(heads.len()));
    let row = |name: &str, cell: &dyn Fn(&(Rows, memory::Memory)) -> String| {
        println!("| {name} | {} |", Vec::from_iter(columns.iter().map(cell)).join(" | "));
    };

    heading("Median (p99), ms");
    for (name, _) in &columns[0].0 {
        row(name, &|(rows, _)| {
            format!("{} ({})", figure(find(rows, name).median_ms), figure(find(rows, name).p99_ms))
        });
    }
    heading("Ratio of medians");
    for (ours, theirs, most) in TARGETS {
        row(&format!("{ours} to {theirs}: at most {}", figure(most)), &|(rows, _)| {
            let ratio = find(rows, ours).median_ms / find(rows, theirs).median_ms;
            format!("{} {}", figure(ratio), report::verdict(ratio <= most))
        });
    }
    heading("Idle memory, MiB");
    row("Node server, RSS", &|(_, memory)| figure(memory.node_rss));
    row("MCP server, RSS", &|(_, memory)| figure(memory.server_rss));
    row("of that, not pages of a program's file", &|(_, memory)| figure(memory.server_anonymous));
    row("all of Realm's processes, PSS", &|(_, memory)| figure(memory.total_pss));
    row("the same, RSS (shared pages counted in each)", &|(_, memory)| figure(memory.total_rss));

    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed.svg");
    std::fs::write(&path, chart(&columns[0].0)).unwrap();
    eprintln!("the chart is in {}", path.display());
}

fn measure(stage: &Stage, rounds: usize) -> Rows {
    let mut rows = commands::measure(stage, rounds);
    for (name, [realm, node]) in files::measure(stage, rounds * FILE_ROUNDS_FACTOR) {
        rows.extend([(format!("{name}, Node"), node), (name.into(), realm)]);
    }
    let [mcp, acp] = status::measure(stage, rounds * FILE_ROUNDS_FACTOR);
    rows.extend([("`status`, MCP".into(), mcp), ("`status`, ACP".into(), acp)]);
    rows.extend(features::measure(stage, rounds));
    rows.extend(plugin::measure(stage, rounds));
    rows
}

fn find<'a>(rows: &'a Rows, name: &str) -> &'a Times {
    &rows.iter().find(|(known, _)| known == name).unwrap().1
}

/// To two or three digits.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().take_while(|limit| value < **limit).count();
    format!("{value:.decimals$}")
}

fn chart(rows: &Rows) -> String {
    let height = 50 + 26 * CHARTED.len();
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="14">
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="22" font-weight="bold">Time to run true (median, logarithmic scale)</text>
"#
    );
    for (index, (name, is_ours)) in CHARTED.into_iter().enumerate() {
        let (median, y) = (find(rows, name).median_ms, 40 + 26 * index);
        let (width, text_y) = ((median * 10.0).log10() * 115.0, y + 14);
        let (owner, colour) = if is_ours { ("Realm, ", "#1a7f37") } else { ("", "#8c959f") };
        writeln!(
            svg,
            r#"<text x="210" y="{text_y}" text-anchor="end">{owner}{}</text><rect x="220" y="{y}" width="{width:.0}" height="18" fill="{colour}"/><text x="{:.0}" y="{text_y}">{} ms</text>"#,
            name.replace('`', ""),
            226.0 + width,
            figure(median)
        )
        .unwrap();
    }
    svg + "</svg>\n"
}
