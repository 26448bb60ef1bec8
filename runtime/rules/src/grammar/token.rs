//! Turns prose into sentences of words, marks and literals.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::lexicon::{AMBIGUOUS_PROGRAMS, BRANCHES, PHRASES, PROGRAMS, SUBCOMMANDS};
use super::verb::is_verb;
use crate::words::{Words, among};

const MAX_QUOTED_BYTES: usize = 80;
/// A line that ends before this column was not wrapped.
const WRAP_COLUMN: usize = 64;
const JOINERS: &str = "the a an to of in on or and with for not never do must should you is are be use run edit unless \
                       without except when if but by from that which than before after while under , : ; -";

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    /// A word is in lower case.
    pub text: String,
    pub kind: Kind,
    pub at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Mark,
    /// A code span.
    Code,
    /// A path, flag or command in plain text, or a quotation.
    Bare,
}

pub struct Sentence {
    pub tokens: Vec<Token>,
    pub span: Range<usize>,
}

impl Token {
    pub fn word(text: &str) -> Self {
        Self { text: text.into(), kind: Kind::Word, at: 0 }
    }

    pub fn code(text: &str) -> Self {
        Self { kind: Kind::Code, ..Self::word(text) }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, Kind::Code | Kind::Bare)
    }

    /// Whether it is one of these words or marks.
    pub fn is(&self, list: &str) -> bool {
        !self.is_literal() && among(&self.text, list)
    }

    pub fn is_in(&self, words: &Words) -> bool {
        self.kind == Kind::Word && words.has(&self.text)
    }
}

pub fn has(tokens: &[Token], list: &str) -> bool {
    tokens.iter().any(|token| token.is(list))
}

pub fn position(tokens: &[Token], list: &str) -> Option<usize> {
    tokens.iter().position(|token| token.is(list))
}

pub fn sentences(text: &str) -> Vec<Sentence> {
    let (mut sentences, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let tokens = scan(text);
    let mut open = Vec::new();
    let mut close = |open: &mut Vec<Token>, end: usize| {
        if !open.is_empty() {
            sentences.push(Sentence { tokens: commands(phrases(std::mem::take(open))), span: start..end });
        }
        start = end;
    };
    for (index, token) in tokens.iter().enumerate() {
        depth = (depth + usize::from(token.is("("))).saturating_sub(usize::from(token.is(")")));
        if token.is(".") && depth == 0 {
            close(&mut open, token.at + 1);
        } else if token.is("\n") {
            if ends_statement(text, token.at, open.last(), tokens.get(index + 1)) {
                close(&mut open, token.at);
            }
        } else {
            open.push(if token.is(".") {
                Token { text: ";".into(), ..token.clone() }
            } else {
                token.clone()
            });
        }
    }
    close(&mut open, text.len());
    sentences
}

/// All of a short text, such as a heading.
pub fn tokens(text: &str) -> Vec<Token> {
    sentences(text).into_iter().flat_map(|sentence| sentence.tokens).collect()
}

/// Plain text often has one rule on each line, and no full stops.
fn ends_statement(text: &str, at: usize, last: Option<&Token>, next: Option<&Token>) -> bool {
    let (Some(last), Some(next)) = (last, next) else { return false };
    let line = &text[text.floor_char_boundary(at.saturating_sub(WRAP_COLUMN))..at];
    let is_short = line.rsplit('\n').next().unwrap_or_default().len() + next.text.len() < WRAP_COLUMN;
    let starts_rule = next.is("never do no always use avoid ask ❌ ✅");
    !last.is(JOINERS) && (starts_rule || (is_short && !next.is(JOINERS)))
}

fn scan(text: &str) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let mut push = |text: &str, kind| tokens.push(Token { text: text.into(), kind, at });
        let length = if let Some((inner, length)) = quoted(rest, first) {
            push(&straight(inner), if first == '`' { Kind::Code } else { Kind::Bare });
            length
        } else if let Some(mark) = mark(rest, first) {
            if !mark.is_empty() {
                push(mark, Kind::Mark);
            }
            first.len_utf8()
        } else {
            let chunk = chunk(rest);
            split(&straight(chunk), &mut push);
            chunk.len()
        };
        at += length;
    }
    tokens
}

fn straight(text: &str) -> String {
    text.replace(['’', '‘', 'ʼ'], "'").replace(['“', '”'], "\"").replace('‑', "-")
}

/// The text inside, and the length with the quotes.
fn quoted(text: &str, first: char) -> Option<(&str, usize)> {
    let closers: &[char] = match first {
        '`' => &['`'],
        '"' | '“' => &['"', '”'],
        '\'' | '‘' => &['\'', '’'],
        _ => return None,
    };
    let limit = if first == '`' { 4 * MAX_QUOTED_BYTES } else { MAX_QUOTED_BYTES };
    let rest = &text[first.len_utf8()..text.floor_char_boundary(limit)];
    let (end, closer) = rest.match_indices(closers).next()?;
    let (inner, length) = (&rest[..end], first.len_utf8() + end + closer.len());
    let is_quotation =
        !inner.starts_with(' ') && !inner.contains('`') && !text[length..].starts_with(char::is_alphabetic);
    (first == '`' || is_quotation).then_some((inner.trim(), length))
}

