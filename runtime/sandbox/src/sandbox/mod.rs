//! The realm process's handle on its sandbox.

mod launch;
mod running;
mod shown;

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;

use rustix::process::{Signal, WaitId, WaitIdOptions};
use tokio::sync::Mutex;

pub use self::launch::Launching;
pub use self::running::Running;
use self::shown::Shown;
use crate::environment::Environment;
use crate::inside::{Order, Report};
use crate::mounts::helper::Namespaces;
use crate::{AsyncChannel, Command, SetupError, SpawnError, Watched};

/// Enough for a burst of parallel calls to find theirs waiting.
const MAX_IDLE_KEEPERS: usize = 4;

pub struct Sandbox {
    /// A promised protection that is missing.
    pub gap: Option<String>,
    supervisor: Watched,
    orders: Mutex<AsyncChannel>,
    namespaces: Namespaces,
    terminals: OwnedFd,
    shown: Mutex<Shown>,
    idle: RefCell<Vec<Keeper>>,
}

struct Keeper {
    pid: i32,
    channel: AsyncChannel,
}

impl Sandbox {
    /// Starts a command with these as its standard streams. A terminal among them must come from [`Self::terminals`].
    pub async fn spawn(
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
            match keeper.channel.send(command, &stdio).await {
                Ok(()) => break keeper,
                // A command can kill an idle keeper, as `kill -9 -1` does.
                Err(_) if was_waiting => self.end(keeper).await,
                Err(error) => {
                    self.end(keeper).await;
                    return Err(error.into());
                }
            }
        };
        match keeper.channel.receive().await {
            Ok((Report::Started(Ok(pid)), _)) => Ok(Running::new(Rc::clone(self), keeper, pid)),
            Ok((Report::Started(Err(error)), _)) => {
                self.release(keeper).await;
                Err(error)
            }
            _ => {
                self.end(keeper).await;
                Err(SpawnError::Sandbox("its keeper was killed".into()))
            }
        }
    }

    /// The sandbox's `/dev/pts`.
    pub fn terminals(&self) -> BorrowedFd<'_> {
        self.terminals.as_fd()
    }

    /// Catches up with the host for a client with this environment: a new toolchain, or a file that was replaced.
    pub async fn refresh(&self, env: &Environment) -> Result<(), SetupError> {
        self.shown.lock().await.refresh(env, &self.namespaces).await
    }

    /// Completes if the sandbox ends by itself.
    pub async fn lost(&self) {
        let _ = self.supervisor.readable().await;
    }

    /// Returns when no process of the sandbox is left.
    pub async fn shut_down(&self) {
        let _ = rustix::process::pidfd_send_signal(self.supervisor.as_fd(), Signal::KILL);
        self.lost().await;
        let _ = rustix::process::waitid(WaitId::PidFd(self.supervisor.as_fd()), WaitIdOptions::EXITED);
    }

    async fn order(&self, order: &Order, descriptors: &[BorrowedFd<'_>]) -> io::Result<i32> {
        let orders = self.orders.lock().await;
        orders.send(order, descriptors).await?;
        orders.receive::<Result<i32, String>>().await?.0.map_err(io::Error::other)
    }

    async fn new_keeper(&self) -> io::Result<Keeper> {
        let (channel, far) = AsyncChannel::pair()?;
        Ok(Keeper { pid: self.order(&Order::NewKeeper, &[far.as_fd()]).await?, channel })
    }

    async fn release(&self, keeper: Keeper) {
        if self.idle.borrow().len() < MAX_IDLE_KEEPERS {
            self.idle.borrow_mut().push(keeper);
        } else {
            self.end(keeper).await;
        }
    }

    async fn end(&self, keeper: Keeper) {
        // The order fails only if the supervisor is gone, and then so is the tree.
        let _ = self.order(&Order::EndKeeper(keeper.pid), &[]).await;
    }
}
