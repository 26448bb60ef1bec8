//! What checkpoints keep, and what they leave out.

use std::ffi::OsStr;
use std::os::fd::BorrowedFd;
use std::path::Path;

use rustix::fs::AtFlags;

/// Folders that a tool fills again from files that are kept.
#[rustfmt::skip]
const REBUILDABLE: &[&str] = &[
    "node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache",
    "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache",
    ".gradle", ".dart_tool", ".zig-cache", ".stack-work", "dist-newstyle",
];

/// Ordinary names, which count only beside the file of the tool that fills them.
#[rustfmt::skip]
const REBUILDABLE_BESIDE: &[(&str, &[&str])] = &[
    ("target", &["Cargo.toml", "pom.xml", "build.sbt", "project.clj"]),
    ("build", &["build.gradle", "build.gradle.kts"]),
    ("_build", &["mix.exs", "dune-project", "rebar.config"]),
    (".build", &["Package.swift"]),
    ("Pods", &["Podfile"]),
];

/// The user's policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub max_file_bytes: u64,
    /// Of past versions. The copy of the present workspace comes on top.
    pub max_bytes: u64,
    pub max_days: u64,
    /// Patterns as in a `.gitignore` at the top of the workspace.
    pub exclude: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_file_bytes: 256 << 20, max_bytes: 4 << 30, max_days: 14, exclude: Vec::new() }
    }
}

impl Settings {
    pub fn excluded(&self) -> Result<Globs, fast_glob::Error> {
        let mut set = Globs::default();
        for pattern in &self.exclude {
            let pattern = pattern.trim_end_matches('/');
            let whole = match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
                Some(anchored) => anchored.to_owned(),
                None if pattern.contains('/') => pattern.to_owned(),
                None => format!("**/{pattern}"),
            };
            // A first `!` would negate the glob.
            let whole = if whole.starts_with('!') { format!("\\{whole}") } else { whole };
            fast_glob::validate(&whole)?;
            set.0.push(whole);
        }
        Ok(set)
    }
}

#[derive(Default)]
pub struct Globs(Vec<String>);

impl Globs {
    pub fn is_match(&self, path: &Path) -> bool {
        self.0.iter().any(|glob| fast_glob::glob_match(glob, path.as_os_str().as_encoded_bytes()))
    }
}

/// What the sandbox keeps from commands. Paths are absolute.
pub trait Guarded: Send + Sync {
    /// Its content is never stored.
    fn hides(&self, path: &Path) -> bool;
    /// The host would run or obey it.
    fn protects(&self, path: &Path) -> bool;
}

pub fn is_rebuildable(parent: BorrowedFd<'_>, name: &OsStr) -> bool {
    let exists = |path: &Path| rustix::fs::statat(parent, path, AtFlags::SYMLINK_NOFOLLOW).is_ok();
    let holds = |mark: &str| exists(&Path::new(name).join(mark));
    let text = name.to_string_lossy();
    // `python -m venv .` puts its mark among a project's own files.
    let is_named_like_an_environment = text.starts_with('.') || text.to_ascii_lowercase().contains("env");
    REBUILDABLE.contains(&&*text)
        || REBUILDABLE_BESIDE
            .iter()
            .any(|(it, marks)| *it == text && marks.iter().any(|it| exists(it.as_ref())))
        || is_named_like_an_environment && (holds("pyvenv.cfg") || holds("conda-meta"))
        || holds("CACHEDIR.TAG")
}
