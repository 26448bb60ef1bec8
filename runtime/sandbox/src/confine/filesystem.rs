//! Landlock stops what mounts cannot.
//!
//! That is reopening a passed descriptor for writing through `/proc`, and, from
//! ABI 9, connecting to a socket that a host process listens on in a visible folder. Reading needs no rule,
//! because what must not be read is not there.

use std::path::Path;

use landlock::{ABI, Access, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};

use crate::Gap;
use crate::view::SOCKET_FOLDER;

pub(super) fn restrict(workspace: &Path, abi: ABI) -> Result<Option<Gap>, Box<dyn std::error::Error>> {
    // ABI 1 forbids every rename between folders, so it is no use.
    if abi < ABI::V2 {
        return Ok(Some(Gap::Landlock));
    }
    // Sockets made inside the domain need no rule, so the right to connect is given only where granted ones appear.
    let writing = AccessFs::from_write(abi.min(ABI::V3));
    let connecting = AccessFs::from_all(abi) & AccessFs::ResolveUnix;
    let mut ruleset = Ruleset::default().handle_access(writing | connecting)?;
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    let mut ruleset = ruleset.create()?;
    // Grants come later and may lie anywhere, so the rule is for the whole of the sandbox's root.
    ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new("/")?, writing))?;
    // Every open searches upwards for a rule, and this one ends the search sooner.
    ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(workspace)?, writing))?;
    if !connecting.is_empty() {
        ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(SOCKET_FOLDER)?, connecting))?;
    }
    ruleset.restrict_self()?;
    Ok(None)
}
