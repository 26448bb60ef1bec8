//! Scores the selector on tasks whose answers are known, whole and without each signal in turn.
//!
//! `cargo run --release -p realm-context --example score -- TASKS TREES`. Each line of `TASKS` is a JSON object with
//! `query`, `gold` (the files that the task changed), `package` and `version`. Its tree is `TREES/PACKAGE-VERSION`.

use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use realm_context::{Policy, Selector, Signal, Tree};
use realm_core::selection::{Request, Shown};
use serde::Deserialize;

#[derive(Deserialize)]
struct Task {
    query: String,
    gold: Vec<String>,
    package: String,
    version: String,
}

struct Open;

impl Policy for Open {
    fn admits_name(&self, _: &Path) -> bool {
        true
    }

    fn admits_file(&self, _: &Path, _: u64) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [tasks, trees] =
        <[PathBuf; 2]>::try_from(std::env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>())
            .map_err(|_| "the arguments are TASKS and TREES")?;
    let tasks: Vec<Task> =
        serde_json::Deserializer::from_slice(&std::fs::read(tasks)?).into_iter().collect::<Result<_, _>>()?;
    let mut variants = vec![Vec::new(), Signal::ALL.to_vec()];
    variants.splice(1..1, Signal::ALL.map(|signal| vec![signal]));

    let (mut selectors, cancelled) = (HashMap::<_, Selector>::new(), AtomicBool::new(false));
    let (mut sums, mut shown, mut as_text) = (vec![(0.0, 0.0); variants.len()], 0.0, 0.0);
    let part = |holds: bool| f64::from(holds) / tasks.len() as f64;
    for Task { query, gold, package, version } in &tasks {
        let path = &trees.join(format!("{package}-{version}")).canonicalize()?;
        let tree = Tree {
            handle: File::open(path)?,
            path,
            policy: &Open,
            outer_ignores: Vec::new(),
            cancelled: &cancelled,
        };
        let (selector, request) = (
            selectors.entry(path.clone()).or_default(),
            Request { instructions: query.clone(), ..Request::default() },
        );
        for (without, (top_five, reciprocal)) in variants.iter().zip(&mut sums) {
            let ranked = selector.rank(&tree, &request, 100, without)?;
            *top_five += part(gold.iter().all(|file| ranked.iter().take(5).any(|it| it == file)));
            *reciprocal +=
                ranked.iter().position(|it| gold.contains(it)).map_or(0.0, |at| part(true) / (at + 1) as f64);
        }
        let files = selector.select(&tree, &request)?.files;
        let forms: Vec<_> =
            gold.iter().map(|file| Some(files.iter().find(|it| it.path == *file)?.shown)).collect();
        shown += part(forms.iter().all(Option::is_some));
        as_text += part(forms.iter().all(|it| matches!(it, Some(Shown::Whole | Shown::Slices))));
    }
    println!("| Without | Every file in the top five | MRR |\n|---|--:|--:|");
    for (without, (top_five, reciprocal)) in variants.iter().zip(sums) {
        println!("| {without:?} | {top_five:.3} | {reciprocal:.3} |");
    }
    println!(
        "\nEvery file is in the 10,000-token result for {shown:.3} of tasks, and whole or in slices for {as_text:.3}."
    );
    Ok(())
}
