//! Realm's tools as an extension method of an ACP v1 agent over stdio.
//!
//! [`serve`] is given the dispatcher's `call` and nothing else, so it cannot hold any tool logic. [`wrap`] guards a
//! real agent.

mod dialog;
mod protocol;
mod queue;
mod wrapper;

use std::io;
use std::time::Duration;

use realm_core::Outcome;
use realm_engine::Asker;
use realm_jsonrpc::{Inbox, Outbox};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::dialog::Dialog;
use crate::protocol::{Incoming, Replies};
use crate::queue::Queue;
pub use crate::wrapper::wrap;

/// How long commands may go on after the input has ended, so that a script can pipe in a quick one.
const GRACE: Duration = Duration::from_secs(1);

/// Serves one client on stdin and stdout until it leaves. Dropping a future of `call` must cancel that call.
pub async fn serve(call: impl AsyncFn(Value, Option<Asker>) -> Outcome) -> io::Result<()> {
    let (inbox, outbox, writing) = realm_jsonrpc::stdio()?;
    match tokio::try_join!(answer(&call, inbox, outbox), writing) {
        // A client that stops listening has left, like one that stops talking.
        Err(error) if realm_jsonrpc::is_hang_up(&error) => Ok(()),
        served => served.map(drop),
    }
}

async fn answer(
    call: &impl AsyncFn(Value, Option<Asker>) -> Outcome,
    mut inbox: Inbox,
    outbox: Outbox,
) -> io::Result<()> {
    let replies = Replies(&outbox);
    let (mut queue, mut dialog) = (Queue::default(), Dialog::default());
    loop {
        let has_room = queue.has_room();
        let next_message = async {
            outbox.has_room().await;
            inbox.next().await
        };
        let message = tokio::select! {
            biased;
            (id, outcome) = next_outcome(&mut queue, &outbox) => {
                dialog.withdraw(&id, &replies)?;
                replies.outcome(id, &outcome)?;
                continue;
            }
            Some(question) = dialog.next_question() => {
                queue.first().map(|call| dialog.put(call.clone(), question, &replies)).transpose()?;
                continue;
            }
            message = next_message, if has_room => message?,
        };
        let Some(message) = message else {
            // Nobody is left to answer.
            drop(dialog);
            return finish(queue, &outbox).await;
        };
        match protocol::decode(message) {
            Incoming::Initialize { id, has_forms } => {
                has_forms.then(|| dialog.enable());
                replies.initialized(id)?;
            }
            Incoming::Call(request) if queue.lets_pass(&request) => {
                replies.outcome(request.id, &call(request.call, None).await)?;
            }
            Incoming::Call(request) => queue.push(request, dialog.asker(), call),
            Incoming::Cancel(id) if queue.cancel(&id) => {
                dialog.withdraw(&id, &replies)?;
                replies.cancelled(id, "the client cancelled the call")?
            }
            Incoming::Response(response) => dialog.hear(&response),
            Incoming::Cancel(_) | Incoming::Ignored => {}
            Incoming::Faulty(id, error) => replies.error(id, error)?,
        }
    }
}

/// Calls wait while the client is behind with reading, so that short requests cannot pile up long replies.
async fn next_outcome(queue: &mut Queue<'_>, outbox: &Outbox) -> (protocol::RequestId, Outcome) {
    outbox.has_room().await;
    queue.next_outcome().await
}

/// Works off what was sent before the input ended. Past the grace, a command ends that.
async fn finish(mut queue: Queue<'_>, outbox: &Outbox) -> io::Result<()> {
    let (replies, deadline) = (Replies(outbox), Instant::now() + GRACE);
    while let Some(is_command) = queue.first_is_command() {
        tokio::select! {
            biased;
            () = sleep_until(deadline), if is_command => break,
            (id, outcome) = next_outcome(&mut queue, outbox) => replies.outcome(id, &outcome)?,
        }
    }
    queue.cancel_all().try_for_each(|id| replies.cancelled(id, "the client closed the agent's input"))
}
