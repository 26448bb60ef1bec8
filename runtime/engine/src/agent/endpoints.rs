//! Which hosts and variables an agent needs for its model.

use std::collections::BTreeSet;

use realm_sandbox::destination::Destination;

use super::profile::Profile;
use crate::session::Context;

#[derive(Default)]
pub struct Endpoints {
    pub hosts: BTreeSet<String>,
    pub variables: BTreeSet<String>,
}

impl Endpoints {
    pub fn of(profile: &Profile, context: &Context) -> Self {
        let layout = &context.layout;
        // What lies in the workspace is the agent's to write, and opens nothing.
        let read = |file| {
            let path =
                layout.home.join(file).canonicalize().ok().filter(|it| !it.starts_with(&layout.workspace))?;
            std::fs::read(path).ok()
        };
        let mut found = Self::default();
        found.variables.extend(profile.variables.iter().chain(&profile.endpoint_variables).cloned());
        for url in profile.endpoint_variables.iter().filter_map(|name| context.variable(name)) {
            found.add_host(&url.to_string_lossy());
        }
        for text in profile.endpoint_files.iter().filter_map(read) {
            found.add_settings(&realm_core::encoding::decode(&text));
        }
        let copied: Vec<_> = profile.copied.iter().filter_map(read).collect();
        for provider in &profile.providers {
            let has_key = provider.variables.iter().any(|name| context.variable(name).is_some());
            let has_login = |login: &String| {
                copied.iter().any(|file| memchr::memmem::find(file, login.as_bytes()).is_some())
            };
            if has_key
                || provider.logins.iter().any(has_login)
                || provider.variables.is_empty() && provider.logins.is_empty()
            {
                for host in &provider.hosts {
                    found.add_host(&if host.contains(':') { host.clone() } else { format!("{host}:443") });
                }
                found.variables.extend(provider.variables.iter().cloned());
            }
        }
        found
    }

    /// YAML, JSON and TOML all put a value after its key, on the same line.
    fn add_settings(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let words = line.split(|it: char| it.is_whitespace() || "\"',={}".contains(it));
            let words: Vec<_> =
                words.map(|word| word.trim_matches(':')).filter(|word| !word.is_empty()).collect();
            for [key, value] in words.array_windows() {
                match key.to_ascii_lowercase().replace('_', "").as_str() {
                    key if key.ends_with("baseurl") => self.add_host(value),
                    "apikey" | "envkey" => drop(self.variables.insert((*value).into())),
                    _ => {}
                }
            }
        }
    }

    fn add_host(&mut self, url: &str) {
        self.hosts
            .extend(url.parse::<Destination>().ok().filter(|it| it.port.is_some()).map(|it| it.to_string()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_its_base_urls_and_key_variables() {
        for text in [
            "providers:\r\n  a:\r\n    baseUrl: https://a.test/v1\r\n    apiKey: KEY\r\n    # baseUrl: https://b.test",
            r#"{"a":{"baseUrl":"https://a.test/v1","apiKey":"KEY","docs":"https://b.test"}}"#,
            "base_url = 'https://a.test/v1'\nenv_key=\"KEY\"",
        ] {
            let mut found = Endpoints::default();
            found.add_settings(text);
            assert_eq!(
                (found.hosts, found.variables),
                (["a.test:443".into()].into(), ["KEY".into()].into()),
                "{text}"
            );
        }
    }
}
