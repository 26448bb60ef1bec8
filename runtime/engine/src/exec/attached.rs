//! A command for a person or a script: it gets this process's streams, terminal and signals.

use std::ffi::OsString;
use std::fs::File;
use std::future::poll_fn;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::task::Poll;
use std::time::Duration;

use realm_core::{Permit, Refusal, Reply};
use realm_sandbox::AsyncChannel;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use super::stream::Stream;
use super::terminal::Terminal;
use super::{Exec, conclude, stream_failed};
use crate::wire::{Interrupt, Job};

const PASSED_SIGNALS: [Signal; 7] =
    [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2, Signal::WINCH];

pub struct Attached {
    pub argv: Vec<OsString>,
    /// A folder outside the workspace stands for the workspace.
    pub cwd: PathBuf,
    pub timeout: Option<Duration>,
}

/// Output that passes through this process on its way to `target`.
struct Relay {
    stream: Stream,
    target: File,
}

impl Exec {
    pub async fn run_attached(mut self, _permit: Permit, attached: Attached) -> Result<Reply, Refusal> {
        let workspace = &self.context.layout.workspace;
        let cwd =
            Some(attached.cwd).filter(|cwd| cwd.starts_with(workspace)).unwrap_or_else(|| workspace.clone());
        let job = Job {
            command: self.context.command(attached.argv, cwd),
            timeout: attached.timeout,
            in_background: false,
        };

        let signals = listen().map_err(stream_failed)?;
        let mut terminal = Terminal::open(self.link.terminals()).map_err(stream_failed)?;
        let (stdio, mut relays) = connect_streams(terminal.as_mut()).map_err(stream_failed)?;
        let channel = self.submit(&job, stdio.each_ref().map(AsFd::as_fd)).await?;
        drop(stdio);

        let ending = tokio::select! {
            biased;
            ending = self.ending(&channel) => ending,
            () = pass_signals(signals, &channel, terminal.as_ref()) => unreachable!("it never returns"),
            Err(error) = pump(&mut relays) => Err(stream_failed(error)),
        };
        for Relay { mut stream, mut target } in relays {
            stream.drain(|chunk| target.write_all(chunk)).map_err(stream_failed)?;
            // The user's terminal is not left to a process that lingers.
            let file = Some(target.as_fd()).filter(|target| !rustix::termios::isatty(target));
            stream.hand_over(&self.link, file, u64::MAX).await;
        }
        conclude(ending?, &job).map(Reply::Exec)
    }
}

/// Pipes and sockets go in as they are. A terminal is replaced by one of the sandbox's own, and a file that
/// is written to by a pipe, since Landlock would not let `/dev/stdout` open it again.
fn connect_streams(terminal: Option<&mut Terminal>) -> io::Result<([OwnedFd; 3], Vec<Relay>)> {
    let mut relays = Vec::new();
    let mut inner_terminal = None;
    if let Some(terminal) = terminal {
        let (inner, stream, target) = terminal.connect()?;
        relays.push(Relay { stream, target });
        inner_terminal = Some(inner);
    }
    // Two streams into one file share a pipe, which keeps their order.
    let mut file_pipe: Option<((u64, u64), OwnedFd)> = None;
    let mut connect = |own: BorrowedFd<'_>, is_output: bool| {
        let target = File::from(own.try_clone_to_owned()?);
        let metadata = target.metadata()?;
        let identity = (metadata.dev(), metadata.ino());
        match (&inner_terminal, &file_pipe) {
            _ if metadata.is_dir() => Err(io::Error::other("a folder cannot be a standard stream")),
            (Some(inner), _) if rustix::termios::isatty(own) => inner.try_clone(),
            _ if !is_output || !metadata.is_file() => Ok(target.into()),
            (_, Some((file, end))) if *file == identity => end.try_clone(),
            _ => {
                let (stream, end) = Stream::pipe()?;
                relays.push(Relay { stream, target });
                file_pipe.insert((identity, end)).1.try_clone()
            }
        }
    };
    use rustix::stdio::{stderr, stdin, stdout};
    let stdio = [connect(stdin(), false)?, connect(stdout(), true)?, connect(stderr(), true)?];
    Ok((stdio, relays))
}

async fn pump(relays: &mut [Relay]) -> io::Result<()> {
    async fn one(relay: Option<&mut Relay>) -> io::Result<()> {
        let Some(Relay { stream, target }) = relay else { return Ok(()) };
        stream.pump(|chunk| target.write_all(chunk)).await
    }
    let mut relays = relays.iter_mut();
    tokio::try_join!(one(relays.next()), one(relays.next()), one(relays.next())).map(drop)
}

type Listeners = Vec<(Signal, tokio::signal::unix::Signal)>;

fn listen() -> io::Result<Listeners> {
    let wanted = PASSED_SIGNALS.into_iter().filter(|it| !realm_sandbox::is_ignored(it.as_raw()));
    wanted.map(|it| Ok((it, signal(SignalKind::from_raw(it.as_raw()))?))).collect()
}

async fn pass_signals(mut listeners: Listeners, channel: &AsyncChannel, terminal: Option<&Terminal>) {
    loop {
        let received = poll_fn(|context| {
            let mut ready = listeners
                .iter_mut()
                .filter_map(|(it, listener)| listener.poll_recv(context).is_ready().then_some(*it));
            ready.next().map_or(Poll::Pending, Poll::Ready)
        });
        match (received.await, terminal) {
            (Signal::WINCH, Some(terminal)) => terminal.copy_size(),
            // A closed channel is noticed where the ending is awaited.
            (signal, _) => drop(channel.send(&Interrupt::Signal(signal.as_raw()), &[]).await),
        }
    }
}
