//! Without namespaces `/tmp` is the host's. A claim says that an entry there is the realm's.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Layout;
use crate::guard::identity;

/// Programs load code from these, in the temp folder or in any folder above their own.
const OBEYED_NAMES: [&str; 5] =
    ["node_modules", "node-compile-cache", "package.json", "Cargo.toml", "conftest.py"];

impl Layout {
    /// Whether a program on the host could take this new entry for its own. They trust what the user owns under a
    /// name made from the user's, as tmux does `tmux-1000`, and look upwards for settings such as `.git`.
    pub(crate) fn could_pass_for_the_hosts(&self, entry: &Path) -> bool {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let (number, user) =
            (rustix::process::getuid().as_raw().to_string(), self.home.file_name().unwrap_or_default());
        let names_the_user =
            name.rsplit_once(['-', '_']).is_some_and(|(_, last)| last == number || user == last);
        let is_obeyed = name.starts_with('.') && !name.starts_with(".tmp") || OBEYED_NAMES.contains(&&*name);
        !entry.starts_with("/dev") && (names_the_user || is_obeyed)
    }

    pub(crate) fn claim(&self, entry: &Path) -> io::Result<()> {
        self.claim_of(entry).map_or(Ok(()), |claim| File::create(claim).map(drop))
    }

    pub(crate) fn is_claimed(&self, entry: &Path) -> bool {
        self.claim_of(entry).is_some_and(|claim| claim.exists())
    }

    /// It names the file itself, so an entry that the host puts in its place is not claimed.
    pub(crate) fn claim_of(&self, entry: &Path) -> Option<PathBuf> {
        let found = entry.symlink_metadata().ok()?;
        let (inode, born) = identity(&found);
        let born = born.and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
        Some(self.claims().join(format!("{:x}-{inode:x}-{:x}", found.dev(), born.as_nanos())))
    }

    /// Commands without namespaces know the realm's own folders by their real paths. This gives the view's.
    pub fn as_meant(&self, path: PathBuf) -> PathBuf {
        let places = [
            (self.own_home(), &*self.home_as_given),
            (self.temp(), "/tmp".as_ref()),
            (self.lasting_temp(), "/var/tmp".as_ref()),
        ];
        let meant = places.into_iter().find_map(|(own, at)| Some(at.join(path.strip_prefix(own).ok()?)));
        meant.unwrap_or(path)
    }
}
