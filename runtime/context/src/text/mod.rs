//! From bytes to the terms that requests and files are compared by.

pub mod definitions;
pub mod imports;
pub mod term_map;
pub mod terms;
pub mod vocabulary;
pub mod words;

/// The width of a line's indentation, or `None` for a blank line.
pub fn indent(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace())
}
