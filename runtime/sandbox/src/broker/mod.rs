//! Sees the system calls by which a command creates, renames, removes or connects, before they run.
//!
//! Mounts deny, and the broker permits or explains. It reads a call's arguments from the command's memory, which
//! can change before the kernel reads them, so letting a call go on is never what keeps anything safe. What it
//! permits beyond the mounts, the realm process does itself.

mod calls;
pub(crate) mod ledger;

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use tokio::sync::mpsc;

pub(crate) use self::calls::{CONDITIONAL_OPENS, RENAMEAT, brokered, internet_address, read_path};
use self::ledger::{Claim, Ledger};
use crate::policy::credentials::Suspect;
use crate::policy::{control, is_in_packages};
use crate::{guard, handle, sys};

/// Git makes it before it compares files with the index.
pub(crate) const INDEX_LOCK: &str = "index.lock";

pub(crate) enum Act {
    Create(Spot),
    /// Opens for writing what may be there already.
    Write(Spot),
    Rename {
        from: Spot,
        to: Spot,
    },
    Remove {
        spot: Spot,
        is_folder: bool,
    },
    Connect(SocketAddr),
}

/// A path as a system call names it.
pub(crate) struct Spot {
    folder: i32,
    path: PathBuf,
}

/// A call that waits for the realm process's word. Dropping it lets the call go on.
pub(crate) struct Appeal {
    pub act: Act,
    pub thread: i32,
    /// The call's result, if the kernel is not to run it.
    pub verdict: Verdict,
    answer: Option<Box<dyn FnOnce(Verdict) + Send>>,
}

type Verdict = Option<Result<(), Errno>>;

impl Appeal {
    pub fn new(act: Act, thread: i32, answer: impl FnOnce(Verdict) + Send + 'static) -> Self {
        Self { act, thread, verdict: None, answer: Some(Box::new(answer)) }
    }
}

struct Broker {
    listener: OwnedFd,
    ledger: Arc<Ledger>,
}

impl Broker {
    fn answer(&self, id: u64, thread: i32, verdict: Verdict) {
        sys::answer_notification(self.listener.as_fd(), id, verdict.map(|result| result.map(|()| 0)));
        self.ledger.note_answer(thread);
    }
}

impl Drop for Appeal {
    fn drop(&mut self) {
        if let Some(answer) = self.answer.take() {
            answer(self.verdict);
        }
    }
}

impl Spot {
    /// The absolute path, with the links in its folder resolved. It says what the command asks for, and proves nothing.
    pub fn resolve(&self, thread: i32) -> Option<PathBuf> {
        Some(handle::path_of(&self.folder(thread)?).read_link().ok()?.join(self.path.file_name()?))
    }

    fn claim(&self, thread: i32) -> Option<Claim> {
        let name = self.path.file_name().filter(|name| Suspect::of_name(name).is_some())?;
        Some((rustix::fs::fstat(self.folder(thread)?).ok()?.st_ino, name.to_owned()))
    }

    /// Package managers link installed files to their caches.
    fn may_be_linked_to_a_cache(&self, thread: i32) -> bool {
        let links = || {
            Some(
                rustix::fs::statat(self.folder(thread)?, self.path.file_name()?, AtFlags::empty())
                    .ok()?
                    .st_nlink,
            )
        };
        (self.path.is_relative() || is_in_packages(&self.path)) && links().is_some_and(|links| links > 1)
    }

    fn folder(&self, thread: i32) -> Option<OwnedFd> {
        let (start, how) = match self.folder {
            _ if self.path.is_absolute() => ("root".into(), ResolveFlags::IN_ROOT),
            libc::AT_FDCWD => ("cwd".into(), ResolveFlags::NO_MAGICLINKS),
            folder => (format!("fd/{folder}"), ResolveFlags::NO_MAGICLINKS),
        };
        let start = handle::open(format!("/proc/{thread}/{start}")).ok()?;
        let parent = std::path::Path::new(".").join(self.path.parent()?);
        rustix::fs::openat2(start, parent, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), how).ok()
    }
}

/// Answers on a thread of its own, since every such call of every command waits for it.
pub(crate) fn start(listener: OwnedFd, ledger: Arc<Ledger>) -> io::Result<mpsc::UnboundedReceiver<Appeal>> {
    let (appeals, received) = mpsc::unbounded_channel();
    sys::wake_on_same_core(listener.as_fd());
    let broker = Arc::new(Broker { listener, ledger });
    let serve = move || {
        while let Some(call) = sys::next_notification(broker.listener.as_fd()) {
            let (thread, answering) = (call.pid as i32, Arc::clone(&broker));
            let answer = move |verdict| answering.answer(call.id, thread, verdict);
            match notice(&call, &broker.ledger) {
                Some(act) => drop(appeals.send(Appeal::new(act, thread, answer))),
                None => answer(None),
            }
        }
    };
    std::thread::Builder::new().name("realm-broker".into()).spawn(serve).map(|_| received)
}

/// Enters a call in the ledger, and returns what it does if the realm process must hear of that first.
pub(crate) fn notice(call: &libc::seccomp_notif, ledger: &Ledger) -> Option<Act> {
    let (thread, act) = (call.pid as i32, calls::decode(call));
    match &act {
        Some(Act::Remove { spot, .. }) => ledger.note_attempt(&spot.path),
        Some(Act::Connect(_)) => {}
        Some(Act::Create(spot) | Act::Write(spot) | Act::Rename { to: spot, .. }) => {
            ledger.note_attempt(&spot.path);
            ledger.note_writer(thread, spot.claim(thread));
        }
        // A path that cannot be read now may be there when the kernel looks.
        None if calls::may_write(call) => ledger.note_writer(thread, None),
        None => {}
    }
    act.filter(|act| needs_a_word(act, thread))
}

fn needs_a_word(act: &Act, thread: i32) -> bool {
    let is_control = |name: &std::ffi::OsStr| {
        control::is_candidate(name) || control::GIT_ENTRIES.iter().any(|it| name == *it) || name == INDEX_LOCK
    };
    match act {
        Act::Write(spot) if spot.may_be_linked_to_a_cache(thread) => true,
        Act::Create(spot) | Act::Write(spot) | Act::Rename { to: spot, .. } => {
            spot.path.file_name().is_some_and(is_control)
        }
        Act::Remove { spot, .. } => spot.path.file_name().is_some_and(guard::may_be_removable),
        Act::Connect(_) => true,
    }
}
