//! The checkpoints around a change that is made in this process, by `write` or by a host's own tool.

use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;

use realm_core::{Code, Permit, Refusal};
use realm_history::{Call, DONE};
use realm_sandbox::Channel;

use super::Link;
use super::work::Means;
use crate::wire::{Recorded, Request};

/// Its methods block.
pub struct Span {
    /// None in advisory mode without a realm.
    channel: Option<Channel>,
    call: Call,
    is_warned: bool,
}

impl Span {
    pub async fn prepare(means: &mut Means, permit: &Permit) -> Result<Self, Refusal> {
        means.await_first_checkpoint().await?;
        let is_warned = permit.warning().is_some();
        let channel = match &means.link {
            Some(link) => unless_warned(connect(link).await, is_warned)
                // That would be why the realm process is gone.
                .or_else(|refusal| crate::layout::check_workspace(&means.context.layout).and(Err(refusal)))?,
            None => None,
        };
        Ok(Self { channel, call: means.call.clone(), is_warned })
    }

    /// Returns once the state before the change is stored. With no `paths` the call may change anything.
    pub fn begin(&mut self, paths: Option<Vec<PathBuf>>) -> Result<(), Refusal> {
        let Some(channel) = &mut self.channel else { return Ok(()) };
        let call =
            Call { scope: paths.map(|it| it.into_iter().map(Into::into).collect()), ..self.call.clone() };
        let answer = channel.send(&(call, self.is_warned), &[]).and_then(|()| channel.receive());
        unless_warned(answer, self.is_warned)?.map_or(Ok(None::<u64>), |(step, _)| step).map(drop)
    }

    /// Does not wait for the checkpoint after the change, which comes before any later call's all the same.
    pub fn finish(&mut self, is_done: bool) {
        let result = if is_done { DONE } else { "failed" };
        self.channel = self.channel.take().filter(|channel| channel.send(&result, &[]).is_ok());
    }

    pub fn recorded(self) -> Recorded {
        self.channel.and_then(|mut channel| channel.receive().ok()).map(|(it, _)| it).unwrap_or_default()
    }
}

async fn connect(link: &Link) -> io::Result<Channel> {
    let (channel, far) = Channel::pair()?;
    link.send(&Request::Span, &[far.as_fd()]).await.map(|()| channel)
}

fn unless_warned<T>(result: io::Result<T>, is_warned: bool) -> Result<Option<T>, Refusal> {
    match result {
        Err(error) if !is_warned => {
            let problem = format!("the realm process took no checkpoint: {error}. Nothing was changed.");
            Err(Refusal::new(Code::CheckpointFailed, problem))
        }
        result => Ok(result.ok()),
    }
}
