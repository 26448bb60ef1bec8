//! Settings files come in as copies without their credentials.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use realm_core::secrets::{self, MASK};

use super::{Source, View};

const MAX_SETTINGS_BYTES: u64 = 1 << 20;

impl View {
    pub(super) fn show_settings(&mut self, at: &Path) {
        let source = self.trusted_source(at).filter(|(_, metadata)| metadata.len() <= MAX_SETTINGS_BYTES);
        let Some(bytes) = source.and_then(|(from, _)| std::fs::read(from).ok()) else { return };
        let original = String::from_utf8_lossy(&bytes);
        let text = without_credentials(&original);
        let at = match at.canonicalize() {
            _ if !self.reveals(at) => at.to_owned(),
            Ok(real) if text != original && self.reveals(&real) => real,
            _ => return,
        };
        let name = BuildHasherDefault::<DefaultHasher>::default().hash_one(&at);
        let copy = self.layout.own.join("settings").join(format!("{name:016x}"));
        self.add(at, Source::Settings { copy, text });
    }
}

/// A URL keeps its address, so that a registry or a rewrite rule still works. Any other line with a credential goes.
fn without_credentials(text: &str) -> String {
    let masked = secrets::mask(text).replace(&format!("://{MASK}@"), "://");
    masked.split_inclusive('\n').filter(|line| !line.contains(MASK)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_the_rest_stays() {
        let settings = "[user]\r\n\tname = Dev\r\n[url \"https://x:pw@example.test/\"]\r\n\
                        \textraHeader = Authorization: Bearer abc\r\n//example.test/:_authToken=abc";
        assert_eq!(
            without_credentials(settings),
            "[user]\r\n\tname = Dev\r\n[url \"https://example.test/\"]\r\n"
        );
    }
}
