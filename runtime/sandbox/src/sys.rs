//! The system calls that have no safe wrapper. All of Realm's hand-written `unsafe` is here.
#![expect(unsafe_code, reason = "raw system calls")]

use std::ffi::{CStr, CString};
use std::io;
use std::mem::MaybeUninit;
use std::net::Ipv4Addr;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::io::Errno;
use rustix::mount::MountAttrFlags;
use rustix::process::Pid;
use rustix::thread::{UnshareFlags, futex};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// A descriptor that the runtime watches.
pub struct Watched(AsyncFd<OwnedFd>);

impl Watched {
    pub fn new(descriptor: impl Into<OwnedFd>, interest: Interest) -> io::Result<Self> {
        // SAFETY: the descriptor is owned, and this type gives no way to replace it.
        Ok(Self(unsafe { AsyncFd::register_with_interest(descriptor.into(), interest) }?))
    }
}

impl std::ops::Deref for Watched {
    type Target = AsyncFd<OwnedFd>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

fn check(result: impl Into<i64>) -> io::Result<i64> {
    let result = result.into();
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Like `fork`, with the flags of `clone`. Returns `None` in the child.
fn clone(flags: u32) -> io::Result<Option<Pid>> {
    // The kernel accepts this call from a process with one thread only, and then it does nothing.
    // SAFETY: it changes no state.
    check(unsafe { libc::unshare(libc::CLONE_VM) })
        .or_else(|error| if error.raw_os_error() == Some(libc::EINVAL) { Err(error) } else { Ok(0) })?;
    let flags = libc::c_ulong::from(flags) | libc::SIGCHLD as libc::c_ulong;
    // SAFETY: with one thread no lock is held, so the child's copy of memory is consistent.
    let pid = check(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })?;
    Ok(Pid::from_raw(pid as i32))
}

/// Runs `child` in a copy of this process that holds no descriptor but stdio and `keep`.
pub(crate) fn fork(namespaces: UnshareFlags, keep: RawFd, child: impl FnOnce()) -> io::Result<Pid> {
    fork_with(namespaces.bits(), keep, child)
}

/// Like [`fork`], but the copy is a child of this process's parent.
pub(crate) fn fork_sibling(keep: RawFd, child: impl FnOnce()) -> io::Result<Pid> {
    fork_with(libc::CLONE_PARENT as u32, keep, child)
}

fn fork_with(flags: u32, keep: RawFd, child: impl FnOnce()) -> io::Result<Pid> {
    if let Some(pid) = clone(flags)? {
        return Ok(pid);
    }
    let ended = catch_unwind(AssertUnwindSafe(|| {
        close_all_except(Some(keep));
        child();
    }));
    // SAFETY: leaving at once keeps the parent's values, whose descriptors are closed here, from being dropped.
    unsafe { libc::_exit(i32::from(ended.is_err())) }
}

/// Leaves the caller's process tree and session, and drops what was inherited from it. Call it first in `main`.
pub fn detach() -> io::Result<()> {
    close_all_except(None);
    if clone(0)?.is_some() {
        std::process::exit(0);
    }
    rustix::process::setsid()?;
    // SAFETY: default dispositions and an empty mask run none of our code. Rust needs SIGPIPE ignored.
    unsafe {
        for signal in (1..=libc::SIGRTMAX()).filter(|signal| *signal != libc::SIGPIPE) {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), null_mut());
    }
    Ok(())
}

fn close_all_except(keep: Option<RawFd>) {
    let keep = keep.unwrap_or(2).max(2) as u32;
    for (first, last) in [(3, keep - 1), (keep + 1, u32::MAX)] {
        // SAFETY: both callers are at the start of a process that never uses the values that own these.
        unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) };
    }
}

/// Whether this process was told to ignore the signal, as `nohup` does.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Survives a stray `pkill`. Unlike an ignored signal, a handler is not passed on to commands.
pub(crate) fn shrug_off_signals() {
    extern "C" fn shrug(_: libc::c_int) {}
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2] {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(signal, shrug as *const () as libc::sighandler_t) };
    }
}

