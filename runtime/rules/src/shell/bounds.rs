//! Limits that keep the parser quick. It recurses, and it backtracks over nested brackets.

use brush_parser::Token;

const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_WORK_BYTES: usize = 8 << 20;
const MAX_COMMANDS: usize = 20_000;
const MAX_SCRIPT_DEPTH: usize = 16;
const MAX_BLOCK_DEPTH: usize = 12;
const MAX_EXPANSION_DEPTH: usize = 32;
const MAX_EXPANSIONS: usize = 4096;
/// Each `&&` or `||` of a `[[` nests the syntax tree once more.
const MAX_TEST_WORDS: usize = 1000;
const STACK_BYTES_PER_LEVEL: usize = 64 << 10;
/// A word with brackets nested deeper than this is not given to the word parser.
pub const MAX_WORD_DEPTH: usize = 6;

#[derive(Debug, thiserror::Error)]
#[error(
    "the command cannot be checked against the project's rules: {0}. Split it up, or put it in a script file"
)]
pub struct TooComplex(String);

impl TooComplex {
    pub(super) fn if_nested(what: &str, depth: usize, limit: usize) -> Result<(), Self> {
        if depth > limit {
            Err(Self(format!("its {what} are nested more than {limit} deep")))
        } else {
            Ok(())
        }
    }
}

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
            return Err(TooComplex(format!("it is longer than {} MiB", MAX_SCRIPT_BYTES >> 20)));
        }
        TooComplex::if_nested("scripts", self.depth, MAX_SCRIPT_DEPTH)?;
        TooComplex::if_nested("expansions", expansion_depth(script), MAX_EXPANSION_DEPTH)?;
        if expansions(script) > MAX_EXPANSIONS {
            return Err(TooComplex(format!("it has more than {MAX_EXPANSIONS} expansions")));
        }
        self.spend_command()
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn spend_bytes(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub fn spend_command(&mut self) -> Result<(), TooComplex> {
        self.commands += 1;
        if self.commands > MAX_COMMANDS {
            return Err(TooComplex(format!("it has more than {MAX_COMMANDS} commands and quoted parts")));
        }
        self.check()
    }

    pub fn check(&self) -> Result<(), TooComplex> {
        if self.bytes > MAX_WORK_BYTES {
            return Err(TooComplex(format!("it expands to more than {} MiB", MAX_WORK_BYTES >> 20)));
        }
        Ok(())
    }
}

/// Runs a parse on a stack that is deep enough for it, however the text's quotes and comments nest its expansions.
pub fn with_stack<T: Send>(
    texts: &[&str],
    parse: impl FnOnce() -> Result<T, TooComplex> + Send,
) -> Result<T, TooComplex> {
    match texts.iter().map(|text| expansions(text)).sum::<usize>().min(MAX_EXPANSIONS) {
        0..=MAX_WORD_DEPTH => parse(),
        count => std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size((8 << 20) + count * STACK_BYTES_PER_LEVEL);
            let parsed = thread.spawn_scoped(scope, parse).ok().and_then(|it| it.join().ok());
            parsed.unwrap_or_else(|| Err(TooComplex("there is no memory to parse it".into())))
        }),
    }
}

fn expansions(text: &str) -> usize {
    text.as_bytes().windows(2).filter(|it| matches!(it, [b'$', b'(' | b'{' | b'['])).count()
}

/// How deep `$(`, `${` and `$[` nest, with the brackets inside them. A bracket in quotes closes none outside.
pub fn expansion_depth(text: &str) -> usize {
    let (mut open, mut depth, mut deepest, mut previous) = (Vec::new(), 0, 0, 0);
    for byte in text.bytes() {
        match (byte, open.last()) {
            _ if previous == b'\\' => {}
            (b'(' | b'{' | b'[', top) if previous == b'$' || top == Some(&b'(') => {
                open.push(b'(');
                depth += 1;
            }
            (b')' | b'}' | b']', Some(b'(')) => {
                open.pop();
                depth -= 1;
            }
            (b'\'' | b'"', Some(top)) if *top == byte => _ = open.pop(),
            (b'\'' | b'"', Some(b'(')) => open.push(byte),
            // An apostrophe in a here-document opens nothing.
            (b'\n', Some(b'\'' | b'"')) => _ = open.pop(),
            _ => {}
        }
        (deepest, previous) = (deepest.max(depth), if previous == b'\\' { 0 } else { byte });
    }
    deepest
}

pub fn check_blocks(tokens: &[Token]) -> Result<(), TooComplex> {
    let (mut open, mut negations, mut tested, mut starts_command) = (Vec::new(), 0, 0, true);
    for token in tokens {
        let (text, is_operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        match text {
            _ if open.last() == Some(&text) && (starts_command || is_operator || text == "]]") => {
                _ = open.pop()
            }
            "(" => open.push(")"),
            _ if !starts_command => {}
            "{" => open.push("}"),
            "[[" => open.push("]]"),
            "if" => open.push("fi"),
            "case" => open.push("esac"),
            "for" | "while" | "until" => open.push("done"),
            _ => {}
        }
        negations = if matches!(text, "!" | "coproc") { negations + 1 } else { 0 };
        starts_command = is_operator
            || matches!(
                text,
                "{" | "if" | "then" | "else" | "elif" | "do" | "while" | "until" | "!" | "time" | "coproc"
            );
        tested = if text == "[[" || (tested > 0 && text != "]]") { tested + 1 } else { 0 };
        if tested > MAX_TEST_WORDS {
            return Err(TooComplex(format!("a `[[` has more than {MAX_TEST_WORDS} words")));
        }
        TooComplex::if_nested("blocks", open.len() + negations, MAX_BLOCK_DEPTH)?;
    }
    Ok(())
}
