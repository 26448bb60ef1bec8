//! The calls that come to the deputy, and where their arguments are.

use libc::{AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW as NOFOLLOW};
use rustix::io::{Errno, Result};

use super::Outcome;
use super::caller::{Caller, Named};
use super::metadata::Change;
use super::sockets::End;
use crate::broker::{self, RENAMEAT};

/// The libc crate does not name it for every architecture. It has one number on all.
const FCHMODAT2: i64 = 452;

/// Which uses of a call come here, by the position of an argument.
#[derive(Clone, Copy)]
pub(crate) enum When {
    Always,
    /// None of these bits is set.
    Without(u8, i32),
    Is(u8, i32),
    IsNot(u8, i32),
}

type Handler = fn(&Caller<'_>) -> Outcome;

use When::{Always, Is, IsNot, Without};

/// A handle that `O_PATH` gives opens nothing by itself, and seccomp cannot pass one in.
#[rustfmt::skip]
const CALLS: &[(i64, When, Handler)] = &[
    (libc::SYS_openat, Without(2, libc::O_PATH), |it| it.open(&it.path_at(0)?, it.int(2), it.int(3))),
    (libc::SYS_openat2, Always, |it| it.open_as_told(&it.path_at(0)?)),
    (libc::SYS_execve, Always, |it| it.execute(&it.path(0)?, 0)),
    (libc::SYS_execveat, Always, |it| it.execute(&it.path_at(0)?, it.int(4))),

    (libc::SYS_mkdirat, Always, |it| it.make_folder(&it.path_at(0)?, it.int(2))),
    (libc::SYS_mknodat, Always, |it| it.make_node(&it.path_at(0)?, it.int(2))),
    (libc::SYS_symlinkat, Always, |it| it.make_symlink(&it.text(0)?, &it.path_at(1)?)),
    (libc::SYS_linkat, Always, |it| it.link(&it.path_at(0)?, &it.path_at(2)?, it.int(4))),
    (libc::SYS_unlinkat, Always, |it| it.remove(&it.path_at(0)?, it.int(2))),
    (RENAMEAT, Always, |it| it.rename(&it.path_at(0)?, &it.path_at(2)?, 0)),
    (libc::SYS_renameat2, Always, |it| it.rename(&it.path_at(0)?, &it.path_at(2)?, it.int(4))),

    (libc::SYS_truncate, Always, |it| it.change(&it.path(0)?, 0, Change::Length(it.arguments[1]))),
    (libc::SYS_fchmod, Always, |it| it.change_open(Change::Mode(it.int(1)))),
    (libc::SYS_fchmodat, Always, |it| it.change(&it.path_at(0)?, 0, Change::Mode(it.int(2)))),
    (FCHMODAT2, Always, |it| it.change(&it.path_at(0)?, it.int(3), Change::Mode(it.int(2)))),
    (libc::SYS_fchown, Always, |it| it.change_open(it.owner(1))),
    (libc::SYS_fchownat, Always, |it| it.change(&it.path_at(0)?, it.int(4), it.owner(2))),
    (libc::SYS_utimensat, Always, |it| touch_at(it, it.int(3), it.times(2, 1)?)),
    (libc::SYS_setxattr, Always, |it| it.change(&it.path(0)?, 0, it.attribute()?)),
    (libc::SYS_lsetxattr, Always, |it| it.change(&it.path(0)?, NOFOLLOW, it.attribute()?)),
    (libc::SYS_fsetxattr, Always, |it| it.change_open(it.attribute()?)),
    (libc::SYS_removexattr, Always, |it| it.change(&it.path(0)?, 0, no_attribute(it)?)),
    (libc::SYS_lremovexattr, Always, |it| it.change(&it.path(0)?, NOFOLLOW, no_attribute(it)?)),
    (libc::SYS_fremovexattr, Always, |it| it.change_open(no_attribute(it)?)),
    (libc::SYS_inotify_add_watch, Always, |it| it.watch(&it.path(1)?)),

    (libc::SYS_socket, IsNot(0, libc::AF_NETLINK), |it| it.make_socket()),
    (libc::SYS_bind, Always, |it| it.bind()),
    (libc::SYS_listen, Always, |it| it.listen()),
    (libc::SYS_connect, Always, |it| it.connect()),
    (libc::SYS_getsockname, Always, |it| it.tell_name(End::Near)),
    (libc::SYS_getpeername, Always, |it| it.tell_name(End::Far)),

    (libc::SYS_kill, Always, |it| it.on_process_or_group(it.int(0))),
    (libc::SYS_fcntl, Is(1, libc::F_SETOWN), |it| it.on_process_or_group(it.int(2))),
    (libc::SYS_tkill, Always, on_first),
    (libc::SYS_tgkill, Always, on_first),
    (libc::SYS_rt_sigqueueinfo, Always, on_first),
    (libc::SYS_rt_tgsigqueueinfo, Always, on_first),
    (libc::SYS_pidfd_open, Always, on_first),
    (libc::SYS_ptrace, IsNot(0, libc::PTRACE_TRACEME as i32), |it| it.on_process(it.int(1))),
    (libc::SYS_process_vm_readv, Always, on_first),
    (libc::SYS_process_vm_writev, Always, on_first),
    (libc::SYS_prlimit64, IsNot(0, 0), on_first),
    (libc::SYS_sched_setaffinity, IsNot(0, 0), on_first),
    (libc::SYS_sched_setattr, IsNot(0, 0), on_first),
    (libc::SYS_sched_setparam, IsNot(0, 0), on_first),
    (libc::SYS_sched_setscheduler, IsNot(0, 0), on_first),
    (libc::SYS_setpriority, Always, |it| it.on_kind_of_target(it.int(0), it.int(1))),
    (libc::SYS_ioprio_set, Always, |it| it.on_kind_of_target(it.int(0) - 1, it.int(1))),
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_CALLS: &[(i64, When, Handler)] = &[
    (libc::SYS_open, Without(1, libc::O_PATH), |it| it.open(&it.path(0)?, it.int(1), it.int(2))),
    (libc::SYS_creat, Always, |it| it.open(&it.path(0)?, libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC, it.int(1))),
    (libc::SYS_mkdir, Always, |it| it.make_folder(&it.path(0)?, it.int(1))),
    (libc::SYS_mknod, Always, |it| it.make_node(&it.path(0)?, it.int(1))),
    (libc::SYS_symlink, Always, |it| it.make_symlink(&it.text(0)?, &it.path(1)?)),
    (libc::SYS_link, Always, |it| it.link(&it.path(0)?, &it.path(1)?, 0)),
    (libc::SYS_unlink, Always, |it| it.remove(&it.path(0)?, 0)),
    (libc::SYS_rmdir, Always, |it| it.remove(&it.path(0)?, libc::AT_REMOVEDIR)),
    (libc::SYS_rename, Always, |it| it.rename(&it.path(0)?, &it.path(1)?, 0)),
    (libc::SYS_chmod, Always, |it| it.change(&it.path(0)?, 0, Change::Mode(it.int(1)))),
    (libc::SYS_chown, Always, |it| it.change(&it.path(0)?, 0, it.owner(1))),
    (libc::SYS_lchown, Always, |it| it.change(&it.path(0)?, NOFOLLOW, it.owner(1))),
    (libc::SYS_utime, Always, |it| it.change(&it.path(0)?, 0, it.times(1, 0)?)),
    (libc::SYS_utimes, Always, |it| it.change(&it.path(0)?, 0, it.times(1, 1000)?)),
    (libc::SYS_futimesat, Always, |it| touch_at(it, 0, it.times(2, 1000)?)),
];

#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(i64, When, Handler)] = &[];

const STATUS_CALLS: &[(i64, When, Handler)] = &[
    (libc::SYS_newfstatat, Is(3, NOFOLLOW), |it| it.inspect(&it.path_at(0)?, 2)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, Always, |it| it.inspect(&it.path(0)?, 1)),
];

fn on_first(caller: &Caller<'_>) -> Outcome {
    caller.on_process(caller.int(0))
}

fn no_attribute(caller: &Caller<'_>) -> Result<Change> {
    caller.text(1).map(Change::NoAttribute)
}

/// With no path, the descriptor itself is meant.
fn touch_at(caller: &Caller<'_>, flags: i32, times: Change) -> Outcome {
    if caller.arguments[1] == 0 {
        caller.change_open(times)
    } else {
        caller.change(&caller.path_at(0)?, flags, times)
    }
}

impl Caller<'_> {
    fn change_open(&self, change: Change) -> Outcome {
        let folder = Some(self.int(0)).filter(|number| *number >= 0).ok_or(Errno::BADF)?;
        self.change(&Named { folder, path: Default::default() }, AT_EMPTY_PATH, change)
    }
}

/// `lstat` is most of what `git status` does, so it comes only `with_status`.
pub(crate) fn delegated(with_status: bool) -> impl Iterator<Item = (i64, When)> {
    let status = STATUS_CALLS.iter().filter(move |_| with_status);
    CALLS.iter().chain(OLDER_CALLS).chain(status).map(|(call, when, _)| (*call, *when))
}

/// Whether the guard must hear of it.
pub(super) fn may_change_names(call: &libc::seccomp_notif) -> bool {
    let writes = |flags: u8| {
        broker::CONDITIONAL_OPENS.iter().any(|it| call.data.args[usize::from(flags)] as i32 & it != 0)
    };
    let number = i64::from(call.data.nr);
    number != libc::SYS_connect
        && broker::brokered().any(|(known, flags)| known == number && flags.is_none_or(writes))
}

pub(super) fn carry_out(caller: &Caller<'_>) -> Outcome {
    let (.., handler) = CALLS
        .iter()
        .chain(OLDER_CALLS)
        .chain(STATUS_CALLS)
        .find(|(call, ..)| *call == caller.call)
        .ok_or(Errno::NOSYS)?;
    handler(caller)
}