/// Runs `child` in a new process that shares this one's memory, and returns once that has become another program or
/// has ended. This process must have one thread.
///
/// `vfork` does the same, but its parent would count in the machine's load for as long as the child waits.
pub(crate) fn lend_memory(stack: &mut [MaybeUninit<u128>], mut child: &mut dyn FnMut()) -> io::Result<Pid> {
    extern "C" fn enter(child: *mut libc::c_void) -> libc::c_int {
        // SAFETY: it points to the argument below, whose owner sleeps. Rust has SIGPIPE ignored, which would be inherited.
        unsafe {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            (*child.cast::<&mut dyn FnMut()>())();
        }
        1
    }
    // The kernel clears it when the child lets go of the memory.
    let is_lent = AtomicU32::new(1);
    let flags = libc::CLONE_VM | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
    let (top, child, none) = (stack.as_mut_ptr_range().end.cast(), (&raw mut child).cast(), null_mut::<()>());
    // SAFETY: the child has a stack of its own, and until it is done this process only waits, without the C library.
    let pid = check(unsafe { libc::clone(enter, top, flags, child, none, none, is_lent.as_ptr()) })?;
    while is_lent.load(Ordering::Acquire) != 0 {
        let _ = futex::wait(&is_lent, futex::Flags::empty(), 1, None);
    }
    Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidData.into())
}

/// Strings as `execve` takes them.
pub(crate) struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const libc::c_char>,
}

impl Strings {
    pub fn new(strings: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let _owned = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { pointers: _owned.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]).collect(), _owned })
    }
}

/// Returns only if it fails.
pub(crate) fn execute(program: &CStr, argv: &Strings, env: &Strings) -> io::Error {
    // SAFETY: both lists end in a null pointer, and own what they point to.
    unsafe { libc::execve(program.as_ptr(), argv.pointers.as_ptr(), env.pointers.as_ptr()) };
    io::Error::last_os_error()
}

pub(crate) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: the hazard is unsharing the descriptor table, which is masked out.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// Adds flags to a detached tree of mounts, and cuts it off from mounts that the host makes later.
pub(crate) fn restrict_tree(tree: BorrowedFd<'_>, flags: MountAttrFlags) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: flags.bits().into(),
        attr_clr: 0,
        propagation: libc::MS_PRIVATE,
        userns_fd: 0,
    };
    let at = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    let size = size_of_val(&attributes);
    // SAFETY: both pointers are valid for the call, and the size is the structure's own.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree.as_raw_fd(), c"".as_ptr(), at, &attributes, size)
    })
    .map(drop)
}

/// `socket` is any socket of the network that is meant.
pub(crate) fn raise_loopback(socket: BorrowedFd<'_>) -> io::Result<()> {
    configure_interface(
        socket,
        libc::SIOCSIFFLAGS,
        "lo",
        InterfaceSetting { ifru_flags: libc::IFF_UP as libc::c_short },
    )
}

/// Each address needs a number of its own.
pub(crate) fn add_loopback_address(
    socket: BorrowedFd<'_>,
    number: usize,
    address: Ipv4Addr,
) -> io::Result<()> {
    for (request, address) in [(libc::SIOCSIFADDR, address), (libc::SIOCSIFNETMASK, Ipv4Addr::BROADCAST)] {
        let mut ifru_addr = libc::sockaddr { sa_family: libc::AF_INET as _, sa_data: [0; 14] };
        ifru_addr.sa_data[2..6].copy_from_slice(&address.octets().map(|octet| octet as libc::c_char));
        configure_interface(socket, request, &format!("lo:{number}"), InterfaceSetting { ifru_addr })?;
    }
    Ok(())
}

type InterfaceSetting = libc::__c_anonymous_ifr_ifru;

fn configure_interface(
    socket: BorrowedFd<'_>,
    request: libc::c_ulong,
    name: &str,
    ifr_ifru: InterfaceSetting,
) -> io::Result<()> {
    let ifr_name =
        std::array::from_fn(|index| name.as_bytes().get(index).map_or(0, |byte| *byte as libc::c_char));
    // SAFETY: the argument is the structure that these requests read.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), request as _, &mut libc::ifreq { ifr_name, ifr_ifru }) })
        .map(drop)
}

