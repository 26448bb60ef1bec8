//! Landlock stops what mounts cannot.
//!
//! That is reopening a passed descriptor for writing through `/proc`, and, from
//! ABI 9, connecting to a socket that a host process listens on in a visible folder. Reading needs no rule,
//! because what must not be read is not there.

use std::path::Path;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope,
};

use crate::view::SOCKET_FOLDER;

pub(super) fn restrict(workspace: &Path) -> Result<Option<String>, Box<dyn std::error::Error>> {
    // ABI 1 forbids every rename between folders, so it is no use.
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let Ok(ruleset) = required.handle_access(AccessFs::from_write(ABI::V2)) else {
        return Ok(Some(
            "this kernel lacks Landlock ABI 2, which keeps passed files from being reopened".into(),
        ));
    };
    // Sockets made inside the domain need no rule, so the right to connect is given only where granted ones appear.
    let writing = AccessFs::from_write(ABI::V3);
    let mut ruleset = ruleset
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writing | AccessFs::ResolveUnix)?
        .scope(Scope::Signal)?
        .create()?;
    // Grants come later and may lie anywhere, so the rule is for the whole of the sandbox's root.
    ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new("/")?, writing))?;
    // Every open searches upwards for a rule, and this one ends the search sooner.
    ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(workspace)?, writing))?;
    ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(SOCKET_FOLDER)?, AccessFs::ResolveUnix))?;
    ruleset.restrict_self()?;
    Ok(None)
}
