//! The realm's own home folder, and what shows through it of the real one.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{Source, View};
use crate::environment::Environment;

/// A tool's folder. Only the listed parts show, because logins are often kept beside them.
struct Tool {
    /// Moves the folder away from its default place.
    variable: Option<&'static str>,
    /// Relative to the home folder.
    default: &'static str,
    /// `""` is the whole folder.
    shown: &'static [&'static str],
    settings: &'static [&'static str],
}

const fn whole(variable: Option<&'static str>, default: &'static str) -> Tool {
    Tool { variable, default, shown: &[""], settings: &[] }
}

const fn parts(
    variable: Option<&'static str>,
    default: &'static str,
    shown: &'static [&'static str],
) -> Tool {
    Tool { variable, default, shown, settings: &[] }
}

const TOOLS: &[Tool] = &[
    // Cargo unpacks into `registry/src` and `git/checkouts`, so those are the realm's own.
    Tool {
        variable: Some("CARGO_HOME"),
        default: ".cargo",
        shown: &["bin", "env", "registry/index", "registry/cache", "git/db"],
        settings: &["config.toml", "config"],
    },
    whole(Some("RUSTUP_HOME"), ".rustup"),
    whole(Some("NVM_DIR"), ".nvm"),
    whole(Some("FNM_DIR"), ".local/share/fnm"),
    parts(Some("VOLTA_HOME"), ".volta", &["bin", "tools"]),
    parts(Some("BUN_INSTALL"), ".bun", &["bin", "install/global"]),
    parts(Some("DENO_INSTALL"), ".deno", &["bin"]),
    // pyenv and rbenv rewrite their shims when a shell starts, but run without that.
    whole(Some("PYENV_ROOT"), ".pyenv"),
    whole(Some("RBENV_ROOT"), ".rbenv"),
    parts(None, ".local", &["bin", "lib", "pipx/venvs", "share/pipx", "share/uv/python", "share/uv/tools"]),
    parts(Some("GOPATH"), "go", &["bin", "pkg/mod/cache/download"]),
    parts(Some("SDKMAN_DIR"), ".sdkman", &["candidates"]),
    whole(Some("ASDF_DATA_DIR"), ".asdf"),
    whole(Some("MISE_DATA_DIR"), ".local/share/mise"),
    parts(None, ".cache", &["ms-playwright"]),
    Tool {
        variable: None,
        default: "",
        shown: &[
            ".tool-versions",
            ".config/git/ignore",
            ".config/git/attributes",
            ".gitignore_global",
            ".terminfo",
        ],
        settings: &[
            ".gitconfig",
            ".config/git/config",
            ".npmrc",
            ".config/pip/pip.conf",
            ".config/mise/config.toml",
        ],
    },
];

/// Variables that name one file or folder which commands need.
#[rustfmt::skip]
const POINTERS: &[&str] = &[
    "JAVA_HOME", "MAVEN_HOME", "GOROOT", "DOTNET_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "TERMINFO", "SSL_CERT_FILE",
    "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
];

/// Many programs keep private data in these, so none is ever shown whole.
pub(super) const MIXED_FOLDERS: &[&str] =
    &[".local", ".local/share", ".local/state", ".config", ".cache", ".cargo"];

impl View {
    pub(super) fn add_home(&mut self, env: &Environment) {
        let home = self.layout.home.clone();
        self.add(&home, Source::Own(self.layout.own.join("home")));
        if !self.reveals(&self.layout.home_as_given) {
            self.add(self.layout.home_as_given.clone(), Source::Link(home.clone()));
        }
        for tool in TOOLS {
            let moved =
                tool.variable.and_then(|name| Some((name, self.location(env.get(OsStr::new(name))?)?)));
            let folder = moved.as_ref().map_or_else(|| home.join(tool.default), |(_, folder)| folder.clone());
            if let Some((name, _)) = moved.filter(|_| tool.shown != [""] && !folder.starts_with(&home)) {
                self.stand_in_for(&folder, name);
            }
            for part in tool.shown {
                self.show(&folder.join(part));
            }
            for file in tool.settings {
                self.show_settings(&folder.join(file));
            }
        }
        for name in POINTERS {
            if let Some(path) = env.get(OsStr::new(name)).and_then(|value| self.location(value)) {
                self.show(&path);
            }
        }
    }

    /// Gives a tool whose folder lies outside the home folder a writable one, without the host's logins.
    fn stand_in_for(&mut self, folder: &Path, name: &str) {
        if self.trusted_source(folder).is_some_and(|(real, _)| real == folder) {
            self.add(folder, Source::Own(self.layout.own.join("tools").join(name)));
        }
    }

    /// Where a path that a variable names lies in the view.
    pub(super) fn location(&self, value: impl AsRef<Path>) -> Option<PathBuf> {
        let mut path = PathBuf::new();
        for name in value.as_ref() {
            if name == ".." {
                path.pop();
            } else {
                path.push(name);
            }
        }
        let in_home = path.strip_prefix(&self.layout.home_as_given).map(|rest| self.layout.home.join(rest));
        Some(in_home.unwrap_or(path)).filter(|path| path.is_absolute())
    }
}
