//! Gives the file at a place new content, all at once and durably.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use realm_history::staged;
use realm_sandbox::{Place, path_of};
use rustix::io::Errno;

pub fn atomically(place: &mut Place, content: &[u8]) -> io::Result<()> {
    let old = place.metadata().map(|_| place.open()).transpose()?;
    if let Some(old) = &old {
        // A rename would replace a folder's namesake or a read-only file without asking, which a command cannot.
        File::options().write(true).open(path_of(old))?;
    }
    let name = place.path.file_name().ok_or(Errno::ISDIR)?.to_owned();
    let staged = format!(".realm-{:016x}", RandomState::new().hash_one(&name));
    staged::replace(
        place.make_parent()?,
        &name,
        &staged,
        if old.is_some() { 0o600 } else { 0o666 },
        |file| {
            file.write_all(content)?;
            old.map_or(Ok(()), |old| staged::copy_attributes(&old, file))?;
            file.sync_all()
        },
    )?;
    place.sync_parent()
}
