//! The state folder of one running agent's sandbox.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use realm_core::{Grant, Kind};
use realm_sandbox::{Extras, Layout, resolve_existing};

use super::profile::Profile;

pub struct Quarters {
    pub layout: Layout,
    /// The agent's sandbox holds a copy, and so keeps the folder until its last process is gone.
    pub lock: File,
}

impl Quarters {
    /// The first that no running agent has. Its name is the workspace's, which gives it the workspace's grants.
    pub fn take(ordinary: &Layout, profile: &Profile) -> io::Result<Self> {
        for number in 1.. {
            let folder = ordinary.agents().join(format!("{}-{number}", profile.name));
            let own = folder.join(ordinary.own.file_name().unwrap_or_default());
            DirBuilder::new().recursive(true).mode(0o700).create(&own)?;
            let lock = File::open(&own)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => {}
                locked => {
                    return Ok(locked.map(|()| Self { layout: Layout { own, ..ordinary.clone() }, lock })?);
                }
            }
        }
        Err(io::ErrorKind::ResourceBusy.into())
    }

    pub fn furnish(&self, profile: &Profile, mut extras: Extras) -> io::Result<()> {
        let layout = &self.layout;
        extras.shown.extend(profile.shown.iter().map(|path| layout.home.join(path)));
        for entry in &profile.shared {
            let path = layout.home.join(entry.trim_end_matches('/'));
            if entry.ends_with('/') {
                DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            }
            let real = resolve_existing(&path);
            extras.grants.extend(Grant::of_path(Kind::Write, &real));
            extras.links.extend((real != path).then_some((path, real)));
        }
        self.copy(&profile.copied)?;
        extras.save(layout)
    }

    fn copy(&self, entries: &[PathBuf]) -> io::Result<()> {
        let stamp =
            |entry| self.layout.home.join(entry).metadata().ok().map(|it| (it.len(), it.modified().ok()));
        let (path, stamps) =
            (self.layout.own.join("copied"), format!("{:?}", entries.iter().map(stamp).collect::<Vec<_>>()));
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&stamps) {
            entries.iter().try_for_each(|entry| self.layout.copy_into_home(entry))?;
            std::fs::write(path, stamps)?;
        }
        Ok(())
    }
}
