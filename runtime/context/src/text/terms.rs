//! A term is the hash of a lower-case stem. `retryCount`, `retry_counts` and `RETRY-COUNT` give the same three.

/// Longer words are data, not names.
const MAX_WORD_BYTES: usize = 96;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

impl Term {
    /// Of a name as a whole, whatever its case and separators.
    pub fn of(name: &[u8]) -> Self {
        let (mut letters, mut length) = ([0; MAX_WORD_BYTES], 0);
        for byte in name.iter().take(MAX_WORD_BYTES) {
            letters[length] = byte.to_ascii_lowercase();
            length += usize::from(byte.is_ascii_alphanumeric() || !byte.is_ascii());
        }
        let hash = |hash: u64, byte: &u8| {
            (hash ^ u64::from(*byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        Self(stem(&mut letters[..length]).iter().fold(1, hash) as u32)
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
    let (first, mut start, mut parts, mut before) = (terms.len(), 0, 0, None);
    for (at, byte) in word.iter().enumerate() {
        if !byte.is_ascii_alphanumeric() {
            start = at + 1;
        } else if ends_part(*byte, &word[at + 1..]) {
            terms.extend((at > start).then(|| Term::of(&word[start..=at])));
            let is_all = parts == 1 && !word[at + 1..].iter().any(u8::is_ascii_alphanumeric);
            terms
                .extend(before.replace(start).filter(|_| !is_all).map(|before| Term::of(&word[before..=at])));
            (start, parts) = (at + 1, parts + 1);
        }
    }
    if parts > 1 {
        terms.insert(first, Term::of(word));
    }
}

pub fn of(text: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    super::words::for_each(text.as_bytes(), |word| split(&text.as_bytes()[word], &mut terms));
    terms
}

fn ends_part(byte: u8, rest: &[u8]) -> bool {
    match rest {
        [b'a'..=b'z', ..] => byte.is_ascii_digit(),
        [b'0'..=b'9', ..] => !byte.is_ascii_digit(),
        // `URLs` is a plural.
        [b'A'..=b'Z', b's'] => !byte.is_ascii_uppercase(),
        [b'A'..=b'Z', b'a'..=b'z', ..] => true,
        [b'A'..=b'Z', ..] => !byte.is_ascii_uppercase(),
        _ => true,
    }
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
fn stem(word: &mut [u8]) -> &[u8] {
    let cut = match *word {
        [_, _, .., b'i', b'e', b's' | b'd'] => 2,
        [.., b's' | b'u' | b'i', b's'] => 0,
        [_, _, _, .., b's'] => 1,
        _ => 0,
    };
    let length = word.len() - cut;
    let word = &mut word[..length];
    let mut length = length
        - match *word {
            [_, _, _, _, .., b'a', b't', b'i', b'o', b'n'] => 5,
            [_, _, _, _, .., b'a', b't', b'i', b'n', b'g'] => 5,
            [_, _, _, _, .., b'a', b't', b'e' | b'o', b'd' | b'r'] => 4,
            [_, _, _, _, .., b'a', b't', b'e'] => 3,
            [_, _, _, _, .., b't' | b's', b'i', b'o', b'n'] => 3,
            [.., b'r', b'i', b'n', b'g'] if word == b"string" => 0,
            [_, _, _, .., b'i', b'n', b'g'] => 3,
            [_, _, _, _, .., b'e', b'r'] | [_, _, _, _, .., b'l', b'y'] | [_, _, _, .., b'e', b'd'] => 2,
            [_, _, _, .., b'e'] => 1,
            _ => 0,
        };
    match &mut word[..length] {
        [_, _, .., last @ b'y'] => *last = b'i',
        [_, _, .., one @ b'a'..=b'z', other] if one == other => length -= 1,
        _ => {}
    }
    &word[..length]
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
