//! A command for a person or a script: it gets this process's streams, terminal and signals.

use std::ffi::OsString;
use std::fs::File;
use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::PathBuf;
use std::task::Poll;
use std::time::Duration;

use realm_core::{Permit, Refusal, Reply};
use realm_sandbox::AsyncChannel;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use super::explain::annotate;
use super::relay::Relay;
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
    /// It runs beside the host's calls, as a Python kernel does, so history lays its changes to those.
    pub serves_host: bool,
}

impl Exec {
    pub async fn run_attached(mut self, permit: Permit, attached: Attached) -> Result<Reply, Refusal> {
        let workspace = &self.context.layout.workspace;
        let cwd =
            Some(attached.cwd).filter(|cwd| cwd.starts_with(workspace)).unwrap_or_else(|| workspace.clone());
        let job = Job {
            command: self.context.command(attached.argv, cwd),
            timeout: attached.timeout,
            limits: crate::policy::limits(&self.context.layout)?,
            in_background: false,
            call: self.call.clone(),
            is_warned: permit.warning().is_some(),
            serves_host: attached.serves_host,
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
        let mut messages = Vec::new();
        for relay in relays {
            messages.extend(relay.finish(&self.link).await.map_err(stream_failed)?);
        }
        let (ending, mut aftermath) = ending?;
        self.context.review_command(&job.command, &mut aftermath.recorded).await;
        let mut reply = conclude(ending, job.timeout)?;
        annotate(
            &mut reply,
            aftermath,
            &String::from_utf8_lossy(&messages),
            &job.command.cwd,
            &self.context.files(),
        );
        Ok(Reply::Exec(reply))
    }
}

/// Pipes and sockets go in as they are. A terminal is replaced by one of the sandbox's own, and a file that is
/// written to by a pipe, since Landlock would not let `/dev/stdout` open it again. Standard error always passes
/// through, so that denials can be explained.
pub(super) fn connect_streams(terminal: Option<&mut Terminal>) -> io::Result<([OwnedFd; 3], Vec<Relay>)> {
    let mut relays = Vec::new();
    let mut inner_terminal = None;
    if let Some(terminal) = terminal {
        let (inner, stream, target) = terminal.connect()?;
        relays.push(Relay::new(stream, target));
        inner_terminal = Some(inner);
    }
    // Two streams into one file share a pipe, which keeps their order.
    let mut file_pipe: Option<((u64, u64), OwnedFd)> = None;
    let errors = rustix::fs::fstat(rustix::stdio::stderr()).map(|it| (it.st_dev, it.st_ino))?;
    let mut connect = |own: BorrowedFd<'_>, is_output: bool| {
        let target = File::from(own.try_clone_to_owned()?);
        let metadata = target.metadata()?;
        let identity = (metadata.dev(), metadata.ino());
        match (&inner_terminal, &file_pipe) {
            _ if metadata.is_dir() => Err(io::Error::other("a folder cannot be a standard stream")),
            (Some(inner), _) if rustix::termios::isatty(own) => inner.try_clone(),
            _ if !is_output
                || metadata.file_type().is_char_device()
                || !metadata.is_file() && identity != errors =>
            {
                Ok(target.into())
            }
            (_, Some((file, end))) if *file == identity => end.try_clone(),
            _ => {
                let (stream, end) = Stream::pipe()?;
                relays.push(Relay::new(stream, target));
                file_pipe.insert((identity, end)).1.try_clone()
            }
        }
    };
    use rustix::stdio::{stderr, stdin, stdout};
    let stdio = [connect(stdin(), false)?, connect(stdout(), true)?, connect(stderr(), true)?];
    Ok((stdio, relays))
}

pub(super) async fn pump(relays: &mut [Relay]) -> io::Result<()> {
    async fn one(relay: Option<&mut Relay>) -> io::Result<()> {
        let Some(relay) = relay else { return Ok(()) };
        relay.pump().await
    }
    let mut relays = relays.iter_mut();
    tokio::try_join!(one(relays.next()), one(relays.next()), one(relays.next())).map(drop)
}

type Listeners = Vec<(Signal, tokio::signal::unix::Signal)>;

pub fn listen() -> io::Result<Listeners> {
    let wanted = PASSED_SIGNALS.into_iter().filter(|it| !realm_sandbox::is_ignored(it.as_raw()));
    wanted.map(|it| Ok((it, signal(SignalKind::from_raw(it.as_raw()))?))).collect()
}

pub async fn pass_signals(mut listeners: Listeners, channel: &AsyncChannel, terminal: Option<&Terminal>) {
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
