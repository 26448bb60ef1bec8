//! Takes the calls that the broker holds to the guard or the network, whichever they concern.

use std::rc::{Rc, Weak};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::spawn_local;

use super::Sandbox;
use super::protection::Protection;
use crate::broker::ledger::Finished;
use crate::broker::{Act, Appeal, INDEX_LOCK};

impl Sandbox {
    async fn hear(self: Rc<Self>, mut appeal: Appeal) -> Option<()> {
        let thread = appeal.thread;
        let spot = match &appeal.act {
            Act::Connect(address) => {
                self.egress.before_connect(*address, thread).await;
                return None;
            }
            Act::Create(spot)
            | Act::Write(spot)
            | Act::Rename { to: spot, .. }
            | Act::Remove { spot, .. } => spot,
        };
        let absolute = spot.resolve(thread)?;
        if absolute.ends_with(INDEX_LOCK) {
            // A tracked secret must show the version that the git before this one left in the index.
            self.settle(false).await.ok();
            return None;
        }
        let Protection { guards, shared, .. } = &mut *self.protection.lock().await;
        let guard = guards
            .iter_mut()
            .filter(|guard| absolute.starts_with(guard.path()))
            .max_by_key(|guard| guard.path().as_os_str().len())?;
        let path = absolute.strip_prefix(guard.path()).ok()?;
        let from = match &appeal.act {
            Act::Rename { from, .. } => {
                Some(from.resolve(thread)?.strip_prefix(guard.path()).ok()?.to_owned())
            }
            _ => None,
        };
        appeal.verdict = guard.beside(path, |guard| {
            let finished = Finished::default();
            let round = &mut shared.round(&self.ledger, &finished, false, true);
            match (&appeal.act, from) {
                (_, Some(from)) => guard.before_rename(round, &from, path),
                (Act::Remove { is_folder, .. }, _) => guard.before_remove(path, *is_folder),
                (Act::Write(_), _) => guard.before_write(round, path),
                _ => guard.before_create(round, path),
            }
        });
        shared.denials.drain(..).for_each(|denial| self.supervisor.deny(Some(thread), denial));
        Some(())
    }
}

pub(super) async fn hear_appeals(sandbox: Weak<Sandbox>, mut appeals: UnboundedReceiver<Appeal>) {
    while let Some((appeal, sandbox)) = appeals.recv().await.zip(sandbox.upgrade()) {
        spawn_local(sandbox.hear(appeal));
    }
}
