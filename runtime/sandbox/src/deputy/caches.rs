//! An overlay made of links. The realm's folder for a cache links to each entry of the host's, and a link gives way
//! to a folder of further links, or to a copy, when something at or beneath it is to change.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use crate::handle;

const STAGED: &str = ".realm-staged";

/// Returns a handle on the realm's own version of the host's entry. Commands can write in `own`, so no link there
/// is followed.
pub(super) fn copy_up(host: &Path, own: &Path, entry: &Path) -> io::Result<OwnedFd> {
    let (mut source, mut reached) = (host.to_owned(), handle::open(own)?);
    for name in entry {
        source.push(name);
        let open = || handle::open_beneath(reached.as_fd(), Path::new(name), OFlags::PATH).map(File::from);
        match open() {
            Ok(found) if !found.metadata()?.is_symlink() => {}
            Ok(_) | Err(Errno::NOENT) => replace(&reached, name, &source)?,
            Err(error) => return Err(error.into()),
        }
        reached = open()?.into();
    }
    Ok(reached)
}

/// In one step, since other commands may be reading through the link.
fn replace(folder: &OwnedFd, name: &OsStr, source: &Path) -> io::Result<()> {
    let (found, staged) = (source.symlink_metadata()?, handle::path_of(folder).join(STAGED));
    // What a crash left, if anything.
    let _ = std::fs::remove_file(&staged).or_else(|_| std::fs::remove_dir_all(&staged));
    if found.is_dir() {
        rustix::fs::mkdirat(folder, STAGED, Mode::from_raw_mode(0o755))?;
        link_entries(source, &handle::open_beneath(folder.as_fd(), Path::new(STAGED), OFlags::PATH)?)?;
    } else if found.is_file() {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let mut copy = File::from(handle::open_beneath(folder.as_fd(), Path::new(STAGED), flags)?);
        io::copy(&mut File::open(source)?, &mut copy)?;
        copy.set_permissions(found.permissions())?;
        copy.set_modified(found.modified()?)?;
    } else {
        return Err(Errno::ROFS.into());
    }
    Ok(match rustix::fs::renameat_with(folder, STAGED, folder, name, RenameFlags::EXCHANGE) {
        Err(Errno::NOENT) => rustix::fs::renameat(folder, STAGED, folder, name),
        exchanged => exchanged.and_then(|()| rustix::fs::unlinkat(folder, STAGED, AtFlags::empty())),
    }?)
}

fn link_entries(host: &Path, own: &OwnedFd) -> io::Result<()> {
    for entry in host.read_dir()?.flatten() {
        match rustix::fs::symlinkat(entry.path(), own, entry.file_name()) {
            Err(Errno::EXIST) => {}
            linked => linked?,
        }
    }
    Ok(())
}

/// The folders that the host's cache and the realm's both have, to which the host may add.
#[derive(Default)]
pub(crate) struct Mirrors(std::collections::HashMap<PathBuf, Seen>);

struct Seen {
    /// When the host's folder and the realm's were last changed.
    stamps: [(i64, i64); 2],
    subfolders: Vec<PathBuf>,
}

/// Deeper folders hold one package each, or are as many as there are files.
const MIRRORED_DEPTH: usize = 3;

impl Mirrors {
    /// Links what the host has fetched since the last time.
    pub fn refresh(&mut self, host: &Path, own: &Path) -> io::Result<()> {
        let (top, mut pending) = (handle::open(own)?, vec![PathBuf::new()]);
        while let Some(folder) = pending.pop() {
            let stamps = || {
                [host, own].map(|it| {
                    it.join(&folder).symlink_metadata().map_or((0, 0), |it| (it.mtime(), it.mtime_nsec()))
                })
            };
            let (key, before) = (own.join(&folder), stamps());
            if self.0.get(&key).is_none_or(|seen| seen.stamps != before) {
                let Ok(opened) = handle::open_beneath(top.as_fd(), &folder, OFlags::PATH | OFlags::DIRECTORY)
                else {
                    continue;
                };
                // The host may have no such folder.
                if link_entries(&host.join(&folder), &opened).is_err() {
                    continue;
                }
                let entries = handle::path_of(&opened).read_dir()?.flatten();
                let subfolders = entries
                    .filter(|it| it.file_type().is_ok_and(|it| it.is_dir()))
                    .map(|it| folder.join(it.file_name()));
                let subfolders = subfolders
                    .filter(|it| it.iter().count() <= MIRRORED_DEPTH && host.join(it).is_dir())
                    .collect();
                self.0.insert(key.clone(), Seen { stamps: before, subfolders });
            }
            pending.extend_from_slice(&self.0[&key].subfolders);
        }
        Ok(())
    }
}
