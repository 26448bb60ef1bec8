//! One writer for a file at a time, across all sessions.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use realm_core::{Code, Refusal};
use realm_sandbox::Layout;
use sha2::{Digest, Sha256};

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Lock(File);

/// The lock lives outside the workspace, where a command can neither hold it nor see it. Paths share 256 lock
/// files, so none ever needs removing.
pub fn acquire(layout: &Layout, path: &Path) -> Result<Lock, Refusal> {
    let folder = layout.state.join("locks");
    let lock_path = folder.join(hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..1]));
    let failed = |error| Refusal::io(&lock_path, &error);
    let file = std::fs::create_dir_all(&folder)
        .and_then(|()| File::options().append(true).create(true).open(&lock_path));
    let (file, started) = (file.map_err(failed)?, Instant::now());
    while started.elapsed() < PATIENCE {
        match file.try_lock() {
            Ok(()) => return Ok(Lock(file)),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
    Err(Refusal::new(Code::LockConflict, format!("another call is still writing {path:?}")))
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
