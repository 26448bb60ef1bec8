//! `realm policy`, and the terminal as the gate's way to the user.

use std::error::Error;
use std::io::{self, BufRead, IsTerminal, Write};
use std::path::Path;

use clap::Args;
use realm_engine::Session;
use realm_engine::rules::{Host, PolicyCommand};

#[derive(Args)]
pub struct Policy {
    #[command(subcommand)]
    command: Option<PolicyCommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

pub struct Terminal;

impl Policy {
    pub async fn run(self, session: &Session, cwd: &Path) -> Result<u8, Box<dyn Error>> {
        let report = self.command.unwrap_or_default().run(session, cwd).await?;
        writeln!(io::stdout(), "{}", if self.json { report.json.to_string() } else { report.text })?;
        Ok(0)
    }
}

impl Host for Terminal {
    /// Piped input is the command's, and no answer.
    fn confirm(&self, question: &str) -> Option<bool> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return None;
        }
        write!(io::stderr(), "realm: {question}\n[y/N] ").ok()?;
        let answer = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
        Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}
