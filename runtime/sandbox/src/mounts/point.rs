//! Makes mount points. They may lie in folders that commands can write, so no link is followed.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

pub(crate) fn make_parent<'a>(root: BorrowedFd<'_>, at: &'a Path) -> io::Result<(OwnedFd, &'a OsStr)> {
    let (parent, name) = at.parent().zip(at.file_name()).ok_or(Errno::INVAL)?;
    let folder = parent
        .iter()
        .skip(1)
        .try_fold(root.try_clone_to_owned()?, |above, name| make(above.as_fd(), name, true))?;
    Ok((folder, name))
}

/// Opens the entry, making it if it is missing, and first moving aside one of the wrong kind. A file is
/// mounted over a link itself.
pub(super) fn make(parent: BorrowedFd<'_>, name: &OsStr, is_folder: bool) -> io::Result<OwnedFd> {
    let open =
        || rustix::fs::openat(parent, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
    let fits = |found: &OwnedFd| {
        let kind = rustix::fs::fstat(found).map(|stat| FileType::from_raw_mode(stat.st_mode));
        kind.is_ok_and(|kind| kind.is_dir() == is_folder)
    };
    match open() {
        Ok(found) if fits(&found) => return Ok(found),
        Ok(_) => move_aside(parent, name)?,
        Err(Errno::NOENT) => {}
        Err(error) => return Err(error.into()),
    }
    if is_folder {
        rustix::fs::mkdirat(parent, name, Mode::from_raw_mode(0o755))?;
    } else {
        rustix::fs::mknodat(parent, name, FileType::RegularFile, Mode::from_raw_mode(0o644), 0)?;
    }
    Ok(Some(open()?).filter(fits).ok_or(Errno::AGAIN)?)
}

pub(crate) fn make_link(parent: BorrowedFd<'_>, name: &OsStr, target: &Path) -> io::Result<()> {
    match rustix::fs::readlinkat(parent, name, Vec::new()) {
        Ok(found) if found.as_bytes() == target.as_os_str().as_encoded_bytes() => return Ok(()),
        Err(Errno::NOENT) => {}
        _ => move_aside(parent, name)?,
    }
    Ok(rustix::fs::symlinkat(target, parent, name)?)
}

fn move_aside(parent: BorrowedFd<'_>, name: &OsStr) -> io::Result<()> {
    let mut aside = name.to_owned();
    aside.push(format!(
        ".displaced-{}",
        rustix::fs::statat(parent, name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW)?.st_ino
    ));
    Ok(rustix::fs::renameat(parent, name, parent, aside)?)
}
