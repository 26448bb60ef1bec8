//! Under `realm run`, the user's commands are run by the launcher, outside the agent's sandbox.

use realm_engine::Session;

use crate::slash::{Notice, first_word, unquoted};
use crate::view::printable_lines;

pub async fn run(session: &Session, line: &str) -> Notice {
    let words = match first_word(line) {
        (verb @ ("allow" | "revoke" | "why"), rest) if !rest.is_empty() => {
            let (kind, value) = first_word(rest);
            vec![verb.into(), kind.into(), unquoted(value)]
        }
        _ => line.split_whitespace().map(str::to_owned).collect(),
    };
    let ran = session.run_outside(words).await;
    let changes_files = ["undo", "redo"].contains(&first_word(line).0) && !line.contains("--dry-run");
    let text = printable_lines(ran.as_ref().unwrap_or_else(|problem| problem));
    let for_model =
        (changes_files && ran.is_ok()).then(|| format!("The user ran `/realm {}`:\n{text}", line.trim()));
    Notice { for_model, ..Notice::new(text, ran.is_ok()) }
}
