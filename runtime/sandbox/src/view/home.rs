//! The realm's own home folder, and what shows through it of the real one.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::granted::short_name;
use super::{Source, View, without_dots};
use crate::policy::environment::Environment;

/// A tool's folder. Only the listed parts show, because logins are often kept beside them.
struct Tool {
    /// Moves the folder away from its default place.
    variable: Option<&'static str>,
    /// Relative to the home folder.
    default: &'static str,
    /// `""` is the whole folder.
    shown: &'static [&'static str],
    /// Shown without their credentials.
    settings: &'static [&'static str],
    /// Shown with the realm's own changes laid over them.
    caches: &'static [&'static str],
}

const PLAIN: Tool = Tool { variable: None, default: "", shown: &[], settings: &[], caches: &[] };

const fn whole(variable: &'static str, default: &'static str) -> Tool {
    parts(variable, default, &[""])
}

const fn parts(variable: &'static str, default: &'static str, shown: &'static [&'static str]) -> Tool {
    Tool { variable: Some(variable), default, shown, ..PLAIN }
}

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    Tool { settings: &["config.toml", "config"], caches: &["registry", "git"], ..parts("CARGO_HOME", ".cargo", &["bin", "env"]) },
    whole("RUSTUP_HOME", ".rustup"),
    whole("NVM_DIR", ".nvm"),
    whole("FNM_DIR", ".local/share/fnm"),
    parts("VOLTA_HOME", ".volta", &["bin", "tools"]),
    Tool { caches: &["install/cache"], ..parts("BUN_INSTALL", ".bun", &["bin", "install/global"]) },
    parts("DENO_INSTALL", ".deno", &["bin"]),
    // pyenv and rbenv rewrite their shims when a shell starts, but run without that.
    whole("PYENV_ROOT", ".pyenv"),
    whole("RBENV_ROOT", ".rbenv"),
    Tool { caches: &["pkg/mod", "pkg/sumdb"], ..parts("GOPATH", "go", &["bin"]) },
    Tool { caches: &["caches", "wrapper"], ..parts("GRADLE_USER_HOME", ".gradle", &[]) },
    parts("SDKMAN_DIR", ".sdkman", &["candidates"]),
    whole("ASDF_DATA_DIR", ".asdf"),
    whole("MISE_DATA_DIR", ".local/share/mise"),
    Tool { caches: &["pnpm"], ..parts("XDG_DATA_HOME", ".local/share", &["pipx", "uv/python", "uv/tools"]) },
    Tool {
        caches: &["pip", "uv", "pypoetry", "pnpm", "yarn", "node/corepack", "node-gyp", "deno", "go-build"],
        ..parts("XDG_CACHE_HOME", ".cache", &["ms-playwright", "puppeteer"])
    },
    Tool {
        settings: &["pip/pip.conf", "mise/config.toml", "go/env"],
        ..parts("XDG_CONFIG_HOME", ".config", &["git/attributes"])
    },
    Tool {
        shown: &[".local/bin", ".local/lib", ".local/pipx/venvs", ".tool-versions", ".terminfo"],
        settings: &[".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".pip/pip.conf", ".m2/settings.xml"],
        caches: &[".npm/_cacache", ".npm/_npx", ".yarn/berry/cache", ".yarn/berry/metadata", ".m2/repository", ".m2/wrapper"],
        ..PLAIN
    },
];

/// Variables that name one file or folder which commands need.
#[rustfmt::skip]
const POINTERS: &[&str] = &[
    "JAVA_HOME", "MAVEN_HOME", "GOROOT", "DOTNET_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "TERMINFO", "SSL_CERT_FILE",
    "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
    "NIX_SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "npm_config_cafile", "NPM_CONFIG_CAFILE",
];

/// Variables that move one cache.
const MOVED_CACHES: &[&str] = &["GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER"];

/// Many programs keep private data in these, so none is ever shown whole.
pub(super) const MIXED_FOLDERS: &[&str] =
    &[".local", ".local/share", ".local/state", ".config", ".cache", ".cargo"];

impl View {
    pub(super) fn add_home(&mut self, env: &Environment) {
        let home = self.layout.home.clone();
        self.add(&home, Source::Own(self.layout.own_home()));
        if !self.reveals(&self.layout.home_as_given) {
            self.add(self.layout.home_as_given.clone(), Source::Link(home.clone()));
        }
        for tool in TOOLS {
            let moved = tool.variable.and_then(|name| self.location(env.get(OsStr::new(name))?));
            let folder = moved.unwrap_or_else(|| home.join(tool.default));
            if tool.shown != [""] && !folder.starts_with(&home) {
                self.stand_in_for(&folder);
            }
            for part in tool.shown {
                self.show(&folder.join(part));
            }
            for file in tool.settings {
                self.show_settings(&folder.join(file));
            }
            for cache in tool.caches {
                self.show_cache(&folder.join(cache));
            }
        }
        let base = |view: &Self, name, default| {
            env.get(OsStr::new(name)).and_then(|it| view.location(it)).unwrap_or_else(|| home.join(default))
        };
        let config_home = base(self, "XDG_CONFIG_HOME", ".config");
        self.add_git_settings(&config_home);
        // Finding the workspace on another mount, pnpm would put a store into it, and uv would warn at each install.
        let store = base(self, "XDG_DATA_HOME", ".local/share").join("pnpm/store");
        self.show_with_default(&config_home.join("pnpm/rc"), "store-dir", &store.to_string_lossy());
        self.show_with_default(&config_home.join("uv/uv.toml"), "link-mode", "\"copy\"");
        for name in MOVED_CACHES {
            if let Some(folder) = env.get(OsStr::new(name)).and_then(|value| self.location(value)) {
                self.show_cache(&folder);
                if !folder.starts_with(&home) {
                    self.stand_in_for(&folder);
                }
            }
        }
        for name in POINTERS {
            if let Some(path) = env.get(OsStr::new(name)).and_then(|value| self.location(value)) {
                self.show(&path);
            }
        }
    }

    fn show_with_default(&mut self, file: &Path, key: &str, value: &str) {
        let text = self.show_settings(file).unwrap_or_default();
        let is_set = text.lines().any(|line| line.trim_start().starts_with(key));
        if !is_set && !self.reveals(file) {
            self.mounts.remove(file);
            self.add_settings(file, format!("{key}={value}\n{text}"));
        }
    }

    fn show_cache(&mut self, at: &Path) {
        if let Some((from, metadata)) = self.trusted_source(at).filter(|(_, metadata)| metadata.is_dir()) {
            let own = self.layout.own.join("caches").join(short_name(at));
            self.add(at, Source::Cache { from, own, identity: (metadata.dev(), metadata.ino()) });
        }
    }

    /// Gives a tool whose folder lies outside the home folder a writable one, without the host's logins.
    fn stand_in_for(&mut self, folder: &Path) {
        let holds_others = self.mounts.keys().any(|at| at.starts_with(folder));
        let can_be_made = folder.is_dir() || !self.reveals(folder);
        if !holds_others && can_be_made && self.resolve_on_host(folder).is_some_and(|real| real == folder) {
            self.add(folder, Source::Own(self.layout.own.join("tools").join(short_name(folder))));
        }
    }

    /// Where a path that a variable names lies in the view.
    pub(super) fn location(&self, value: impl AsRef<Path>) -> Option<PathBuf> {
        let path = without_dots(value.as_ref());
        let in_home = path.strip_prefix(&self.layout.home_as_given).map(|rest| self.layout.home.join(rest));
        Some(in_home.unwrap_or(path)).filter(|path| path.is_absolute())
    }
}
