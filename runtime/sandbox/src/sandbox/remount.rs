//! Works out how to get from the mounts that stand to those of a new view.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::View;
use crate::mounts::Mount;
use crate::view::{SOCKET_FOLDER, Source};

/// What to unmount, and what to mount. Another client's toolchains stay. A guarded folder is only ever covered,
/// since unmounting it would lift its covers for a process that is still in there.
pub(super) fn changes(mounted: &BTreeMap<PathBuf, Source>, view: &View) -> (Vec<OsString>, Vec<Mount>) {
    let (mut wanted, mut renewed) = (view.mounts().clone(), Vec::new());
    let is_new = |at: &Path| view.mounts().get(at).is_some_and(|it| mounted.get(at) != Some(it));
    for (at, source) in
        mounted.iter().filter(|(at, it)| is_granted(at, it) && !matches!(it, Source::Hidden { .. }))
    {
        let around = at.ancestors().skip(1).find(|it| view.mounts().contains_key(*it));
        let revealing = around.filter(|it| view.reveals(it) && matches!(source, Source::Granted { .. }));
        // A mount moves with the host's entry that it lies on. Mounting the folder around it again covers it anywhere.
        if revealing.is_some_and(|it| it.ancestors().any(is_new) || has_left(at, source)) {
            renewed.extend(revealing);
        } else {
            let is_folder = matches!(source, Source::Granted { is_folder: true, .. });
            let is_above_others = wanted.keys().any(|other| other.starts_with(at));
            wanted.entry(at.clone()).or_insert_with(|| view.after_revocation(at, is_folder, is_above_others));
        }
    }
    let changed: Vec<_> =
        wanted.iter().filter(|(at, source)| mounted.get(*at) != Some(source)).map(|(at, _)| at).collect();
    let replaced = changed.iter().copied().filter(|at| {
        mounted.get(*at).is_some_and(|it| !matches!(it, Source::Granted { is_folder: true, .. }))
    });
    let deleted = mounted.iter().filter(|(at, source)| {
        matches!(source, Source::Settings { .. } | Source::Cache { .. })
            && !wanted.contains_key(*at)
            && !at.exists()
    });
    let stale = replaced.chain(deleted.map(|(at, _)| at)).map(Into::into).collect();
    // A new mount covers those beneath it, so they are made again.
    renewed.extend(changed.iter().map(|at| at.as_path()));
    let fresh = wanted.iter().filter(|(at, _)| renewed.iter().any(|above| at.starts_with(above)));
    (stale, fresh.map(|(at, source)| (at.into(), source.clone())).collect())
}

pub(super) fn is_granted(at: &Path, source: &Source) -> bool {
    matches!(source, Source::Granted { .. } | Source::Device) || at.starts_with(SOCKET_FOLDER)
}

/// A file that was only saved anew has not.
fn has_left(at: &Path, source: &Source) -> bool {
    match (at.metadata(), source) {
        (Ok(found), Source::Granted { is_folder: true, identity, .. }) => {
            (found.dev(), found.ino()) != *identity
        }
        (found, _) => found.is_err(),
    }
}
