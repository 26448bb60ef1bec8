//! The `list` tool.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use realm_core::{Entry, EntryKind, Kind, ListArgs, ListReply, Refusal};
use rustix::fs::{AtFlags, FileType, RawDir};

use super::Files;

const MAX_ENTRIES: usize = 10_000;

impl Files<'_> {
    /// Goes level by level, so that one deep folder cannot crowd out its neighbours.
    pub fn list(&self, args: &ListArgs) -> Result<ListReply, Refusal> {
        let top = PathBuf::from(args.path.as_deref().unwrap_or("."));
        let depth = args.depth.map_or(1, u32::from);
        let mut reply = ListReply { entries: Vec::new(), truncated: false };
        let mut folders = VecDeque::from([(top, 1)]);
        while let Some((folder, level)) = folders.pop_front().filter(|_| !reply.truncated) {
            let (shown_as, mut names) = match self.names_in(&folder) {
                Ok(found) => found,
                Err(refusal) if level == 1 => return Err(self.explain(Kind::Read, &folder, refusal)),
                // A folder that may not be entered is still listed itself.
                Err(_) => continue,
            };
            let room = MAX_ENTRIES - reply.entries.len();
            reply.truncated = names.len() > room;
            names.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
            let prefix = shown_as.join("").to_string_lossy().into_owned();
            for (name, kind) in names.into_iter().take(room) {
                reply.entries.push(Entry { path: [&prefix, &*name.to_string_lossy()].concat(), kind });
                if kind == EntryKind::Dir && level < depth {
                    folders.push_back((shown_as.join(name), level + 1));
                }
            }
        }
        reply.entries.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(reply)
    }

    fn names_in(&self, folder: &Path) -> Result<(PathBuf, Vec<(OsString, EntryKind)>), Refusal> {
        let place = self.resolve(folder)?;
        let names =
            place.open().and_then(|file| read_names(&file)).map_err(|error| Refusal::io(folder, &error))?;
        Ok((place.path.strip_prefix(&self.layout.workspace).unwrap_or(&place.path).to_owned(), names))
    }
}

fn read_names(folder: &std::fs::File) -> io::Result<Vec<(OsString, EntryKind)>> {
    let mut buffer = Vec::with_capacity(64 << 10);
    let mut entries = RawDir::new(folder, buffer.spare_capacity_mut());
    let mut names = Vec::new();
    while let Some(entry) = entries.next().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        let file_type = match entry.file_type() {
            // Some file systems do not say.
            FileType::Unknown => {
                FileType::from_raw_mode(rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode)
            }
            known => known,
        };
        let kind = match file_type {
            FileType::RegularFile => EntryKind::File,
            FileType::Directory => EntryKind::Dir,
            FileType::Symlink => EntryKind::Symlink,
            _ => EntryKind::Other,
        };
        if name != "." && name != ".." {
            names.push((name.to_owned(), kind));
        }
    }
    Ok(names)
}
