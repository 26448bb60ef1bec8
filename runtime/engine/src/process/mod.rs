//! The realm process: one for each workspace, started on demand and shared by all sessions.

mod claim;
mod client;
mod historian;
mod job;
mod realm;
mod room;
mod span;

use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::rc::Rc;

use realm_sandbox::{Channel, HELPER_ARGUMENT, Launching, SetupError, Step};
use rustix::process::Resource;
use tokio::task::{LocalSet, spawn_local};

use self::claim::Claim;
use self::historian::Historian;
pub(crate) use self::historian::folder as history_folder;
use self::realm::Realm;
use crate::jobs::Board;
use crate::wire::{Greeting, Hello, Notice, Opening, VERSION};

pub(crate) const REALM_ARGUMENT: &str = "__realm";

/// The `realm` binary calls this first. It returns `None` unless Realm started this process for its own use.
pub fn run_if_internal() -> Option<ExitCode> {
    let result = match std::env::args_os().nth(1)?.to_str()? {
        REALM_ARGUMENT => run(),
        crate::agent::AGENT_ARGUMENT => crate::agent::run_host(),
        HELPER_ARGUMENT => realm_sandbox::run_mount_helper(),
        _ => return None,
    };
    Some(if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run() -> io::Result<()> {
    realm_sandbox::detach()?;
    let mut founder = Channel::new(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    if !matches!(founder.receive()?, (Opening::Attach { version }, _) if version == VERSION) {
        return founder.send(&Greeting::OtherVersion(VERSION.into()), &[]);
    }
    let (hello, _): (Hello, _) = founder.receive()?;
    let Some(claim) = Claim::stake(&hello.layout).transpose() else {
        return founder.send(&Greeting::TryAgain, &[]);
    };
    founder.send(&Greeting::Welcome, &[])?;
    let claim = claim.map_err(|error| Step::StateFolder.failed(format!("{:?}: {error}", hello.layout.own)));
    let means = crate::policy::means(&hello.layout);
    let launched = claim.and_then(|claim| Ok((claim, Launching::begin(&hello.layout, &hello.env, means)?)));

    run_to_its_end(serve(founder, hello, launched))
}

/// For a process that holds a sandbox, once that is launching.
pub(crate) fn run_to_its_end(work: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    // Every client and command costs descriptors. The sandbox keeps the limit that it was started with.
    let mut limit = rustix::process::getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    rustix::process::setrlimit(Resource::Nofile, limit)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = LocalSet::new().block_on(&runtime, work);
    // A name look-up may still be waiting for its answer.
    runtime.shutdown_background();
    served
}

async fn serve(
    founder: Channel,
    hello: Hello,
    launched: Result<(Claim, Launching), SetupError>,
) -> io::Result<()> {
    let built = async {
        let (claim, launching) = launched?;
        let sandbox = launching.finish().await?;
        sandbox.witness_egress(crate::session::egress_witness(&hello.layout));
        let historian = Historian::start(&hello.layout, &sandbox, hello.env.clone());
        let historian = historian.map_err(|error| Step::RealmProcess.failed(error.to_string()))?;
        Ok(Realm::new(claim, sandbox, historian, Board::new(&hello.layout)))
    };
    let realm = match built.await {
        Ok(realm) => Rc::new(realm),
        Err(error) => return founder.send(&Notice::Failed(error), &[]),
    };
    spawn_local(client::attend(realm.enrol(founder.into_async()?), hello));
    realm.run().await
}
