//! Whatever `PATH` points at, with what those programs need to run.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{Source, View};
use crate::policy::environment::Environment;

/// What an installation keeps beside its `bin` folder.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];

/// Installations that keep more there: a path that tells each (Go, a JDK, Maven, conda), and its further parts.
const KITS: &[(&str, &[&str])] = &[
    ("pkg/tool", &["pkg", "src", "api", "go.env", "VERSION"]),
    ("lib/modules", &["conf", "jmods", "release"]),
    ("bin/m2.conf", &["boot", "conf/logging"]),
    ("conda-meta", &["ssl/cacert.pem", "ssl/cert.pem"]),
];

/// A linked program that is installed in a folder beneath one of these gets that whole folder.
const INSTALL_AREAS: &[&str] = &[".local/share", ".local/opt"];

impl View {
    pub(super) fn add_search_path(&mut self, env: &Environment) {
        let search_path = env.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        let mut folders: Vec<_> =
            std::env::split_paths(&search_path).filter_map(|it| self.location(it)).collect();
        folders.sort();
        folders.dedup();
        for folder in folders {
            // A folder above the workspace holds the user's other projects.
            if self.layout.workspace.starts_with(&folder) {
                continue;
            }
            self.show_programs(&folder);
            if matches!(self.mounts.get(&folder), Some(Source::Shown { .. })) {
                self.show_link_targets(&folder);
            }
        }
    }

    fn show_programs(&mut self, folder: &Path) {
        if self.reveals(folder) {
            return;
        }
        self.show(folder);
        if let Some(prefix) = folder.parent().filter(|it| folder.ends_with("bin") && *it != self.layout.home)
        {
            let kits = KITS.iter().filter(|(mark, _)| prefix.join(mark).exists());
            for name in BESIDE_BIN.iter().chain(kits.flat_map(|(_, parts)| *parts)) {
                self.show(&prefix.join(name));
            }
        }
    }

    fn show_link_targets(&mut self, folder: &Path) {
        self.probed.insert(folder.to_owned());
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let target = link.path().read_link().ok().and_then(|target| self.location(folder.join(target)));
            if let Some(target) = target.filter(|target| !self.reveals(target)) {
                self.show_linked_program(&target);
            }
        }
    }

    /// Elsewhere a program may lie among a project's private files, so it is shown alone.
    pub(super) fn show_linked_program(&mut self, program: &Path) {
        if !program.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0) {
            return;
        }
        let is_installation = |folder: &&Path| {
            let in_area = |area| folder.parent().is_some_and(|parent| parent == self.layout.home.join(area));
            folder.ends_with("node_modules") || INSTALL_AREAS.iter().any(in_area)
        };
        match (program.ancestors().filter(is_installation).last(), program.parent()) {
            (Some(installation), _) => self.show(installation),
            (None, Some(folder)) if folder.ends_with("bin") => self.show_programs(folder),
            _ => self.show(program),
        }
    }
}
