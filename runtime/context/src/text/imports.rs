//! Spots imports by their look, in any language.

use super::words::is_word_byte;

/// A longer run of lines is no import that was left open.
const MAX_LINES_OF_ONE: usize = 200;

/// The lines of a text's imports, without the keyword that starts them.
pub fn of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
    let (mut start, mut open_for) = (0, 0);
    ends.filter_map(move |end| {
        let line = text[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        if open_for > 0 {
            open_for = if matches!(line.first(), Some(b')' | b'}')) { 0 } else { open_for - 1 };
            return Some(line);
        }
        let line = line.strip_prefix(b"pub ").or(line.strip_prefix(b"#")).unwrap_or(line);
        let (keyword, rest) = line.split_at(line.iter().take_while(|it| is_word_byte(**it)).count());
        let has = |part: &[u8]| memchr::memmem::find(rest, part);
        match keyword {
            b"package" | b"import" | b"from" | b"use" | b"using" | b"include" | b"require"
            | b"require_relative" => {
                open_for = if matches!(line.last(), Some(b'(' | b'{')) { MAX_LINES_OF_ONE } else { 0 };
                Some(rest)
            }
            b"mod" if rest.ends_with(b";") => Some(rest),
            b"export" => has(b" from ").map(|at| &rest[at + 6..]),
            b"const" | b"var" | b"let" | b"local" => has(b"require(").map(|at| &rest[at + 8..]),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_language_s_imports_are_found_and_other_lines_are_not() {
        for text in [
            "use crate::wanted::Thing;\nlet other = 1;",
            "pub mod wanted;\nmod other {\n",
            "from app.wanted import (\n    a,\n)\nother()",
            "import (\r\n\t\"example.test/wanted\"\r\n)\r\nfunc other() {}",
            "import {\n  a,\n} from './wanted';\nexport const other = 1;",
            "const a = require('./wanted');\nconst other = 1;",
            "#include \"wanted.h\"\n#define other",
        ] {
            let found = String::from_utf8(super::of(text.as_bytes()).collect::<Vec<_>>().concat()).unwrap();
            assert!(found.contains("wanted") && !found.contains("other"), "{text}: {found}");
        }
    }
}
