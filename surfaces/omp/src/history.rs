//! `/realm log`, `diff`, `undo` and `redo`.

use clap::Parser;
use realm_core::{Outcome, Reply, printable};
use realm_engine::{HistoryCommand, Said, Session};

use crate::slash::Notice;
use crate::view::printable_lines;

/// A notice does not scroll.
const MAX_LINES: usize = 400;

#[derive(Parser)]
#[command(name = "/realm", bin_name = "/realm", no_binary_name = true)]
struct Line {
    #[command(subcommand)]
    command: HistoryCommand,
}

pub async fn run(session: &Session, line: &str) -> Notice {
    let command = match Line::try_parse_from(line.split_whitespace()) {
        Ok(line) => line.command,
        Err(error) => {
            return Notice::new(printable_lines(&error.to_string()), !error.use_stderr());
        }
    };
    let mut printed = Vec::new();
    let Said { outcome, is_tampered } = match command.run(session, true, &mut printed).await {
        Ok(said) => said,
        Err(error) => return Notice::new(printable(&error.to_string()), false),
    };
    let printed = String::from_utf8_lossy(&printed);
    let mut lines: Vec<_> = printed.lines().collect();
    if lines.len() > MAX_LINES {
        lines.splice(MAX_LINES.., ["(cut here; the same command in a terminal shows all of it)"]);
    }
    let text = lines.join("\n");
    match outcome {
        Some(Outcome::Refused { refused }) => Notice::new(printable(&crate::refused(&refused).reason), false),
        Some(Outcome::Ok { ok: Reply::Undo(reply), warning }) => {
            let told = format!(
                "The user ran `/realm {}`, so files have changed. Read them again before you edit them, and do not repeat what was undone unless asked.\n{reply}",
                printable(line.trim())
            );
            let text =
                warning.iter().fold(text, |text, warning| format!("{text}\nwarning: {}", printable(warning)));
            Notice { for_model: reply.step.map(|_| told), ..Notice::new(text, warning.is_none()) }
        }
        _ => Notice::new(text, !is_tampered),
    }
}
