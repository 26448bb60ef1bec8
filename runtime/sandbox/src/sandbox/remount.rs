//! Works out how to get from the mounts that stand to those of a new view.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::View;
use crate::mounts::Mount;
use crate::view::{SOCKET_FOLDER, Source};

/// What to unmount, and what to mount. Another client's toolchains stay. A guarded folder is only ever covered,
/// since unmounting it would lift its covers for a process that is still in there.
pub(super) fn changes(mounted: &BTreeMap<PathBuf, Source>, view: &View) -> (Vec<OsString>, Vec<Mount>) {
    let (mut wanted, mut stale) = (view.mounts().clone(), Vec::new());
    let is_new = |at: &Path| view.mounts().get(at).is_some_and(|it| mounted.get(at) != Some(it));
    let is_revoked = |(at, source): &(&PathBuf, &Source)| {
        is_granted(at, source) && !matches!(source, Source::Hidden { .. }) && !view.mounts().contains_key(*at)
    };
    for (at, source) in mounted.iter().filter(is_revoked) {
        let is_revealed = view.reveals(at) && !at.starts_with(SOCKET_FOLDER);
        if is_revealed && !at.exists() {
            // It lay on the host's entry, and went with that.
            stale.push(at.into());
        } else if !(is_revealed && at.ancestors().any(is_new)) {
            let is_folder = matches!(source, Source::Granted { is_folder: true, .. });
            let is_above_others = wanted.keys().any(|other| other.starts_with(at));
            wanted.insert(at.clone(), view.after_revocation(at, is_folder, is_above_others));
        }
    }
    let changed: Vec<_> =
        wanted.iter().filter(|(at, source)| mounted.get(*at) != Some(source)).map(|(at, _)| at).collect();
    let replaced = changed.iter().filter(|at| {
        mounted.get(**at).is_some_and(|it| !matches!(it, Source::Granted { is_folder: true, .. }))
    });
    stale.extend(replaced.map(Into::into));
    // A new mount covers those beneath it, so they are made again.
    let fresh = wanted.iter().filter(|(at, _)| changed.iter().any(|above| at.starts_with(above)));
    (stale, fresh.map(|(at, source)| (at.into(), source.clone())).collect())
}

pub(super) fn is_granted(at: &Path, source: &Source) -> bool {
    matches!(source, Source::Granted { .. } | Source::Device) || at.starts_with(SOCKET_FOLDER)
}
