//! A term is the hash of a lower-case stem. `retryCount`, `retry_counts` and `RETRY-COUNT` give the same three.

use std::ops::Range;

use super::fingerprint;

/// Longer words are data, not names.
const MAX_WORD_BYTES: usize = 96;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

/// A word in lower case, without its separators. `y` is spelt `i`, so that `retry` is the start of `retries`.
struct Letters {
    /// With room for [`fingerprint`] to load past the end.
    bytes: [u8; MAX_WORD_BYTES + 16],
    length: usize,
}

impl Term {
    /// Of a name as a whole, whatever its case and separators.
    pub fn of(name: &[u8]) -> Self {
        let mut letters = Letters::new();
        name.iter().take(MAX_WORD_BYTES).for_each(|byte| letters.push(*byte));
        letters.term(0..letters.length)
    }
}

impl Letters {
    fn new() -> Self {
        Self { bytes: [0; _], length: 0 }
    }

    fn push(&mut self, byte: u8) {
        let letter = byte.to_ascii_lowercase();
        self.bytes[self.length] = if letter == b'y' { b'i' } else { letter };
        self.length += usize::from(byte.is_ascii_alphanumeric() || !byte.is_ascii());
    }

    fn term(&self, letters: Range<usize>) -> Term {
        let hash = fingerprint(&self.bytes, letters.start..letters.start + stem(&self.bytes[letters]).len());
        Term((hash ^ hash >> 32) as u32)
    }
}

/// Appends a word's terms: the whole, and if it has several parts, each of them and each two that adjoin.
pub fn split(word: &[u8], terms: &mut Vec<Term>) {
    if !word.is_ascii() {
        return split_unicode(&String::from_utf8_lossy(word), terms);
    }
    if word.len() > MAX_WORD_BYTES {
        return;
    }
    // Where in the letters each part starts, and the last one ends.
    let (mut letters, mut bounds, mut parts) = (Letters::new(), [0; MAX_WORD_BYTES + 2], 0);
    for (at, byte) in word.iter().enumerate() {
        letters.push(*byte);
        bounds[parts + 1] = letters.length as u8;
        parts += usize::from(ends_part(word, at));
    }
    let of_parts =
        |first: usize, count: usize| letters.term(bounds[first].into()..bounds[first + count].into());
    if letters.length > 1 {
        terms.push(of_parts(0, parts));
    }
    if parts > 1 {
        terms.extend(
            (0..parts).filter(|part| bounds[part + 1] - bounds[*part] > 1).map(|part| of_parts(part, 1)),
        );
    }
    if parts > 2 {
        terms.extend((0..parts - 1).map(|part| of_parts(part, 2)));
    }
}

pub fn of(text: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    super::words::for_each(text.as_bytes(), |word| split(&text.as_bytes()[word], &mut terms));
    terms
}

/// Without branches, which the humps of names would defeat.
fn ends_part(word: &[u8], at: usize) -> bool {
    let byte_at = |at: usize| word.get(at).copied().unwrap_or(0);
    let (byte, next, after) = (word[at], byte_at(at + 1), byte_at(at + 2));
    // The `S` of `HTTPServer` starts a part, but `URLs` is a plural.
    let starts_word = after.is_ascii_lowercase() & ((after != b's') | (at + 3 != word.len()));
    let goes_on = next.is_ascii_lowercase() & !byte.is_ascii_digit()
        | next.is_ascii_digit() & byte.is_ascii_digit()
        | next.is_ascii_uppercase() & byte.is_ascii_uppercase() & !starts_word;
    byte.is_ascii_alphanumeric() & !goes_on
}

/// Scripts that are written without spaces are cut into overlapping pairs of characters.
fn split_unicode(word: &str, terms: &mut Vec<Term>) {
    let is_unspaced = |it: &char| matches!(it, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{d7af}');
    let letters: Vec<char> = word.chars().collect();
    let class = |it: &char| (it.is_alphanumeric() || it.is_ascii(), is_unspaced(it));
    for run in letters.chunk_by(|one, next| class(one) == class(next)).filter(|run| class(&run[0]).0) {
        if run.iter().all(char::is_ascii) {
            split(String::from_iter(run).as_bytes(), terms);
        } else {
            let width = if is_unspaced(&run[0]) { run.len().min(2) } else { run.len() };
            terms.extend(
                run.windows(width).map(|it| Term::of(String::from_iter(it).to_lowercase().as_bytes())),
            );
        }
    }
}

/// Cuts English endings, so that `parse`, `parser` and `parsing` meet. A full stemmer would cost more than the
/// rest of the scan.
fn stem(word: &[u8]) -> &[u8] {
    let word = match word {
        [_, _, .., b'i', b'e', b's' | b'd'] => &word[..word.len() - 2],
        [.., b's' | b'u', b's'] => word,
        [_, _, _, .., b's'] => &word[..word.len() - 1],
        _ => word,
    };
    let ending = match word {
        [_, _, _, _, .., b'a', b't', b'i', b'o', b'n'] | [_, _, _, _, .., b'a', b't', b'i', b'n', b'g'] => 5,
        [_, _, _, _, .., b'a', b't', b'e' | b'o', b'd' | b'r'] => 4,
        [_, _, _, _, .., b'a', b't', b'e'] | [_, _, _, _, .., b't' | b's', b'i', b'o', b'n'] => 3,
        b"string" => 0,
        [_, _, _, .., b'i', b'n', b'g'] => 3,
        [_, _, _, _, .., b'e', b'r'] | [_, _, _, _, .., b'l', b'i'] | [_, _, _, .., b'e', b'd'] => 2,
        [_, _, _, .., b'e'] => 1,
        _ => 0,
    };
    match &word[..word.len() - ending] {
        stem @ [_, _, .., one @ b'a'..=b'z', other] if one == other => &stem[..stem.len() - 1],
        stem => stem,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_give_the_same_terms() {
        for (one, other) in [
            ("retryCount", "RETRY-COUNTS"),
            ("HTTPServer", "__http_server"),
            ("parsing", "parser"),
            ("validation", "validates"),
            ("retries", "retry"),
            ("keys", "key"),
            ("mapped", "maps"),
            ("URLs", "url"),
            ("Größe", "größe"),
            ("“quoted_name”", "QuotedName"),
        ] {
            assert_eq!(of(one), of(other), "{one}");
        }
        assert_eq!(of("retry_count")[1..], of("retry count"));
        assert!(of("add_pending_result").contains(&of("pendingResult")[0]));
        assert_ne!(of("string"), of("str"));
        assert!(of("修复数据库连接").contains(&of("连接")[0]));
    }
}
