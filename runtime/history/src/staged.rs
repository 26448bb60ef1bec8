//! Gives a file new content so that a reader, or a crash, meets the old or the new and nothing between.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use realm_core::os_path::path_of;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, XattrFlags};
use rustix::io::Errno;

/// `fill` gives the new file its content. It has the name `staged` only when it is whole, and only for an
/// instant, so a kill leaves next to no litter. Not every file system can do that.
pub fn replace(
    folder: BorrowedFd<'_>,
    name: &OsStr,
    staged: &str,
    mode: u32,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let open = |path, flags| {
        let flags = flags | OFlags::WRONLY | OFlags::CLOEXEC;
        rustix::fs::openat(folder, path, flags, Mode::from_raw_mode(mode)).map(File::from)
    };
    through(folder, name, staged, || {
        let (mut file, has_name) = match open(".", OFlags::TMPFILE) {
            Err(Errno::OPNOTSUPP) => (open(staged, OFlags::CREATE | OFlags::EXCL)?, true),
            unnamed => (unnamed?, false),
        };
        fill(&mut file)?;
        if !has_name {
            rustix::fs::linkat(CWD, path_of(&file), folder, staged, AtFlags::SYMLINK_FOLLOW)?;
        }
        Ok(())
    })
}

/// `make` makes an entry named `staged`, which then takes the place of `name`.
pub(crate) fn through(
    folder: BorrowedFd<'_>,
    name: &OsStr,
    staged: &str,
    make: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    make()
        .and_then(|()| Ok(rustix::fs::renameat(folder, staged, folder, name)?))
        .inspect_err(|_| _ = rustix::fs::unlinkat(folder, staged, AtFlags::empty()))
}

/// The owner and extended attributes (access lists among them) are kept as far as this user may set them.
pub fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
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

/// Replaces one of Realm's own files, of which there is one writer.
pub(crate) fn replace_own(path: &Path, parts: &[&[u8]], is_durable: bool) -> io::Result<()> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let folder = File::open(folder)?;
    let _ = rustix::fs::unlinkat(&folder, "staged", AtFlags::empty());
    replace(folder.as_fd(), name, "staged", 0o600, |file| {
        parts.iter().try_for_each(|part| file.write_all(part))?;
        if is_durable { file.sync_data() } else { Ok(()) }
    })?;
    if is_durable { folder.sync_all() } else { Ok(()) }
}

/// Opens one of Realm's own files, and makes it if it is missing.
pub(crate) fn private_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}
