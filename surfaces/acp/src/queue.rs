//! Calls take turns, so that each sees what those before it did.

use std::collections::VecDeque;
use std::future::pending;
use std::pin::Pin;

use realm_core::{Outcome, Tool};
use realm_engine::Asker;
use serde_json::Value;

use crate::protocol::{CallRequest, RequestId};

/// With this much waiting, the client's further messages are left unread.
const MAX_WAITING_BYTES: usize = 64 << 20;
/// What a call counts for beside its line, which bounds the number of short ones.
const OVERHEAD_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Queue<'a> {
    turns: VecDeque<Turn<'a>>,
    bytes: usize,
    commands: usize,
}

struct Turn<'a> {
    id: RequestId,
    bytes: usize,
    is_command: bool,
    /// Reaches the dispatcher when it is first polled.
    outcome: Pin<Box<dyn Future<Output = Outcome> + 'a>>,
}

impl<'a> Queue<'a> {
    pub fn has_room(&self) -> bool {
        self.bytes < MAX_WAITING_BYTES
    }

    /// A command may run for minutes, and `status` is what a client asks meanwhile.
    pub fn lets_pass(&self, request: &CallRequest) -> bool {
        self.commands > 0 && request.names(Tool::Status)
    }

    pub fn push(
        &mut self,
        request: CallRequest,
        asker: Option<Asker>,
        call: &'a impl AsyncFn(Value, Option<Asker>) -> Outcome,
    ) {
        let (bytes, is_command) = (request.bytes + OVERHEAD_BYTES, request.names(Tool::Exec));
        self.bytes += bytes;
        self.commands += usize::from(is_command);
        let outcome = Box::pin(async move { call(request.call, asker).await });
        self.turns.push_back(Turn { id: request.id, bytes, is_command, outcome });
    }

    pub fn first(&self) -> Option<&RequestId> {
        self.turns.front().map(|turn| &turn.id)
    }

    /// `None` if there is no call.
    pub fn first_is_command(&self) -> Option<bool> {
        self.turns.front().map(|turn| turn.is_command)
    }

    /// Runs the first call to its end, or waits for ever if there is none. Cancel safe.
    pub async fn next_outcome(&mut self) -> (RequestId, Outcome) {
        let Some(first) = self.turns.front_mut() else { return pending().await };
        let answered = (first.id.clone(), first.outcome.as_mut().await);
        self.remove(0);
        answered
    }

    /// Tells whether such a call was running or waiting.
    pub fn cancel(&mut self, id: &RequestId) -> bool {
        self.turns.iter().position(|turn| turn.id == *id).map(|index| self.remove(index)).is_some()
    }

    pub fn cancel_all(self) -> impl Iterator<Item = RequestId> {
        self.turns.into_iter().map(|turn| turn.id)
    }

    fn remove(&mut self, index: usize) {
        if let Some(turn) = self.turns.remove(index) {
            self.bytes -= turn.bytes;
            self.commands -= usize::from(turn.is_command);
        }
    }
}
