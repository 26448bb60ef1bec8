//! Seccomp: the system calls that reach past namespaces, or only widen the kernel's attack surface.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::{broker, sys};

/// `open_tree_attr`, which the libc crate does not name yet. It has one number on every architecture.
const SYS_OPEN_TREE_ATTR: i64 = 467;

#[rustfmt::skip]
const REFUSED: &[i64] = &[
    // The session keyring is the host's.
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
    // The mounts are the path policy.
    libc::SYS_mount, libc::SYS_umount2, libc::SYS_pivot_root, libc::SYS_open_tree, SYS_OPEN_TREE_ATTR,
    libc::SYS_move_mount, libc::SYS_fsopen, libc::SYS_fspick, libc::SYS_mount_setattr, libc::SYS_setns,
    libc::SYS_open_by_handle_at,
    // Rarely needed, often exploited, or telling of the host.
    libc::SYS_bpf, libc::SYS_userfaultfd, libc::SYS_perf_event_open, libc::SYS_syslog, libc::SYS_kexec_load,
    libc::SYS_init_module, libc::SYS_finit_module,
];

/// A filter cannot see these calls' arguments. Told that they do not exist, programs use the older ones.
const ABSENT: &[i64] = &[libc::SYS_clone3, libc::SYS_io_uring_setup];

/// Other families, such as vsock, are not bound to a network namespace.
const SOCKET_FAMILIES: &[i32] = &[libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

/// Both type into a terminal.
const REFUSED_IOCTLS: [i32; 2] = [libc::TIOCSTI as _, libc::TIOCLINUX as _];

pub(super) type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// x32 reaches the same calls under numbers with this bit set, and seccompiler does not look for that.
const OTHER_NUMBERING: u32 = 1 << 30;

pub(super) fn restrict() -> Result<(), seccompiler::Error> {
    let makes_user_namespace = rule(&[has_flag(0, libc::CLONE_NEWUSER)])?;
    let other_family: Vec<_> = SOCKET_FAMILIES.iter().map(|family| (0, SeccompCmpOp::Ne, *family)).collect();
    let types = REFUSED_IOCTLS.map(|request| rule(&[(1, SeccompCmpOp::Eq, request)]));

    let mut refused = always(REFUSED);
    refused.insert(libc::SYS_clone, vec![makes_user_namespace.clone()]);
    refused.insert(libc::SYS_unshare, vec![makes_user_namespace]);
    refused.insert(libc::SYS_socket, vec![rule(&other_family)?]);
    refused.insert(libc::SYS_socketpair, vec![rule(&other_family)?]);
    refused.insert(libc::SYS_ioctl, types.into_iter().collect::<Result<_, _>>()?);
    answer(refused, libc::EPERM, None)?;
    answer(always(ABSENT), libc::ENOSYS, Some(OTHER_NUMBERING))
}

/// Returns the descriptor on which the brokered calls arrive.
pub(crate) fn hand_to_broker() -> Result<OwnedFd, Box<dyn std::error::Error>> {
    let mut rules = Rules::new();
    for (call, flags) in broker::brokered() {
        let conditions = flags
            .into_iter()
            .flat_map(|index| broker::CONDITIONAL_OPENS.map(|flag| rule(&[has_flag(index, flag)])));
        rules.insert(call, conditions.collect::<Result<_, _>>()?);
    }
    listen_to(rules)
}

/// The position of an argument, and how it compares with a value.
type Condition = (u8, SeccompCmpOp, i32);

fn has_flag(index: u8, flag: i32) -> Condition {
    (index, SeccompCmpOp::MaskedEq(flag as u64), flag)
}

/// Holds if all of its conditions do.
pub(super) fn rule(conditions: &[Condition]) -> Result<SeccompRule, seccompiler::BackendError> {
    let condition = |(index, operator, value): &Condition| {
        SeccompCondition::new(*index, SeccompCmpArgLen::Dword, operator.clone(), (*value as u32).into())
    };
    SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)
}

pub(super) fn always(calls: &[i64]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// Has the kernel answer these calls with an error, and as missing those whose number is `absent_from` or more.
pub(super) fn answer(rules: Rules, error: i32, absent_from: Option<u32>) -> Result<(), seccompiler::Error> {
    let mut program = compile(rules, SeccompAction::Errno(error as u32))?;
    program.splice(0..0, absent_from.into_iter().flat_map(absent_from_number));
    seccompiler::apply_filter(&program)
}

pub(super) fn listen_to(rules: Rules) -> Result<OwnedFd, Box<dyn std::error::Error>> {
    // seccompiler has no action that notifies, so another stands in for it.
    let mut program = compile(rules, SeccompAction::Log)?;
    let returns = program.iter_mut().filter(|it| u32::from(it.code) == libc::BPF_RET | libc::BPF_K);
    returns.filter(|it| it.k == libc::SECCOMP_RET_LOG).for_each(|it| it.k = libc::SECCOMP_RET_USER_NOTIF);
    Ok(sys::install_listening_filter(&program)?)
}

fn compile(rules: Rules, action: SeccompAction) -> Result<BpfProgram, seccompiler::BackendError> {
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?.try_into()
}

fn absent_from_number(first: u32) -> [seccompiler::sock_filter; 3] {
    let instruction = |code: u32, k, jf| seccompiler::sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, first, 1),
        instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
    ]
}
