//! One command and the processes that descend from it.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Keeper, Sandbox};
use crate::inside::{Order, Report};
use crate::processes::Processes;
use crate::{Denial, SpawnError, handle};

/// How often [`Running::check`] is due.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// For one command with all that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub processes: u64,
    pub memory_mib: u64,
}

/// Must be given to [`Running::finish`].
pub struct Running {
    /// The command's process and process group, as the sandbox numbers them.
    pub pid: i32,
    sandbox: Rc<Sandbox>,
    keeper: Keeper,
    tree: Tree,
    is_awaited: bool,
}

#[derive(PartialEq, Eq)]
enum Tree {
    Alive,
    /// The keeper can take another command.
    Vacant,
    Killed,
}

impl Running {
    /// The command counts as running from before its start, since it may act before its keeper reports.
    pub(super) async fn begin(sandbox: Rc<Sandbox>, keeper: Keeper) -> Result<Self, SpawnError> {
        sandbox.trees.update(|trees| trees + 1);
        sandbox.awaited.update(|awaited| awaited + 1);
        let mut running = Self { pid: 0, sandbox, keeper, tree: Tree::Alive, is_awaited: true };
        let error = match running.keeper.report().await {
            Some(Report::Started(Ok(pid))) => return Ok(Self { pid, ..running }),
            Some(Report::Started(Err(error))) => {
                running.tree = Tree::Vacant;
                error
            }
            // A quick command can kill its keeper before that has spoken, which `exited` then tells.
            _ => return Ok(running),
        };
        running.finish().await;
        Err(error)
    }

    /// The command's exit status, or `None` if its keeper was killed. Safe to cancel.
    pub async fn exited(&mut self) -> Option<u8> {
        let Report::Exited { status, lingers } = self.keeper.report().await? else { return None };
        self.tree = if lingers { Tree::Alive } else { Tree::Vacant };
        Some(status)
    }

    pub fn lingers(&self) -> bool {
        self.tree == Tree::Alive
    }

    /// Completes, after [`Self::exited`], when what the command left behind has ended too, or its keeper was
    /// killed. Safe to cancel.
    pub async fn vacated(&mut self) {
        if self.lingers() && matches!(self.keeper.report().await, Some(Report::Vacant)) {
            self.tree = Tree::Vacant;
        }
    }

    /// Signals the command's process group, as a terminal would.
    pub async fn signal(&self, signal: i32) {
        // The group may just have ended.
        let _ = self.sandbox.supervisor.order(&Order::Signal { group: self.pid, signal }, None).await;
    }

    /// Ends whatever is left of the tree, and returns when it is gone.
    pub async fn kill(&mut self) {
        if self.lingers() {
            self.sandbox.end(&self.keeper).await;
            self.tree = Tree::Killed;
        }
    }

    /// Nobody waits for the command any more.
    pub fn leave_to_itself(&mut self) {
        if std::mem::take(&mut self.is_awaited) {
            self.sandbox.awaited.update(|awaited| awaited - 1);
        }
    }

    /// Deals with whatever the command planted. Returns the denials that it met, and the paths that it tried to write.
    pub async fn conclude(&mut self) -> (Vec<Denial>, Vec<PathBuf>) {
        self.leave_to_itself();
        let failure = self.sandbox.settle(true).await.err();
        let mut denials = self.sandbox.supervisor.take_denials(self.keeper.pid, true);
        denials.extend(failure.map(|error| {
            Denial::new("to go on", format!("the workspace is not fully guarded: {error}"), None)
        }));
        (denials, self.sandbox.ledger.take_attempts())
    }

    /// Like [`Self::conclude`], with nobody to tell. Denials that could be anyone's stay for the next command.
    pub async fn abandon(&self) {
        // A failure is met again, and reported, before the next command.
        let _ = self.sandbox.settle(true).await;
    }

    /// Leaves word for the next command that ends, since nobody waits for this one.
    pub fn report_excess(&self, excess: &str) {
        let action = format!("to let the background job {} go on", self.pid);
        self.sandbox.supervisor.deny(None, Denial::new(action, excess, None));
    }

    /// Tells which limit the tree is past, if any.
    pub async fn check(&self, limits: Limits) -> Option<String> {
        // A failure is met again, and reported, before the next command.
        let _ = self.sandbox.settle(self.sandbox.awaited.get() == 0).await;
        let processes = self.processes(CHECK_INTERVAL / 2)?;
        let tree = processes.descendants(self.keeper.pid);
        let is_past_memory = |bytes: u64| bytes >> 20 > limits.memory_mib;
        if tree.len() as u64 > limits.processes {
            Some(format!("it had more than maxProcesses ({}) processes", limits.processes))
        } else if is_past_memory(tree.iter().map(|it| it.resident_bytes).sum())
            && is_past_memory(tree.iter().map(|it| processes.own_bytes(it)).sum())
        {
            Some(format!("it used more than maxMemoryMiB ({}) of memory", limits.memory_mib))
        } else {
            None
        }
    }

    /// The pid and command line of each process that has no parent in the tree.
    pub fn leaders(&self, max_age: Duration) -> Vec<(i32, String)> {
        let Some(processes) = self.processes(max_age) else { return Vec::new() };
        processes
            .children(self.keeper.pid)
            .iter()
            .map(|it| (it.pid, processes.command_line(it.pid)))
            .collect()
    }

    pub async fn finish(mut self) {
        self.leave_to_itself();
        self.kill().await;
        self.sandbox.trees.update(|trees| trees - 1);
        if self.tree == Tree::Vacant {
            self.sandbox.release(self.keeper).await;
        }
    }

    /// One snapshot serves all commands that are checked at about the same time.
    fn processes(&self, max_age: Duration) -> Option<Rc<Processes>> {
        let mut snapshot = self.sandbox.snapshot.borrow_mut();
        if snapshot.as_ref().is_none_or(|(taken, _)| taken.elapsed() >= max_age) {
            *snapshot = Processes::read(handle::path_of(&self.sandbox.root).join("proc"))
                .ok()
                .map(|it| (Instant::now(), Rc::new(it)));
        }
        snapshot.as_ref().map(|(_, processes)| Rc::clone(processes))
    }
}
