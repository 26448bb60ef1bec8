//! Realm's tools as an MCP server over stdio.
//!
//! `protocol` is the only module that knows rmcp.

mod progress;
mod protocol;

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use realm_engine::Session;
use tokio::sync::Notify;

/// How long calls may go on after the input has ended, before they are cancelled.
const GRACE: Duration = Duration::from_secs(2);

/// Serves one client on stdin and stdout until it leaves, then closes the session.
pub async fn serve(session: Session) -> io::Result<()> {
    let (inbox, outbox, writing) = realm_jsonrpc::stdio()?;
    session.start();

    let input_ended = Arc::new(Notify::new());
    let answering = async {
        let mut server = pin!(protocol::run(session.clone(), inbox, outbox, input_ended.clone()));
        let grace_over = async {
            input_ended.notified().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = &mut server => served,
            () = grace_over => tokio::join!(server, session.close()).0,
        }
    };
    let served = tokio::try_join!(answering, writing);
    session.close().await;
    match served {
        // A client that stops listening has left, like one that stops talking.
        Err(error) if realm_jsonrpc::is_hang_up(&error) => Ok(()),
        served => served.map(drop),
    }
}
