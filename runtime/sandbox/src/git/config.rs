//! Reads git's config format as git does, and refuses what git would refuse.

use std::iter::Peekable;
use std::ops::Range;
use std::path::Path;
use std::str::CharIndices;

use realm_core::secrets::{self, MASK};

#[derive(Clone, Debug)]
pub struct Entry {
    /// `section.name` or `section.subsection.name`, in lower case but for the subsection.
    pub key: String,
    pub value: String,
    pub span: Range<usize>,
}

type Characters<'a> = Peekable<CharIndices<'a>>;

pub fn parse(text: &str) -> Option<Vec<Entry>> {
    // Git would end a name or value at a NUL, and so see another one.
    let mut characters = Some(text).filter(|text| !text.contains('\0'))?.char_indices().peekable();
    characters.next_if(|(_, it)| *it == '\u{feff}');
    let (mut entries, mut section) = (Vec::new(), None);
    while let Some((start, first)) = characters.next() {
        match first {
            ' ' | '\t' | '\r' | '\n' => {}
            '#' | ';' => skip_line(&mut characters),
            '[' => section = Some(header(&mut characters)?),
            _ if first.is_ascii_alphabetic() => {
                let name = format!("{first}{}", word(&mut characters, "-")).to_ascii_lowercase();
                let value = value(&mut characters)?;
                let end = characters.peek().map_or(text.len(), |(at, _)| *at);
                entries.push(Entry { key: format!("{}.{name}", section.as_ref()?), value, span: start..end });
            }
            _ => return None,
        }
    }
    Some(entries)
}

fn word(characters: &mut Characters<'_>, also: &str) -> String {
    std::iter::from_fn(|| characters.next_if(|(_, it)| it.is_ascii_alphanumeric() || also.contains(*it)))
        .map(|(_, it)| it)
        .collect()
}

fn skip_line(characters: &mut Characters<'_>) {
    while characters.next_if(|(_, it)| *it != '\n').is_some() {}
}

fn skip_blanks(characters: &mut Characters<'_>) {
    while characters.next_if(|(_, it)| " \t\r".contains(*it)).is_some() {}
}

fn header(characters: &mut Characters<'_>) -> Option<String> {
    let mut section = word(characters, "-.").to_ascii_lowercase();
    if characters.next_if(|(_, it)| *it == ']').is_some() {
        return Some(section);
    }
    skip_blanks(characters);
    characters.next_if(|(_, it)| *it == '"')?;
    section.push('.');
    loop {
        match characters.next_if(|(_, it)| *it != '\n')?.1 {
            '"' => return characters.next_if(|(_, it)| *it == ']').map(|_| section),
            '\\' => section.push(characters.next_if(|(_, it)| *it != '\n')?.1),
            other => section.push(other),
        }
    }
}

/// Stops before the line's end.
fn value(characters: &mut Characters<'_>) -> Option<String> {
    skip_blanks(characters);
    match characters.next_if(|(_, it)| *it != '\n') {
        None => return Some("true".into()),
        Some((_, '=')) => skip_blanks(characters),
        Some(_) => return None,
    }
    let (mut value, mut kept, mut is_quoted) = (String::new(), 0, false);
    while let Some((_, character)) = characters.next_if(|(_, it)| *it != '\n') {
        match character {
            '#' | ';' if !is_quoted => skip_line(characters),
            // Also after empty quotes or a joined line, a value does not start with a blank.
            ' ' | '\t' | '\r' if !is_quoted => value.extend(Some(character).filter(|_| !value.is_empty())),
            _ => {
                match character {
                    '"' => is_quoted = !is_quoted,
                    '\\' => value.extend(escaped(characters)?),
                    other => value.push(other),
                }
                kept = value.len();
            }
        }
    }
    value.truncate(kept);
    (!is_quoted).then_some(value)
}

fn escaped(characters: &mut Characters<'_>) -> Option<Option<char>> {
    match characters.next().map_or('\n', |(_, it)| it) {
        '\n' => Some(None),
        '\r' => characters.next_if(|(_, it)| *it == '\n').map(|_| None),
        'n' => Some(Some('\n')),
        't' => Some(Some('\t')),
        'b' => Some(Some('\u{8}')),
        same @ ('\\' | '"') => Some(Some(same)),
        _ => None,
    }
}

pub fn is_include(key: &str) -> bool {
    key == "include.path" || key.starts_with("includeif.") && key.ends_with(".path")
}

/// Without namespaces `HOME` is the realm's own folder, and a conditional include would no longer match the workspace.
pub fn with_home_spelt_out(text: String, home: &Path) -> String {
    let home = home.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
    ["\"gitdir:", "\"gitdir/i:"]
        .iter()
        .fold(text, |text, start| text.replace(&format!("{start}~/"), &format!("{start}{home}/")))
}

