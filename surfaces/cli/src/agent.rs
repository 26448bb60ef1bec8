//! `realm run` and `realm acp -- AGENT`.

use std::error::Error;
use std::ffi::OsString;
use std::path::Path;

use realm_core::{Outcome, Reply};
use realm_engine::{Agent, Session, Streams};

use crate::{exit_status, history, report};

pub async fn run(
    session: &Session,
    argv: Vec<OsString>,
    profile: Option<&str>,
    cwd: &Path,
) -> Result<u8, Box<dyn Error>> {
    let agent = prepare(session, argv, profile, cwd).await?;
    let ended = agent.run(Streams::Own).await;
    session.close().await;
    Ok(exit_status(ended.map(Reply::Exec).into()))
}

pub async fn wrap(
    session: &Session,
    argv: Vec<OsString>,
    profile: Option<&str>,
    cwd: &Path,
) -> Result<u8, Box<dyn Error>> {
    let agent = prepare(session, argv, profile, cwd).await?;
    let ended = realm_acp::wrap(session.clone(), agent).await;
    session.close().await;
    Ok(exit_status(Outcome::Ok { ok: Reply::Exec(ended?), warning: None }))
}

async fn prepare(
    session: &Session,
    argv: Vec<OsString>,
    profile: Option<&str>,
    cwd: &Path,
) -> Result<Agent, Box<dyn Error>> {
    session.start();
    let agent = session.prepare_agent(argv, profile, cwd)?;
    agent.warnings.iter().for_each(|warning| report::note(&format!("warning: {warning}")));
    session.settled().await;
    history::await_first_checkpoint(session).await;
    Ok(agent)
}
