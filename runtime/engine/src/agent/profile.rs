//! What one agent needs beyond the ordinary view. Paths are relative to the home folder.

use std::io;
use std::path::{Component, PathBuf};

use realm_core::{Code, Refusal};
use realm_sandbox::Layout;
use serde::Deserialize;

const FORMAT_VERSION: u32 = 1;

const BUILT_IN: [(&str, &str); 3] = [
    ("claude", include_str!("profiles/claude.toml")),
    ("codex", include_str!("profiles/codex.toml")),
    ("omp", include_str!("profiles/omp.toml")),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Profile {
    #[serde(skip)]
    pub name: String,
    version: Option<u32>,
    /// The names of the programs that get a built-in profile.
    programs: Vec<String>,
    /// Read-only.
    pub shown: Vec<PathBuf>,
    /// Writable. One that ends in a slash is a folder, and is made if it is missing.
    pub shared: Vec<String>,
    /// The agent changes a copy, which is made anew when the host has changed any of them.
    pub copied: Vec<PathBuf>,
    pub variables: Vec<String>,
    /// Settings whose base URLs are opened, and whose key variables pass.
    pub endpoint_files: Vec<PathBuf>,
    pub endpoint_variables: Vec<String>,
    pub providers: Vec<Provider>,
    pub plugin: Option<Plugin>,
}

/// Its hosts are opened if it names no sign of being in use, or shows one.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub hosts: Vec<String>,
    pub variables: Vec<String>,
    /// Text in one of the copied files.
    pub logins: Vec<String>,
}

/// Realm's own plugin for the agent.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plugin {
    pub folder: PathBuf,
    pub entry: PathBuf,
    pub option: String,
    /// Options that the agent does not take together with `option`, and whose values go to that instead.
    pub replaces: Vec<String>,
}

impl Profile {
    /// The user's own file comes first. A program that nobody knows gets an empty profile.
    pub fn find(layout: &Layout, chosen: Option<&str>, program: &str) -> Result<Self, Refusal> {
        let invalid = |problem: String| Refusal::new(Code::PolicyInvalid, problem);
        let built_in = BUILT_IN.into_iter().filter_map(|(name, text)| Self::parse(name, text).ok());
        let is_meant = |it: &Self| {
            chosen.map_or_else(|| it.programs.iter().any(|name| name == program), |name| name == it.name)
        };
        let built_in = built_in.into_iter().find(is_meant);
        let name = built_in.as_ref().map_or(chosen.unwrap_or(program), |it| &it.name).to_owned();
        if name.is_empty() || name.contains('/') || name.starts_with('.') && chosen.is_some() {
            return Err(invalid(format!("{name:?} is not the name of a profile")));
        }
        let path = layout.config.join("agents").join(format!("{name}.toml"));
        match crate::policy::read(&path, &layout.workspace) {
            Ok(text) => {
                Self::parse(&name, &text).map_err(|problem| invalid(format!("{}: {problem}", path.display())))
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(invalid(format!("{}: {error}", path.display())))
            }
            Err(_) if built_in.is_none() && chosen.is_some() => Err(invalid(format!(
                "there is no {path:?}, and the built-in profiles are {:?}",
                BUILT_IN.map(|it| it.0)
            ))),
            Err(_) => Ok(built_in.unwrap_or(Self { name, ..Self::default() })),
        }
    }

    fn parse(name: &str, text: &str) -> Result<Self, String> {
        let profile: Self = toml::from_str(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            format!("line {}: {}", 1 + before.iter().filter(|byte| **byte == b'\n').count(), error.message())
        })?;
        if profile.version.is_some_and(|version| version != FORMAT_VERSION) {
            return Err(format!(
                "`version` must be {FORMAT_VERSION}, the only format that this release reads"
            ));
        }
        let is_below_home = |path: &PathBuf| {
            !path.starts_with("~")
                && path.file_name().is_some()
                && path.components().all(|it| matches!(it, Component::Normal(_)))
        };
        let paths = [&profile.shown, &profile.copied, &profile.endpoint_files].into_iter().flatten().cloned();
        if let Some(path) =
            paths.chain(profile.shared.iter().map(PathBuf::from)).find(|path| !is_below_home(path))
        {
            return Err(format!(
                "{path:?} must lie below the home folder and be given from there, as \".agent/config\""
            ));
        }
        Ok(Self { name: name.into(), ..profile })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_built_in_profile_lets_the_agent_change_what_it_is_shown() {
        for (name, text) in BUILT_IN {
            let Profile { shown, shared, endpoint_files, .. } = Profile::parse(name, text).unwrap();
            assert!(!shown.iter().any(|path| shared.iter().any(|it| path.starts_with(it))), "{name}");
            assert!(endpoint_files.iter().all(|file| shown.contains(file)), "{name}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        assert!(Profile::parse("a", "\u{feff}shown = ['.a']\r\n").is_ok());
        for (text, problem) in [
            ("\nshow = []", "line 2: unknown field `show`"),
            ("shared = ['../a']", "must lie below the home folder"),
            ("shown = ['~/.a']", "must lie below the home folder"),
            ("version = 2", "`version` must be 1"),
        ] {
            let found = Profile::parse("a", text).unwrap_err();
            assert!(found.contains(problem), "{found}");
        }
    }
}
