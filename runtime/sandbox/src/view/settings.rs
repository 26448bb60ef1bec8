//! Settings files come in as copies without their credentials.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use realm_core::secrets::{self, MASK};

use super::granted::short_name;
use super::{Source, View};
use crate::git::config::turns_on_signing;

const MAX_SETTINGS_BYTES: u64 = 1 << 20;

impl View {
    /// Returns the text that commands get.
    pub(super) fn show_settings(&mut self, at: &Path) -> Option<String> {
        let (from, _) =
            self.trusted_source(at).filter(|(_, metadata)| metadata.len() <= MAX_SETTINGS_BYTES)?;
        let bytes = std::fs::read(&from).ok()?;
        let original = String::from_utf8_lossy(&bytes);
        let text = without_credentials(&original);
        match (self.reveals(at), self.reveals(&from)) {
            (false, _) => self.add_settings(at, text.clone()),
            (true, true) if text != original => self.add_settings(&from, text.clone()),
            (true, _) => {}
        }
        Some(text)
    }

    pub(super) fn add_settings(&mut self, at: &Path, text: String) {
        let copy = self.layout.own.join("settings").join(short_name(at));
        let covers = at.symlink_metadata().ok().filter(|_| self.reveals(at)).map(|it| it.ino());
        self.add(at, Source::Settings { copy, text, covers });
    }
}

/// A URL keeps its address, so that a registry or a rewrite rule still works. Any other line with a credential goes,
/// as do the elements in which Maven keeps logins, and signing, for which no key comes in.
fn without_credentials(text: &str) -> String {
    let mut text = text.to_owned();
    for element in ["servers", "proxies"] {
        if let Some((start, end)) = text
            .find(&format!("<{element}>"))
            .zip(text.rfind(&format!("</{element}>")))
            .filter(|(start, end)| start < end)
        {
            text.replace_range(start + element.len() + 2..end, "");
        }
    }
    let masked = secrets::mask(&text).replace(&format!("://{MASK}@"), "://");
    masked.split_inclusive('\n').filter(|line| !line.contains(MASK) && !turns_on_signing(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mavens_logins_go() {
        let settings = "<servers><server><password>pw</password></server></servers><mirrors/>";
        assert_eq!(without_credentials(settings), "<servers></servers><mirrors/>");
    }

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
