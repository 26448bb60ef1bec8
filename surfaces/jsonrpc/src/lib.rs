//! JSON-RPC over stdio, one message a line. Nothing here knows MCP or ACP.

mod descriptor;
mod id_finder;
mod lines;
mod message;
mod outbox;

use std::io;
use std::os::fd::BorrowedFd;

use realm_engine::MAX_MESSAGE_BYTES;

use descriptor::Descriptor;
use lines::Lines;
pub use message::{Fault, Message, Sent};
pub use outbox::Outbox;

/// Takes over stdin and stdout. The future does the writing, and ends once every `Outbox` is dropped and
/// all that was sent is written.
pub fn stdio() -> io::Result<(Inbox, Outbox, impl Future<Output = io::Result<()>>)> {
    over(rustix::stdio::stdin(), rustix::stdio::stdout())
}

/// Like [`stdio`], on copies of other descriptors.
pub fn over(
    input: BorrowedFd<'_>,
    output: BorrowedFd<'_>,
) -> io::Result<(Inbox, Outbox, impl Future<Output = io::Result<()>> + use<>)> {
    let input = Descriptor::input(input)?;
    let (outbox, writing) = Outbox::new(Descriptor::output(output)?);
    Ok((Inbox { input, lines: Lines::new(MAX_MESSAGE_BYTES), buffer: vec![0; READ_BYTES] }, outbox, writing))
}

/// The other side has closed its end.
pub fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

/// What a pipe holds by default.
const READ_BYTES: usize = 64 * 1024;

pub struct Inbox {
    input: Descriptor,
    lines: Lines,
    buffer: Vec<u8>,
}

impl Inbox {
    /// The next message or what is wrong with it; `None` at the end of the input. Cancel safe.
    pub async fn next(&mut self) -> io::Result<Option<Result<Message, Fault>>> {
        Ok(self.next_line().await?.map(Sent::single))
    }

    /// Like [`Self::next`], for a protocol with batches.
    pub async fn next_line(&mut self) -> io::Result<Option<Sent>> {
        loop {
            // An input that is always ready must not starve the calls that it has started.
            tokio::task::coop::consume_budget().await;
            if let Some(line) = self.lines.pop() {
                return Ok(Some(Sent::parse(line)));
            }
            if self.lines.is_finished() {
                return Ok(None);
            }
            match self.input.read(&mut self.buffer).await? {
                0 => self.lines.finish(),
                count => self.lines.push(&self.buffer[..count]),
            }
        }
    }
}
