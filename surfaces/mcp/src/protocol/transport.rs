//! Joins rmcp to the wire. rmcp sees only sound messages, so no other kind can end the server.

use std::collections::VecDeque;
use std::future::ready;
use std::io;
use std::sync::Arc;

use realm_jsonrpc::{Fault, Inbox, Message, Outbox, Sent};
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcError, JsonRpcResponse, ProtocolVersion, RequestId,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::sync::{Notify, oneshot};

use super::batches::{Batch, Batches, MAX_MESSAGES};
use super::codec;

pub struct Stdio {
    inbox: Inbox,
    outbox: Outbox,
    input_ended: Arc<Notify>,
    /// rmcp cannot tell a failed input from one that has ended.
    read_failed: Option<oneshot::Sender<io::Error>>,
    /// Before that a response is a stray one, which rmcp would take ill.
    has_asked: bool,
    /// The revision that was agreed on has them.
    takes_batches: bool,
    batches: Batches,
    /// The rest of the last line.
    unread: VecDeque<ClientJsonRpcMessage>,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + 'static {
        self.has_asked |= matches!(message, ServerJsonRpcMessage::Request(_));
        if let ServerJsonRpcMessage::Response(response) = &message
            && let ServerResult::InitializeResult(agreed) = &response.result
        {
            self.takes_batches = agreed.protocol_version == ProtocolVersion::V_2025_03_26;
        }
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
    pub fn new(
        inbox: Inbox,
        outbox: Outbox,
        input_ended: Arc<Notify>,
        read_failed: oneshot::Sender<io::Error>,
    ) -> Self {
        let (has_asked, takes_batches, batches, unread) = Default::default();
        Self {
            inbox,
            outbox,
            input_ended,
            read_failed: Some(read_failed),
            has_asked,
            takes_batches,
            batches,
            unread,
        }
    }

    fn queue(&mut self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let line = codec::encode(message)?;
        match message {
            ServerJsonRpcMessage::Response(JsonRpcResponse { id, .. })
            | ServerJsonRpcMessage::Error(JsonRpcError { id: Some(id), .. }) => self.settle(id, Some(line)),
            _ => self.outbox.send(line),
        }
    }

    fn settle(&mut self, id: &RequestId, reply: Option<Vec<u8>>) -> io::Result<()> {
        self.batches.settle(id, reply).map_or(Ok(()), |line| self.outbox.send(line))
    }

    async fn next_sound_message(&mut self) -> io::Result<Option<ClientJsonRpcMessage>> {
        loop {
            if let Some(message) = self.unread.pop_front() {
                if let ClientJsonRpcMessage::Notification(sent) = &message
                    && let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.settle(id, None)?;
                }
                return Ok(Some(message));
            }
            self.outbox.has_room().await;
            let fault = match self.inbox.next_line().await? {
                None => return Ok(None),
                Some(Sent::Batch(members)) if self.takes_batches => self.take_batch(members)?,
                Some(sent) => self.take(sent.single()),
            };
            fault.map_or(Ok(()), |fault| self.outbox.send(codec::encode(&codec::error(fault))?))?;
        }
    }

    fn take(&mut self, message: Result<Message, Fault>) -> Option<Fault> {
        if matches!(message, Ok(Message::Response(_))) && !self.has_asked {
            return None;
        }
        message.and_then(codec::decode).map(|message| self.unread.extend(message)).err()
    }

    fn take_batch(&mut self, members: Vec<Value>) -> io::Result<Option<Fault>> {
        if !(1..=MAX_MESSAGES).contains(&members.len()) {
            return Ok(Some(Fault::invalid_request(
                None,
                format!("a batch has 1 to {MAX_MESSAGES} messages"),
            )));
        }
        let faults = members.into_iter().filter_map(|member| self.take(Message::classify(0, member)));
        let replies = faults.map(|fault| codec::encode(&codec::error(fault))).collect::<Result<_, _>>()?;
        let awaited = self.unread.iter().filter_map(|message| match message {
            ClientJsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        });
        let due = self.batches.open(Batch { awaited: awaited.collect(), replies });
        due.map_or(Ok(()), |line| self.outbox.send(line)).map(|()| None)
    }
}
