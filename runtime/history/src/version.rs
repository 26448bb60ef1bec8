//! One state of one entry of the workspace.

use std::fmt;
use std::path::PathBuf;

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// The first half of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(pub [u8; Id::BYTES]);

impl Id {
    pub const BYTES: usize = 16;

    pub fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

/// Why an entry's content is not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LeftOut {
    Rebuildable,
    TooLarge,
    Secret,
    Unreadable,
    Excluded,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rebuildable => "it can be rebuilt",
            Self::TooLarge => "it is larger than undoMaxFileMiB",
            Self::Secret => "it is a hidden secret",
            Self::Unreadable => "it cannot be read",
            Self::Excluded => "undoExclude names it",
        })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Version {
    /// The type and the permissions, as in `st_mode`.
    pub(crate) mode: u32,
    /// For a left-out folder its birth time, or zero, since a deleted folder's number goes to the next one made.
    pub(crate) size: u64,
    /// Of a file's content or a link's target. What is left out has one that follows it through a rename.
    pub(crate) id: Id,
    pub(crate) left_out: Option<LeftOut>,
    /// It was seen while a command ran, so the sandbox may not have judged it yet.
    pub(crate) is_unjudged: bool,
    /// The file has further names, and no watch tells that those change with it.
    pub(crate) is_linked: bool,
}

impl Version {
    pub(crate) fn bare(mode: u32) -> Self {
        Self { mode, size: 0, id: Id::default(), left_out: None, is_unjudged: false, is_linked: false }
    }

    /// `number` follows the entry through a rename.
    pub(crate) fn left_out(mode: u32, number: u64, born: u64, reason: LeftOut) -> Self {
        Self { id: Id::of(&number.to_le_bytes()), size: born, left_out: Some(reason), ..Self::bare(mode) }
    }

    pub(crate) fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode)
    }

    pub(crate) fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    pub fn is_folder(&self) -> bool {
        self.kind() == FileType::Directory
    }

    /// A folder whose entries are known.
    pub(crate) fn is_covered_folder(&self) -> bool {
        self.is_folder() && self.left_out.is_none()
    }

    pub(crate) fn has_content(&self) -> bool {
        self.left_out.is_none() && matches!(self.kind(), FileType::RegularFile | FileType::Symlink)
    }

    pub(crate) fn differs_at_most_in_mode(&self, other: &Self) -> bool {
        (self.kind(), self.left_out) == (other.kind(), other.left_out) && self.is_the_same_as(other)
    }

    /// The same content, or the same left-out entry under any name.
    pub(crate) fn is_the_same_as(&self, other: &Self) -> bool {
        let is_unknown = |it: &Self| it.left_out.is_some() && it.size == 0;
        self.id == other.id && (self.size == other.size || is_unknown(self) || is_unknown(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode && self.differs_at_most_in_mode(other)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the workspace, or absolute in a linked worktree's repository.
    #[serde(with = "realm_core::os_path")]
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl Change {
    pub(crate) fn left_out(&self) -> Option<LeftOut> {
        [self.before, self.after].into_iter().flatten().find_map(|version| version.left_out)
    }

    /// The path as users are shown it.
    pub(crate) fn name(&self) -> String {
        let is_folder = self.after.or(self.before).is_some_and(|it| it.is_folder());
        format!("{}{}", self.path.display(), if is_folder { "/" } else { "" })
    }
}
