//! Finds credentials in text, for the audit log and for settings that are shown to commands.

use std::borrow::Cow;
use std::ops::Range;

pub const MASK: &str = "[masked]";

/// Parts of a variable's, key's or option's name that announce a credential.
const SECRET_WORDS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "pass",
    "apikey",
    "credential",
    "credentials",
    "auth",
    "authtoken",
    "accesstoken",
    "authorization",
    "cookie",
    "key",
    "smtppass",
    "npmauthident",
];

/// How well-known providers' tokens begin.
const TOKEN_PREFIXES: &[&str] = &[
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "pypi-AgE",
    "eyJ",
];
const MIN_TOKEN_LENGTH: usize = 16;

/// Whether a name such as `GH_TOKEN`, `--password` or `apiKey` announces a credential.
pub fn is_secret_name(name: &str) -> bool {
    let is_secret_word = |word: &str| SECRET_WORDS.iter().any(|secret| word.eq_ignore_ascii_case(secret));
    let lower = name.to_ascii_lowercase();
    let last_hump = name.rfind(|c: char| c.is_ascii_uppercase()).map_or("", |start| &name[start..]);
    name.split(|c: char| !c.is_ascii_alphanumeric()).any(is_secret_word)
        || is_secret_word(last_hump)
        || ["token", "secret", "password"].iter().any(|ending| lower.ends_with(ending))
}

pub fn holds_secret(text: &str) -> bool {
    !find(text).is_empty()
}

/// Replaces whatever is shaped like a credential, or announced as one, with [`MASK`].
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut masked = String::new();
    let mut kept_from = 0;
    for secret in find(text) {
        masked.extend([&text[kept_from..secret.start], MASK]);
        kept_from = secret.end;
    }
    if kept_from == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[kept_from..]) }
}

/// Like [`mask`], but a URL loses its login altogether, and so stays usable.
pub fn mask_around_urls(text: &str) -> String {
    mask(text).replace(&format!("://{MASK}@"), "://")
}

/// One pass over the words of the text. The ranges are in order and do not overlap.
fn find(text: &str) -> Vec<Range<usize>> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(start) = text[at..].find(in_word).map(|skipped| at + skipped) {
        let end = start + length_while(&text[start..], in_word);
        let (word, rest) = (&text[start..end], &text[end..]);
        let after_word = |range: Range<usize>| end + range.start..end + range.end;
        let secret = if word == "-----BEGIN" {
            private_key(rest).map(after_word)
        } else if is_token(word) {
            Some(start..end)
        } else if rest.starts_with("://") {
            url_credentials(word, rest).map(after_word)
        } else if text[..start].ends_with('<') && rest.starts_with('>') && is_secret_name(word) {
            element_text(rest).map(after_word)
        } else {
            announced_value(word, rest).map(after_word)
        };
        at = secret.as_ref().map_or(end, |secret| secret.end);
        found.extend(secret.filter(|secret| !secret.is_empty()));
    }
    found
}

fn is_token(word: &str) -> bool {
    let has_opaque_body = |prefix| {
        word.strip_prefix(prefix)
            .is_some_and(|body| body.len() >= 30 && body.bytes().all(|b| b.is_ascii_alphanumeric()))
    };
    // `npm_` and `hf_` also begin ordinary variable names.
    word.len() >= MIN_TOKEN_LENGTH && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        || ["npm_", "hf_"].into_iter().any(has_opaque_body)
}

fn private_key(rest: &str) -> Option<Range<usize>> {
    let label = &rest[..length_while(rest, |c| c.is_ascii_uppercase() || c == ' ')];
    label.contains("PRIVATE KEY").then(|| label.len()..rest.find("-----END").unwrap_or(rest.len()))
}

/// Only if the element closes on its line, since usage texts have `<token>` too.
fn element_text(rest: &str) -> Option<Range<usize>> {
    let end = length_while(rest, |c| c != '<' && c != '\n');
    (rest[end..].starts_with("</") && !is_reference(&rest[1..end])).then_some(1..end)
}

/// Whether a value only says where the credential comes from, as `$TOKEN` does.
fn is_reference(value: &str) -> bool {
    let in_name = |c: char| c.is_ascii_uppercase() || c == '_';
    value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(in_name) || name.parse::<u8>().is_ok()
    })
}

