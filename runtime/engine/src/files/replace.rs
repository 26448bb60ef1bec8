//! Gives the file at a place new content, all at once and durably.

use std::fs::{File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;

use realm_history::staged;
use realm_sandbox::{Place, path_of};
use rustix::io::Errno;

/// `basis` is the file that the content was made from. If that has changed since, the error is `STALE`.
pub fn atomically(place: &mut Place, content: &[u8], basis: Option<Metadata>) -> io::Result<()> {
    let old = place.metadata().map(|_| place.open()).transpose()?;
    if let Some(old) = &old {
        // A rename would replace a folder's namesake or a read-only file without asking, which a command cannot.
        File::options().write(true).open(path_of(old))?;
    }
    let name = place.path.file_name().ok_or(Errno::ISDIR)?.to_owned();
    let staged = format!(".realm-{:016x}", RandomState::new().hash_one(&name));
    let folder = place.make_parent()?;
    staged::replace(folder, &name, &staged, if old.is_some() { 0o600 } else { 0o666 }, |file| {
        file.write_all(content)?;
        old.map_or(Ok(()), |old| staged::copy_attributes(&old, file))?;
        file.sync_all()?;
        // As late as can be, since an editor takes no lock.
        let stamp = |it: Metadata| (it.ino(), it.len(), it.modified().ok());
        let present = || path_of(&folder).join(&name).symlink_metadata().ok().map(stamp);
        if basis.is_none_or(|it| Some(stamp(it)) == present()) { Ok(()) } else { Err(Errno::STALE.into()) }
    })?;
    place.sync_parent()
}
