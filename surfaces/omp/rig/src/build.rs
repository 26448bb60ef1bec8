//! Builds the plugin and installs OMP, once for each test program.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub struct Built {
    /// The plugin's package, as `npm run build` leaves it.
    pub plugin: PathBuf,
    pub realm: PathBuf,
    pub bun: PathBuf,
    /// OMP's package.
    pub omp: PathBuf,
    pub(crate) first_process: PathBuf,
}

/// Optimised if the caller is.
pub static BUILT: LazyLock<Built> = LazyLock::new(|| {
    let installing = std::thread::spawn(|| crate::npm::install("surfaces/omp/rig/npm").join("node_modules"));
    let build = |what| succeed(Command::new(env!("CARGO")).current_dir(repository()).arg("build").args(what));
    if cfg!(debug_assertions) {
        // This selection has the features of `cargo test`, so that no dependency is built again.
        build(&["--workspace", "--lib", "--bins", "--examples"][..]);
    } else {
        // The binary by itself, as users get it.
        build(&["--release", "-p", "realm-omp", "-p", "realm-omp-rig"]);
        build(&["--release", "-p", "realm-cli"]);
    }
    let binaries = binaries();
    let plugin = scratch().join(binaries.file_name().unwrap()).join("omp-realm");
    std::fs::create_dir_all(&plugin).unwrap();
    let lock = File::open(&plugin).unwrap();
    lock.lock().unwrap();
    succeed(Command::new(repository().join("surfaces/omp/scripts/assemble")).args([&binaries, &plugin]));

    let modules = installing.join().unwrap();
    Built {
        plugin,
        realm: binaries.join("realm"),
        bun: modules.join("@oven/bun-linux-x64/bin/bun"),
        omp: modules.join("@oh-my-pi/pi-coding-agent"),
        first_process: binaries.join("realm-omp-rig"),
    }
});

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).unwrap()
}

/// Test and benchmark programs lie in `TARGET/PROFILE/deps`.
fn binaries() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}

pub(crate) fn scratch() -> PathBuf {
    binaries().with_file_name("tmp")
}

/// Returns the program's standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout.into()
}
