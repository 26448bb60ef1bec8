//! Landlock: a second fence behind the mounts.
//!
//! It also stops what mounts cannot: reopening a passed descriptor for writing through `/proc`, and, from
//! ABI 9, connecting to a socket that a host process listens on in a visible folder. Reading needs no rule,
//! because what must not be read is not there.

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope,
};

use crate::mounts::Mount;
use crate::view::Source;

pub(super) fn restrict(mounts: &[Mount]) -> Result<Option<String>, Box<dyn std::error::Error>> {
    // ABI 1 forbids every rename between folders, so it is no use.
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let Ok(ruleset) = required.handle_access(AccessFs::from_write(ABI::V2)) else {
        return Ok(Some("this kernel lacks Landlock ABI 2, the second fence behind the mounts".into()));
    };
    // Sockets made inside the domain need no rule, so the right to connect is handled and never granted.
    let writing = AccessFs::from_write(ABI::V3);
    let mut ruleset = ruleset
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writing | AccessFs::ResolveUnix)?
        .scope(Scope::Signal)?
        .create()?;
    for (at, source) in mounts {
        let rights = match source {
            Source::Workspace(_) | Source::Own(_) | Source::SharedMemory => writing,
            Source::Device | Source::Terminals | Source::Processes => {
                AccessFs::WriteFile | AccessFs::Truncate
            }
            _ => continue,
        };
        ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(at)?, rights))?;
    }
    ruleset.restrict_self()?;
    Ok(None)
}
