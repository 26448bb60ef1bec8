//! An agent's streams. They end with the agent, since nothing of its sandbox outlives it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use realm_core::{ExecReply, Refusal};
use realm_sandbox::{AsyncChannel, Command, Limits};
use rustix::process::Signal;
use tokio::sync::mpsc::UnboundedReceiver;

use super::attached::{connect_streams, listen, pass_signals, pump};
use super::explain::annotate;
use super::relay::Relay;
use super::stream::Stream;
use super::terminal::Terminal;
use crate::Question;
use crate::session::Context;
use crate::wire::{Aftermath, Ending, Interrupt};

type Order<'a> = (&'a Command, Limits);

pub async fn attach_agent(
    host: &AsyncChannel,
    order: &Order<'_>,
    terminals: BorrowedFd<'_>,
    mut questions: UnboundedReceiver<Question>,
) -> io::Result<(Ending, Aftermath)> {
    let (signals, mut terminal) = (listen()?, Terminal::open(terminals)?);
    let (stdio, mut relays) = connect_streams(terminal.as_mut())?;
    host.send(order, &stdio.each_ref().map(AsFd::as_fd)).await?;
    drop(stdio);
    let talk = async {
        loop {
            tokio::select! {
                Err(error) = pump(&mut relays) => return error,
                // The agent's output waits meanwhile, so it can neither cover the question nor query the terminal.
                Some(Question { text, answer, .. }) = questions.recv() => if let Some(terminal) = &terminal {
                    let _ = answer.send(terminal.confirm(&text).await.unwrap_or(false));
                    // It draws its screen anew.
                    let _ = host.send(&Interrupt::Signal(Signal::WINCH.as_raw()), &[]).await;
                },
                else => std::future::pending().await,
            }
        }
    };
    let (ended, _) = tokio::select! {
        biased;
        ended = host.receive() => ended?,
        () = pass_signals(signals, host, terminal.as_ref()) => unreachable!("it never returns"),
        error = talk => return Err(error),
    };
    relays.iter_mut().try_for_each(Relay::drain).map(|()| ended)
}

pub async fn pipe_agent(
    host: &AsyncChannel,
    order: &Order<'_>,
    input: OwnedFd,
    output: OwnedFd,
) -> io::Result<(Ending, Aftermath)> {
    // Standard error may be the user's terminal, which stays outside.
    let (errors, errors_end) = Stream::pipe()?;
    let mut errors = Relay::new(errors, File::from(io::stderr().as_fd().try_clone_to_owned()?));
    host.send(order, &[input.as_fd(), output.as_fd(), errors_end.as_fd()]).await?;
    drop((input, output, errors_end));
    let (ended, _) = tokio::select! {
        biased;
        ended = host.receive() => ended?,
        Err(error) = errors.pump() => return Err(error),
    };
    errors.drain().map(|()| ended)
}

pub fn conclude_agent(ending: Ending, aftermath: Aftermath, context: &Context) -> Result<ExecReply, Refusal> {
    let mut reply = super::conclude(ending, None)?;
    annotate(&mut reply, aftermath, "", &context.layout.workspace, &context.files());
    Ok(reply)
}
