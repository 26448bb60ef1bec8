//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use realm_core::Kind;
use realm_engine::HistoryCommand;

const EXAMPLES: &str = "\
Examples:
  realm exec -- cargo test              run a command in the sandbox
  realm exec --timeout 60 -- make       end it, with all that it started, after a minute
  realm undo                            revert the last call that changed something
  realm allow net crates                let commands download crates
  realm run -- claude                   run a whole agent in the sandbox
  realm mcp                             serve the sandbox to an MCP client
  realm doctor                          find out why the sandbox does not start";

const KINDS: &str = "\
Kinds:
  read PATH, write PATH   a file or folder, or a protected entry of the workspace
  net HOST[:PORT]         a name, '*.name', an IPv4 address or localhost:PORT
  net PRESET              crates, npm, pypi, go, maven, rubygems, registries (all of those) or github
  port N                  publish a port of the realm on the host's loopback
  env NAME                pass a variable in
  device PATH, socket PATH";

/// The sandbox for coding agents.
#[derive(Parser)]
#[command(name = "realm", version, after_help = EXAMPLES)]
pub struct Arguments {
    /// The folder that commands may change [default: the enclosing git worktree, else the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// The host has put the command through the gate already
    #[arg(long, hide = true)]
    pub judged: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a command in the current folder, inside the realm
    ///
    /// Exits with the command's status; 124 on timeout; 125 when Realm refuses or fails; 126 if the command
    /// cannot be run; 127 if it is not found.
    Exec {
        /// End the command, and all that it started, after this long
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
        /// For a host's helper process, whose changes belong to the calls that it serves
        #[arg(long, hide = true)]
        serves_host: bool,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        argv: Vec<OsString>,
    },
    #[command(flatten)]
    History(HistoryCommand),
    /// Start the realm and keep it up until `realm down`
    Up(Format),
    /// End the realm and all that runs in it
    Down(Format),
    /// Tell whether the realm is active, why, and since when
    Status(Format),
    /// Start the realm if it is disconnected
    Retry(Format),
    /// List what runs in the realm
    Jobs(Format),
    /// Open something for this workspace; with no arguments, list what is open
    #[command(after_help = KINDS)]
    Allow {
        #[arg(requires = "value")]
        kind: Option<Kind>,
        value: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Take a grant back
    #[command(after_help = KINDS)]
    Revoke(Subject),
    /// Tell whether something is allowed, by which rule, and which grant would allow it
    #[command(after_help = KINDS)]
    Why(Subject),
    /// Show and manage the project's written rules, which every call is checked against
    Policy(crate::policy::Policy),
    /// Check that the sandbox can start here, and print the fix if it cannot
    Doctor(Format),
    /// Find the files that a task needs, beneath the current folder
    Context(crate::context::Query),
    /// Serve the realm's tools to an MCP client over stdio
    Mcp,
    /// Run a whole agent in a sandbox, with its state folder and its model's endpoint
    Run {
        /// The agent's profile [default: by the program's name]
        #[arg(long, value_name = "NAME")]
        profile: Option<String>,
        /// The agent and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "AGENT")]
        argv: Vec<OsString>,
    },
    /// Be an ACP agent to an editor, with a real agent in a sandbox behind it
    ///
    /// With no agent, serves the realm's tools as the extension method `_realm/tool`.
    Acp {
        /// The agent's profile [default: by the program's name]
        #[arg(long, value_name = "NAME", requires = "argv")]
        profile: Option<String>,
        /// The agent and its arguments
        #[arg(trailing_var_arg = true, value_name = "AGENT")]
        argv: Vec<OsString>,
    },
    #[command(flatten)]
    Manual(crate::manual::Manual),
}

#[derive(Args)]
pub struct Subject {
    pub kind: Kind,
    pub value: String,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("give a number of seconds above zero, such as 30 or 0.5")
}
