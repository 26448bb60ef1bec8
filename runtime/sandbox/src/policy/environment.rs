//! The variables that reach a command: an allow-list, kept as data.

use std::collections::BTreeMap;
use std::ffi::OsString;

use realm_core::secrets;

pub type Environment = BTreeMap<OsString, OsString>;

/// On its way up to a granted repository, git would otherwise stop at the workspace's mount.
pub const GIT_CROSSES_MOUNTS: &str = "GIT_DISCOVERY_ACROSS_FILESYSTEM";

/// A name that ends in `*` stands for every name that begins so.
#[rustfmt::skip]
const PASSED: &[&str] = &[
    // Who and where the user is.
    "HOME", "USER", "LOGNAME", "SHELL", "PATH", "TZ", "LANG", "LANGUAGE", "LC_*",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
    // How output looks.
    "TERM", "TERMINFO", "COLORTERM", "COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE",
    "PAGER", "GIT_PAGER", "LESS", "EDITOR", "VISUAL", "GIT_EDITOR", "CI",
    // Commit identity.
    "GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_TERMINAL_PROMPT", "EMAIL",
    // Certificates.
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO", "PIP_CERT", "NIX_SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "npm_config_cafile", "NPM_CONFIG_CAFILE",
    "UV_NATIVE_TLS",
    // C and C++.
    "CC", "CXX", "AR", "LD", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH",
    "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CMAKE_*", "MAKEFLAGS", "SOURCE_DATE_EPOCH",
    // Rust.
    "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTUP_AUTO_INSTALL", "RUSTFLAGS", "RUSTDOCFLAGS", "RUST_*",
    "CARGO_BUILD_JOBS", "CARGO_INCREMENTAL", "CARGO_NET_OFFLINE", "CARGO_PROFILE_*", "CARGO_TERM_*",
    "CARGO_REGISTRIES_*",
    // JavaScript.
    "NODE_ENV", "NODE_OPTIONS", "NODE_PATH", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "PNPM_HOME", "BUN_INSTALL",
    "DENO_INSTALL", "npm_config_registry", "NPM_CONFIG_REGISTRY", "npm_config_update_notifier",
    "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "YARN_CACHE_FOLDER", "BUN_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY",
    // Python.
    "PYTHON*", "VIRTUAL_ENV", "PYENV_ROOT", "PYENV_VERSION", "CONDA_PREFIX", "PIP_INDEX_URL", "PIP_FIND_LINKS",
    "PIP_DISABLE_PIP_VERSION_CHECK", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST",
    "UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_CACHE_DIR", "UV_CACHE_DIR",
    // Others.
    "GRADLE_USER_HOME", "GOROOT", "GOPATH", "GOFLAGS", "GOPROXY", "GOTOOLCHAIN", "GOOS", "GOARCH", "CGO_*", "JAVA_HOME", "MAVEN_HOME",
    "SDKMAN_DIR", "RBENV_ROOT", "RBENV_VERSION", "ASDF_DATA_DIR", "MISE_DATA_DIR", "DOTNET_ROOT",
    "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOMODCACHE", "MAVEN_OPTS",
];

/// What passes of the launcher's variables. A URL loses its login, so that a private registry is not silently
/// replaced by the public one. A variable with any other credential stays out.
pub fn passed(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Environment {
    let is_listed = |(name, _): &(OsString, OsString)| {
        let name = name.to_string_lossy();
        let matches =
            |entry: &&str| entry.strip_suffix('*').map_or(name == **entry, |start| name.starts_with(start));
        PASSED.iter().any(matches) && !secrets::is_secret_name(&name)
    };
    let without_credentials = |(name, value): (OsString, OsString)| {
        let text = value.to_string_lossy();
        if !secrets::holds_secret(&text) {
            return Some((name, value));
        }
        let masked = secrets::mask_around_urls(&text);
        (!masked.contains(secrets::MASK)).then(|| (name, masked.into()))
    };
    variables.into_iter().filter(is_listed).filter_map(without_credentials).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_variables_without_credentials_pass() {
        let variables = [
            ("PATH", "/bin"),
            ("LC_TIME", "C"),
            ("DATABASE_URL", "postgres://db"),
            ("SSH_AUTH_SOCK", "/tmp/agent"),
            ("RUST_API_TOKEN", "x"),
            ("MAVEN_OPTS", "-Dpassword=pw"),
            ("PIP_INDEX_URL", "https://me:pw@example.test/simple"),
        ];
        let passed = passed(variables.map(|(name, value)| (name.into(), value.into())));
        assert_eq!(passed.keys().collect::<Vec<_>>(), ["LC_TIME", "PATH", "PIP_INDEX_URL"]);
        assert_eq!(passed[&OsString::from("PIP_INDEX_URL")], "https://example.test/simple");
    }
}
