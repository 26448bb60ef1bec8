//! Keeps mounts, covers and the network in step with the host, the grants and what commands do.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::Interest;
use tokio::task::{JoinSet, spawn_local};

use super::ignore::IgnoreFile;
use super::shown::{Enforcer, Shown};
use super::{Running, Sandbox};
use crate::broker::ledger::{Finished, Ledger};
use crate::deputy::furnish;
use crate::guard::memory::Memory;
use crate::guard::{Guard, Round};
use crate::mounts::helper::{self, Task};
use crate::policy::environment::Environment;
use crate::policy::grants::Grants;
use crate::{Command, Denial, Layout, SpawnError, Watched};

/// Lets a burst of changes gather.
const WATCH_PAUSE: Duration = Duration::from_millis(3);
/// Opening a closed folder can bring another to light.
const MAX_LOOKS: usize = 64;

pub(super) struct Protection {
    enforcer: Enforcer,
    shown: Shown,
    pub guards: Vec<Guard>,
    watchers: JoinSet<()>,
    pub shared: Shared,
    saved: Memory,
    /// Of the latest client, for running git.
    env: Environment,
    ignore_file: IgnoreFile,
}

/// What a [`Round`] borrows.
pub(super) struct Shared {
    layout: Layout,
    grants: Grants,
    memory: Memory,
    pub denials: Vec<Denial>,
    writable_roots: Vec<PathBuf>,
    hooks_path: Option<PathBuf>,
}

impl Shared {
    pub fn round<'a>(
        &'a mut self,
        ledger: &'a Arc<Ledger>,
        finished: &'a Finished,
        is_at_rest: bool,
        has_processes: bool,
    ) -> Round<'a> {
        let Self { layout, grants, memory, denials, writable_roots, hooks_path } = self;
        Round {
            layout,
            grants,
            memory,
            denials,
            writable_roots,
            is_at_rest,
            ledger,
            finished,
            pause: None,
            has_processes,
            hooks_path: hooks_path.as_deref(),
        }
    }
}

impl Protection {
    pub fn new(layout: Layout, enforcer: Enforcer, shown: Shown) -> Self {
        let saved = Memory::load(&layout);
        // Roles are found afresh, since the links and settings that gave them may be gone.
        let mut memory = saved.clone();
        memory.roles.clear();
        let shared = Shared {
            layout,
            grants: Grants::default(),
            memory,
            denials: Vec::new(),
            writable_roots: Vec::new(),
            hooks_path: None,
        };
        let (guards, watchers, env, ignore_file) = Default::default();
        Self { enforcer, shown, guards, watchers, shared, saved, env, ignore_file }
    }

