//! JSON from outside. A parsed value takes up to 300 times the bytes of its text, so values are counted first.

use serde_json::Value;

pub const MAX_VALUES: usize = 250_000;
/// The parser's own.
pub const MAX_DEPTH: usize = 127;

#[derive(Debug, thiserror::Error)]
pub enum Unparsed {
    #[error("holds more than the limit of {MAX_VALUES} values")]
    TooMany,
    #[error("is nested deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("is not JSON in UTF-8: {0}")]
    Invalid(serde_json::Error),
}

pub fn parse(text: &[u8]) -> Result<Value, Unparsed> {
    // The plain count is many times quicker, and settles nearly every message.
    if text.iter().filter(|byte| precedes_value(**byte)).count() > MAX_VALUES && values(text) > MAX_VALUES {
        return Err(Unparsed::TooMany);
    }
    serde_json::from_slice(text).map_err(|error| match error.to_string() {
        message if message.starts_with("recursion limit") => Unparsed::TooDeep,
        _ => Unparsed::Invalid(error),
    })
}

fn precedes_value(byte: u8) -> bool {
    matches!(byte, b',' | b'[' | b'{')
}

fn values(text: &[u8]) -> usize {
    let (mut count, mut is_in_string, mut bytes) = (0, false, text.iter());
    while let Some(&byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            _ => count += usize::from(!is_in_string && precedes_value(byte)),
        }
    }
    count
}
