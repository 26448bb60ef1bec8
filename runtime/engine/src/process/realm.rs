//! Who uses the realm, and when it ends.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::{Rc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use realm_sandbox::{AsyncChannel, Channel, Sandbox};
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};

use super::claim::Claim;
use super::client;
use super::historian::Historian;
use crate::jobs::Board;
use crate::wire::Notice;

/// How long a realm outlives its last client and job.
const IDLE_LIFE: Duration = Duration::from_secs(300);
const CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// A client that has stopped reading does not hold up the end.
const FAREWELL_PATIENCE: Duration = Duration::from_millis(100);

pub struct Realm {
    /// First, so that a successor need not wait for the rest to be dropped.
    claim: Claim,
    pub sandbox: Rc<Sandbox>,
    pub historian: Rc<Historian>,
    pub jobs: Board,
    pub since: Timestamp,
    pub is_accepted: Cell<bool>,
    pub is_pinned: Cell<bool>,
    clients: RefCell<Vec<Weak<AsyncChannel>>>,
    uses: Cell<usize>,
    last_use: Cell<Instant>,
    ending: Cell<Option<End>>,
    woken: Notify,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// Clients stay disconnected until they retry.
    ByUser,
    /// Clients start another.
    Quietly,
}

/// Keeps the realm from going idle.
pub struct Use(pub Rc<Realm>);

pub struct Client {
    pub realm: Use,
    pub channel: Rc<AsyncChannel>,
}

impl Realm {
    pub fn new(claim: Claim, sandbox: Rc<Sandbox>, historian: Rc<Historian>, jobs: Board) -> Self {
        Self {
            sandbox,
            historian,
            jobs,
            since: Timestamp::now(),
            is_accepted: Cell::new(false),
            is_pinned: Cell::new(false),
            claim,
            clients: RefCell::default(),
            uses: Cell::new(0),
            last_use: Cell::new(Instant::now()),
            ending: Cell::new(None),
            woken: Notify::new(),
        }
    }

    pub async fn run(self: Rc<Self>) -> io::Result<()> {
        let listener = UnixListener::from_std(self.claim.listener.try_clone()?)?;
        let mut terminated = signal(SignalKind::terminate())?;
        while self.ending.get().is_none() {
            tokio::select! {
                accepted = listener.accept() => match accepted.and_then(|(stream, _)| self.admit(stream)) {
                    Ok(client) => drop(spawn_local(client::greet(client))),
                    // Out of descriptors, most likely. Trying again at once would only spin.
                    Err(_) => sleep(Duration::from_millis(10)).await,
                },
                () = self.sandbox.lost() => self.end(End::Quietly),
                _ = terminated.recv() => self.end(End::Quietly),
                () = self.woken.notified() => {}
                () = sleep(CHECK_INTERVAL) => {
                    let is_idle = self.uses.get() == 0 && !self.is_pinned.get() && self.last_use.get().elapsed() > IDLE_LIFE;
                    if is_idle || !self.is_sound() {
                        self.end(End::Quietly);
                    }
                }
            }
        }
        if self.ending.get() == Some(End::ByUser) {
            for client in self.clients.take().iter().filter_map(Weak::upgrade) {
                let _ = tokio::time::timeout(FAREWELL_PATIENCE, client.send(&Notice::Stopped, &[])).await;
            }
        }
        self.sandbox.shut_down().await;
        self.historian.close().await;
        Ok(())
    }

    pub fn end(&self, how: End) {
        self.ending.set(self.ending.get().or(Some(how)));
        self.woken.notify_one();
    }

    /// False once it is ending, or its mounts show a folder that is no longer the workspace.
    pub fn is_sound(&self) -> bool {
        if !self.claim.holds() {
            self.end(End::Quietly);
        }
        !self.is_ending()
    }

    pub fn is_ending(&self) -> bool {
        self.ending.get().is_some()
    }

    pub fn uses(&self) -> usize {
        self.uses.get()
    }

    pub fn begin_use(self: &Rc<Self>) -> Use {
        self.uses.update(|uses| uses + 1);
        Use(Rc::clone(self))
    }

    pub fn enrol(self: &Rc<Self>, channel: AsyncChannel) -> Client {
        Client { realm: self.begin_use(), channel: Rc::new(channel) }
    }

    /// Has the client told when the user takes the realm down.
    pub fn subscribe(&self, client: &Client) {
        let mut clients = self.clients.borrow_mut();
        clients.retain(|client| client.strong_count() > 0);
        clients.push(Rc::downgrade(&client.channel));
    }

    fn admit(self: &Rc<Self>, stream: tokio::net::UnixStream) -> io::Result<Client> {
        if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(self.enrol(Channel::new(stream.into_std()?).into_async()?))
    }
}

impl std::ops::Deref for Use {
    type Target = Rc<Realm>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        self.uses.update(|uses| uses - 1);
        self.last_use.set(Instant::now());
        if self.uses.get() == 0 && !self.is_accepted.get() {
            self.end(End::Quietly);
        }
    }
}
