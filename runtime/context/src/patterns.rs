//! Patterns as in an ignore file. No regular expressions: compiling them takes longer than a warm selection, and the
//! tables of their library would be relocated at every start of `realm`.

use foldhash::HashMap;

const SPECIAL: &[u8] = b"*?[]{}\\";

#[derive(Default)]
pub struct Patterns {
    /// Those without a wildcard, by their text.
    literals: HashMap<Box<[u8]>, Vec<Pattern>>,
    globs: Vec<Glob>,
    count: usize,
}

#[derive(Clone, Copy)]
struct Pattern {
    /// Of two that match, the later holds.
    number: usize,
    is_negated: bool,
    /// It is matched with the whole path, not the last name.
    is_anchored: bool,
    needs_folder: bool,
}

struct Glob {
    pattern: Pattern,
    text: Box<[u8]>,
    /// How much of the text's start and end is literal, which rules out most paths at once.
    start: usize,
    end: usize,
}

impl Patterns {
    pub fn of_ignore_file(text: &[u8]) -> Self {
        let mut patterns = Self::default();
        for line in realm_core::encoding::decode(text).lines().filter(|it| !it.starts_with('#')) {
            let kept = line.trim_end_matches(' ');
            let line = if kept.ends_with('\\') { line.get(..=kept.len()).unwrap_or(kept) } else { kept };
            // Git has no alternatives in braces.
            let line = line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
            patterns.add(line.strip_prefix('!').unwrap_or(&line), line.starts_with('!'));
        }
        patterns
    }

    pub fn add(&mut self, line: &str, is_negated: bool) {
        let text = line.strip_suffix('/').unwrap_or(line);
        let (is_anchored, needs_folder) = (text.contains('/'), text.len() < line.len());
        let pattern = Pattern { number: self.count, is_negated, is_anchored, needs_folder };
        self.count += 1;
        let text = text.strip_prefix('/').unwrap_or(text).as_bytes();
        let Some(start) = text.iter().position(|byte| SPECIAL.contains(byte)) else {
            return self.literals.entry(text.into()).or_default().push(pattern);
        };
        // The slash of `**/` can match nothing.
        let end = text.iter().rev().take_while(|byte| !SPECIAL.contains(byte) && **byte != b'/').count();
        let (escape, start) = if text[0] == b'!' { (&b"\\"[..], 0) } else { (&b""[..], start) };
        let glob = Glob { pattern, text: [escape, text].concat().into(), start, end };
        // A faulty line matches nothing, as in git.
        self.globs.extend(fast_glob::validate(&glob.text).is_ok().then_some(glob));
    }

    /// `Some(false)` if the last pattern that matches is negated. The path is relative.
    pub fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        let name = &path[memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..];
        let literal = |text, is_anchored| {
            let patterns = self.literals.get(text).into_iter().flatten();
            patterns.rev().find(|it| it.is_anchored == is_anchored && (is_folder || !it.needs_folder))
        };
        let glob = self.globs.iter().rfind(|Glob { pattern, text, start, end }| {
            let subject = if pattern.is_anchored { path } else { name };
            (is_folder || !pattern.needs_folder)
                && subject.iter().rev().take(*end).eq(text.iter().rev().take(*end))
                && subject.starts_with(&text[..*start])
                && fast_glob::glob_match(text, subject)
        });
        let matching = [literal(path, true), literal(name, false), glob.map(|it| &it.pattern)];
        matching.into_iter().flatten().max_by_key(|it| it.number).map(|it| !it.is_negated)
    }
}
