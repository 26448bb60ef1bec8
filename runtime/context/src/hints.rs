//! A request's paths, extensions and exclusions.

use std::path::Path;

use realm_core::os_path::without_dots;
use realm_core::selection::Request;
use realm_core::{Code, Refusal};

use crate::patterns::Patterns;

/// Each pair of braces multiplies the work of a match.
const MAX_BRACES: usize = 4;
const MAX_ALTERNATIVES: usize = 1024;

pub struct Hints {
    pub first: Places,
    excluded: Places,
    /// In lower case, each with its dot.
    extensions: Vec<String>,
}

/// Each hint is tried as it stands, since `[id]` is also a folder's name, and as a line of an ignore file.
pub struct Places {
    /// Each with whether it must start at the root.
    names: Vec<(String, bool)>,
    globs: Patterns,
}

impl Hints {
    pub fn new(request: &Request, root: &Path) -> Result<Self, Refusal> {
        let extension = |it: &str| format!(".{}", it.trim_start_matches(['*', '.']).to_ascii_lowercase());
        Ok(Self {
            first: Places::new(&request.paths, root)?,
            excluded: Places::new(&request.exclude, root)?,
            extensions: given(&request.extensions).map(extension).collect(),
        })
    }

    pub fn admits(&self, path: &str) -> bool {
        let ends_in = |ending: &String| {
            let start = path.len().saturating_sub(ending.len());
            path.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
        };
        (self.extensions.is_empty() || self.extensions.iter().any(ends_in)) && !self.excluded.hold(path)
    }
}

impl Places {
    fn new(hints: &Option<Vec<String>>, root: &Path) -> Result<Self, Refusal> {
        let (mut names, mut globs) = (Vec::new(), Patterns::default());
        for hint in given(hints) {
            let name = beneath(root, hint).ok_or_else(|| {
                Refusal::new(
                    Code::PathEscape,
                    format!("{hint:?} is outside {root:?}, where the selection starts"),
                )
            })?;
            let is_anchored = hint.starts_with('/') || hint.starts_with("./");
            fast_glob::validate(&name)
                .map_err(|why| Refusal::new(Code::SchemaInvalid, format!("{hint:?} is no glob: {why}")))?;
            let groups = || name.split('{').skip(1).map(|group| group.split(',').count());
            if groups().count() > MAX_BRACES || groups().product::<usize>() > MAX_ALTERNATIVES {
                let message = format!(
                    "{hint:?} has more than {MAX_BRACES} pairs of braces, or {MAX_ALTERNATIVES} alternatives in all"
                );
                return Err(Refusal::new(Code::LimitExceeded, message));
            }
            globs.add(&[if is_anchored { "/" } else { "" }, &name].concat(), false);
            names.push((name, is_anchored));
        }
        Ok(Self { names, globs })
    }

    pub fn hold(&self, path: &str) -> bool {
        let mut ends = path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]);
        !self.names.is_empty()
            && (self.tails(path).any(|tail| tail.is_empty() || tail.starts_with('/'))
                || ends.any(|end| self.globs.verdict(&path.as_bytes()[..end], true).is_some()))
    }

    /// The file itself, not a folder above it.
    pub fn name(&self, path: &str) -> bool {
        self.tails(path).any(str::is_empty)
    }

    /// What is left of the path after each name that it holds.
    fn tails<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        self.names.iter().flat_map(move |(name, is_anchored)| {
            let inner = path
                .match_indices('/')
                .map(|(slash, _)| &path[slash + 1..])
                .take_while(move |_| !is_anchored);
            let root = name.is_empty().then_some("/");
            std::iter::once(path).chain(inner).filter_map(move |it| it.strip_prefix(name)).chain(root)
        })
    }
}

fn given(hints: &Option<Vec<String>>) -> impl Iterator<Item = &str> {
    hints.iter().flatten().map(|hint| hint.trim()).filter(|hint| !hint.is_empty())
}

/// By the names alone: a hint is only ever compared with what the walk has found.
fn beneath(root: &Path, hint: &str) -> Option<String> {
    Some(without_dots(&root.join(hint)).strip_prefix(root).ok()?.to_str()?.to_owned())
}
