//! The queue of outgoing messages. One writer empties it, so lines are whole and in order.

use std::io;

use tokio::sync::{mpsc, watch};

use super::Descriptor;

/// How much a client may leave unread before its own messages are left unread too.
const MAX_BACKLOG_BYTES: usize = 32 * 1024 * 1024;

pub struct Outbox {
    queue: mpsc::UnboundedSender<Vec<u8>>,
    backlog: watch::Sender<usize>,
}

impl Outbox {
    pub(super) fn new(output: Descriptor) -> (Self, impl Future<Output = io::Result<()>>) {
        let (queue, mut lines) = mpsc::unbounded_channel();
        let backlog = watch::Sender::new(0);
        let outbox = Self { queue, backlog: backlog.clone() };
        let writing = async move {
            while let Some(line) = lines.recv().await {
                output.write_all(&line).await?;
                backlog.send_modify(|bytes| *bytes -= line.len());
            }
            Ok(())
        };
        (outbox, writing)
    }

    /// Takes one message as compact JSON.
    pub fn send(&self, mut line: Vec<u8>) -> io::Result<()> {
        line.push(b'\n');
        self.backlog.send_modify(|bytes| *bytes += line.len());
        self.queue.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// Waits until the client has read enough to be given more.
    pub async fn has_room(&self) {
        // This outbox holds a sender, so the wait cannot fail.
        let _ = self.backlog.subscribe().wait_for(|&bytes| bytes < MAX_BACKLOG_BYTES).await;
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsFd;
    use std::time::Duration;

    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn there_is_no_room_until_the_backlog_is_written() {
        let sink: &'static File = Box::leak(Box::new(File::create("/dev/null").unwrap()));
        let (outbox, writing) = Outbox::new(Descriptor::output(sink.as_fd()).unwrap());
        let has_room = async || timeout(Duration::from_secs(1), outbox.has_room()).await.is_ok();
        assert!(has_room().await);
        outbox.send(vec![b' '; MAX_BACKLOG_BYTES]).unwrap();
        assert!(!has_room().await);
        tokio::spawn(writing);
        assert!(has_room().await);
    }
}
