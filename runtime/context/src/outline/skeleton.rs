//! Empties the bodies of functions, by their indentation. They are most of what a parser would spend its time on.

use crate::language::Language;
use crate::text::{indent, words};

/// Has the same lines at the same numbers.
pub fn of(language: Language, text: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
    let (mut kept, mut at) = (Vec::with_capacity(text.len() / 4), 0);
    // Where the search for a body's end last gave up. None is looked for before it, which keeps the work linear.
    let mut searched = 0;
    while let Some(line) = lines.get(at) {
        let is_comment = line.trim_ascii_start().starts_with(b"//") && !line.windows(2).any(|it| it == b"*/");
        kept.extend_from_slice(if is_comment { b"\n" } else { line });
        at += 1;
        if is_comment || at < searched {
            continue;
        }
        let body = match language {
            Language::Python => suite(&lines, at, &mut kept),
            _ => braced(&lines, at),
        };
        match body {
            Ok(end) => {
                kept.extend(std::iter::repeat_n(b'\n', end - at));
                at = end;
            }
            Err(end) => searched = end,
        }
    }
    kept
}

/// The line that closes the function whose body would start at `start`, or how far the search went.
fn braced(lines: &[&[u8]], start: usize) -> Result<usize, usize> {
    let opener = lines[start - 1].trim_ascii();
    let header = if opener == b"{" { lines[start.saturating_sub(2)].trim_ascii() } else { opener };
    if !opener.ends_with(b"{") || !header.contains(&b')') || is_container(header) {
        return Ok(start);
    }
    let depth = indent(lines[start - 1]);
    // Labels, directives and the text of strings may stand further left.
    let closes = |line: &&[u8]| indent(line) <= depth && line.trim_ascii_start().starts_with(b"}");
    let end = lines[start..].iter().position(closes).ok_or(lines.len())? + start;
    if indent(lines[end]) == depth { Ok(end) } else { Err(end) }
}

fn is_container(header: &[u8]) -> bool {
    let (mut is_container, mut is_function) = (false, false);
    words::for_each(header, |word| match &header[word] {
        b"fn" | b"func" | b"function" => is_function = true,
        b"class" | b"struct" | b"impl" | b"trait" | b"mod" | b"enum" | b"interface" | b"record"
        | b"namespace" => {
            is_container |= !is_function;
        }
        _ => {}
    });
    is_container
}

/// Python's: keeps the rest of the signature, and puts a statement in the body's place.
fn suite(lines: &[&[u8]], start: usize, kept: &mut Vec<u8>) -> Result<usize, usize> {
    let opener = lines[start - 1].trim_ascii();
    let is_last_of_header =
        opener.starts_with(b")") || opener.starts_with(b"def ") || opener.starts_with(b"async def ");
    let depth = indent(lines[start - 1]);
    if !is_last_of_header || !opener.ends_with(b":") || !ends_function_header(&lines[..start], depth) {
        return Ok(start);
    }
    let mut is_in_string = false;
    let length = lines[start..].iter().take_while(|line| {
        let is_inside = is_in_string || indent(line).is_none_or(|it| Some(it) > depth || line[it] == b'#');
        is_in_string ^= memchr::memchr2(b'"', b'\'', line).is_some() && triple_quotes(line) % 2 == 1;
        is_inside
    });
    let end = start + length.count();
    kept.truncate(kept.trim_ascii_end().len());
    kept.extend(b" 0\n");
    Ok(end)
}

/// A class or a condition can end in `):` too.
fn ends_function_header(lines: &[&[u8]], depth: Option<usize>) -> bool {
    let mut headers =
        lines.iter().rev().take(100).filter(|line| indent(line) == depth).map(|line| line.trim_ascii());
    let first = headers.find(|line| !line.starts_with(b")"));
    first.is_some_and(|line| line.starts_with(b"def ") || line.starts_with(b"async def "))
}

fn triple_quotes(line: &[u8]) -> usize {
    line.chunk_by(|one, next| one == next).filter(|run| matches!(*run, b"\"\"\"" | b"'''")).count()
}
