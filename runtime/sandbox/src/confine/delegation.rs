//! What takes the place of namespaces: Landlock takes away all writing, and seccomp sends the rest to the deputy.

use std::error::Error;
use std::ffi::OsString;
use std::os::fd::OwnedFd;

use landlock::{
    ABI, Access, AccessFs, AccessNet, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};

use super::syscalls::{Rules, always, answer, listen_to, rule};
use crate::deputy::calls::{When, delegated};

/// `mseal`. Later calls, such as `setxattrat`, could change files in ways that nobody here knows of.
const LAST_KNOWN_CALL: u32 = 462;
const SO_PASSPIDFD: i32 = 76;
const SO_PEERPIDFD: i32 = 77;

/// System V objects and message queues are the whole host's.
#[rustfmt::skip]
const ABSENT: &[i64] = &[
    libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop,
    libc::SYS_semctl, libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl, libc::SYS_mq_open,
    libc::SYS_mq_unlink, libc::SYS_fanotify_init, libc::SYS_io_uring_enter,
    libc::SYS_migrate_pages, libc::SYS_move_pages,
];

/// `FIOSETOWN` and `SIOCSPGRP` aim signals. The others change a file through a descriptor that only reads it:
/// `FS_IOC_SETFLAGS`, `FS_IOC_SETVERSION`, its ext4 twin, `FS_IOC_FSSETXATTR`, `FS_IOC_ENABLE_VERITY` and
/// `FS_IOC_SET_ENCRYPTION_POLICY`.
const REFUSED_IOCTLS: [u32; 8] =
    [0x8901, 0x8902, 0x4008_6602, 0x4008_7602, 0x4008_6604, 0x401c_5820, 0x4080_6685, 0x800c_6613];
/// Btrfs makes and deletes subvolumes by requests of this type, and shares it with the cloning of files.
const BTRFS_REQUESTS: u32 = 0x9400;
const F_SETOWN_EX: i32 = 15;

/// Returns the descriptor on which the calls arrive.
pub(crate) fn hand_to_deputy(with_status: bool) -> Result<OwnedFd, Box<dyn Error>> {
    let mut rules = Rules::new();
    for (call, when) in delegated(with_status) {
        let condition = match when {
            When::Always => None,
            When::Without(index, bits) => Some((index, MaskedEq(bits as u64), 0)),
            When::Is(index, value) => Some((index, Eq, value)),
            When::IsNot(index, value) => Some((index, Ne, value)),
        };
        rules.insert(call, condition.map(|it| rule(&[it])).into_iter().collect::<Result<_, _>>()?);
    }
    listen_to(rules)
}

pub(super) fn restrict_calls(abi: ABI, has_deputy: bool) -> Result<(), Box<dyn Error>> {
    let fast_open = |index| rule(&[(index, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)]);
    let option = |name| rule(&[(1, Eq, libc::SOL_SOCKET), (2, Eq, name)]);
    let mut ioctls: Vec<_> =
        REFUSED_IOCTLS.iter().map(|it| rule(&[(1, Eq, *it as i32)])).collect::<Result<_, _>>()?;
    let cloning = [libc::FICLONE, libc::FICLONERANGE].map(|it| (1, Ne, it as i32));
    ioctls.push(rule(&[&[(1, MaskedEq(0xff00), BTRFS_REQUESTS as i32)][..], &cloning].concat())?);
    let mut sockets = vec![rule(&[(0, Eq, libc::AF_NETLINK), (2, Ne, libc::NETLINK_ROUTE)])?];
    // From ABI 9 Landlock keeps a Unix socket from the host's. Before, only the deputy can.
    let mut pairs = vec![rule(&[(0, Ne, libc::AF_UNIX)])?];
    if abi < ABI::V9 {
        // `SOCK_RAW` gives a datagram socket too.
        pairs.push(rule(&[(1, MaskedEq(libc::SOCK_DGRAM as u64), libc::SOCK_DGRAM)])?);
    }
    let mut refused = Rules::new();
    if !has_deputy {
        let unix = (abi >= ABI::V9).then_some((0, Ne, libc::AF_UNIX));
        sockets.push(rule(&[(0, Ne, libc::AF_NETLINK)].into_iter().chain(unix).collect::<Vec<_>>())?);
        if abi < ABI::V3 {
            refused.insert(libc::SYS_truncate, Vec::new());
            let truncates =
                |index| rule(&[(index, MaskedEq((libc::O_TRUNC | libc::O_ACCMODE) as u64), libc::O_TRUNC)]);
            refused.insert(libc::SYS_openat, vec![truncates(2)?]);
            #[cfg(target_arch = "x86_64")]
            refused.insert(libc::SYS_open, vec![truncates(1)?]);
        }
    }
    refused.extend([
        (libc::SYS_socket, sockets),
        (libc::SYS_socketpair, pairs),
        (libc::SYS_ioctl, ioctls),
        (libc::SYS_fcntl, vec![rule(&[(1, Eq, F_SETOWN_EX)])?]),
        // These connect without `connect`.
        (libc::SYS_sendto, vec![fast_open(3)?]),
        (libc::SYS_sendmsg, vec![fast_open(2)?]),
        (libc::SYS_sendmmsg, vec![fast_open(3)?]),
        // These give a handle on a host process, by which it could be signalled.
        (libc::SYS_getsockopt, vec![option(SO_PEERPIDFD)?]),
        (libc::SYS_setsockopt, vec![option(SO_PASSPIDFD)?]),
    ]);
    answer(refused, libc::EPERM, None)?;
    if has_deputy {
        // The deputy could no longer read the calls of a program that hides its memory.
        answer([(libc::SYS_prctl, vec![rule(&[(0, Eq, libc::PR_SET_DUMPABLE)])?])].into(), 0, None)?;
    }
    // `openat2` keeps its flags where a filter cannot look.
    let absent = [ABSENT, if has_deputy { &[] } else { &[libc::SYS_openat2] }].concat();
    Ok(answer(always(&absent), libc::ENOSYS, Some(LAST_KNOWN_CALL + 1))?)
}

/// `rules` are the tops of the view's areas, each with whether it is writable.
pub(super) fn restrict_files(abi: ABI, rules: Option<&[(OsString, bool)]>) -> Result<(), Box<dyn Error>> {
    if abi == ABI::Unsupported {
        return Ok(());
    }
    let (all, reading) = (AccessFs::from_all(abi), AccessFs::from_read(abi));
    let mut ruleset = Ruleset::default().handle_access(all)?;
    if abi >= ABI::V4 {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    // With a deputy, the kernel itself opens only programs, wherever a later grant may show them, and the far end of
    // a terminal whose near end the command holds.
    let with_deputy = [("/".into(), false), ("/dev/pts".into(), true)];
    let mut ruleset = ruleset.create()?;
    for (path, is_writable) in rules.unwrap_or(&with_deputy) {
        let Ok(top) = PathFd::new(path) else { continue };
        let rights = if *is_writable { all & !AccessFs::ResolveUnix } else { reading };
        let is_folder = std::path::Path::new(path).is_dir();
        ruleset = ruleset.add_rule(PathBeneath::new(
            top,
            if is_folder { rights } else { rights & AccessFs::from_file(abi) },
        ))?;
    }
    Ok(ruleset.restrict_self().map(drop)?)
}
