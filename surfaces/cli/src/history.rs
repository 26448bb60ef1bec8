//! `realm log`, `diff`, `undo` and `redo`.

use std::error::Error;
use std::io::{self, BufWriter, Write};

use realm_core::first_checkpoint;
use realm_engine::{HistoryCommand, Session};

use crate::progress::{Line, timed};
use crate::{REFUSED, report};

/// An audit log that does not verify is a finding, and no failure of Realm's.
const TAMPERED: u8 = 1;

pub async fn run(session: &Session, command: HistoryCommand) -> Result<u8, Box<dyn Error>> {
    if command.needs_realm() {
        session.start();
        session.settled().await;
        await_first_checkpoint(session).await;
    }
    let is_coloured = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut out = BufWriter::new(io::stdout());
    let said = if command.needs_realm() {
        let mut text = Vec::new();
        let said = timed("undoing", command.run(session, is_coloured, &mut text)).await;
        out.write_all(&text).and(said)
    } else {
        command.run(session, is_coloured, &mut out).await
    };
    let said = match said.and_then(|said| out.flush().map(|()| said)) {
        // A pager that quits has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(0),
        said => said?,
    };
    said.outcome.iter().for_each(report::notes);
    Ok(match said.outcome {
        Some(outcome) if outcome.is_refused() => REFUSED,
        _ if said.is_tampered => TAMPERED,
        _ => 0,
    })
}

pub async fn await_first_checkpoint(session: &Session) {
    let (mut progress, mut line) = (session.first_checkpoint(), Line::default());
    loop {
        let Some(files) = *progress.borrow() else { break };
        if files > 0 {
            line.show(&first_checkpoint(files));
        }
        let _ = progress.wait_for(|now| *now != Some(files)).await;
    }
}
