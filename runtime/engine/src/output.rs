//! The folder that holds long output and the logs of jobs.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use realm_sandbox::{Layout, OUTPUT_FOLDER};

/// The most that is kept of one stream.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
/// Past either limit, the oldest files go.
const MAX_FOLDER_BYTES: u64 = 4 << 30;
const MAX_FILES: usize = 1000;
/// A file this new may still be in use.
const GRACE: Duration = Duration::from_secs(600);

/// A new file, and its path as commands and `read` see it.
pub fn create(layout: &Layout, name: &str) -> io::Result<(File, String)> {
    let folder = layout.output();
    prune(&folder)?;
    Ok((File::create_new(folder.join(name))?, format!("{OUTPUT_FOLDER}/{name}")))
}

fn prune(folder: &Path) -> io::Result<()> {
    let describe = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = folder.read_dir()?.flatten().filter_map(describe).collect();
    files.sort();
    let mut total = 0;
    for (newer, (modified, bytes, path)) in files.into_iter().rev().enumerate() {
        total += bytes;
        if (newer >= MAX_FILES || total > MAX_FOLDER_BYTES) && modified + GRACE < SystemTime::now() {
            // Another session may have been quicker.
            let _ = std::fs::remove_file(path);
        }
    }
    Ok(())
}
