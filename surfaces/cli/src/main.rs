//! The `realm` command.

mod agent;
mod arguments;
mod context;
mod history;
mod manual;
mod policy;
mod progress;
mod report;

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;
use realm_core::{Code, Outcome, Reply};
use realm_engine::{Attached, Options, Session};
use serde_json::json;

use crate::arguments::{Arguments, Command, Subject};

const TIMED_OUT: u8 = 124;
const REFUSED: u8 = 125;
/// As if by SIGPIPE: `head` has seen enough.
const OUTPUT_CLOSED: u8 = 141;
/// For file tools and the gate. Further calls wait for one.
const MAX_THREADS: usize = 64;

fn main() -> ExitCode {
    if let Some(exit) = realm_engine::run_if_internal() {
        return exit;
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { REFUSED } else { 0 });
        }
    };
    let exit = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MAX_THREADS)
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let exit = runtime.block_on(run(arguments));
            // A thread may be stuck on a slow disk, and has nothing left to deliver.
            runtime.shutdown_background();
            exit
        });
    ExitCode::from(exit.unwrap_or_else(|error| {
        if error.downcast_ref().is_some_and(|it: &std::io::Error| it.kind() == std::io::ErrorKind::BrokenPipe)
        {
            return OUTPUT_CLOSED;
        }
        report::note(&error.to_string());
        REFUSED
    }))
}

async fn run(Arguments { workspace, judged, command }: Arguments) -> Result<u8, Box<dyn Error>> {
    if let Command::Manual(manual) = &command {
        return Ok(manual.print().map(|()| 0)?);
    }
    let cwd = std::env::current_dir().map_err(|error| format!("the current folder is unusable: {error}"))?;
    let (variables, program) = (std::env::vars_os().collect(), std::env::current_exe()?);
    let surface = match command {
        Command::Mcp => "mcp",
        Command::Acp { .. } => "acp",
        Command::Run { .. } => "run",
        _ => "cli",
    };
    let is_workspace_given = workspace.is_some();
    let session = Session::open(Options { workspace, cwd: cwd.clone(), variables, program, surface })?;
    if judged {
        session.trust_commands();
    } else if surface == "cli" {
        session.set_host(policy::Terminal);
    }
    let unless_up = |status: &realm_core::Status| if status.state.is_up() { 0 } else { REFUSED };
    match command {
        Command::Exec { timeout, serves_host, argv } => {
            session.start();
            session.settled().await;
            history::await_first_checkpoint(&session).await;
            Ok(exit_status(session.exec_attached(Attached { argv, cwd, timeout, serves_host }).await))
        }
        Command::Manual(_) => unreachable!("it needs no session"),
        Command::History(command) => history::run(&session, command).await,
        Command::Up(format) => {
            session.start();
            let status = session.settled().await;
            if status.state.is_up() {
                session.pin().await?;
            }
            report::status(&status, format)?;
            Ok(unless_up(&status))
        }
        Command::Down(format) => {
            session.take_down().await?;
            report::status(&session.settled().await, format)?;
            Ok(0)
        }
        Command::Status(format) => {
            session.join_if_running().await;
            report::outcome(&session.call(json!({ "status": {} })).await, format)?;
            Ok(0)
        }
        Command::Retry(format) => {
            session.join_if_running().await;
            report::outcome(&session.call(json!({ "retry": {} })).await, format)?;
            Ok(unless_up(&session.settled().await))
        }
        Command::Jobs(format) => {
            session.join_if_running().await;
            report::jobs(&session.jobs(), format)?;
            Ok(0)
        }
        Command::Allow { kind: Some(kind), value: Some(value), format } => {
            session.join_if_running().await;
            let (grant, is_new) = session.allow(kind, &value, &cwd).await?;
            report::grants(if is_new { "allowed: " } else { "already allowed: " }, &[grant], format)?;
            Ok(0)
        }
        Command::Allow { format, .. } => {
            report::grants("", &session.grants()?, format)?;
            Ok(0)
        }
        Command::Revoke(Subject { kind, value, format }) => {
            session.join_if_running().await;
            report::grants("revoked: ", &[session.revoke(kind, &value, &cwd).await?], format)?;
            Ok(0)
        }
        Command::Why(Subject { kind, value, format }) => {
            report::verdict(&session.why(kind, &value, &cwd)?, format)?;
            Ok(0)
        }
        Command::Policy(policy) => policy.run(&session, &cwd).await,
        Command::Doctor(format) => {
            let checks = realm_engine::diagnose(&session).await;
            report::checks(&checks, format)?;
            Ok(if checks.iter().all(|check| check.ok) { 0 } else { REFUSED })
        }
        Command::Context(query) => {
            let root = if is_workspace_given { session.layout().workspace.clone() } else { cwd };
            context::run(&session, root, query).await
        }
        Command::Mcp => {
            realm_mcp::serve(session).await?;
            Ok(0)
        }
        Command::Run { profile, argv } => agent::run(&session, argv, profile.as_deref(), &cwd).await,
        Command::Acp { profile, argv } if !argv.is_empty() => {
            agent::wrap(&session, argv, profile.as_deref(), &cwd).await
        }
        Command::Acp { .. } => {
            session.start();
            let served =
                realm_acp::serve(async |call, asker| session.call_asking(call, None, asker).await).await;
            session.close().await;
            Ok(served.map(|()| 0)?)
        }
    }
}

fn exit_status(outcome: Outcome) -> u8 {
    report::notes(&outcome);
    match outcome {
        Outcome::Ok { ok: Reply::Exec(reply), .. } => reply.exit_code,
        Outcome::Refused { refused } if refused.code == Code::ToolTimeout => TIMED_OUT,
        _ => REFUSED,
    }
}
