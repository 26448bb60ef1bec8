//! Paths, commands and policy text come from others, and must not steer a terminal.

/// Controls, and the characters that reorder or break a line unseen.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars()
        .for_each(|c| if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) });
    shown
}
