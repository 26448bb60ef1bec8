//! What the user is told of a sandbox's tier and gaps.

use std::collections::BTreeSet;

use realm_sandbox::{Gap, Layout, Strength, Tier};

use crate::policy;

/// These hold on every such host, so they need no accepting, as a [`Gap`] does.
const WITHOUT_NAMESPACES: &str = "; it has no namespaces, and runs on Landlock and seccomp, so /tmp is the host's, hidden \
    files and host processes can be detected, host programs can reach commands' servers, and there is no UDP \
    or System V memory";

/// Why the realm is degraded, if any gap is not accepted.
pub fn unaccepted(layout: &Layout, strength: &Strength) -> Option<String> {
    let accepted = if strength.gaps.is_empty() { BTreeSet::new() } else { policy::accepted_gaps(layout) };
    let open: Vec<_> = strength.gaps.difference(&accepted).map(Gap::to_string).collect();
    let names: Vec<_> = strength.gaps.union(&accepted).map(|gap| gap.name()).collect();
    let path = policy::path(layout);
    (!open.is_empty()).then(|| {
        format!(
            "this host leaves gaps: {}; to accept them, put `acceptGaps = {names:?}` in {path:?}",
            open.join(", ")
        )
    })
}

/// What goes after a status's reason, unless the sandbox is at its full strength.
pub fn footnote(layout: &Layout, strength: &Strength) -> String {
    let mut text = String::new();
    if strength.tier != Tier::Namespaces {
        text += WITHOUT_NAMESPACES;
    }
    let accepted: Vec<_> =
        strength.gaps.intersection(&policy::accepted_gaps(layout)).map(Gap::to_string).collect();
    if !accepted.is_empty() {
        text += &format!("; accepted gaps: {}", accepted.join(", "));
    }
    text
}