    /// Fits one command to the covers, and does for it what mounts would.
    fn adapt(&self, env: &mut Environment, stdio: &[BorrowedFd<'_>]) {
        self.ignore_file.tell_git(env);
        if let Enforcer::Tables { deputy, since, .. } = &self.enforcer {
            furnish::redirect(&self.shared.layout, self.shown.mounted(), env);
            if let Some(deputy) = deputy {
                furnish::show_temp_files(&self.shared.layout, *since);
                stdio.iter().for_each(|stream| deputy.pass(*stream));
            }
        }
    }

    /// Writes down what file tools, git and the next start need to know.
    fn record(&mut self, is_quiet: bool) -> io::Result<()> {
        let Shared { layout, memory, .. } = &mut self.shared;
        // While commands write, a file that was not found may be on the move.
        if is_quiet {
            memory.keep_only(&self.guards.iter().flat_map(Guard::secret_files).collect());
        }
        memory.protected = self.guards.iter().flat_map(Guard::protected_slots).collect();
        if *memory != self.saved {
            memory.save(layout)?;
            self.saved = memory.clone();
        }
        self.ignore_file.gather(&self.guards);
        self.ignore_file.write(layout, &self.shown)
    }

    /// Gives each guarded folder a guard of its present mount. Returns whether any is new.
    async fn renew_guards(&mut self, remounted: &[OsString], root: BorrowedFd<'_>) -> io::Result<bool> {
        let Self { enforcer, shown, guards, .. } = self;
        let (wanted, mut former) = (shown.guarded(), HashMap::new());
        let is_obsolete = |guard: &mut Guard| {
            !wanted.contains_key(guard.path()) || remounted.iter().any(|at| at == guard.path())
        };
        for guard in Vec::from_iter(guards.extract_if(.., is_obsolete)) {
            let Enforcer::Mounts(namespaces) = enforcer else { break };
            if !guard.has_left() {
                former.insert(guard.path().to_owned(), guard.into_mounts());
            } else if shown.reveals_parent_of(guard.path()) {
                // A mount moves with the host's folder that it lies on, and so out of reach of its path.
                helper::run(namespaces, &Task::Hide, guard.inner()).await.map_err(io::Error::other)?;
            }
        }
        let kept = guards.len();
        for (path, is_writable) in wanted {
            if !guards.iter().any(|guard| guard.path() == path) {
                let table =
                    if let Enforcer::Tables { covers, .. } = enforcer { Some(covers.clone()) } else { None };
                let mut guard = Guard::new(path, *is_writable, root, table)?;
                guard.former = former.remove(path).unwrap_or_default();
                guards.push(guard);
            }
        }
        Ok(guards.len() > kept)
    }
}

impl Sandbox {
    /// Starts a command with these as its standard streams, once all is protected. `env` is its launcher's.
    pub async fn spawn(
        self: &Rc<Self>,
        mut command: Command,
        env: &Environment,
        stdio: [BorrowedFd<'_>; 3],
    ) -> Result<Running, SpawnError> {
        self.prepare(env).await?;
        self.protection.lock().await.adapt(&mut command.env, &stdio);
        self.start(&command, stdio).await
    }

    /// Catches up with the grants and the host, for a client with this environment.
    pub async fn prepare(self: &Rc<Self>, env: &Environment) -> io::Result<()> {
        let mut protection = self.protection.lock().await;
        let grants = Grants::load(&protection.shared.layout)?;
        if grants != protection.shared.grants {
            // What commands did until now is judged by the old grants.
            self.settle_with(&mut protection, false).await?;
        }
        let Protection { enforcer, shown, .. } = &mut *protection;
        let remounted =
            shown.refresh(env, &grants, enforcer, self.root.as_fd()).await.map_err(io::Error::other)?;
        let has_new_guard = protection.renew_guards(&remounted, self.root.as_fd()).await?;
        let Protection { shown, guards, shared, .. } = &mut *protection;
        shared.hooks_path = shown.hooks_path();
        if has_new_guard || grants != shared.grants {
            let wanted = shown.guarded();
            guards.iter_mut().for_each(|guard| guard.reconsider(wanted.keys().map(PathBuf::as_path)));
            shared.writable_roots = wanted
                .iter()
                .filter(|(_, is_writable)| **is_writable)
                .map(|(path, _)| path.clone())
                .collect();
            // A port that is taken is reported by `publish`, and is no reason to refuse a command.
            let _ = self.egress.apply(&grants);
            shared.grants = grants;
            protection.watchers = self.watch(&protection.guards)?;
        }
        if protection.env != *env {
            protection.env = env.clone();
        }
        let Protection { shown, shared, ignore_file, .. } = &mut *protection;
        ignore_file.write(&shared.layout, shown)?;
        self.settle_with(&mut protection, self.awaited.get() == 0).await
    }

    /// Tries again to publish the granted ports.
    pub async fn publish(&self) -> io::Result<()> {
        self.egress.apply(&self.protection.lock().await.shared.grants)
    }

    /// Catches up with what the host and commands have changed.
    pub async fn catch_up(self: &Rc<Self>) -> io::Result<()> {
        self.settle(self.awaited.get() == 0).await
    }

    pub(super) async fn settle(self: &Rc<Self>, is_at_rest: bool) -> io::Result<()> {
        self.settle_with(&mut *self.protection.lock().await, is_at_rest).await
    }

    async fn settle_with(self: &Rc<Self>, protection: &mut Protection, is_at_rest: bool) -> io::Result<()> {
        let finished = self.ledger.finished();
        let (mut result, mut found_any) = (Ok(()), false);
        for index in 0..protection.guards.len() {
            let settled = self.settle_guard(protection, index, &finished, is_at_rest).await;
            result = result.and(settled.map(|found| found_any |= found));
        }
        let is_quiet = self.ledger.is_quiet_since(&finished);
        self.ledger.forget(finished);
        protection.shared.denials.drain(..).for_each(|denial| self.supervisor.deny(None, denial));
        if found_any { result.and(protection.record(is_quiet)) } else { result }
    }

    async fn settle_guard(
        self: &Rc<Self>,
        protection: &mut Protection,
        index: usize,
        finished: &Finished,
        is_at_rest: bool,
    ) -> io::Result<bool> {
        let Protection { enforcer, guards, shared, env, .. } = protection;
        let (guard, round) =
            (&mut guards[index], &mut shared.round(&self.ledger, finished, is_at_rest, self.trees.get() > 0));
        if !round.has_processes {
            guard.former.clear();
        }
        let mut looked = Ok(false);
        for _ in 0..MAX_LOOKS {
            let found = guard.look(round);
            looked = looked.and_then(|earlier| Ok(found? || earlier));
            if !guard.is_unsettled() {
                break;
            }
        }
        // Secrets are hidden before git, which commands may have replaced, runs.
        make_covers(guard, enforcer).await?;
        round.pause = None;
        for inquiry in guard.take_inquiries(round) {
            // With no answer, as where git is not installed, the files stay hidden.
            let answer = self.ask_git(&inquiry, env).await.unwrap_or_default();
            guard.hear(round, &inquiry, &answer)?;
        }
        make_covers(guard, enforcer).await?;
        looked
    }

    /// Covers what the host changes while commands run.
    fn watch(self: &Rc<Self>, guards: &[Guard]) -> io::Result<JoinSet<()>> {
        let mut watchers = JoinSet::new();
        for events in guards.iter().filter_map(Guard::events) {
            let (events, sandbox) = (events.try_clone_to_owned()?, Rc::downgrade(self));
            watchers.spawn_local(async move {
                loop {
                    // Where it cannot be watched, it is looked at after each pause.
                    let _ = await_event(events.as_fd()).await;
                    let Some(sandbox) = sandbox.upgrade() else { return };
                    // A failure is met again, and reported, before the next command.
                    let _ = spawn_local(async move { sandbox.settle(false).await }).await;
                    tokio::time::sleep(WATCH_PAUSE).await;
                }
            });
        }
        Ok(watchers)
    }
}

/// Watches only while it waits. Otherwise each file of an install would wake this process, at the installer's cost.
async fn await_event(events: BorrowedFd<'_>) -> io::Result<()> {
    Watched::new(events.try_clone_to_owned()?, Interest::READABLE)?.readable().await.map(drop)
}

async fn make_covers(guard: &mut Guard, enforcer: &Enforcer) -> io::Result<()> {
    let Enforcer::Mounts(namespaces) = enforcer else {
        guard.enter_covers();
        return Ok(());
    };
    let covers = guard.covers();
    if !covers.is_empty() {
        let task = Task::Cover(covers);
        helper::run(namespaces, &task, guard.inner()).await.map_err(io::Error::other)?;
        for mount in &guard.former {
            // One that is no longer attached anywhere takes no mounts, and must not stop every command.
            let _ = helper::run(namespaces, &task, mount.as_fd()).await;
        }
        guard.covers_are_made();
    }
    Ok(())
}
