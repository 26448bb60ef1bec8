//! The lock and socket that make one process the workspace's realm.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use realm_sandbox::{Layout, system};

use crate::wire;

pub struct Claim {
    pub listener: UnixListener,
    lock: File,
    /// The workspace and the socket, with the identity that each had.
    anchors: [(PathBuf, Option<(u64, u64)>); 2],
}

impl Claim {
    /// `None` if another process holds the workspace.
    pub fn stake(layout: &Layout) -> io::Result<Option<Self>> {
        DirBuilder::new().recursive(true).mode(0o700).create(&layout.own)?;
        let mut lock = File::options().append(true).create(true).open(layout.own.join("realm.pid"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        lock.set_len(0)?;
        writeln!(lock, "{}", std::process::id())?;
        // With the lock held, a socket that is there is a dead process's.
        let listener = system::listen(&wire::socket(layout))?;
        let anchors = [layout.workspace.clone(), wire::socket(layout)].map(|path| {
            let identity = identity(&path);
            (path, identity)
        });
        Ok(Some(Self { listener, lock, anchors }))
    }

    /// False once the workspace or the state folder was deleted, moved or replaced.
    pub fn holds(&self) -> bool {
        self.anchors.iter().all(|(path, known)| identity(path) == *known)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let [_, (socket, known)] = &self.anchors;
        if identity(socket) == *known {
            let _ = std::fs::remove_file(socket);
        }
        let _ = self.lock.set_len(0).and_then(|()| self.lock.unlock());
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}
