//! What a file is for, by the conventions that ecosystems share, and how much of it is worth reading.

use memchr::memmem;

use crate::language::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Source,
    Test,
    /// Examples and benchmarks.
    Example,
    Prose,
    /// Settings, data and any other text.
    Other,
    /// Also vendored code, lock files and change logs: text that matches much and is seldom the place to work.
    Generated,
}

/// What decides whether a file is text, and whether it is generated.
pub const HEAD_BYTES: usize = 32 << 10;
const MAX_SEARCHED_BYTES: u64 = 256 << 10;
/// Nobody writes a larger file by hand.
const HUGE_BYTES: u64 = 4 << 20;
/// A mean line this long is minified.
const MINIFIED_LINE_BYTES: usize = 1000;

const BINARY_EXTENSIONS: &[&str] = &[
    "7z", "a", "avif", "bin", "bmp", "bz2", "class", "dll", "dylib", "eot", "exe", "gif", "gz", "ico", "jar",
    "jpeg", "jpg", "mo", "mov", "mp3", "mp4", "node", "o", "ogg", "otf", "pdf", "png", "pyc", "rlib", "so",
    "tar", "tgz", "ttf", "wasm", "wav", "webm", "webp", "whl", "woff", "woff2", "xz", "zip", "zst",
];

pub fn is_binary(extension: &str) -> bool {
    BINARY_EXTENSIONS.binary_search(&extension).is_ok()
}

pub fn is_minified(head: &[u8]) -> bool {
    head.len() > 4 * MINIFIED_LINE_BYTES
        && memchr::memchr_iter(b'\n', head).nth(head.len() / MINIFIED_LINE_BYTES).is_none()
}

impl Kind {
    pub fn of(path: &str, language: Option<Language>, size: u64, head: &[u8]) -> Self {
        let lower = path.to_ascii_lowercase();
        let (folders, name) = lower.rsplit_once('/').unwrap_or(("", &lower));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        // `com/example` is a package's name.
        let folders = || folders.split('/').take_while(|it| !matches!(*it, "com" | "org"));
        let is_class_test = || {
            let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
            ["Test", "Tests", "Spec"].iter().any(|ending| stem.ends_with(ending))
                && matches!(language, Some(Language::Java | Language::Other))
        };
        if size > HUGE_BYTES
            || folders().any(is_generated_folder)
            || is_generated_name(stem, extension, language)
        {
            Self::Generated
        } else if folders().any(is_test_folder) || language.is_some() && is_test_name(stem) || is_class_test()
        {
            Self::Test
        } else if says_generated(head) {
            Self::Generated
        } else if matches!(extension, "md" | "mdx" | "rst" | "txt" | "adoc" | "1") || stem == "readme" {
            Self::Prose
        } else if language.is_none() && !head.starts_with(b"#!") {
            Self::Other
        } else if folders().any(is_example_folder) || stem.ends_with(".stories") || stem.ends_with(".bench") {
            Self::Example
        } else {
            Self::Source
        }
    }

    /// How much of a file's start is searched.
    pub fn searched_bytes(self) -> u64 {
        match self {
            Self::Source => HUGE_BYTES,
            Self::Test | Self::Example | Self::Prose | Self::Other => MAX_SEARCHED_BYTES,
            Self::Generated => HEAD_BYTES as u64,
        }
    }
}

fn is_test_folder(name: &str) -> bool {
    let name = name.trim_matches('_');
    matches!(name, "t" | "spec" | "e2e" | "testdata" | "testsuite" | "fixtures" | "mocks" | "snapshots")
        || [name.split(['-', '_']).next(), name.rsplit(['-', '_', '.']).next()]
            .iter()
            .any(|part| matches!(part, Some("test" | "tests")))
}

fn is_test_name(stem: &str) -> bool {
    matches!(stem, "test" | "tests" | "conftest")
        || ["test_", "test-", "mock_"].iter().any(|start| stem.starts_with(start))
        || ["_test", "_tests", "-test", "_spec", "_unittest", "_mock"].iter().any(|end| stem.ends_with(end))
        || stem.split('.').skip(1).any(|part| matches!(part, "test" | "spec" | "test-d" | "e2e" | "cy"))
}

fn is_example_folder(name: &str) -> bool {
    let name = name.trim_matches('_');
    let name = name.strip_suffix('s').unwrap_or(name);
    matches!(name, "example" | "sample" | "demo" | "playground" | "doc" | "bench" | "benche" | "benchmark")
}

fn is_generated_folder(name: &str) -> bool {
    matches!(name, "vendor" | "vendored" | "_vendor" | "third_party" | "dist" | "generated" | "__generated__")
}

fn is_generated_name(stem: &str, extension: &str, language: Option<Language>) -> bool {
    matches!(extension, "lock" | "sum" | "map" | "snap" | "svg" | "po" | "log")
        || [".min", ".pb", "_pb2", ".gen", ".generated", "_generated"].iter().any(|end| stem.ends_with(end))
        || language.is_none()
            && (stem.ends_with("-lock")
                || stem.starts_with("changelog")
                || matches!(stem, "changes" | "news" | "history"))
}

/// In a comment at the top. A generator's own source has the same words further down.
fn says_generated(head: &[u8]) -> bool {
    let top = head[..head.len().min(1024)].to_ascii_lowercase();
    let is_comment = |line: &&[u8]| line.first().is_none_or(|first| b"/#*-<\r ".contains(first));
    let length = top.split(|byte| *byte == b'\n').take_while(is_comment).map(|line| line.len() + 1).sum();
    let has = |mark: &str| memmem::find(&top[..top.len().min(length)], mark.as_bytes()).is_some();
    has("generated")
        && ["@generated", "do not edit", "auto-generated", "automatically generated"].into_iter().any(has)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_first_lines_tell_the_kind() {
        assert!(BINARY_EXTENSIONS.is_sorted());
        for (path, head, kind) in [
            ("src/contest/latest.rs", "", Kind::Source),
            ("src/main/java/com/example/App.java", "", Kind::Source),
            ("gen.go", "package main\nconst h = `// Code generated. DO NOT EDIT.`", Kind::Source),
            ("bin/deploy", "#!/bin/sh", Kind::Source),
            ("src/history.ts", "", Kind::Source),
            ("pkg/a_test.go", "", Kind::Test),
            ("src/__tests__/a.ts", "", Kind::Test),
            ("src/a.spec.tsx", "", Kind::Test),
            ("src/AppTest.java", "", Kind::Test),
            ("examples/a.py", "", Kind::Example),
            ("docs/a.md", "", Kind::Prose),
            ("Cargo.toml", "", Kind::Other),
            ("api.go", "// Code generated by x. DO NOT EDIT.\n", Kind::Generated),
            ("package-lock.json", "", Kind::Generated),
        ] {
            let language = path.rsplit('.').next().and_then(Language::of);
            assert_eq!(Kind::of(path, language, 1, head.as_bytes()), kind, "{path}");
        }
    }
}