/// An empty mark is skipped.
fn mark(text: &str, first: char) -> Option<&'static str> {
    let stands_alone =
        text[first.len_utf8()..].chars().next().is_none_or(|it| it.is_whitespace() || ")\"”".contains(it));
    Some(match first {
        '\n' => "\n",
        ',' => ",",
        ';' => ";",
        ':' => ":",
        '(' | '[' => "(",
        ')' | ']' => ")",
        '—' | '–' | '|' | '→' | '⇒' => "-",
        '-' if stands_alone || text.starts_with("-- ") || text.starts_with("-> ") => "-",
        '.' if stands_alone && !text.starts_with("..") => ".",
        '!' | '?' if stands_alone => ".",
        '/' | '&' if stands_alone => ",",
        '❌' | '🚫' | '⛔' | '✗' | '✘' | '🛑' | '❎' => "❌",
        '✅' | '✓' | '✔' => "✅",
        _ if first.is_alphanumeric() || (!stands_alone && "-./~*_@!#$".contains(first)) => return None,
        _ => "",
    })
}

fn chunk(text: &str) -> &str {
    let ends = |it: char| it.is_whitespace() || ",;()[]`\"“”—–|".contains(it);
    let end = text.find(ends).unwrap_or(text.len());
    if text[end..].starts_with("()") {
        return &text[..end + 2];
    }
    let whole = &text[..end];
    let is_abbreviation = ["e.g.", "i.e.", "vs."].iter().any(|it| whole.eq_ignore_ascii_case(it));
    let trimmed = whole.trim_end_matches(|it: char| !it.is_alphanumeric() && !"/*_+#".contains(it));
    if is_abbreviation || trimmed.is_empty() { whole } else { trimmed }
}

fn split(chunk: &str, push: &mut impl FnMut(&str, Kind)) {
    let lower = chunk.to_lowercase();
    let lower = lower.trim_end_matches('.');
    let is_known =
        |it: &str| is_verb(&Token::word(it)) || PROGRAMS.has(it) || BRANCHES.has(it) || among(it, "and or");
    if lower.contains('/') && lower.split('/').all(is_known) {
        for (index, part) in lower.split('/').enumerate() {
            if index > 0 {
                push("or", Kind::Word);
            }
            push(part, Kind::Word);
        }
    } else if among(lower, "e.g i.e vs c++ c#") || PROGRAMS.has(lower) || BRANCHES.has(lower) {
        push(lower, Kind::Word);
    } else if chunk.contains(['/', '.', '_', '*', '(', '=', '@']) || chunk.starts_with(['-', '!', '#']) {
        push(chunk, if chunk.contains(char::is_alphabetic) { Kind::Bare } else { Kind::Word });
    } else {
        let spelled = match lower {
            "can't" => "cannot".into(),
            "won't" => "will not".into(),
            "don'ts" => "never".into(),
            _ => lower
                .replace("n't", " not")
                .replace("'re", " are")
                .replace("it's", "it is")
                .replace("'s", " s"),
        };
        spelled.split([' ', '-']).filter(|it| !it.is_empty()).for_each(|word| push(word, Kind::Word));
    }
}

type Phrase = (Vec<&'static str>, &'static str);

static BY_FIRST_WORD: LazyLock<HashMap<&str, Vec<Phrase>>> = LazyLock::new(|| {
    let mut table: HashMap<_, Vec<Phrase>> = HashMap::new();
    for &(meaning, phrases) in PHRASES {
        for words in phrases.split('|').map(|phrase| phrase.split_whitespace().collect::<Vec<_>>()) {
            table.entry(words[0]).or_default().push((words, meaning));
        }
    }
    table
});

fn phrases(tokens: Vec<Token>) -> Vec<Token> {
    let (mut result, mut rest) = (Vec::new(), &tokens[..]);
    while let Some(first) = rest.first() {
        let fits = |(words, _): &&Phrase| {
            words.len() <= rest.len()
                && words.iter().zip(rest).all(|(word, token)| token.kind == Kind::Word && token.text == *word)
        };
        let candidates = BY_FIRST_WORD.get(first.text.as_str()).into_iter().flatten();
        match candidates.filter(fits).max_by_key(|(words, _)| words.len()) {
            Some((words, meaning)) => {
                result.extend(meaning.split(' ').map(Token::word));

                rest = &rest[words.len()..];
            }
            None => {
                result.push(first.clone());
                rest = &rest[1..];
            }
        }
    }
    result
}

/// Joins the words of a command that has no backticks.
fn commands(tokens: Vec<Token>) -> Vec<Token> {
    let (mut result, mut rest): (Vec<Token>, _) = (Vec::new(), &tokens[..]);
    while let [first, further @ ..] = rest {
        let is_run = result.last().is_some_and(|it| it.is("run running execute"));
        let is_program = first.is_in(&PROGRAMS)
            || (is_run && (first.is_in(&AMBIGUOUS_PROGRAMS) || first.kind == Kind::Bare));
        let is_part = |(index, token): &(usize, &Token)| {
            let is_target = *index == 0 && first.is("make just") || (*index == 1 && further[0].is("run"));
            token.is_in(&SUBCOMMANDS) || token.kind == Kind::Bare || (is_target && token.kind == Kind::Word)
        };
        let parts = if is_program { further.iter().enumerate().take_while(is_part).count() } else { 0 };
        let is_about_git =
            first.is("git") && parts == 0 && !further.first().is_some_and(|it| it.is("commands command"));
        if is_program && !is_about_git {
            let words: Vec<_> = rest[..=parts].iter().map(|token| token.text.as_str()).collect();
            result.push(Token { text: words.join(" "), kind: Kind::Bare, at: first.at });
        } else if !is_about_git || !further.first().is_some_and(|it| it.kind == Kind::Word) {
            result.push(first.clone());
        }
        rest = &further[parts..];
    }
    result
}
