//! Enough of each language to tell code from comments and strings.

use crate::words::{among, words};

words! {
    SLASH_COMMENTS = exact "js jsx mjs cjs ts tsx mts cts vue svelte astro rs go c h cc cpp cxx hpp hh java kt kts
        scala swift cs dart php m mm zig groovy gradle scss less sol proto";
    HASH_COMMENTS = exact "py pyi rb rake sh bash zsh pl ex exs r jl tf nix ps1 cr nim";
    OTHER_SOURCES = exact "css html htm erb sql lua hs elm ml clj erl";
}

/// The names of languages, and the extensions of their files.
const LANGUAGES: [(&str, &str); 17] = [
    ("dockerfile dockerfiles", "dockerfile"),
    ("typescript ts", "ts tsx mts cts vue svelte astro"),
    ("javascript js react", "js jsx mjs cjs ts tsx mts cts vue svelte astro"),
    ("python", "py pyi"),
    ("rust", "rs"),
    ("go golang", "go"),
    ("ruby", "rb rake erb"),
    ("java", "java"),
    ("kotlin", "kt kts"),
    ("swift", "swift"),
    ("php", "php"),
    ("c c++ cpp", "c h cc cpp cxx hpp hh"),
    ("c# csharp", "cs"),
    ("css scss stylesheet stylesheets", "css scss less vue svelte"),
    ("sql", "sql"),
    ("shell bash", "sh bash zsh"),
    ("markdown", "md mdx"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Code,
    Comment,
    Text,
}

pub fn extensions_of(language: &str) -> Option<&'static str> {
    LANGUAGES.iter().find(|(names, _)| among(language, names)).map(|(_, extensions)| *extensions)
}

pub fn is_source_extension(extension: &str) -> bool {
    SLASH_COMMENTS.has(extension) || HASH_COMMENTS.has(extension) || OTHER_SOURCES.has(extension)
}

/// The region of each byte.
pub fn regions(text: &str, extension: &str) -> Vec<Region> {
    let mut delimiters: Vec<(&str, &str, Region)> = Vec::new();
    if SLASH_COMMENTS.has(extension) || among(extension, "css sql") {
        delimiters.push(("/*", "*/", Region::Comment));
    }
    if SLASH_COMMENTS.has(extension) {
        delimiters.extend([("//", "\n", Region::Comment), ("`", "`", Region::Text)]);
    } else if HASH_COMMENTS.has(extension) {
        delimiters.extend([("#", "\n", Region::Comment), ("'''", "'''", Region::Text)]);
    } else if among(extension, "sql lua hs elm") {
        delimiters.push(("--", "\n", Region::Comment));
    }
    if among(extension, "html htm vue svelte") {
        delimiters.push(("<!--", "-->", Region::Comment));
    }
    if is_source_extension(extension) {
        delimiters.extend([("\"\"\"", "\"\"\"", Region::Text), ("\"", "\"", Region::Text)]);
        // In Rust a lone `'` starts a lifetime.
        delimiters.push(if extension == "rs" {
            ("'\"", "'", Region::Text)
        } else {
            ("'", "'", Region::Text)
        });
    }

    let bytes = text.as_bytes();
    let mut regions = vec![Region::Code; bytes.len()];
    let mut at = 0;
    while at < bytes.len() {
        let opened = delimiters.iter().find(|(open, ..)| bytes[at..].starts_with(open.as_bytes()));
        let Some(&(open, close, region)) = opened else {
            at += 1;
            continue;
        };
        let ends_with_line = matches!(close, "'" | "\"") && extension != "rs";
        let mut end = at + open.len();
        while end < bytes.len()
            && !bytes[end..].starts_with(close.as_bytes())
            && !(ends_with_line && bytes[end] == b'\n')
        {
            end += if region == Region::Text && bytes[end] == b'\\' { 2 } else { 1 };
        }
        let end = bytes.len().min(end + close.len());
        regions[at..end].fill(region);
        at = end;
    }
    regions
}
