//! `realm context`.

use std::error::Error;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;

use clap::Args;
use realm_core::Outcome;
use realm_core::selection::MAX_INSTRUCTION_BYTES;
use realm_engine::Session;
use serde_json::json;

use crate::REFUSED;
use crate::arguments::Format;
use crate::progress::timed;

const MAX_PATHS: usize = 100;

#[derive(Args)]
pub struct Query {
    /// The task or question, with any symbols, paths and error text [default: standard input]
    #[arg(value_name = "QUERY")]
    words: Vec<String>,
    /// Print up to 100 ranked paths, one a line, and no contents
    #[arg(long, conflicts_with_all = ["budget", "mode"])]
    paths: bool,
    /// The most tokens to print, from 10000 to 200000 [default: 10000]
    #[arg(long, value_name = "TOKENS", allow_negative_numbers = true)]
    budget: Option<i64>,
    /// auto: files or slices, then outlines; full: whole files; codemap_only: outlines [default: auto]
    #[arg(long)]
    mode: Option<String>,
    /// Put this file, folder or glob first
    #[arg(long, value_name = "PATH")]
    prefer: Vec<String>,
    /// Take only files with these extensions
    #[arg(long, value_name = "EXT", value_delimiter = ',')]
    extension: Vec<String>,
    /// Leave this file, folder or glob out
    #[arg(long, value_name = "PATH")]
    exclude: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(session: &Session, root: PathBuf, query: Query) -> Result<u8, Box<dyn Error>> {
    let is_on_stdin = query.words == ["-"] || query.words.is_empty() && !io::stdin().is_terminal();
    let arguments = json!({
        "instructions": if is_on_stdin { read_stdin()? } else { query.words.join(" ") },
        "paths": query.prefer,
        "extensions": query.extension,
        "exclude": query.exclude,
        "tokenBudget": query.budget,
        "mode": query.mode.map(|mode| mode.to_lowercase().replace('-', "_")),
    });
    let found = if query.paths {
        let lines = |paths: &[String]| paths.iter().map(|path| realm_core::printable(path) + "\n").collect();
        timed("searching", session.rank(root, &arguments, MAX_PATHS))
            .await
            .map(|paths| (lines(&paths), json!({ "paths": paths })))
    } else {
        timed("searching", session.select(root, &arguments))
            .await
            .map(|selection| (selection.text.clone(), json!(selection)))
    };
    let status = if found.is_ok() { 0 } else { REFUSED };
    let text = if query.format.json {
        format!("{}\n", json!(Outcome::from(found.map(|(_, json)| json))))
    } else {
        found?.0
    };
    match io::stdout().write_all(text.as_bytes()) {
        // `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(status),
        written => Ok(written.map(|()| status)?),
    }
}

/// Just past the limit is enough for it to be refused, also in UTF-16.
fn read_stdin() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(2 * (MAX_INSTRUCTION_BYTES as u64 + 2)).read_to_end(&mut bytes)?;
    Ok(realm_core::encoding::decode(&bytes).into())
}
