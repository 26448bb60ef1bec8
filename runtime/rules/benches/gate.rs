//! What the gate costs: `cargo bench -p realm-rules`.
#![expect(clippy::unwrap_used, reason = "a benchmark that cannot set itself up should stop")]

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use realm_rules::{Action, Call, Gate, Headless, Hearing, Settings, Site, Snapshot, Surroundings};

const RULES: usize = 500;
const FOLDERS: usize = 2500;
const FILES_IN_EACH: usize = 20;

struct Unmasked;

impl Surroundings for Unmasked {
    fn mask(&self, text: &str) -> String {
        text.into()
    }

    fn may_read(&self, _: &Path) -> bool {
        false
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }
}

fn report(what: &str, runs: usize, mut work: impl FnMut(usize)) {
    let time = |run| {
        let started = Instant::now();
        work(run);
        started.elapsed()
    };
    let mut times: Vec<_> = (0..runs).map(time).collect();
    times.sort();
    println!("{what:<44} median {:>9.1?}   p95 {:>9.1?}", times[runs / 2], times[runs * 95 / 100]);
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    let (site, cwd) = (Site { workspace: top.join("work"), home: top.join("home") }, top.join("work"));
    let rule = |number| match number % 5 {
        0 => format!("- Never edit `gen{number}/` by hand.\n"),
        1 => format!("- Do not read `*.key{number}` files.\n"),
        2 => format!("- Never run `git sub{number} --force`.\n"),
        3 => format!("- Ask before running `tool{number} deploy`.\n"),
        _ => format!("- `legacy.call{number}()` is banned outside tests.\n"),
    };
    write(&cwd.join("AGENTS.md"), &(0..RULES).map(rule).collect::<String>());
    write(&cwd.join("src/cart.ts"), "");
    let gate = Gate::new(site.clone(), top.join("state"), true);
    assert_eq!(gate.snapshot().unwrap().rules.iter().filter(|rule| !rule.bans.is_empty()).count(), RULES);

    let check =
        |action| black_box(gate.findings(&gate.snapshot().unwrap(), &[action]).map(|found| found.len()));
    let script = |script| Action::Script { script, cwd: cwd.clone(), variables: Vec::new() };
    // Each text is new, as the parser remembers words.
    report("a simple command", 2000, |run| drop(check(script(format!("cargo test -p engine case{run}")))));
    report("a list with a pipe and a redirect", 2000, |run| {
        drop(check(script(format!(
            "cd src && git commit -m \"Fix {run}\" && npm test 2>&1 | tail -n 5 > out.log"
        ))));
    });
    let (settings, host, around) = (&Settings::default(), &Headless, &Unmasked);
    report("a simple command, with its audit entry", 2000, |run| {
        let call =
            Call { tool: "bash".into(), actions: vec![script(format!("make case{run}"))], ..Call::default() };
        assert!(Hearing { gate: &gate, settings, host, around }.passes_at_once(&call));
    });
    report("a read", 2000, |_| drop(check(Action::Read { path: cwd.join("src/cart.ts") })));
    let content = "export function add(item: Item) { return log.call(item); }\n".repeat(70);
    report("a write of 4 KiB", 2000, |_| {
        drop(check(Action::Write { path: cwd.join("src/cart.ts"), content: Some(content.clone()) }));
    });
    for (what, text) in [
        ("refusing 20,000 nested `$(`", "$(".repeat(20_000)),
        ("refusing 20,000 nested `(`", "( ".repeat(20_000)),
    ] {
        report(what, 20, |_| assert!(check(script(text.clone())).is_err()));
    }

    let large = format!("cat > notes.txt <<'E'\n{}E", "const a = (b) => `${c}`;\n".repeat(4000));
    report("a command with 100 KB of here-document", 20, |_| assert!(check(script(large.clone())).is_ok()));
    report("the deepest command that is taken", 20, |run| {
        let word = format!("{}{run}{}", "\"$(a ".repeat(6), ")\"".repeat(6));
        assert!(check(script(format!("{}{word}{}", "( ".repeat(12), " )".repeat(12)))).is_ok());
    });

    report("compiling 500 rules", 20, |_| drop(black_box(Snapshot::onboard(&site))));
    for index in 0..FOLDERS * FILES_IN_EACH {
        let folder = index / FILES_IN_EACH;
        write(&cwd.join(format!("packages/p{}/m{folder}/file{index}.ts", folder / 50)), "");
    }
    report("onboarding them among 50,000 files", 20, |_| drop(black_box(gate.onboard())));
    let nested = Site { workspace: top.join("nested"), ..site };
    write(&nested.workspace.join("AGENTS.md"), &">".repeat(100_000));
    report("refusing 100,000 nested quotes", 20, |_| {
        assert!(Snapshot::onboard(&nested).sources[0].problem.is_some())
    });
}
