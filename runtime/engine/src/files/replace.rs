//! Gives a file new content so that a reader, or a crash, meets the old or the new and nothing between.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::{MetadataExt, fchown};

use realm_sandbox::{Place, path_of};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, XattrFlags};
use rustix::io::Errno;

pub fn atomically(place: &mut Place, content: &[u8]) -> io::Result<()> {
    let old = place.metadata().map(|_| place.open()).transpose()?;
    if let Some(old) = &old {
        // A rename would replace a folder's namesake or a read-only file without asking, which a command cannot.
        File::options().write(true).open(path_of(old))?;
    }
    let name = place.path.file_name().ok_or(Errno::ISDIR)?.to_owned();
    let folder = place.make_parent()?;
    let staged = format!(".realm-{:016x}", RandomState::new().hash_one(&name));
    stage(folder, &staged, content, old.as_ref())
        .and_then(|()| Ok(rustix::fs::renameat(folder, &staged, folder, &name)?))
        .inspect_err(|_| _ = rustix::fs::unlinkat(folder, &staged, AtFlags::empty()))?;
    place.sync_parent()
}

/// The file gets a name only when it is whole, so a kill leaves no litter. Not every file system can do that.
fn stage(folder: BorrowedFd<'_>, name: &str, content: &[u8], old: Option<&File>) -> io::Result<()> {
    let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
    let open = |path, flags| {
        rustix::fs::openat(folder, path, flags | OFlags::WRONLY | OFlags::CLOEXEC, mode).map(File::from)
    };
    let (mut file, has_name) = match open(".", OFlags::TMPFILE) {
        Err(Errno::OPNOTSUPP) => (open(name, OFlags::CREATE | OFlags::EXCL)?, true),
        unnamed => (unnamed?, false),
    };
    file.write_all(content)?;
    old.map_or(Ok(()), |old| copy_attributes(old, &file))?;
    file.sync_all()?;
    if !has_name {
        rustix::fs::linkat(CWD, path_of(&file), folder, name, AtFlags::SYMLINK_FOLLOW)?;
    }
    Ok(())
}

/// The owner and extended attributes (access lists among them) are kept as far as this user may set them.
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    let _ = fchown(new, Some(metadata.uid()), Some(metadata.gid()))
        .or_else(|_| fchown(new, None, Some(metadata.gid())));
    let (mut names, mut value) = ([0; 4096], [0; 4096]);
    let length = rustix::fs::flistxattr(old, &mut names[..]).unwrap_or(0);
    // File capabilities were granted to the old content.
    for name in names[..length]
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty() && *name != b"security.capability")
    {
        let _ = rustix::fs::fgetxattr(old, name, &mut value[..])
            .and_then(|length| rustix::fs::fsetxattr(new, name, &value[..length], XattrFlags::empty()));
    }
    new.set_permissions(metadata.permissions())
}
