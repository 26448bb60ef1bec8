//! The files and addresses that a path can mean to OMP. Where OMP tries several readings, all of them count.
//!
//! This follows `src/tools/path-utils.ts` of the pinned OMP.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use realm_core::{Code, Refusal};
use realm_engine::Needs;

/// Bounds the readings of one text, whose number grows with its length.
const MAX_SPELLING_BYTES: usize = 16 << 10;
/// What OMP serves from its own state, or from a server that the user chose.
const OWN_SCHEMES: [&str; 13] = [
    "agent",
    "artifact",
    "attachment",
    "conflict",
    "history",
    "local",
    "mcp",
    "memory",
    "omp",
    "rule",
    "security",
    "skill",
    "xd",
];
const NETWORK_SCHEMES: [&str; 6] = ["ftp", "http", "https", "ssh", "ws", "wss"];
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// Gathers what one call needs.
pub struct Targets<'a> {
    pub needs: Needs,
    /// The call names no plain file, so OMP may answer from a file of its own, which may lie anywhere.
    pub names_own: bool,
    cwd: &'a Path,
    home: &'a Path,
}

impl<'a> Targets<'a> {
    pub fn new(cwd: &'a Path, home: &'a Path) -> Self {
        Self { needs: Needs::default(), names_own: false, cwd, home }
    }

    /// One path, which may end in a selector, an archive's member or a query.
    pub fn read(&mut self, text: &str) {
        if self.is_too_long(text) || self.is_address(text) || self.is_bare_address(text) {
            return;
        }
        let existing = if text.contains([':', '?']) { self.existing(text) } else { Vec::new() };
        let plain = || self.files(stems(text).next().unwrap_or(text));
        self.needs.reads.extend(if existing.is_empty() { plain() } else { existing });
    }

    /// For a tool whose result does not tell which file of a similar name OMP took in place of a missing one.
    pub fn read_as_named(&mut self, text: &str) {
        if self.is_too_long(text) {
            return;
        }
        let files = self.files(text);
        if !files.last().is_some_and(|likeliest| likeliest.exists()) {
            self.refuse(Code::NotFound, format!("there is no {text:?}"));
        }
        self.needs.reads.extend(files);
    }

    /// A list of paths or globs. What does not exist cannot be searched, and OMP says so itself.
    pub fn search(&mut self, text: &str) {
        if self.is_too_long(text) {
            return;
        }
        let entries = serde_json::from_str(text).unwrap_or_else(|_| vec![text.to_owned()]);
        for piece in entries.iter().flat_map(|entry| pieces(entry)).collect::<BTreeSet<_>>() {
            if self.is_address(piece) {
                continue;
            }
            let slashed = piece.replace('\\', "/");
            let mut existing = self.existing(piece);
            if existing.is_empty() && self.is_bare_address(piece) {
                continue;
            }
            existing.extend(self.existing(glob_base(&slashed)));
            existing.dedup();
            self.needs.reads.extend(existing);
        }
    }

    /// Only `local://` is sure to name no file: OMP writes a near miss of any other scheme as a plain path.
    pub fn write(&mut self, text: &str, content: &[u8]) {
        self.needs.mutates = true;
        if self.is_too_long(text) || self.is_address(text) && text.starts_with("local:/") {
            return;
        }
        let files: Vec<_> = stems(text).flat_map(|stem| self.files(stem)).collect();
        self.needs.writes.extend(files.into_iter().map(|file| (file, content.to_vec())));
    }

    /// The paths that OMP could hand to the kernel, the likeliest last.
    pub fn files(&self, text: &str) -> Vec<PathBuf> {
        let is_wide_space =
            |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
        let text = text.replace(is_wide_space, " ");
        let mut readings = vec![self.absolute(&text)];
        // OMP drops a stray mark before some paths.
        if let Some(rest) = text.strip_prefix([':', '@']) {
            let is_likely = rest.starts_with(['/', '~', '.']);
            readings.insert(usize::from(is_likely), self.absolute(rest));
        }
        // Under WSL, it takes a Windows path too.
        if let [drive, b':', b'/' | b'\\', ..] = text.trim().as_bytes() {
            readings.insert(0, format!("/mnt/{}", drive.to_ascii_lowercase() as char).into());
        }
        let mut files: Vec<_> = readings.into_iter().flat_map(|path| [without_dots(&path), path]).collect();
        files.dedup();
        files
    }