/// A config as commands see it, line for line. Signing is off there, since no key comes in.
pub fn shown(text: &str) -> Vec<String> {
    let show = |(index, line): (usize, &str)| {
        let without_login = secrets::mask_around_urls(line);
        // A branch may well be called `auth`.
        if line.contains("refs/") && !line.contains("://") {
            line.into()
        } else if without_login.contains(MASK) || is_for_the_host(line) {
            format!("\t# hidden by Realm: line {}\n", index + 1)
        } else {
            without_login
        }
    };
    whole_lines(text).enumerate().map(show).collect()
}

/// Signing needs a key, and a header of any name may be a login.
pub fn is_for_the_host(line: &str) -> bool {
    let line = line.trim_start().to_ascii_lowercase();
    ["gpgsign", "forcesignannotated", "extraheader"].iter().any(|name| line.starts_with(name))
}

/// Each line with those that a backslash joins to it, since git refuses a file that has only some of them.
pub fn whole_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_joined = |end: &usize| text[..*end].trim_end_matches('\r').ends_with('\\');
        let end = text.match_indices('\n').map(|(at, _)| at).find(|end| !is_joined(end));
        let line;
        (line, text) = text.split_at(end.map_or(text.len(), |end| end + 1));
        (!line.is_empty()).then_some(line)
    })
}

/// Puts back into an edited copy the lines that [`shown`] changed.
pub fn restore(edited: &str, real: &str) -> String {
    let mut changed: Vec<_> =
        std::iter::zip(shown(real), whole_lines(real)).filter(|(shown, real)| shown != real).collect();
    let restore = |line: &str| match changed.iter().position(|(shown, _)| shown.trim_end() == line.trim_end())
    {
        Some(index) => format!("{}\n", changed.remove(index).1.trim_end_matches('\n')),
        None => line.to_owned(),
    };
    whole_lines(edited).map(restore).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// None if git refuses it.
    fn as_git_reads(text: &str) -> Option<Vec<(String, String)>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let mut git = std::process::Command::new("git");
        let git = git.args(["config", "-z", "--list", "--file"]).arg(file.path()).output().unwrap();
        let listed = String::from_utf8(git.stdout).unwrap();
        let entries =
            listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        git.status.success().then(|| entries.map(|(key, value)| (key.into(), value.into())).collect())
    }

    fn as_realm_reads(text: &str) -> Option<Vec<(String, String)>> {
        parse(text).map(|entries| entries.into_iter().map(|it| (it.key, it.value)).collect())
    }

    #[test]
    fn finds_every_entry_that_git_finds() {
        for text in [
            "\u{feff}[Core]\r\n\tBare = false ; note\r\n\tflag\r\n",
            "[user]name=a[core]\n[a \"B\\\"]\"] k = \" x#\" y \\\n z\n[old.Style]\nk=\\t\n",
            "[user]\nname = a \\\n[core]\nfsmonitor = hidden\n# comment \\\n[core] pager = seen # \\\neditor = too",
            "[user]\nname = a\r[core]\rpager = b\n",
            "[submodule \"s\"]\nupdate = \"\" !x\nurl = \\\n\t-x\nbranch = a\\",
        ] {
            assert_eq!(as_realm_reads(text), Some(as_git_reads(text).unwrap()), "{text:?}");
        }
        for broken in ["k = v", "[a]\nk = \"open", "[a]\nk v", "[a \"b\nc\"]", "[a]\nk = \\x", "[a \"b\0\"]"]
        {
            assert!(parse(broken).is_none(), "{broken:?}");
        }
    }

    #[test]
    fn credentials_are_hidden_and_survive_an_edit() {
        let real = "[remote \"o\"]\n\turl = https://me:pw@example.test/r\n[http]\n\textraheader = X-Login: pw\n\
                    [alias]\n\tin = \"!login \\\n --password pw\"\n";
        let copy = shown(real).concat();
        assert!(!copy.contains("pw") && copy.contains("https://example.test/r"), "{copy}");
        assert!(parse(&copy).is_some(), "{copy}");
        assert_eq!(restore(&format!("[a]\n{copy}[b]\n"), real), format!("[a]\n{real}[b]\n"));
    }

    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "\n[core]", "\n[a \"b\"]", "\n[a.B]", "\nk = v", "\n\tPager=", "\nflag", "x", " ", "\t", "\r", "\r\n", "\n", "\"",
        "\" \"", "\"\"", "\\", "\\\n", "\\\r\n", "\\n", "\\\"", "#", ";", "=", "[", "]", "\u{b}", "\u{c}", "é", "\u{feff}", "\0",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_both_accept_both_read_alike(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..8)) {
            let text = format!("[s]\nk = {}", pieces.concat());
            prop_assert_eq!(restore(&shown(&text).concat(), &text).trim_end().to_owned(), text.trim_end());
            if let Some(ours) = as_realm_reads(&text) && let Some(gits) = as_git_reads(&text) {
                prop_assert_eq!(ours, gits, "{:?}", text);
            }
        }
    }
}
