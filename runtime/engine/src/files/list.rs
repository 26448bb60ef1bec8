//! The `list` tool.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use realm_core::{Entry, EntryKind, Kind, ListArgs, ListReply, Refusal};
use realm_sandbox::system;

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
        let names = place
            .open()
            .and_then(|file| system::names_in(&file))
            .map_err(|error| Refusal::io(folder, &error))?;
        Ok((place.path.strip_prefix(&self.layout.workspace).unwrap_or(&place.path).to_owned(), names))
    }
}
