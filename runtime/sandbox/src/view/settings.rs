//! Settings files come in as copies without their credentials.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use realm_core::secrets::{self, MASK};

use super::granted::short_name;
use super::{Source, View};
use crate::git::config::{is_for_the_host, whole_lines, with_home_spelt_out};
use crate::policy::credentials::Suspect;

const MAX_SETTINGS_BYTES: u64 = 1 << 20;

/// The keys by which git, npm, Yarn, pip and Cargo name the certificates that they trust.
const CERTIFICATE_KEYS: &[&str] = &["sslcainfo", "cafile", "cafilepath", "httpscafilepath", "cert", "cainfo"];

impl View {
    /// Returns the text that commands get.
    pub(super) fn show_settings(&mut self, at: &Path) -> Option<String> {
        // Where the workspace is the user's dotfiles, commands see the file itself.
        if let Some(file) = at.canonicalize().ok().filter(|it| it.starts_with(&self.layout.workspace))
            && !self.reveals(at)
        {
            self.probed.extend(at.parent().map(Path::to_owned));
            self.add(at, Source::Link(file));
            return None;
        }
        let (from, _) =
            self.trusted_source(at).filter(|(_, metadata)| metadata.len() <= MAX_SETTINGS_BYTES)?;
        let bytes = std::fs::read(&from).ok()?;
        let original = realm_core::encoding::legible(&bytes);
        let text = with_home_spelt_out(without_credentials(&original), &self.layout.home);
        match (self.reveals(at), self.reveals(&from)) {
            (false, _) => self.add_settings(at, text.clone()),
            (true, true) if text != original => self.add_settings(&from, text.clone()),
            (true, _) => {}
        }
        for (key, value) in text.lines().filter_map(|line| line.trim().split_once(['=', ':', ' '])) {
            if CERTIFICATE_KEYS.iter().any(|known| key.trim().eq_ignore_ascii_case(known)) {
                self.show_certificates(value.trim_matches(['=', ' ', '\t', '"', '\'']));
            }
        }
        Some(text)
    }

    fn show_certificates(&mut self, value: &str) {
        let is_public = |file: &PathBuf| {
            file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SETTINGS_BYTES)
                && !Suspect::PEM.is_credential(|| std::fs::read(file).ok())
        };
        if let Some(file) =
            self.location(self.layout.named_path(value)).filter(|it| !self.reveals(it)).filter(is_public)
        {
            self.show(&file);
        }
    }

    pub(super) fn add_settings(&mut self, at: &Path, text: String) {
        let copy = self.layout.own.join("settings").join(short_name(at));
        let covers = at.symlink_metadata().ok().filter(|_| self.reveals(at)).map(|it| it.ino());
        self.add(at, Source::Settings { copy, text, covers });
    }
}

/// A URL keeps its address, so that a registry or a rewrite rule still works, and so does an inline table. Any other
/// line with a credential goes.
pub(crate) fn without_credentials(text: &str) -> String {
    if text.trim_start().starts_with('<') {
        return without_mavens_logins(text);
    }
    let masked = secrets::mask_around_urls(text);
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut lines, mut kept) = (whole_lines(&masked).peekable(), String::new());
    while let Some(line) = lines.next() {
        let emptied = line.replace(&format!("\"{MASK}\""), "\"\"");
        if line.contains("= {") && !emptied.contains(MASK) {
            kept += &emptied;
        } else if !line.contains(MASK) && !is_for_the_host(line) {
            kept += line;
        } else if line.contains(&format!(": {MASK}")) && !line.contains('=') {
            // In YAML a value goes on in the lines that are indented further.
            while lines.next_if(|next| indent(next) > indent(line)).is_some() {}
        }
    }
    kept
}

/// Comments go first, since Maven's own template names these elements in them.
fn without_mavens_logins(text: &str) -> String {
    let without = |text: String, (start, end): (&str, &str)| {
        let (mut kept, mut rest) = (String::new(), text.as_str());
        while let Some((before, inside)) = rest.split_once(start) {
            kept += before;
            rest = inside.split_once(end).map_or("", |(_, after)| after);
        }
        kept + rest
    };
    let spans = [("<!--", "-->"), ("<servers>", "</servers>"), ("<proxies>", "</proxies>")];
    secrets::mask(&spans.into_iter().fold(text.to_owned(), without))
        .replace(&format!("{MASK}@"), "")
        .replace(MASK, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mavens_logins_go() {
        let settings = "<!-- <servers> --><servers><server><id>pw</id></server></servers>\
                        <url>https://me:pw@example.test</url><gpg.passphrase>pw</gpg.passphrase>";
        assert_eq!(
            without_credentials(settings),
            "<url>https://example.test</url><gpg.passphrase></gpg.passphrase>"
        );
    }

    #[test]
    fn a_value_goes_whole_and_takes_no_other_with_it() {
        for (settings, kept) in [
            ("a:\n  npmAuthToken: >-\n    pw\n  b: 1\n", "a:\n  b: 1\n"),
            ("[alias]\nin = \"!login \\\n --password pw\"\nci = commit\n", "[alias]\nci = commit\n"),
            (r#"r = { url = "u", token = "pw" }"#, r#"r = { url = "u", token = "" }"#),
        ] {
            assert_eq!(without_credentials(settings), kept);
        }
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
