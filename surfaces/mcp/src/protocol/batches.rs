//! Gathers the replies to a batch. Only revision 2025-03-26 has batches, and it obliges a server to take them.

use std::collections::HashSet;

use rmcp::model::RequestId;

/// All replies of one batch are held until the last.
pub const MAX_MESSAGES: usize = 256;

#[derive(Default)]
pub struct Batches(Vec<Batch>);

#[derive(Default)]
pub struct Batch {
    pub awaited: HashSet<RequestId>,
    pub replies: Vec<Vec<u8>>,
}

/// Each method returns the line that is then due, if any.
impl Batches {
    pub fn open(&mut self, batch: Batch) -> Option<Vec<u8>> {
        self.0.push(batch);
        self.take_if_whole(self.0.len() - 1)
    }

    /// A cancelled request has no reply.
    pub fn settle(&mut self, id: &RequestId, reply: Option<Vec<u8>>) -> Option<Vec<u8>> {
        let Some(index) = self.0.iter_mut().position(|batch| batch.awaited.remove(id)) else { return reply };
        self.0[index].replies.extend(reply);
        self.take_if_whole(index)
    }

    fn take_if_whole(&mut self, index: usize) -> Option<Vec<u8>> {
        let replies = self.0[index].awaited.is_empty().then(|| self.0.remove(index).replies)?;
        (!replies.is_empty()).then(|| [&b"["[..], &replies.join(&b','), b"]"].concat())
    }
}
