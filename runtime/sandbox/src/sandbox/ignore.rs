//! `git add -A` would stop at a hidden file, so git is told to ignore those.

use std::ffi::OsStr;
use std::io;

use super::shown::Shown;
use crate::Layout;
use crate::guard::Guard;
use crate::policy::environment::Environment;
use crate::view::GIT_IGNORE_FILE;

#[derive(Default)]
pub(super) struct IgnoreFile {
    patterns: String,
    written: Vec<u8>,
}

impl IgnoreFile {
    pub fn gather(&mut self, guards: &[Guard]) {
        self.patterns = guards.iter().flat_map(Guard::ignore_patterns).collect();
        if !self.patterns.is_empty() {
            let own = guards.iter().map(Guard::own_ignore_patterns).collect::<Vec<_>>().join(&b'\n');
            self.patterns = format!("{}\n{}", String::from_utf8_lossy(&own), self.patterns);
        }
    }

    /// It takes the place of the user's, which may have changed.
    pub fn write(&mut self, layout: &Layout, shown: &Shown) -> io::Result<()> {
        if self.patterns.is_empty() && self.written.is_empty() {
            return Ok(());
        }
        let content = [&shown.ignored_by_user()[..], b"\n", self.patterns.as_bytes()].concat();
        if content != self.written {
            std::fs::write(layout.git_ignore(), &content)?;
            self.written = content;
        }
        Ok(())
    }

    pub fn tell_git(&self, env: &mut Environment) {
        if !self.patterns.is_empty() && !env.contains_key(OsStr::new("GIT_CONFIG_COUNT")) {
            let setting = [
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "core.excludesFile"),
                ("GIT_CONFIG_VALUE_0", GIT_IGNORE_FILE),
            ];
            env.extend(setting.map(|(name, value)| (name.into(), value.into())));
        }
    }
}
