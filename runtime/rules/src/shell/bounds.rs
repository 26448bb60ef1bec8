//! Limits that keep the parser quick. It recurses, and it backtracks over nested brackets.

use brush_parser::Token;

const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_WORK_BYTES: usize = 8 << 20;
const MAX_COMMANDS: usize = 20_000;
const MAX_SCRIPT_DEPTH: usize = 16;
const MAX_BLOCK_DEPTH: usize = 12;
const MAX_EXPANSION_DEPTH: usize = 32;
/// A word with brackets nested deeper than this is not given to the word parser.
pub const MAX_WORD_DEPTH: usize = 5;

#[derive(Debug, thiserror::Error)]
#[error(
    "the command cannot be checked against the project's rules: {0}. Split it up, or put it in a script file"
)]
pub struct TooComplex(pub(super) &'static str);

#[derive(Default)]
pub struct Budget {
    bytes: usize,
    commands: usize,
    depth: usize,
}

impl Budget {
    pub fn enter(&mut self, script: &str) -> Result<(), TooComplex> {
        self.depth += 1;
        self.spend_bytes(script.len());
        if script.len() > MAX_SCRIPT_BYTES {
            Err(TooComplex("it is longer than 1 MiB"))
        } else if self.depth > MAX_SCRIPT_DEPTH || expansion_depth(script) > MAX_EXPANSION_DEPTH {
            Err(TooComplex("it is nested too deeply"))
        } else {
            self.spend_command()
        }
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn spend_bytes(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub fn spend_command(&mut self) -> Result<(), TooComplex> {
        self.commands += 1;
        if self.commands > MAX_COMMANDS || self.bytes > MAX_WORK_BYTES {
            return Err(TooComplex("it expands to too much"));
        }
        Ok(())
    }
}

/// Of `$(`, `${` and `$[`, whatever quotes them.
fn expansion_depth(script: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for pair in script.as_bytes().windows(2) {
        match pair {
            [b'$', b'(' | b'{' | b'['] => depth += 1,
            [_, b')' | b'}' | b']'] => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

pub fn bracket_depth(word: &str) -> usize {
    let step = |depth: &mut usize, byte| {
        match byte {
            b'(' | b'{' | b'[' => *depth += 1,
            b')' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    };
    word.bytes().scan(0, step).max().unwrap_or(0)
}

pub fn check_blocks(tokens: &[Token]) -> Result<(), TooComplex> {
    let (mut depth, mut negations, mut starts_command) = (0_usize, 0, true);
    for token in tokens {
        let (text, is_operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        match text {
            "(" => depth += 1,
            "{" | "if" | "for" | "while" | "until" | "case" | "[[" | "coproc" if starts_command => depth += 1,
            ")" | "}" | "fi" | "done" | "esac" | "]]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        negations = if text == "!" { negations + 1 } else { 0 };
        starts_command = is_operator
            || matches!(
                text,
                "{" | "if" | "then" | "else" | "elif" | "do" | "while" | "until" | "!" | "time" | "coproc"
            );
        if depth + negations > MAX_BLOCK_DEPTH {
            return Err(TooComplex("it is nested too deeply"));
        }
    }
    Ok(())
}
