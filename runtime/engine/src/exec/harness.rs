//! What a captured command needs before it can start. The next one's is made while this one runs.

use std::os::fd::OwnedFd;

use realm_core::Refusal;
use realm_sandbox::AsyncChannel;

use super::stream::Stream;
use super::{open_channel, stream_failed};
use crate::session::Link;

pub struct Harness {
    pub(super) channel: AsyncChannel,
    /// Standard output and error, each with the end that the command writes to.
    pub(super) pipes: [(Stream, OwnedFd); 2],
}

impl Harness {
    pub(super) async fn take(link: &Link) -> Result<Self, Refusal> {
        match link.swap_spare(None) {
            Some(spare) => Ok(spare),
            None => Self::new(link).await,
        }
    }

    /// A failure is met again by the next command.
    pub(super) async fn prepare_next(link: &Link) {
        link.swap_spare(Self::new(link).await.ok());
    }

    async fn new(link: &Link) -> Result<Self, Refusal> {
        let pipe = || Stream::pipe().map_err(stream_failed);
        Ok(Self { pipes: [pipe()?, pipe()?], channel: open_channel(link).await? })
    }
}