/// Installs a filter whose calls wait for an answer on the returned descriptor.
pub(crate) fn install_listening_filter(program: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut().cast() };
    // Once a call is being looked at, only a fatal signal interrupts it.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: both filter types are the kernel's structure, which it only reads; the result is a new descriptor.
    unsafe {
        Ok(OwnedFd::from_raw_fd(check(libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        ))? as RawFd))
    }
}

/// From Linux 6.6 a call and its answer can skip the scheduler.
pub(crate) fn wake_on_same_core(listener: BorrowedFd<'_>) {
    const SYNC_WAKE_UP: libc::c_ulong = 1;
    // SAFETY: the argument is a number.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

/// `None` once no process has the filter.
pub(crate) fn next_notification(listener: BorrowedFd<'_>) -> Option<libc::seccomp_notif> {
    use rustix::event::{PollFd, PollFlags};
    loop {
        // SAFETY: the kernel wants the structure zeroed, which is a valid value, and fills it.
        let (result, call) = unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            (libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call), call)
        };
        if result == 0 {
            return Some(call);
        }
        // Otherwise the caller was interrupted, or this thread was.
        let mut state = [PollFd::new(&listener, PollFlags::IN)];
        if rustix::event::poll(&mut state, None).is_ok() && state[0].revents().contains(PollFlags::HUP) {
            return None;
        }
    }
}

/// With no result, the kernel runs the call. Answering a call whose thread has died does nothing.
pub(crate) fn answer_notification(listener: BorrowedFd<'_>, id: u64, result: Option<Result<i64, Errno>>) {
    let flags = if result.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    let error = result.and_then(Result::err).map_or(0, |error| -error.raw_os_error());
    // SAFETY: the argument is the structure that this request reads.
    unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &mut libc::seccomp_notif_resp { id, val: result.and_then(Result::ok).unwrap_or(0), error, flags },
        )
    };
}

pub(crate) fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: only the buffer is written; the other address is never used in this process.
    check(unsafe { libc::process_vm_readv(thread as libc::pid_t, &local, 1, &remote, 1, 0) } as i64)
        .map(|read| read as usize)
}

/// Gives the caller a copy of the descriptor, as its call's result.
pub(crate) fn answer_with_descriptor(
    listener: BorrowedFd<'_>,
    id: u64,
    file: BorrowedFd<'_>,
    closes_on_exec: bool,
) -> io::Result<()> {
    let addition = libc::seccomp_notif_addfd {
        id,
        flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
        srcfd: file.as_raw_fd() as u32,
        newfd: 0,
        newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
    };
    // SAFETY: the argument is the structure that this request reads.
    check(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &addition) }).map(drop)
}

/// Whether the call still waits for its answer.
pub(crate) fn is_notification_live(listener: BorrowedFd<'_>, id: u64) -> bool {
    // SAFETY: the argument is the number that this request reads.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
}

/// The bytes that `fstat` gives.
pub(crate) fn raw_status(file: BorrowedFd<'_>) -> io::Result<Vec<u8>> {
    let mut status = vec![0u8; size_of::<libc::stat>()];
    // SAFETY: the buffer has the size of the structure that the kernel fills.
    check(unsafe { libc::syscall(libc::SYS_fstat, file.as_raw_fd(), status.as_mut_ptr()) }).map(|_| status)
}

/// 0 where there is no Landlock.
pub(crate) fn landlock_abi() -> u8 {
    const VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads nothing and makes nothing.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) }
        .try_into()
        .unwrap_or(0)
}

/// Where io_uring is open, the kernel gets as far as complaining of the missing argument.
pub(crate) fn has_io_uring() -> bool {
    // SAFETY: the null pointer makes the call fail.
    check(unsafe { libc::syscall(libc::SYS_io_uring_setup, 1, 0usize) })
        .is_err_and(|it| it.raw_os_error() == Some(libc::EFAULT))
}
