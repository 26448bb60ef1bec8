//! Word lists, written as text and looked up by hash.

use std::collections::HashSet;
use std::sync::OnceLock;

pub struct Words {
    list: &'static str,
    pub is_inflected: bool,
    set: OnceLock<HashSet<&'static str>>,
}

/// Declares lists. An `inflected` one also holds the plurals and the verb forms of its words.
macro_rules! words {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $kind:ident $list:literal;)*) => {
        $($(#[$doc])* $visibility static $name: $crate::words::Words = $crate::words::Words::$kind($list);)*
    };
}
pub(crate) use words;

impl Words {
    pub const fn exact(list: &'static str) -> Self {
        Self { list, is_inflected: false, set: OnceLock::new() }
    }

    pub const fn inflected(list: &'static str) -> Self {
        Self { list, is_inflected: true, set: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        let form = |word| if self.is_inflected { stem(word) } else { word };
        self.set
            .get_or_init(|| {
                self.list.split_whitespace().map(|it| if self.is_inflected { stem(it) } else { it }).collect()
            })
            .contains(form(word))
    }
}

/// Whether a short list, separated by spaces, holds the word.
pub fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// Crude, but the same for all forms of a regular word.
pub fn stem(word: &str) -> &str {
    fn without<'a>(word: &'a str, endings: &[&str]) -> &'a str {
        endings.iter().find_map(|it| word.strip_suffix(it).filter(|rest| rest.len() > 1)).unwrap_or(word)
    }
    let singular = without(word, &["ies", "s"]);
    let mut stem = if singular.ends_with("eed") {
        singular
    } else {
        without(singular, &["ying", "ied", "ing", "ed", "e", "y"])
    };
    if let [.., before, last] = stem.as_bytes()
        && before == last
        && last.is_ascii()
    {
        stem = &stem[..stem.len() - 1];
    }
    stem
}
