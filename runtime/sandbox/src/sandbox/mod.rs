//! The realm process's handle on its sandbox.

mod appeals;
mod fallback;
mod ignore;
mod inquiry;
mod launch;
mod protection;
mod remount;
mod running;
mod shown;
mod supervisor;

use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

pub use self::launch::Launching;
use self::protection::Protection;
pub use self::running::{CHECK_INTERVAL, Limits, Running};
pub(crate) use self::supervisor::Supervisor;
use crate::broker::ledger::Ledger;
use crate::egress::{Egress, Upstream};
use crate::inside::{Order, Report};
use crate::processes::Processes;
use crate::{AsyncChannel, Command, SpawnError, Strength};

/// Enough for a burst of parallel calls to find theirs waiting.
const MAX_IDLE_KEEPERS: usize = 4;

pub struct Sandbox {
    pub strength: Strength,
    supervisor: Rc<Supervisor>,
    root: OwnedFd,
    terminals: OwnedFd,
    egress: Rc<Egress>,
    ledger: Arc<Ledger>,
    protection: Mutex<Protection>,
    idle: RefCell<Vec<Keeper>>,
    /// Commands with a process left, and those of them that a caller waits for.
    trees: Cell<usize>,
    awaited: Cell<usize>,
    snapshot: RefCell<Option<(Instant, Rc<Processes>)>>,
}

struct Keeper {
    pid: i32,
    channel: AsyncChannel,
}

impl Sandbox {
    /// The sandbox's `/dev/pts`. A terminal among a command's streams must come from here.
    pub fn terminals(&self) -> BorrowedFd<'_> {
        self.terminals.as_fd()
    }

    /// The proxy of the latest command's launcher is the one in force.
    pub fn set_upstream(&self, upstream: Upstream) {
        self.egress.upstream.replace(upstream);
    }

    /// Has `witness` told of each connection to a granted destination, and how it went.
    pub fn witness_egress(&self, witness: impl Fn(&str, u16, Option<&io::Error>) + 'static) {
        self.egress.witness.replace(Some(Box::new(witness)));
    }

    /// Completes if the sandbox ends by itself.
    pub async fn lost(&self) {
        self.supervisor.ended().await;
    }

    /// Returns when no process of the sandbox is left, nor anything that one planted.
    pub async fn shut_down(self: &Rc<Self>) {
        self.supervisor.kill().await;
        // Covers fail now, and no longer matter.
        let _ = self.settle(true).await;
    }

    /// Starts a command in the view as it stands.
    async fn start(
        self: &Rc<Self>,
        command: &Command,
        stdio: [BorrowedFd<'_>; 3],
    ) -> Result<Running, SpawnError> {
        let keeper = loop {
            let waiting = self.idle.borrow_mut().pop();
            let was_waiting = waiting.is_some();
            let keeper = match waiting {
                Some(keeper) => keeper,
                None => self.new_keeper().await?,
            };
            self.supervisor.take_denials(keeper.pid, false);
            match keeper.channel.send(command, &stdio).await {
                Ok(()) => break keeper,
                // A command can kill an idle keeper, as `kill -9 -1` does.
                Err(_) if was_waiting => self.end(&keeper).await,
                Err(error) => {
                    self.end(&keeper).await;
                    return Err(error.into());
                }
            }
        };
        Running::begin(Rc::clone(self), keeper).await
    }

    async fn new_keeper(&self) -> io::Result<Keeper> {
        let (channel, far) = AsyncChannel::pair()?;
        Ok(Keeper { pid: self.supervisor.order(&Order::NewKeeper, Some(far)).await?.0, channel })
    }

    async fn release(&self, keeper: Keeper) {
        if self.idle.borrow().len() < MAX_IDLE_KEEPERS {
            self.idle.borrow_mut().push(keeper);
        } else {
            self.end(&keeper).await;
        }
    }

    async fn end(&self, keeper: &Keeper) {
        // The order fails only if the supervisor is gone, and then so is the tree.
        let _ = self.supervisor.order(&Order::EndKeeper(keeper.pid), None).await;
    }
}

impl Keeper {
    async fn report(&self) -> Option<Report> {
        self.channel.receive().await.ok().map(|(report, _)| report)
    }
}
