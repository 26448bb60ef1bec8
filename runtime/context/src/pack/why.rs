//! Says why a file was chosen.

use super::frame;
use crate::index::{Kind, Use};
use crate::rank::{Candidate, Ranking};

const MAX_WORDS: usize = 4;
const MAX_WORD_BYTES: usize = 40;

pub fn of(ranking: &Ranking<'_>, Candidate { file, grounds, .. }: &Candidate<'_>) -> String {
    let mut shared = ranking.query.shared_with(file);
    let worth = |number: u16| ranking.worth[usize::from(number)];
    shared.sort_by(|(one, _), (other, _)| worth(*other).total_cmp(&worth(*one)));
    let (mut defined, mut in_path, mut in_text) = (Vec::new(), Vec::new(), Vec::new());
    for (number, usage) in shared {
        let wanted = &ranking.query.terms[usize::from(number)];
        let words = match () {
            () if file.defines(wanted.term) => &mut defined,
            () if usage.is(Use::IN_NAME | Use::IN_FOLDER) => &mut in_path,
            () => &mut in_text,
        };
        if words.len() < MAX_WORDS && (1..=MAX_WORD_BYTES).contains(&wanted.word.len()) {
            words.push(frame::name(wanted.word));
        }
    }

    let said = |holds: bool, what: &str| holds.then(|| what.to_owned());
    let listed =
        |verb, words: Vec<String>| (!words.is_empty()).then(|| format!("{verb} {}", words.join(", ")));
    let reasons = [
        said(grounds.is_hinted, "a path hint"),
        said(grounds.is_named, "named in the request"),
        listed("at line", grounds.lines.iter().take(MAX_WORDS).map(u32::to_string).collect()),
        listed("defines", defined),
        said(grounds.is_quoted, "has the request's wording"),
        listed("path has", in_path),
        listed("mentions", in_text),
        grounds.used_by.map(|user| format!("used by {}", frame::name(user))),
    ];
    let mut reasons: Vec<_> = reasons.into_iter().flatten().collect();
    reasons.extend(said(reasons.is_empty(), "shares words with the request or the best files"));
    reasons.extend(said(file.kind == Kind::Test, "a test"));
    reasons.extend(said(file.kind == Kind::Generated, "generated or vendored"));
    reasons.join("; ")
}
