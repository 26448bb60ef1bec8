//! Paths as instruction files write them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::site::is_outside;
use crate::words::words;

const MAX_BYTES: usize = 200;
/// Matching tries every alternative of every group.
const MAX_BRACES: usize = 3;
/// Matching tries every run of a path's folders.
const MAX_FOLDERS: usize = 64;

words! {
    /// Names that mean the same in every folder.
    EVERYWHERE = exact "node_modules __snapshots__ __generated__ __pycache__ generated _generated dist migrations .venv
        .git .env package-lock.json pnpm-lock.yaml yarn.lock go.sum cargo.lock";
    BUILD_OUTPUT = exact "node_modules dist build target out .next .nuxt .output .svelte-kit coverage .venv venv
        __pycache__ .cache .turbo _build _site obj .gradle";
    TEST_FOLDERS = exact "test tests __tests__ spec specs e2e testing testdata benches fixtures __mocks__";
}

/// Matches a path and all beneath it, in any letter case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Glob {
    /// The folder of the instruction file.
    base: String,
    written: String,
    pattern: String,
    /// The longest stretch with no wildcard, which rules out most paths at once.
    needle: String,
    anchor: Anchor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Anchor {
    Base,
    Anywhere,
    /// At the base; or deeper, if the base has no such entry.
    Nearest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Glob(Glob),
    Tests,
}

impl Glob {
    pub fn new(text: &str, base: &str) -> Option<Self> {
        if text.len() > MAX_BYTES || text.matches('{').count() > MAX_BRACES || text.contains("://") {
            return None;
        }
        let text = without_placeholders(text);
        let is_rooted = text.starts_with("./") || text.starts_with('/');
        let mut written = text.trim_start_matches("./").trim_start_matches('/');
        // A nested file may spell a path from the top of the workspace.
        let from_top = written.strip_prefix(base).and_then(|rest| rest.strip_prefix('/'));
        written = from_top.unwrap_or(written);
        for all_beneath in ["/**/*", "/**", "/*", "/...", "/"] {
            written = written.strip_suffix(all_beneath).unwrap_or(written);
        }
        let written = if written.is_empty() && from_top.is_some() { "**" } else { written };
        if written.is_empty() || written.starts_with("..") || written == "." {
            return None;
        }
        let pattern = written.to_lowercase();
        let anchor = if is_rooted || from_top.is_some() {
            Anchor::Base
        } else if EVERYWHERE.has(&pattern) || (pattern.contains('*') && !pattern.contains('/')) {
            Anchor::Anywhere
        } else {
            Anchor::Nearest
        };
        let fixed = pattern.split(['{', '[']).next().unwrap_or_default();
        let needle = fixed.split(['*', '?', '/']).max_by_key(|it| it.len()).unwrap_or_default().into();
        Some(Self { base: base.into(), written: written.into(), pattern, needle, anchor })
    }

    pub fn everything_in(folder: &str) -> Self {
        let all = || "**".to_owned();
        Self {
            base: folder.into(),
            written: all(),
            pattern: all(),
            needle: String::new(),
            anchor: Anchor::Base,
        }
    }

    pub fn anywhere(self) -> Self {
        Self { anchor: Anchor::Anywhere, ..self }
    }

    /// Whether it names a kind of file and no folder.
    pub fn is_unplaced(&self) -> bool {
        self.pattern.trim_start_matches("**/").starts_with('*')
    }

    /// The pattern from the top of the workspace.
    pub fn spelled(&self) -> String {
        if self.base.is_empty() { self.written.clone() } else { format!("{}/{}", self.base, self.written) }
    }

    /// For a tool that knows plain globs alone.
    pub fn portable(&self) -> String {
        let any_depth = if self.anchor == Anchor::Anywhere { "**/" } else { "" };
        format!("{}/{any_depth}{}", self.base, self.written).trim_start_matches('/').into()
    }

    /// `lower` is `path` in lower case.
    pub fn matches(&self, path: &str, lower: &str, workspace: &Path) -> bool {
        if !lower.contains(&self.needle) {
            return false;
        }
        if let Some(from_home) = self.pattern.strip_prefix("~/") {
            return lower.strip_prefix("~/").is_some_and(|rest| covers(from_home, rest));
        }
        if is_outside(path) {
            return self.anchor == Anchor::Base && self.pattern != "**" && covers(&self.pattern, &lower[1..]);
        }
        let Ok(below) = Path::new(path).strip_prefix(&self.base) else { return false };
        let below = below.to_string_lossy();
        let mut starts = below.match_indices('/').map(|(slash, _)| slash + 1).take(MAX_FOLDERS);
        let is_at = |start: usize| covers(&self.pattern, &below[start..].to_lowercase());
        is_at(0)
            || match self.anchor {
                Anchor::Base => false,
                Anchor::Anywhere => starts.any(is_at),
                Anchor::Nearest => {
                    starts.any(|start| is_at(start) && self.is_meant(&below, start, workspace))
                }
            }
    }

    /// Whether a match below the base is what the author had in mind.
    fn is_meant(&self, below: &str, start: usize, workspace: &Path) -> bool {
        let base = workspace.join(&self.base);
        let first = self.written.split('/').next().unwrap_or_default();
        let is_file_name =
            !self.written.contains('/') && !below[start..].contains('/') && first.contains('.');
        let fixed: Vec<_> = self.written.split('/').take_while(|it| !it.contains(['*', '{'])).collect();
        let fixed = fixed.join("/");
        !base.join(&fixed).exists() && (is_file_name || base.join(&below[..start]).join(&fixed).exists())
    }

    /// Whether all that `other` matches is matched by this one too, as far as their text tells.
    pub fn includes(&self, other: &Self) -> bool {
        let any_depth = if self.anchor == Anchor::Base || self.pattern.contains('/') { "" } else { "**/" };
        let pattern = format!("{}/{any_depth}{}", self.base.to_lowercase(), self.pattern);
        covers(pattern.trim_start_matches('/'), &other.spelled().to_lowercase())
    }

    /// Whether removing or moving `folder` takes the pattern's files with it.
    pub fn lies_in(&self, folder: &str) -> bool {
        let spelled = self.spelled().to_lowercase();
        self.anchor != Anchor::Anywhere
            && (folder.is_empty() || spelled.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
    }
}

impl Place {
    pub fn holds(&self, path: &str, lower: &str, workspace: &Path) -> bool {
        match self {
            Self::Glob(glob) => glob.matches(path, lower, workspace),
            Self::Tests => is_test(lower),
        }
    }
}

fn covers(pattern: &str, path: &str) -> bool {
    let mut ends = path.match_indices('/').map(|(slash, _)| slash).take(MAX_FOLDERS).chain([path.len()]);
    ends.any(|end| pattern == &path[..end] || fast_glob::glob_match(pattern, &path[..end]))
}

/// `packages/<name>/dist` stands for any name.
fn without_placeholders(text: &str) -> String {
    let mut pieces = text.split('<');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |all, piece| all + "*" + piece.split_once('>').map_or(piece, |(_, rest)| rest))
}

pub fn is_test(lower: &str) -> bool {
    let name = lower.rsplit('/').next().unwrap_or_default();
    lower.split('/').any(|part| TEST_FOLDERS.has(part))
        || name.split(['.', '_', '-']).any(|part| matches!(part, "test" | "tests" | "spec" | "conftest"))
}

/// Removing one of these whole is cleaning, and no edit.
pub fn is_build_output(lower: &str) -> bool {
    BUILD_OUTPUT.has(lower.trim_end_matches("/*").rsplit('/').next().unwrap_or_default())
}
