//! Joins rmcp to the wire. rmcp sees only sound messages, so no other kind can end the server.

use std::future::ready;
use std::io;
use std::sync::Arc;

use realm_jsonrpc::{Inbox, Message, Outbox};
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::{Notify, oneshot};

use super::codec;

pub struct Stdio {
    pub inbox: Inbox,
    pub outbox: Outbox,
    pub input_ended: Arc<Notify>,
    /// Before that a response is a stray one, which rmcp would take ill.
    pub has_asked: bool,
    /// rmcp cannot tell a failed input from one that has ended.
    pub read_failed: Option<oneshot::Sender<io::Error>>,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + 'static {
        self.has_asked |= matches!(message, ServerJsonRpcMessage::Request(_));
        ready(self.queue(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        match self.next_sound_message().await {
            Ok(Some(message)) => return Some(message),
            Ok(None) => {}
            Err(error) => drop(self.read_failed.take().map(|report| report.send(error))),
        }
        self.input_ended.notify_one();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stdio {
    fn queue(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        self.outbox.send(codec::encode(message)?)
    }

    async fn next_sound_message(&mut self) -> io::Result<Option<ClientJsonRpcMessage>> {
        loop {
            self.outbox.has_room().await;
            let Some(message) = self.inbox.next().await? else { return Ok(None) };
            if matches!(message, Ok(Message::Response(_))) && !self.has_asked {
                continue;
            }
            match message.and_then(codec::decode) {
                Ok(Some(message)) => return Ok(Some(message)),
                Ok(None) => {}
                Err(fault) => self.queue(&codec::error(fault))?,
            }
        }
    }
}
