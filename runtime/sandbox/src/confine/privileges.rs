//! Capabilities, and access to the supervisor's own memory.

use rustix::io::Errno;
use rustix::process::DumpableBehavior;
use rustix::thread::{CapabilitySet, CapabilitySets};

/// Root expects to write a workspace that another user owns and to unpack archives with their owners.
const KEPT_BY_ROOT: CapabilitySet =
    CapabilitySet::DAC_OVERRIDE.union(CapabilitySet::FOWNER).union(CapabilitySet::CHOWN);

/// Of this thread.
pub(crate) fn drop_capabilities() -> rustix::io::Result<()> {
    let kept = if rustix::process::getuid().is_root() { KEPT_BY_ROOT } else { CapabilitySet::empty() };
    let kept = kept & rustix::thread::capabilities(None)?.permitted;
    for capability in
        (0..64).map(|bit| CapabilitySet::from_bits_retain(1 << bit)).filter(|it| !kept.contains(*it))
    {
        match rustix::thread::remove_capability_from_bounding_set(capability) {
            // Past the last one that this kernel knows.
            Err(Errno::INVAL) => break,
            // Outside a namespace only root may. With no new privileges, the set no longer matters.
            Err(Errno::PERM) => break,
            dropped => dropped?,
        }
    }
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    rustix::thread::set_capabilities(None, sets)?;
    rustix::thread::set_no_new_privs(true)
}

/// Commands run as the same user, and could otherwise trace the supervisor or take a keeper's socket.
pub(super) fn hide_memory() -> rustix::io::Result<()> {
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
}
