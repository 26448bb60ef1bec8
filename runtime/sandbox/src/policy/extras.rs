//! What an agent's sandbox has beyond the ordinary view. It lies in that sandbox's own state folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, OFlags};
use serde::{Deserialize, Serialize};

use super::grants::Grant;
use crate::mounts::point;
use crate::{Layout, handle};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Extras {
    pub grants: BTreeSet<Grant>,
    /// Read-only, wherever their links lead.
    pub shown: Vec<PathBuf>,
    /// Places that lead to a granted path.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Shown with its installation.
    pub program: Option<PathBuf>,
}

impl Extras {
    /// The name holds the format's version.
    fn path(layout: &Layout) -> PathBuf {
        layout.own.join("extras-1.json")
    }

    /// `None` for a workspace's ordinary sandbox.
    pub(crate) fn load(layout: &Layout) -> io::Result<Option<Self>> {
        let is_agents = layout.own.starts_with(layout.agents());
        is_agents.then(|| Ok(serde_json::from_slice(&std::fs::read(Self::path(layout))?)?)).transpose()
    }

    pub fn save(&self, layout: &Layout) -> io::Result<()> {
        std::fs::write(Self::path(layout), serde_json::to_vec(self)?)
    }
}

impl Layout {
    /// Makes the entry of the sandbox's own home folder a copy of the real one's, or as missing as that. Commands
    /// have written there, so no link is followed.
    pub fn copy_into_home(&self, entry: &Path) -> io::Result<()> {
        std::fs::create_dir_all(self.own_home())?;
        let inner = Path::new("/").join(entry);
        let (folder, name) = point::make_parent(handle::open(self.own_home())?.as_fd(), &inner)?;
        // If it stays, the copy fails and says so.
        let _ = rustix::fs::unlinkat(&folder, name, AtFlags::empty());
        let Ok(mut original) = File::open(self.home.join(entry)) else { return Ok(()) };
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        io::copy(&mut original, &mut File::from(handle::open_beneath(folder.as_fd(), name.as_ref(), flags)?))
            .map(drop)
    }
}
