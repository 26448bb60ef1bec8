//! Without mounts the realm's own home folder stays where it is. Links in it stand for what would be mounted, and
//! variables are pointed at it.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::areas::{SHARED_FOLDERS, linked};
pub(crate) use super::caches::Mirrors;
use crate::mounts::point;
use crate::policy::environment::Environment;
use crate::view::Source;
use crate::{Layout, handle};

type Mounts = BTreeMap<PathBuf, Source>;

pub(crate) fn make_links(mounts: &Mounts) -> io::Result<()> {
    for (at, source) in mounts {
        if let Source::Cache { own, .. } = source {
            std::fs::create_dir_all(linked(own))?;
        }
        let enclosing = at.ancestors().skip(1).find_map(|above| Some((above, mounts.get(above)?)));
        if let Some((above, Source::Own(folder))) = enclosing
            && !SHARED_FOLDERS.map(Path::new).contains(&above)
            && let Ok(rest) = at.strip_prefix(above)
        {
            let (inner, top) = (Path::new("/").join(rest), handle::open(folder)?);
            let (parent, name) = point::make_parent(top.as_fd(), &inner)?;
            point::make_link(parent.as_fd(), name, &real_place(at, source))?;
        }
    }
    Ok(())
}

pub(crate) fn refresh_caches(mounts: &Mounts, mirrors: &mut Mirrors) {
    for source in mounts.values() {
        if let Source::Cache { from, own, .. } = source {
            // A cache that a command has broken only misses.
            let _ = mirrors.refresh(from, &linked(own));
        }
    }
}

/// Points each variable that names a place of the realm's own at where that really is.
pub(crate) fn redirect(layout: &Layout, mounts: &Mounts, env: &mut Environment) {
    for (_, value) in env.iter_mut().filter(|(name, _)| *name != "PATH") {
        let path = Path::new(value)
            .strip_prefix(&layout.home_as_given)
            .map_or_else(|_| PathBuf::from(&value), |rest| layout.home.join(rest));
        let found = path.ancestors().find_map(|at| Some((at, mounts.get(at)?, path.strip_prefix(at).ok()?)));
        if let Some((at, source @ (Source::Own(_) | Source::Cache { .. } | Source::Shown { .. }), rest)) =
            found
            && !SHARED_FOLDERS.map(Path::new).contains(&at)
            && (!matches!(source, Source::Shown { .. }) || at.starts_with("/run"))
        {
            *value = real_place(at, source).iter().chain(rest).collect::<PathBuf>().into();
        }
    }
    for name in ["TMPDIR", "TMUX_TMPDIR"] {
        env.entry(name.into()).or_insert_with(|| layout.lasting_temp().into());
    }
}

/// What file tools write to `/tmp` lands in the realm's own folder. Commands find it through a link in the host's.
/// Older entries have their links, or are from a time with namespaces.
pub(crate) fn show_temp_files(layout: &Layout, since: SystemTime) {
    for entry in layout.temp().read_dir().into_iter().flatten().flatten() {
        let link = Path::new("/tmp").join(entry.file_name());
        if entry.metadata().and_then(|it| it.modified()).is_ok_and(|at| at < since)
            || layout.could_pass_for_the_hosts(&link)
        {
            continue;
        }
        // A name that is taken stays as it is.
        let _ = std::os::unix::fs::symlink(entry.path(), &link).and_then(|()| layout.claim(&link));
    }
}

fn real_place(at: &Path, source: &Source) -> PathBuf {
    match source {
        Source::Own(folder) | Source::Shown { from: folder, .. } | Source::Settings { copy: folder, .. } => {
            folder.clone()
        }
        Source::Cache { own, .. } => linked(own),
        Source::Link(target) => target.clone(),
        _ => at.to_owned(),
    }
}
