//! The process that holds one agent's sandbox, for as long as the agent and its launcher live.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;

use realm_sandbox::environment::Environment;
use realm_sandbox::{
    AsyncChannel, CHECK_INTERVAL, Channel, Command, Launching, Limits, Sandbox, SetupError, Strength,
};
use rustix::process::Signal;

use crate::wire::{Aftermath, Ending, Hello, Interrupt};

pub const AGENT_ARGUMENT: &str = "__agent";
const KILLED: u8 = 128 + Signal::KILL.as_raw() as u8;

/// Answers the [`Hello`] and the workspace's ordinary layout. Attached: the sandbox's terminals. A command with its limits and streams follows, and is
/// answered like a job.
pub type Ready = Result<Strength, SetupError>;

pub fn run() -> io::Result<()> {
    realm_sandbox::detach()?;
    let mut launcher = Channel::new(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let ((Hello { layout, env, upstream }, ordinary), lock) = launcher.receive()?;
    let launching = Launching::begin(&layout, &env, crate::policy::means(&layout));
    crate::process::run_to_its_end(async {
        let sandbox = match async { launching?.finish().await }.await {
            Ok(sandbox) => sandbox,
            Err(error) => return launcher.send(&Ready::Err(error), &[]),
        };
        sandbox.set_upstream(upstream);
        sandbox.witness_egress(crate::session::egress_witness(&ordinary));
        let launcher = launcher.into_async()?;
        let ended = serve(&sandbox, &launcher, &env).await;
        sandbox.shut_down().await;
        // The next agent must find these quarters free, though this process takes a moment to end.
        lock.into_iter().try_for_each(|lock| std::fs::File::from(lock).unlock())?;
        launcher.send(&ended?, &[]).await
    })
}

async fn serve(
    sandbox: &Rc<Sandbox>,
    launcher: &AsyncChannel,
    env: &Environment,
) -> io::Result<(Ending, Aftermath)> {
    launcher.send(&Ready::Ok(sandbox.strength.clone()), &[sandbox.terminals()]).await?;
    let ((command, limits), stdio): ((Command, Limits), _) = launcher.receive().await?;
    let stdio: [OwnedFd; 3] = stdio.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
    let mut running = match sandbox.spawn(command, env, stdio.each_ref().map(AsFd::as_fd)).await {
        Ok(running) => running,
        Err(error) => return Ok((Ending::NotStarted(error), Aftermath::default())),
    };
    drop(stdio);
    // What it plants must not stay until it ends.
    running.leave_to_itself();
    let (mut checks, mut excess) = (tokio::time::interval(CHECK_INTERVAL), None);
    let status = loop {
        tokio::select! {
            biased;
            status = running.exited() => break status.unwrap_or(KILLED),
            interrupt = launcher.receive() => match interrupt {
                Ok((Interrupt::Signal(signal), _)) => running.signal(signal).await,
                Ok((Interrupt::Kill, _)) | Err(_) => break KILLED,
            },
            _ = checks.tick() => {
                // The user may have changed a grant. A failure leaves the sandbox as it was.
                let _ = sandbox.prepare(env).await;
                excess = running.check(limits).await;
                if excess.is_some() {
                    break KILLED;
                }
            }
        }
    };
    running.kill().await;
    let (denials, _) = running.conclude().await;
    running.finish().await;
    Ok((Ending::Exited(status), Aftermath { denials, excess, ..Aftermath::default() }))
}
