//! The realm process's line to process 1 of the sandbox, and the denials that wait to be told.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::inside::{Order, sweep};
use crate::system::ProcessHandle;
use crate::{AsyncChannel, Denial, processes};

const MAX_DENIALS: usize = 64;

pub(crate) struct Supervisor {
    pid: i32,
    process: ProcessHandle,
    /// Then the kernel ends all other processes with it.
    has_namespaces: bool,
    orders: Mutex<AsyncChannel>,
    /// Each with the keeper of the command that met it, if that is known.
    denials: RefCell<Vec<(Option<i32>, Denial)>>,
}

impl Supervisor {
    pub(super) fn new(pid: Pid, orders: AsyncChannel, has_namespaces: bool) -> io::Result<Self> {
        Ok(Self {
            pid: pid.as_raw_pid(),
            process: ProcessHandle::new(pid)?,
            has_namespaces,
            orders: Mutex::new(orders),
            denials: RefCell::default(),
        })
    }

    /// A message that answers no order.
    pub(super) async fn hear<T: DeserializeOwned>(&self) -> io::Result<T> {
        Ok(self.orders.lock().await.receive().await?.0)
    }

    /// Runs to its end even if the caller gives up, since the next order would otherwise get this one's answer.
    pub async fn order(
        self: &std::rc::Rc<Self>,
        order: &Order,
        attached: Option<OwnedFd>,
    ) -> io::Result<(i32, Vec<OwnedFd>)> {
        let (supervisor, order) = (self.clone(), order.clone());
        let exchange = async move {
            let orders = supervisor.orders.lock().await;
            let attached: Vec<BorrowedFd<'_>> = attached.iter().map(AsFd::as_fd).collect();
            orders.send(&order, &attached).await?;
            let (answer, descriptors) = orders.receive::<Result<i32, String>>().await?;
            Ok((answer.map_err(io::Error::other)?, descriptors))
        };
        tokio::task::spawn_local(exchange).await?
    }

    /// `thread` is numbered as on the host.
    pub fn deny(&self, thread: Option<i32>, denial: Denial) {
        let denial = (thread.and_then(|thread| processes::keeper_of(thread, self.pid)), denial);
        let mut denials = self.denials.borrow_mut();
        if !denials.contains(&denial) {
            let excess = (denials.len() + 1).saturating_sub(MAX_DENIALS);
            denials.drain(..excess);
            denials.push(denial);
        }
    }

    /// This keeper's, and with `or_unowned` those that could be anyone's.
    pub(super) fn take_denials(&self, keeper: i32, or_unowned: bool) -> Vec<Denial> {
        let is_wanted =
            |(owner, _): &mut (Option<i32>, Denial)| owner.map_or(or_unowned, |owner| owner == keeper);
        self.denials.borrow_mut().extract_if(.., is_wanted).map(|(_, denial)| denial).collect()
    }

    pub(super) async fn ended(&self) {
        self.process.ended().await;
    }

    pub(super) async fn kill(&self) {
        self.process.signal(Signal::KILL);
        self.ended().await;
        let _ = rustix::process::waitid(WaitId::PidFd(self.process.as_fd()), WaitIdOptions::EXITED);
        if !self.has_namespaces {
            // It fails only without `/proc`, where nothing could have started.
            let _ = sweep::kill_all_but(&Default::default());
        }
    }
}