    fn absolute(&self, text: &str) -> PathBuf {
        match (scheme(text), text.strip_prefix('~')) {
            (Some((scheme, rest)), _) if scheme == "file" => {
                let path = percent_decode_str(rest.trim_start_matches("localhost")).decode_utf8_lossy();
                Path::new("/").join(&*path)
            }
            (_, Some(rest)) => self.home.join(rest.trim_start_matches('/')),
            _ if text.bytes().all(|byte| byte == b'/') => self.cwd.into(),
            _ if text.starts_with('/') => text.into(),
            _ => without_dots(&self.cwd.join(text)),
        }
    }

    fn existing(&self, text: &str) -> Vec<PathBuf> {
        stems(text).flat_map(|stem| self.files(stem)).filter(|file| file.symlink_metadata().is_ok()).collect()
    }

    /// Deals with a text that names no file.
    fn is_address(&mut self, text: &str) -> bool {
        let Some((scheme, rest)) = scheme(text) else { return false };
        match scheme.as_str() {
            "issue" | "pr" => self.needs.urls.push("https://api.github.com/".into()),
            "vault" => self.refuse(Code::PathEscape, format!("{text:?} is outside what the realm shows")),
            // A URL parser would drop or turn these, and so arrive at another file.
            "file" if rest.contains(['\\', '?', '#', '\t', '\n', '\r']) || rest.ends_with(|c| c <= ' ') => {
                self.refuse(Code::SchemaInvalid, format!("give {text:?} as a plain path"));
            }
            network if NETWORK_SCHEMES.contains(&network) => {
                self.needs.urls.push(format!("{network}://{rest}"))
            }
            own if OWN_SCHEMES.contains(&own) && !rest.split(['/', '\\']).any(|name| name == "..") => {}
            _ => return false,
        }
        self.names_own = true;
        true
    }

    fn is_bare_address(&mut self, text: &str) -> bool {
        let is_address = text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www."));
        self.names_own |= is_address;
        self.needs.urls.extend(is_address.then(|| format!("https://{text}")));
        is_address
    }

    fn is_too_long(&mut self, text: &str) -> bool {
        if text.len() > MAX_SPELLING_BYTES {
            self.refuse(
                Code::LimitExceeded,
                format!("a list of paths has at most {MAX_SPELLING_BYTES} bytes"),
            );
        }
        text.len() > MAX_SPELLING_BYTES
    }

    pub fn refuse(&mut self, code: Code, message: String) {
        self.needs.refusal.get_or_insert(Refusal::new(code, message));
    }
}

/// The scheme in lower case, and what follows it. OMP forgives a missing slash after three of them.
pub fn scheme(text: &str) -> Option<(String, &str)> {
    let (name, rest) = text.split_once(":/")?;
    let scheme = name.to_ascii_lowercase();
    let is_forgiven = name == "local" || scheme == "http" || scheme == "https";
    Some((scheme, rest.strip_prefix('/').or(is_forgiven.then_some(rest))?))
}

/// `write` also takes the header under which `read` shows a file: `[path#TAG]`.
pub fn without_header(text: &str) -> &str {
    let Some(inner) = text.trim_end().strip_prefix('[').and_then(|it| it.strip_suffix(']')) else {
        return text;
    };
    match inner.split_once('#') {
        None if !inner.is_empty() => inner,
        Some((path, tag))
            if !path.is_empty() && tag.len() == 4 && tag.bytes().all(|it| it.is_ascii_hexdigit()) =>
        {
            path
        }
        _ => text,
    }
}

pub fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, name| {
        match name {
            Component::ParentDir => drop(plain.pop()),
            name => plain.push(name),
        }
        plain
    })
}

/// The text up to each place at which a selector could begin, shortest first, and then the whole.
fn stems(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices([':', '?']).map(|(index, _)| index);
    let is_selector = |index: &usize| *index > 0 && !text[..*index].eq_ignore_ascii_case("file");
    starts.filter(is_selector).map(|index| &text[..index]).chain([text])
}

/// The entry, and its parts under each way in which OMP may split it.
fn pieces(entry: &str) -> impl Iterator<Item = &str> {
    fn unquoted(text: &str) -> &str {
        text.trim().strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(text.trim())
    }
    let separators: [fn(char) -> bool; 5] = [
        |_| false,
        |c| c == ';',
        |c| c == ',',
        char::is_whitespace,
        |c| c == ';' || c == ',' || c.is_whitespace(),
    ];
    separators.into_iter().flat_map(|it| unquoted(entry).split(it)).map(unquoted).filter(|it| !it.is_empty())
}

fn glob_base(pattern: &str) -> &str {
    let Some(first) = pattern.find(GLOB_CHARACTERS) else { return pattern };
    pattern[..first].rsplit_once('/').map_or(".", |(folder, _)| folder)
}
