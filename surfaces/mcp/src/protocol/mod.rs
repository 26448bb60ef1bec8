//! MCP itself, on rmcp. No other module names that crate, whose interface changes often.

mod batches;
mod codec;
mod elicit;
mod tools;
mod transport;

use std::io;
use std::sync::Arc;

use realm_engine::Session;
use realm_jsonrpc::{Inbox, Outbox};
use rmcp::service::ServerInitializeError;
use tokio::sync::{Notify, oneshot};

/// Answers until the input has ended and every call has its reply. `input_ended` is told of the first.
pub async fn run(session: Session, inbox: Inbox, outbox: Outbox, input_ended: Arc<Notify>) -> io::Result<()> {
    let (read_failed, mut read_error) = oneshot::channel();
    let transport = transport::Stdio::new(inbox, outbox, input_ended, read_failed);
    match rmcp::serve_server(tools::Tools { session }, transport).await {
        Ok(server) => drop(server.waiting().await?),
        // A client may leave before its first request.
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(io::Error::other(error)),
    }
    read_error.try_recv().map_or(Ok(()), Err)
}
