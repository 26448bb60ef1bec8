//! Expands words as far as their text tells.

use std::path::Path;

use brush_parser::ParserOptions;
use brush_parser::word::{self, Parameter, ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource};

use super::bounds::{MAX_WORD_DEPTH, expansion_depth};
use super::{Shell, Stream, TooComplex, UNKNOWN};

const MAX_FIELDS: usize = 256;
const MAX_LISTED_ENTRIES: usize = 4096;
const MAX_GLOB_PARTS: usize = 64;
/// What opening a folder costs of the budget.
const LISTING_BYTES: usize = 64;

impl Shell<'_> {
    /// The arguments that one word becomes.
    pub(super) fn fields(&mut self, word: &str) -> Result<Vec<String>, TooComplex> {
        let text = self.text(word)?;
        if word.contains(['"', '\'', '\\']) {
            return Ok(vec![text]);
        }
        let mut fields = Vec::new();
        for field in text.split_whitespace().flat_map(braces) {
            self.budget.spend_bytes(field.len());
            fields.extend(self.globbed(field));
            self.budget.check()?;
        }
        Ok(fields)
    }

    pub(super) fn text(&mut self, word: &str) -> Result<String, TooComplex> {
        if !word.contains(['$', '`', '"', '\'', '\\', '~']) {
            return Ok(word.into());
        }
        let quoted = word.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
        if let Some(inner) = quoted.filter(|inner| !inner.contains('\'')) {
            return Ok(inner.into());
        }
        // The usual way to give a commit message. Its text is free, and need not balance its brackets.
        let substituted = word.trim_matches('"').strip_prefix("$(").and_then(|it| it.strip_suffix(')'));
        if let Some(script) = substituted.filter(|script| script.starts_with("cat <<")) {
            return self.substitution(script);
        }
        self.parsed(word, word::parse)
    }

    pub(super) fn here_document(&mut self, body: &str) -> Result<String, TooComplex> {
        if body.contains(['$', '`']) { self.parsed(body, word::parse_heredoc) } else { Ok(body.into()) }
    }

    fn parsed<E>(
        &mut self,
        text: &str,
        parse: fn(&str, &ParserOptions) -> Result<Vec<WordPieceWithSource>, E>,
    ) -> Result<String, TooComplex> {
        TooComplex::if_nested("expansions in one word", expansion_depth(text), MAX_WORD_DEPTH)?;
        let mut expanded = String::new();
        match parse(text, &ParserOptions::default()) {
            Ok(pieces) => self.pieces(&pieces, &mut expanded)?,
            Err(_) => expanded = text.into(),
        }
        Ok(expanded)
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], expanded: &mut String) -> Result<(), TooComplex> {
        for WordPieceWithSource { piece, .. } in pieces {
            let text = match piece {
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => text.clone(),
                WordPiece::AnsiCQuotedText(text) => unescaped(text),
                WordPiece::EscapeSequence(text) => text.strip_prefix('\\').unwrap_or(text).into(),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(inner, expanded)?;
                    continue;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => self.variable("HOME"),
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.substitution(script)?
                }
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(name) | Parameter::NamedWithAllIndices { name, .. },
                    ..
                }) => self.variable(name),
                WordPiece::ParameterExpansion(ParameterExpr::UseDefaultValues {
                    default_value: Some(default),
                    ..
                }) => {
                    self.text(default)?;
                    UNKNOWN.into()
                }
                _ => UNKNOWN.into(),
            };
            self.budget.spend_bytes(text.len());
            self.budget.spend_command()?;
            expanded.push_str(&text);
        }
        Ok(())
    }

    fn substitution(&mut self, script: &str) -> Result<String, TooComplex> {
        let output = self.apart(|shell| shell.script(script, &Stream::default()))?;
        Ok(if output.text.is_empty() { UNKNOWN.into() } else { output.text.trim_end().into() })
    }

    fn variable(&self, name: &str) -> String {
        match (self.variables.get(name), name) {
            (Some(values), _) => values.join(" "),
            (None, "HOME") => self.site.home.to_string_lossy().into(),
            (None, "PWD") => self.cwd.to_string_lossy().into(),
            (None, _) => UNKNOWN.into(),
        }
    }

    /// The pattern stays among its matches, since a rule may name the very same.
    fn globbed(&mut self, field: String) -> Vec<String> {
        // Braces that are left were too many to expand, and the matcher would try them all.
        if !field.contains(['*', '?']) || field.starts_with('-') || field.matches('{').nth(1).is_some() {
            return vec![field];
        }
        let (mut found, mut listed) = (vec![String::new()], 0);
        for (index, part) in field.split('/').enumerate().take(MAX_GLOB_PARTS) {
            let joined =
                |folder: &str, name: &str| if index == 0 { name.into() } else { format!("{folder}/{name}") };
            let matches = |folder: &String| -> Vec<String> {
                if !part.contains(['*', '?']) {
                    return vec![joined(folder, part)];
                }
                let names = self.names_in(&self.resolve(&joined(folder, ".")));
                listed += LISTING_BYTES + names.iter().map(String::len).sum::<usize>();
                let is_match = |name: &&String| {
                    name.starts_with('.') == part.starts_with('.') && fast_glob::glob_match(part, name)
                };
                names.iter().filter(is_match).map(|name| joined(folder, name)).collect()
            };
            found = found.iter().flat_map(matches).take(MAX_FIELDS).collect();
        }
        self.budget.spend_bytes(listed + found.iter().map(String::len).sum::<usize>());
        found.insert(0, field);
        found
    }

    fn names_in(&self, folder: &Path) -> Vec<String> {
        let entries = folder.starts_with(&self.site.workspace).then(|| folder.read_dir().ok()).flatten();
        entries
            .into_iter()
            .flatten()
            .flatten()
            .take(MAX_LISTED_ENTRIES)
            .filter_map(|it| it.file_name().into_string().ok())
            .collect()
    }
}

fn braces(field: &str) -> Vec<String> {
    let mut fields = vec![field.to_owned()];
    while fields.len() < MAX_FIELDS {
        let expand = |field: &String| -> Option<Vec<String>> {
            let (start, rest) = field.split_once('{')?;
            let (choices, end) = rest.split_once('}').filter(|(choices, _)| choices.contains(','))?;
            Some(choices.split(',').take(MAX_FIELDS).map(|choice| format!("{start}{choice}{end}")).collect())
        };
        let next = fields.iter().enumerate().find_map(|(index, field)| Some((index, expand(field)?)));
        let Some((index, choices)) = next.filter(|_| field.len() < MAX_LISTED_ENTRIES) else { break };
        fields.splice(index..=index, choices);
    }
    fields
}

/// The escapes that `printf`, `echo -e` and `sed` share.
pub fn unescaped(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        result.push(match (character, (character == '\\').then(|| characters.next()).flatten()) {
            (_, Some('n')) => '\n',
            (_, Some('t')) => '\t',
            (character, escaped) => escaped.unwrap_or(character),
        });
    }
    result
}
