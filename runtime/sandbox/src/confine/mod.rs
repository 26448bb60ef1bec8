//! What the supervisor gives up for itself and everything that it starts.
//!
//! All commands share one Landlock domain, so that one can signal, debug or connect to what another started.

mod filesystem;
mod privileges;
mod syscalls;

use std::path::Path;

pub(crate) use self::syscalls::hand_to_broker;
use crate::setup_error::During;
use crate::{SetupError, Step};

/// Returns the promised protection that this kernel lacks, if any.
pub(crate) fn confine(workspace: &Path) -> Result<Option<String>, SetupError> {
    privileges::drop_all().during(Step::Privileges)?;
    let gap = filesystem::restrict(workspace).during(Step::Landlock)?;
    syscalls::restrict().during(Step::Seccomp)?;
    Ok(gap)
}
