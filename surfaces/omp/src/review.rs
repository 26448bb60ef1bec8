//! Judges the files that a tool found by itself, before its result reaches the model.

use std::path::PathBuf;

use realm_core::{Code, Refusal};
use realm_engine::{Needs, Session};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::call::{Call, texts};
use crate::class::Class;

/// The parts of a result that tell where it came from.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Found {
    files: Value,
    source: Value,
    /// The line with which a search tells how to get its next page.
    next_page: String,
    failed: bool,
    is_second_run: bool,
}

/// Replaces a result: the tool runs again with `input`, if there is one, and `text` follows.
#[derive(Serialize)]
pub struct Redo {
    input: Option<Value>,
    text: String,
}

pub fn review(session: &Session, call: &Call, found: &Found) -> Result<Option<Redo>, Refusal> {
    let layout = session.layout();
    // OMP keeps its own files outside the workspace, and has its own checks for them.
    let judged = |path: &str| {
        Some(call.reported(path))
            .filter(|it| it.starts_with(&layout.workspace) || !call.targets(layout).names_own)
    };
    let readable = |reads: Vec<PathBuf>| session.check(&Needs { reads, ..Needs::default() });
    // A command of the same batch may have made a link since the call was let through.
    let look_again = || readable(call.targets(layout).needs.reads);
    // What the call names has been through the gate. What the tool came upon by itself has not.
    let keeps_rules = |path: &str| {
        let (path, bans) = (call.reported(path), session.read_bans()?);
        let is_banned =
            bans.hide(&layout.workspace, &path) && !call.targets(layout).needs.reads.contains(&path);
        if is_banned {
            Err(Refusal::new(Code::RuleViolated, format!("the project's rules forbid reading {path:?}")))
        } else {
            Ok(())
        }
    };
    match call.class() {
        // OMP reads a file of a similar name in place of a missing one.
        Class::Read => match found.source.as_str() {
            Some(source) => {
                readable(judged(source).into_iter().collect()).and_then(|()| keeps_rules(source))?
            }
            None => look_again()?,
        },
        Class::List | Class::Language => look_again()?,
        Class::Search => {
            look_again()?;
            let verdicts = texts(&found.files).map(|file| {
                (file, readable(judged(file).into_iter().collect()).and_then(|()| keeps_rules(file)))
            });
            let (shown, hidden): (Vec<_>, Vec<_>) = verdicts.partition(|(_, verdict)| verdict.is_ok());
            match hidden.into_iter().next() {
                Some((_, verdict)) if found.is_second_run => verdict?,
                Some(_) => {
                    return Ok(Some(search_only(
                        shown.iter().map(|it| call.reported(it.0)).collect(),
                        call,
                        found,
                    )));
                }
                None => {}
            }
        }
        Class::Rewrite => {
            let writes = texts(&found.files).filter_map(judged).map(|file| (file, Vec::new())).collect();
            session.check(&Needs { writes, ..Needs::default() }).map_err(|refusal| Refusal {
                message: format!("{}. Write to xd://reject, then narrow `paths`.", refusal.message),
                ..refusal
            })?;
        }
        // The error would quote the file that OMP took in place of the missing one.
        Class::Edit if found.failed => {
            let mut targets = call.targets(layout);
            targets.needs.reads.clear();
            call.facts.edited.iter().for_each(|it| targets.read(it));
            if let Some(missing) = targets.needs.reads.iter().find(|file| !file.exists()) {
                let message =
                    format!("the edit failed, and there is no {missing:?}; `write` makes a new file");
                return Err(Refusal::new(Code::NotFound, message));
            }
        }
        _ => {}
    }
    Ok(None)
}

/// Says nothing of the hidden files: that one matched would give its content away, one guess at a time.
fn search_only(files: Vec<PathBuf>, call: &Call, found: &Found) -> Redo {
    let next_page = &found.next_page;
    if files.is_empty() {
        return Redo { input: None, text: format!("No matches found\n{next_page}").trim_end().into() };
    }
    let mut input = call.input.clone();
    (input["path"], input["skip"]) = (json!(files).to_string().into(), 0.into());
    Redo { input: Some(input), text: next_page.into() }
}
