//! Serves a session that asks the history for something.

use std::io;

use realm_history::{Call, Undo};
use realm_sandbox::AsyncChannel;

use super::realm::Use;

/// Takes the checkpoints around a change that the session makes itself. If it hangs up, the outcome is unknown.
pub async fn enclose(realm: Use, channel: AsyncChannel) -> io::Result<()> {
    let ((call, is_warned), _): ((Call, bool), _) = channel.receive().await?;
    let step = match realm.historian.begin(call, is_warned).await {
        Ok(step) => step,
        refused => return channel.send(&refused, &[]).await,
    };
    let result = async {
        channel.send(&Ok::<_, ()>(step), &[]).await?;
        channel.receive().await.map(|(result, _)| result)
    };
    channel.send(&realm.historian.end(step, result.await.ok(), false).await, &[]).await
}

pub async fn undo(realm: Use, channel: AsyncChannel) -> io::Result<()> {
    let ((undo, call), _): ((Undo, Call), _) = channel.receive().await?;
    channel.send(&realm.historian.undo(undo, call).await, &[]).await
}