/// A bare user name counts too over HTTP, or if it is long, since tokens are often given in its place.
fn url_credentials(scheme: &str, rest: &str) -> Option<Range<usize>> {
    let authority = &rest[3..3 + length_while(&rest[3..], |c| !c.is_whitespace() && !"/\"'".contains(c))];
    let user = &authority[..authority.rfind('@')?];
    (scheme.starts_with("http") || user.contains(':') || user.len() >= MIN_TOKEN_LENGTH)
        .then_some(3..3 + user.len())
}

/// The value after `name=`, `name:`, `--name`, `Bearer`, curl's `-u` or Yarn's `"_authToken"`.
fn announced_value(name: &str, rest: &str) -> Option<Range<usize>> {
    let blank = |c| c == ' ' || c == '\t';
    let is_login = name == "-u" || name == "--user";
    let is_scheme = |word: &str| ["bearer", "basic", "token"].iter().any(|it| word.eq_ignore_ascii_case(it));
    let after_name = rest.trim_start_matches(['"', '\'']).trim_start_matches(blank);
    let value = match after_name.strip_prefix(['=', ':']) {
        Some(value) if is_login || is_secret_name(name) => value.trim_start_matches(blank),
        None if rest.starts_with(blank) && (is_login || name == "Bearer") => rest.trim_start_matches(blank),
        None if rest.starts_with(blank) && name.starts_with('-') && is_secret_name(name) => {
            Some(rest.trim_start_matches(blank)).filter(|value| !value.starts_with('-'))?
        }
        None if rest.starts_with("\" ") && name.starts_with('_') && is_secret_name(name) => after_name,
        _ => return None,
    };
    let scheme_length = length_while(value, |c| c.is_ascii_alphabetic());
    let value = match value[scheme_length..].strip_prefix(' ') {
        Some(credential) if is_scheme(&value[..scheme_length]) => credential,
        _ => value,
    };
    let (value, length) = match value.chars().next().filter(|c| "\"'".contains(*c)) {
        Some(quote) => (&value[1..], length_while(&value[1..], |c| c != quote && c != '\n')),
        None => (value, length_while(value, |c| !c.is_whitespace() && !"\"';&|".contains(c))),
    };
    let start = rest.len() - value.len();
    let is_plain = is_reference(&value[..length]) || ["true", "false"].contains(&&value[..length]);
    // An empty range skips the value, so that no text is looked at twice.
    let skipped = is_plain || is_login && !value[..length].contains(':');
    Some(if skipped { start + length..start + length } else { start..start + length })
}

fn length_while(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_each_way_of_giving_a_credential() {
        for (text, masked) in [
            ("GH_TOKEN=hunter2 gh pr list", "GH_TOKEN=[masked] gh pr list"),
            ("export PGPASSWORD='two words'; psql", "export PGPASSWORD='[masked]'; psql"),
            ("login --password hunter2 --verbose", "login --password [masked] --verbose"),
            (r#"{"apiKey": "hunter2", "n": 1}"#, r#"{"apiKey": "[masked]", "n": 1}"#),
            ("curl -H 'Authorization: Bearer hunter2' x", "curl -H 'Authorization: Bearer [masked]' x"),
            ("curl -u me:hunter2 x", "curl -u [masked] x"),
            ("git clone https://me:hunter2@example.test/r", "git clone https://[masked]@example.test/r"),
            ("//example.test/:_authToken=hunter2", "//example.test/:_authToken=[masked]"),
            ("git clone https://hunter2@example.test/r", "git clone https://[masked]@example.test/r"),
            (r#""//example.test/:_authToken" "hunter2""#, r#""//example.test/:_authToken" "[masked]""#),
            ("<sonar.token>hunter2</sonar.token>", "<sonar.token>[masked]</sonar.token>"),
            ("npmAuthIdent: me:hunter2", "npmAuthIdent: [masked]"),
            ("password=$ecret1", "password=[masked]"),
            ("echo ghp_0123456789abcdefghij é", "echo [masked] é"),
            ("-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END", "-----BEGIN EC PRIVATE KEY[masked]-----END"),
        ] {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn leaves_ordinary_text() {
        for text in [
            "cargo test --workspace -- tokenizer",
            "git push -u origin main",
            "git commit --author=me -m 'fix the token parser'",
            "git clone ssh://git@example.test/r",
            "npm_config_update_notifier=false",
            "always-auth=true",
            "_authToken=${NPM_TOKEN}",
            "_authToken=$NPM_TOKEN key=$1",
            "usage: login <token> <host>",
            "-----BEGIN CERTIFICATE-----",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
