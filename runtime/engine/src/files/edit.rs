//! Exact replacements. They work on bytes, so the rest of a file that is not UTF-8 stays as it is.

use memchr::memmem;
use realm_core::encoding::Utf16;
use realm_core::{Code, Edit, Refusal};

/// Each edit searches the whole file.
const MAX_SEARCHED_BYTES: usize = 4 << 30;

pub fn apply(content: Vec<u8>, edits: &[Edit]) -> Result<Vec<u8>, Refusal> {
    let bytes = content.len() + edits.iter().map(|edit| edit.new.len()).sum::<usize>();
    if bytes * edits.len() > MAX_SEARCHED_BYTES {
        let (gib, most) = (MAX_SEARCHED_BYTES >> 30, MAX_SEARCHED_BYTES / bytes);
        let message =
            format!("the edits times the file's size pass {gib} GiB; send at most {most} in one call");
        return Err(Refusal::new(Code::LimitExceeded, message));
    }
    let Some(order) = Utf16::marked(&content) else { return replace(content, edits) };
    let text = order.decode_exactly(&content).ok_or_else(|| {
        let problem = "the file starts as UTF-16, but part of it is not; write it whole, with `content`";
        Refusal::new(Code::EditMismatch, problem)
    })?;
    Ok(order.encode(&String::from_utf8_lossy(&replace(text.into(), edits)?)))
}

fn replace(mut content: Vec<u8>, edits: &[Edit]) -> Result<Vec<u8>, Refusal> {
    // A model writes LF whatever the file has. In a file of CRLF lines alone, that can only mean CRLF.
    let newlines = memchr::memchr_iter(b'\n', &content).count();
    let is_crlf = newlines > 0 && newlines == memmem::find_iter(&content, "\r\n").count();
    let as_in_file =
        |text: &str| if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() };
    for (index, edit) in edits.iter().enumerate() {
        let mismatch = |problem| {
            Refusal::new(Code::EditMismatch, format!("edits[{index}].old {problem}; nothing was changed"))
        };
        let old = as_in_file(&edit.old);
        let start =
            memmem::find(&content, old.as_bytes()).ok_or_else(|| mismatch("does not occur in the file"))?;
        if memmem::find(&content[start + 1..], old.as_bytes()).is_some() {
            return Err(mismatch("occurs more than once, so it needs more of the text around it"));
        }
        content.splice(start..start + old.len(), as_in_file(&edit.new).into_bytes());
    }
    Ok(content)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn edited(content: &[u8], edits: &[(&str, &str)]) -> Result<Vec<u8>, Code> {
        let edits: Vec<_> =
            edits.iter().map(|&(old, new)| Edit { old: old.into(), new: new.into() }).collect();
        apply(content.to_vec(), &edits).map_err(|refusal| refusal.code)
    }

    #[test]
    fn edits_apply_in_order_and_leave_other_bytes() {
        assert_eq!(edited(b"\xff a b", &[("a", "c"), ("c b", "d")]).unwrap(), b"\xff d");
    }

    #[test]
    fn damaged_utf16_is_left_alone() {
        assert_eq!(edited(b"\xff\xfea\0 \0b\0\n", &[("b", "xy")]), Err(Code::EditMismatch));
    }

    #[test]
    fn a_crlf_file_stays_one() {
        assert_eq!(edited(b"a\r\nb\r\nc\r\n", &[("a\nb", "x\ny\r\nz")]).unwrap(), b"x\r\ny\r\nz\r\nc\r\n");
    }

    #[test]
    fn a_missing_or_repeated_text_is_refused() {
        assert_eq!(edited(b"abc", &[("x", "")]), Err(Code::EditMismatch));
        assert_eq!(edited(b"aaa", &[("aa", "")]), Err(Code::EditMismatch));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_edit_replaces_the_one_match_whatever_the_line_ends(text in "[ab\n]{0,10}\n", old in "[ab\n]{1,3}", new in "[c\n]{0,3}") {
            let matches = (0..text.len()).filter(|at| text[*at..].starts_with(&old)).count();
            let expected = (matches == 1).then(|| text.replacen(&old, &new, 1)).ok_or(Code::EditMismatch);
            for ending in ["\n", "\r\n"] {
                let as_saved = |text: &str| text.replace('\n', ending).into_bytes();
                prop_assert_eq!(edited(&as_saved(&text), &[(&old, &new)]), expected.as_deref().map(as_saved).map_err(|it| *it));
            }
        }
    }
}
