//! Spots definitions by their look, in any language. Parsing every file would take a hundred times as long, and a
//! miss here costs only a little rank.

use std::ops::Range;

use super::words::{self, is_word_byte};

/// The names that a text defines, in order.
pub fn all(text: &[u8]) -> Vec<Range<usize>> {
    let mut names = Vec::new();
    words::for_each(text, |word| {
        names.extend(is_keyword(&text[word.clone()]).then(|| after_keyword(text, word)).flatten())
    });
    before_braces(text, |name| names.push(name));
    names.sort_unstable_by_key(|name| name.start);
    names.dedup();
    names
}

/// Whether the word after this one is being defined.
pub fn is_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"fn"
            | b"def"
            | b"func"
            | b"fun"
            | b"function"
            | b"class"
            | b"struct"
            | b"enum"
            | b"trait"
            | b"interface"
            | b"type"
            | b"union"
            | b"record"
            | b"module"
            | b"impl"
            | b"define"
            | b"const"
            | b"static"
    )
}

/// The name that follows a keyword, if the line is a definition and no comment, local or use.
pub fn after_keyword(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let mut rest = text[keyword.end..].strip_prefix(b" ")?;
    let nearby = &text[keyword.start.saturating_sub(80)..keyword.start];
    let before = &nearby[memchr::memrchr(b'\n', nearby).map_or(0, |newline| newline + 1)..];
    let is_modifier = |byte: &u8| byte.is_ascii_lowercase() || b" \t()".contains(byte);
    let is_indented = before.first().is_some_and(u8::is_ascii_whitespace);
    match &text[keyword] {
        b"define" if before == b"#" => {}
        _ if !before.iter().all(is_modifier) || before.ends_with(b"(") => return None,
        b"const" | b"static" if is_indented => return None,
        // Go's receiver.
        b"func" if rest.starts_with(b"(") => {
            rest = rest[rest.iter().take(200).position(|it| *it == b')')? + 1..].trim_ascii_start()
        }
        _ => {}
    }
    let (start, length) = (text.len() - rest.len(), rest.iter().take_while(|it| is_word_byte(**it)).count());
    (length > 0).then_some(start..start + length)
}

/// Functions that have no keyword, as in C, Java and TypeScript's classes: a name and its parameters, then a brace.
pub fn before_braces(text: &[u8], mut visit: impl FnMut(Range<usize>)) {
    let line_start = |end: usize| memchr::memrchr(b'\n', &text[..end]).map_or(0, |newline| newline + 1);
    for brace in memchr::memchr_iter(b'{', text).filter(|at| matches!(text.get(at + 1), Some(b'\n' | b'\r')))
    {
        let end = text[..brace].trim_ascii_end().len();
        let mut start = line_start(end);
        let Some(close) = memchr::memrchr(b')', &text[start..end]).map(|at| start + at) else { continue };
        let mut depth = 0;
        let opens = |byte: &u8| {
            depth += i32::from(*byte == b')') - i32::from(*byte == b'(');
            depth == 0
        };
        let Some(length) = text[..=close].iter().rev().take(400).position(opens) else { continue };
        let open = close - length;
        start = start.min(line_start(open));
        let name = open - text[start..open].iter().rev().take_while(|it| is_word_byte(**it)).count()..open;
        let is_control = matches!(
            &text[name.clone()],
            b"" | b"if" | b"for" | b"while" | b"switch" | b"catch" | b"function"
        );
        let is_call = text[start..name.start].iter().any(|byte| b"=.(".contains(byte));
        if !is_control && !is_call {
            visit(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<&str> {
        all(text.as_bytes()).into_iter().map(|name| &text[name]).collect()
    }

    #[test]
    fn a_definition_is_told_from_a_use() {
        for text in [
            "    pub(crate) async fn wanted<T>(x: T) -> u8 {\n",
            "class wanted(Base):\n    # the class other\n",
            "func (s *Server) wanted(a int) (int, error) {\n",
            "export const wanted = (a) => {\n  const local = 1;\n",
            "  private async wanted(\n    a: string,\n  ): Promise<void> {\r\n    if (other(a)) {\n",
            "int *wanted(void (*f)(int))\n{\n\twhile (x) {\n",
            "#define wanted 1\nrun(other(1), function() {\n",
        ] {
            assert_eq!(names(text), ["wanted"], "{text}");
        }
    }
}
