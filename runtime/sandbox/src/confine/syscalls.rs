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
const REFUSED_IOCTLS: [u64; 2] = [libc::TIOCSTI as _, libc::TIOCLINUX as _];

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

pub(super) fn restrict() -> Result<(), seccompiler::Error> {
    let condition =
        |index, operator, value| SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value);
    let new_user = libc::CLONE_NEWUSER as u64;
    let makes_user_namespace =
        SeccompRule::new(vec![condition(0, SeccompCmpOp::MaskedEq(new_user), new_user)?])?;
    let other_family = SOCKET_FAMILIES.iter().map(|family| condition(0, SeccompCmpOp::Ne, *family as u64));
    let types =
        REFUSED_IOCTLS.map(|request| SeccompRule::new(vec![condition(1, SeccompCmpOp::Eq, request)?]));

    let always = |calls: &[i64]| calls.iter().map(|call| (*call, Vec::new())).collect::<Rules>();
    let mut refused = always(REFUSED);
    refused.insert(libc::SYS_clone, vec![makes_user_namespace.clone()]);
    refused.insert(libc::SYS_unshare, vec![makes_user_namespace]);
    refused.insert(libc::SYS_socket, vec![SeccompRule::new(other_family.collect::<Result<_, _>>()?)?]);
    refused.insert(libc::SYS_ioctl, types.into_iter().collect::<Result<_, _>>()?);

    seccompiler::apply_filter(&compile(refused, SeccompAction::Errno(libc::EPERM as u32))?)?;
    let mut absent = compile(always(ABSENT), SeccompAction::Errno(libc::ENOSYS as u32))?;
    absent.splice(0..0, other_numbering_is_absent());
    seccompiler::apply_filter(&absent)
}

/// Returns the descriptor on which the brokered calls arrive.
pub(crate) fn hand_to_broker() -> Result<OwnedFd, Box<dyn std::error::Error>> {
    let has_flag = |index, flag: i32| {
        SeccompRule::new(vec![SeccompCondition::new(
            index,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::MaskedEq(flag as u64),
            flag as u64,
        )?])
    };
    let mut rules = Rules::new();
    for (call, flags) in broker::brokered() {
        let conditions =
            flags.into_iter().flat_map(|index| broker::CONDITIONAL_OPENS.map(|flag| has_flag(index, flag)));
        rules.insert(call, conditions.collect::<Result<_, _>>()?);
    }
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

/// x32 reaches the same calls under numbers with bit 30 set, and seccompiler does not look for that.
fn other_numbering_is_absent() -> [seccompiler::sock_filter; 3] {
    let instruction = |code: u32, k, jf| seccompiler::sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1 << 30, 1),
        instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
    ]
}
