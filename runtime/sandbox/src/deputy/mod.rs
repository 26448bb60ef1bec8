//! Carries out system calls for commands that have no namespaces around them.
//!
//! Landlock can neither hide a file beneath an open folder nor limit a destination. So a command gets no right to
//! write or connect at all, and seccomp sends here each call that opens, changes, binds or connects. The deputy copies
//! the arguments once, finds the file by a handle, judges where that handle is, and acts on the same handle. What the
//! command writes to its memory meanwhile changes nothing.

pub(crate) mod areas;
mod caches;
mod caller;
pub(crate) mod calls;
pub(crate) mod covers;
pub(crate) mod furnish;
mod judge;
mod kin;
mod metadata;
mod names;
mod open;
mod sockets;
mod walk;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::io::Errno;
use tokio::sync::mpsc;

use self::areas::Areas;
use self::caller::Caller;
use self::covers::Covers;
use self::judge::Passed;
pub(crate) use self::kin::Kin;
use self::sockets::Sockets;
use crate::broker::{self, Appeal, ledger::Ledger};
use crate::egress::{Loopback, Passage};
use crate::{Layout, confine, handle, sys};

pub(crate) struct Deputy {
    covers: Arc<Covers>,
    listener: OwnedFd,
    layout: Layout,
    kin: Kin,
    processes: OwnedFd,
    own_descriptors: OwnedFd,
    own_umask: u32,
    passages: mpsc::UnboundedSender<Passage>,
    state: Mutex<State>,
}

/// Held from judging a call until it is carried out, so that no other call renames anything in between.
struct State {
    areas: Areas,
    passed: Passed,
    sockets: Sockets,
}

enum Answer {
    Value(i64),
    Descriptor {
        file: OwnedFd,
        closes_on_exec: bool,
    },
    /// The kernel runs the call. Only where its registers settle the matter, or nothing rests on it.
    GoOn,
    /// The rest may block, and gets a thread of its own.
    Later(Box<dyn FnOnce(&Caller<'_>) -> Outcome + Send>),
}

type Outcome = Result<Answer, Errno>;

const DONE: Answer = Answer::Value(0);

/// What the realm process listens to.
pub(crate) struct Lines {
    pub appeals: mpsc::UnboundedReceiver<Appeal>,
    pub passages: mpsc::UnboundedReceiver<Passage>,
}

impl Deputy {
    pub fn start(
        listener: OwnedFd,
        layout: &Layout,
        (areas, covers): (Areas, Arc<Covers>),
        (kin, loopback): (Kin, Loopback),
        ledger: Arc<Ledger>,
    ) -> io::Result<(Arc<Self>, Lines)> {
        let ((appeal, appeals), (passage, passages)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        sys::wake_on_same_core(listener.as_fd());
        std::fs::create_dir_all(layout.claims())?;
        let deputy = Arc::new(Self {
            covers,
            listener,
            layout: layout.clone(),
            kin,
            processes: handle::open("/proc")?,
            own_descriptors: handle::open("/proc/self/fd")?,
            own_umask: caller::status_field("self", "Umask:", 8)?,
            passages: passage,
            state: Mutex::new(State { areas, passed: Passed::default(), sockets: Sockets::new(loopback) }),
        });
        let (serving, (tell, hear)) = (Arc::clone(&deputy), std::sync::mpsc::channel());
        std::thread::Builder::new().name("realm-deputy".into()).spawn(move || {
            // Capabilities belong to a thread. This one may do no more than a command could.
            let dropped = confine::drop_capabilities();
            if tell.send(dropped).is_ok() && dropped.is_ok() {
                serving.serve(&ledger, &appeal);
            }
        })?;
        hear.recv().map_err(io::Error::other)??;
        Ok((deputy, Lines { appeals, passages }))
    }

    pub fn set_areas(&self, areas: Areas) {
        self.state().areas = areas;
    }

    fn serve(self: &Arc<Self>, ledger: &Arc<Ledger>, appeals: &mpsc::UnboundedSender<Appeal>) {
        while let Some(call) = sys::next_notification(self.listener.as_fd()) {
            let thread = call.pid as i32;
            let Some(act) = calls::may_change_names(&call).then(|| broker::notice(&call, ledger)).flatten()
            else {
                self.answer(&call, calls::carry_out(&Caller::new(self, &call)));
                ledger.note_answer(thread);
                continue;
            };
            // The guard may be waiting for a git of its own, whose calls must go on being answered.
            let (tell, hear) = std::sync::mpsc::channel();
            drop(appeals.send(Appeal::new(act, thread, move |verdict| _ = tell.send(verdict))));
            let ledger = Arc::clone(ledger);
            self.aside(
                call,
                move |caller| match hear.recv().map_err(|_| Errno::IO)? {
                    Some(verdict) => verdict.map(|()| DONE),
                    None => calls::carry_out(caller),
                },
                move || ledger.note_answer(thread),
            );
        }
    }

    fn answer(self: &Arc<Self>, call: &libc::seccomp_notif, outcome: Outcome) {
        let listener = self.listener.as_fd();
        let result = match outcome {
            Ok(Answer::Value(value)) => Some(Ok(value)),
            Ok(Answer::GoOn) => None,
            Ok(Answer::Later(rest)) => return self.aside(*call, rest, || {}),
            Ok(Answer::Descriptor { file, closes_on_exec }) => {
                match sys::answer_with_descriptor(listener, call.id, file.as_fd(), closes_on_exec) {
                    Ok(()) => return,
                    Err(error) => Some(Err(errno(error))),
                }
            }
            Err(error) => Some(Err(error)),
        };
        sys::answer_notification(listener, call.id, result);
    }

    fn aside(
        self: &Arc<Self>,
        call: libc::seccomp_notif,
        work: impl FnOnce(&Caller<'_>) -> Outcome + Send + 'static,
        afterwards: impl FnOnce() + Send + 'static,
    ) {
        let deputy = Arc::clone(self);
        let spawned = std::thread::Builder::new().spawn(move || {
            deputy.answer(&call, work(&Caller::new(&deputy, &call)));
            afterwards();
        });
        if spawned.is_err() {
            self.answer(&call, Err(Errno::NOMEM));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
