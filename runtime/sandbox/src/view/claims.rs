//! Without namespaces `/tmp` is the host's. A claim says that an entry there is the realm's.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Layout;
use crate::guard::identity;

impl Layout {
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
