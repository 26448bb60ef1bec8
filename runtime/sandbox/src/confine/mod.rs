//! What the supervisor gives up for itself and everything that it starts.
//!
//! All commands share one Landlock domain, so that one can signal, debug or connect to what another started.

mod delegation;
mod filesystem;
mod privileges;
mod syscalls;

use landlock::ABI;

pub(crate) use self::delegation::hand_to_deputy;
pub(crate) use self::privileges::drop_capabilities;
pub(crate) use self::syscalls::hand_to_broker;
use crate::inside::{Blueprint, Plan};
use crate::setup_error::During;
use crate::{Gap, SetupError, Step};

/// Returns the promised protection that this kernel lacks, if any.
pub(crate) fn confine(blueprint: &Blueprint) -> Result<Option<Gap>, SetupError> {
    drop_capabilities().and_then(|()| privileges::hide_memory()).during(Step::Privileges)?;
    let gap =
        filesystem::restrict(&blueprint.workspace, abi(blueprint.landlock_abi)).during(Step::Landlock)?;
    syscalls::restrict().during(Step::Seccomp)?;
    Ok(gap)
}

pub(crate) fn confine_without_namespaces(plan: &Plan, has_deputy: bool) -> Result<(), SetupError> {
    drop_capabilities().during(Step::Privileges)?;
    // The deputy must read a keeper's calls, and itself keeps commands from tracing one.
    if !has_deputy {
        privileges::hide_memory().during(Step::Privileges)?;
    }
    let abi = abi(plan.landlock_abi);
    delegation::restrict_files(abi, (!has_deputy).then_some(&plan.rules)).during(Step::Landlock)?;
    syscalls::restrict().during(Step::Seccomp)?;
    delegation::restrict_calls(abi, has_deputy).during(Step::Seccomp)
}

fn abi(number: u8) -> ABI {
    i32::from(number).into()
}
