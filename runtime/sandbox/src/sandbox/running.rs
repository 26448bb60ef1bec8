//! One command and the processes that descend from it.

use std::rc::Rc;

use super::{Keeper, Sandbox};
use crate::inside::{Order, Report};

/// Must be given to [`Running::finish`].
pub struct Running {
    /// The command's process and process group, as the sandbox numbers them.
    pub pid: i32,
    sandbox: Rc<Sandbox>,
    keeper: Keeper,
    is_vacant: bool,
}

impl Running {
    pub(super) fn new(sandbox: Rc<Sandbox>, keeper: Keeper, pid: i32) -> Self {
        Self { pid, sandbox, keeper, is_vacant: false }
    }

    /// The command's exit status, or `None` if its keeper was killed. Safe to cancel.
    pub async fn exited(&mut self) -> Option<u8> {
        let Ok((Report::Exited { status, lingers }, _)) = self.keeper.channel.receive().await else {
            return None;
        };
        self.is_vacant = !lingers;
        Some(status)
    }

    /// Completes, after [`Self::exited`], when what the command left behind has ended too. Safe to cancel.
    pub async fn vacated(&mut self) {
        if !self.is_vacant {
            self.is_vacant = matches!(self.keeper.channel.receive().await, Ok((Report::Vacant, _)));
        }
    }

    /// Signals the command's process group, as a terminal would.
    pub async fn signal(&self, signal: i32) {
        // The group may just have ended.
        let _ = self.sandbox.order(&Order::Signal { group: self.pid, signal }, &[]).await;
    }

    /// Ends whatever is left of the tree, and returns when it is gone.
    pub async fn finish(self) {
        if self.is_vacant {
            self.sandbox.release(self.keeper).await
        } else {
            self.sandbox.end(self.keeper).await
        }
    }
}
