//! Installs an npm package of this repository, as its lock file pins it, into the target folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::build::{repository, scratch};

/// `source` is relative to the repository. Does nothing if the installed copy is of the same files.
pub fn install(source: &str) -> PathBuf {
    let installed = scratch().join(source.replace('/', "-"));
    fs::create_dir_all(&installed).unwrap();
    let lock = File::open(&installed).unwrap();
    lock.lock().unwrap();

    let entries = fs::read_dir(repository().join(source)).unwrap();
    let files: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    let copy_of = |file: &Path| installed.join(file.file_name().unwrap());
    let done = installed.join("done");
    if done.exists() && files.iter().all(|file| fs::read(file).ok() == fs::read(copy_of(file)).ok()) {
        return installed;
    }

    for entry in fs::read_dir(&installed).unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            fs::remove_file(entry.path()).unwrap();
        }
    }
    for file in &files {
        fs::copy(file, copy_of(file)).unwrap();
    }
    for args in [["ci", "--ignore-scripts", "--no-audit"], ["run", "build", "--if-present"]] {
        let npm = Command::new("npm").args(args).current_dir(&installed).output();
        let npm = npm.expect("npm did not start: install Node.js 20 or later, with npm");
        let said = String::from_utf8_lossy(&npm.stdout) + String::from_utf8_lossy(&npm.stderr);
        assert!(npm.status.success(), "npm {args:?} failed for {source}:\n{said}");
    }
    File::create(done).unwrap();
    installed
}
