//! A piece of code that must not be added.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::code::{Region, extensions_of, is_source_extension, regions};
use crate::words::{among, words};

words! {
    /// Plain words that are a construct of some language.
    KEYWORDS = exact "any Any var unsafe goto enum debugger namespace global nonlocal assert lambda switch with
        null class dynamic lateinit byebug TODO FIXME XXX HACK";
    /// Plain words that are a construct where they are called.
    FUNCTIONS = exact "eval exec print println printf unwrap expect panic alert confirm require fetch sleep
        sprintf strcpy strcat gets malloc system breakpoint puts dd dump die exit fit fdescribe xit xdescribe
        todo unimplemented dbg transmute";
    /// Types so common that a rule which names one is about some uses of it.
    COMMON = exact "HashMap ArrayList PathBuf DateTime useEffect useState";
}

const MAX_BYTES: usize = 80;
/// What is looked at around a match, so that one long line costs no more than many short ones.
const NEARBY_BYTES: usize = 200;
const COMMENT_MARKS: [&str; 13] = [
    "@ts-",
    "eslint-",
    "biome-ignore",
    "prettier-ignore",
    "noqa",
    "nolint",
    "type: ignore",
    "pylint:",
    "rubocop:",
    "pragma: no",
    "todo",
    "fixme",
    "istanbul ignore",
];
/// Constructs that belong to one language, and are something else in the others.
const NATIVE: [(&str, &str); 7] = [
    ("any enum namespace", "typescript"),
    ("var debugger require fetch alert confirm == != with", "javascript"),
    ("unwrap expect", "rust"),
    ("!important", "css"),
    ("global nonlocal lambda assert", "python"),
    ("puts", "ruby"),
    ("!!", "kotlin"),
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Construct {
    /// In order on one line, with anything between them.
    pieces: Vec<String>,
    form: Form,
    /// Separated by spaces. If there are none, every source file.
    extensions: String,
    ignores_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Form {
    Code,
    /// A word of the language, and not a member or a part of a name.
    Keyword,
    Call,
    Comment,
    /// In code or in a string.
    Anywhere,
    Import,
}

/// Text that is searched for constructs.
pub struct Source<'a> {
    text: &'a str,
    extension: &'a str,
    regions: OnceCell<Vec<Region>>,
    lower: OnceCell<String>,
}

impl Construct {
    pub fn new(written: &str) -> Option<Self> {
        let written = written.trim().trim_end_matches(';');
        let lower = written.to_lowercase();
        if written.len() > MAX_BYTES || written.len() < 2 || COMMON.has(written) {
            return None;
        }
        let is_comment = ["//", "# ", "/*"].iter().any(|it| written.starts_with(it))
            || COMMENT_MARKS.iter().any(|it| lower.starts_with(it) && !lower.contains(['!', '(']));
        if is_comment {
            let text =
                written.trim_start_matches(['/', '#', '*', ' ']).trim_end_matches(['*', '/', ' ', '.']);
            return (text.len() > 2).then(|| Self::of(vec![text.into()], Form::Comment));
        }
        let called = ["()", "(...)", "(…)", "(..)", "("].iter().find_map(|it| written.strip_suffix(it));
        let name = called.unwrap_or(written);
        let is_plain = name.chars().all(char::is_alphanumeric);
        let is_shouted = !name.chars().any(char::is_lowercase);
        let has_hump = !is_shouted && name.chars().skip(1).any(char::is_uppercase);
        let known = if is_shouted && !KEYWORDS.has(name) { name.to_lowercase() } else { name.into() };
        let mut construct = if called.is_some() || FUNCTIONS.has(&known) {
            Self::of(vec![if FUNCTIONS.has(&known) { known.clone() } else { name.into() }], Form::Call)
        } else if KEYWORDS.has(&known) {
            Self::of(vec![known.clone()], if among(name, "XXX HACK") { Form::Comment } else { Form::Keyword })
        } else if is_plain && !has_hump {
            return None;
        } else {
            let is_sql = among(lower.split(' ').next().unwrap_or_default(), "select drop truncate delete");
            let form = if is_sql
                || name.contains(['"', '\''])
                || name.contains("://")
                || name.starts_with("localhost")
            {
                Form::Anywhere
            } else {
                Form::Code
            };
            Self { ignores_case: is_sql, ..Self::of(pieces(name), form) }
        };
        construct.ignores_case |= construct.pieces.iter().all(|it| !it.chars().any(char::is_lowercase));
        let native = NATIVE.iter().find(|(names, _)| among(known.trim_start_matches('.'), names));
        construct.extensions = native.and_then(|(_, it)| extensions_of(it)).unwrap_or_default().into();
        let is_telling = construct.pieces.first().is_some_and(|it| it.len() > 1);
        is_telling.then_some(construct)
    }

    pub fn import(module: &str) -> Option<Self> {
        let is_name = |it: char| it.is_alphanumeric() || "@/._-:".contains(it);
        let module = module.trim_end_matches(['*', '/']);
        (module.len() > 1 && module.chars().all(is_name))
            .then(|| Self { ignores_case: true, ..Self::of(vec![module.into()], Form::Import) })
    }

    fn of(pieces: Vec<String>, form: Form) -> Self {
        Self { pieces, form, extensions: String::new(), ignores_case: false }
    }

    /// `is_stated` if the sentence itself names the language, and not just a heading above it.
    pub fn in_files(mut self, extensions: &str, is_stated: bool) -> Self {
        if is_stated || self.extensions.is_empty() {
            self.extensions = extensions.into();
        }
        self
    }

    /// Of the files that it is looked for in, or of the commonest.
    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        if self.extensions.is_empty() {
            "js jsx ts tsx py rs go java kt rb php c cpp cs swift"
        } else {
            &self.extensions
        }
        .split(' ')
    }

    pub fn spelled(&self) -> String {
        self.pieces.join("…")
    }

    /// A regular expression for a tool that cannot tell code from comments, if one is close enough.
    pub fn as_regex(&self) -> Option<String> {
        let escaped = |piece: &String| -> String {
            piece
                .chars()
                .flat_map(|it| r"\.+*?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]))
                .collect()
        };
        let body = self.pieces.iter().map(escaped).collect::<Vec<_>>().join(".*");
        let start = if body.starts_with(is_name_part) { r"\b" } else { "" };
        match self.form {
            Form::Keyword | Form::Import => None,
            Form::Call => Some(format!(r"{start}{body}!?\(")),
            Form::Code | Form::Comment | Form::Anywhere => Some(format!("{start}{body}")),
        }
    }

    /// `is_named` if the rule names such files itself, so that they need not be source code.
    pub fn concerns(&self, extension: &str, is_named: bool) -> bool {
        if self.extensions.is_empty() {
            is_named || is_source_extension(extension)
        } else {
            among(extension, &self.extensions)
        }
    }

    /// The offset of each occurrence.
    pub fn find(&self, source: &Source<'_>) -> Vec<usize> {
        let Some(first) = self.pieces.first() else { return Vec::new() };
        let lowered;
        let (text, first) = if self.ignores_case && self.form != Form::Comment {
            lowered = first.to_ascii_lowercase();
            (source.lower.get_or_init(|| source.text.to_ascii_lowercase()).as_str(), &lowered)
        } else {
            (source.text, first)
        };
        if !text.contains(first.as_str()) {
            return Vec::new();
        }
        text.match_indices(first.as_str())
            .map(|(at, _)| at)
            .filter(|at| self.is_at(source, *at, first))
            .collect()
    }

    fn is_at(&self, source: &Source<'_>, at: usize, first: &str) -> bool {
        let (text, end) = (source.text, at + first.len());
        let before = &text[text.floor_char_boundary(at.saturating_sub(NEARBY_BYTES))..at];
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after =
            text[end..text.floor_char_boundary(end + NEARBY_BYTES)].lines().next().unwrap_or_default();
        let is_operator = |it: char| "=!<>".contains(it);
        if (first.starts_with(is_name_part) && before.ends_with(is_name_part))
            || (first.ends_with(is_name_part) && self.pieces.len() == 1 && after.starts_with(is_name_part))
            || (first.chars().all(is_operator) && (before.ends_with(is_operator) || after.starts_with('=')))
        {
            return false;
        }
        let mut rest = after;
        for piece in &self.pieces[1..] {
            let Some((_, further)) = rest.split_once(piece.as_str()) else { return false };
            rest = further;
        }
        let region = source.regions.get_or_init(|| regions(text, source.extension))[at];
        let is_member = before.ends_with('.');
        match self.form {
            Form::Code => region == Region::Code,
            Form::Comment => region == Region::Comment || !is_source_extension(source.extension),
            Form::Anywhere => region != Region::Comment,
            Form::Keyword => region == Region::Code && !is_member && is_keyword(first, before, after),
            Form::Call => {
                let is_free_function =
                    FUNCTIONS.has(first) && !among(first, "unwrap expect sleep println printf exit");
                let is_defined = ["def ", "fn ", "function ", "func "].iter().any(|it| before.ends_with(it));
                let is_called = after.trim_start().starts_with('(')
                    || after.starts_with("!(")
                    || after.starts_with("::<")
                    || (among(source.extension, "rb sh bash") && after.starts_with(' '));
                region == Region::Code && is_called && !is_defined && !(is_member && is_free_function)
            }
            Form::Import => region != Region::Comment && is_import(before, after),
        }
    }
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, extension: &'a str) -> Self {
        Self { text, extension, regions: OnceCell::new(), lower: OnceCell::new() }
    }

    /// Where a Rust file's own tests begin.
    pub fn start_of_tests(&self) -> usize {
        self.text.find("#[cfg(test)]").filter(|_| self.extension == "rs").unwrap_or(self.text.len())
    }
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_keyword(word: &str, before: &str, after: &str) -> bool {
    let before = before.trim_end();
    match word {
        // It is also English, in the text of markup.
        "any" => {
            let is_typed =
                before.ends_with([':', '<', ',', '|', '&', '=', '[', '(']) || before.ends_with("=>");
            (is_typed || among(before.rsplit(' ').next().unwrap_or_default(), "as extends keyof"))
                && !after.starts_with(['(', ':'])
                && !after.trim_start().starts_with(char::is_alphabetic)
        }
        "var" | "class" | "enum" | "namespace" | "global" => {
            after.starts_with(' ') && !after.trim_start().starts_with(['=', ':'])
        }
        _ => !after.starts_with([':', '-']) || word == "Any",
    }
}

fn is_import(before: &str, after: &str) -> bool {
    let before = before.trim();
    match before.strip_suffix(['"', '\'']) {
        Some(opening) => {
            let opening = opening.trim_end_matches(['(', ' ']);
            after.starts_with(['"', '\'', '/'])
                && ["from", "import", "require"].iter().any(|it| opening.ends_with(it))
        }
        None => {
            let is_listed = before.starts_with("import ") && before.ends_with(',') && !before.contains('{');
            (is_listed || among(before, "import from use using") || before == "pub use")
                && !after.contains(" from ")
                && !after.starts_with('-')
        }
    }
}

/// Splits at what stands for anything: `from x import *`, `console.*`, `foo(...)`.
fn pieces(written: &str) -> Vec<String> {
    if written.starts_with("from ") && written.ends_with("import *") {
        return vec!["import *".into()];
    }
    if let Some(family) =
        written.strip_suffix('*').filter(|it| it.ends_with(['.', ':']) || it.ends_with(is_name_part))
    {
        return vec![family.into(), String::new()];
    }
    let is_tag = written.starts_with('<') && written.ends_with('>') && !written.contains(' ');
    let written = if is_tag { written.trim_end_matches(['>', '/']) } else { written };
    written
        .replace('…', "...")
        .split("...")
        .map(|it| it.trim().to_owned())
        .filter(|it| !it.is_empty())
        .collect()
}
