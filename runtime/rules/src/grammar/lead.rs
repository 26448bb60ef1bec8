//! An order that is left open, and the items that complete it: "Never run:" above a list, or a column headed "Don't".

use super::clause::{Clause, clauses};
use super::frame::{Frame, Mood, frames};
use super::lexicon::{AGENTS, ASKED, CODE_NOUNS, COMMAND_NOUNS, CONSENT, FILE_NOUNS, FILLERS};
use super::phrase::{Link, phrases};
use super::token::{Token, has, position, sentences, tokens};
use super::verb::is_verb;

/// Every item beneath it holds a copy.
const MAX_BYTES: usize = 600;

#[derive(Clone, Debug)]
pub struct Lead {
    pub text: String,
    mood: Mood,
    verbs: Vec<Token>,
    /// What qualifies every item.
    tail: Vec<Token>,
}

impl Lead {
    pub fn of_label(text: &str) -> Option<Self> {
        let Frame { mood, body } = label(&tokens(text)).filter(|_| text.len() <= MAX_BYTES)?;
        Some(Self {
            text: format!("{}:", text.trim_end_matches([':', ' '])),
            mood,
            verbs: body,
            tail: Vec::new(),
        })
    }

    /// Of a paragraph or an item, which has a list or a code block beneath it.
    pub fn of_passage(text: &str) -> Option<Self> {
        let last = sentences(text).pop().filter(|it| it.span.len() <= MAX_BYTES)?;
        let announces = text.trim_end().ends_with(':') || has(&last.tokens, "following below these");
        let stated =
            || clauses(&last.tokens).iter().rev().take(2).find_map(Self::of_clause).filter(|_| announces);
        let lead = Self::of_label(text).or_else(stated)?;
        Some(Self { text: text[last.span].trim().into(), ..lead })
    }

    pub fn of_clause(clause: &Clause) -> Option<Self> {
        if let Some(Frame { mood, body }) = label(&clause.tokens) {
            return Some(Self { text: String::new(), mood, verbs: body, tail: Vec::new() });
        }
        let frame = frames(&clause.tokens, false)
            .into_iter()
            .find(|it| matches!(it.mood, Mood::Forbid | Mood::Ask))?;
        let phrase = phrases(&frame.body).pop().unwrap_or_default();
        let is_kind = |it: &Token| it.is_in(&FILE_NOUNS) || it.is_in(&COMMAND_NOUNS) || it.is_in(&CODE_NOUNS);
        let head = phrase.object.iter().rfind(|it| !it.is_in(&FILLERS));
        let is_open = has(&frame.body, "following these those below")
            || head.is_none_or(|it| is_kind(it) && !it.is("tests test"));
        if !is_open || phrase.object.iter().any(Token::is_literal) {
            return None;
        }
        let limits =
            phrase.parts.iter().filter(|it| it.link != Link::Like && !has(&it.tokens, "following these"));
        let tail = limits.flat_map(|part| [Token::word(&part.word)].into_iter().chain(part.tokens.clone()));
        let manner = phrase.manner.iter().chain(&phrase.object).filter(|it| it.is("manually directly"));
        let verbs = phrase.verbs.0.iter().flat_map(|verb| [Token::word("or"), verb.clone()]).skip(1);
        Some(Self {
            text: String::new(),
            mood: frame.mood,
            verbs: manner.cloned().chain(verbs).collect(),
            tail: tail.collect(),
        })
    }

    /// For a cell such as "Never" in a column such as "May agents edit it?".
    pub fn of_verdict(header: &str, cell: &str) -> Option<Self> {
        let (header_words, answer) = (tokens(header), tokens(cell));
        let verbs = header_words
            .iter()
            .filter(|it| is_verb(it) && !it.is("do type generated") && !it.text.ends_with("ed"));
        let mut verbs: Vec<_> = verbs.flat_map(|verb| [Token::word("or"), verb.clone()]).skip(1).collect();
        if has(&header_words, "editable writable modifiable edited modified") {
            verbs = vec![Token::word("edit")];
        }
        let asks_leave =
            has(&header_words, "may can allowed permitted ok safe editable writable modifiable agent agents")
                || (header_words.len() <= 2 && has(&header_words, "read edit modify write touch change"));
        let mood = match answer.first()? {
            first
                if first.is("no never ❌ banned")
                    && asks_leave
                    && answer.get(1).is_none_or(|it| it.is("no never - ( , ; :")) =>
            {
                Mood::Forbid
            }
            first if first.is("ask") && asks_leave => Mood::Ask,
            first if first.is("yes ✅") && has(&header_words, "approval") => Mood::Ask,
            _ => return None,
        };
        Some(Self { text: format!("{header} {cell}:"), mood, verbs, tail: Vec::new() })
    }

    /// For a column of what not to use.
    pub fn of_column(header: &str) -> Option<Self> {
        let is_rejected = matches!(&tokens(header)[..], [word] if word.is("insteadof not"));
        let rejected = || Self {
            text: format!("{header}:"),
            mood: Mood::Reject,
            verbs: vec![Token::word("use")],
            tail: Vec::new(),
        };
        is_rejected.then(rejected).or_else(|| Self::of_label(header).filter(|it| it.mood == Mood::Forbid))
    }

    pub fn crossed_out() -> Self {
        Self { text: String::new(), mood: Mood::Forbid, verbs: Vec::new(), tail: Vec::new() }
    }

    pub fn complete(&self, item: &[Token]) -> Frame {
        let item = &item[item.iter().take_while(|it| it.is("❌")).count()..];
        let has_own_verb = item
            .iter()
            .find(|it| !it.is("manually directly ever"))
            .is_some_and(|it| is_verb(it) && !it.is("generated"));
        let verbs = if has_own_verb { &[] } else { &self.verbs[..] };
        Frame { mood: self.mood, body: [verbs, item].concat() }.qualified(&self.tail)
    }
}

/// A heading or a column's header that gives its mood to all beneath it, such as "Never" or "Files not to touch".
pub fn label(tokens: &[Token]) -> Option<Frame> {
    let mood = match tokens {
        _ if has(tokens, "without unless") && !tokens.iter().any(|it| it.is_in(&CONSENT)) => return None,
        _ if has(tokens, "approval ask asking confirm") => {
            let is_waived =
                has(tokens, "no needless allowed") || (has(tokens, "without") != has(tokens, "never"));
            (!is_waived).then_some(Mood::Ask)?
        }
        _ if has(tokens, "never banned offlimits readonly protected ❌ cannot") => Mood::Forbid,
        _ => return None,
    };
    let cue = position(tokens, "never cannot ask approval").unwrap_or(0);
    let is_plain = |(index, it): (usize, &Token)| {
        let is_noun =
            it.is_in(&FILE_NOUNS) || it.is_in(&COMMAND_NOUNS) || it.is_in(&CODE_NOUNS) || it.is_in(&AGENTS);
        let is_framing = it.is(
            "never banned offlimits readonly protected ❌ cannot without unless before what which hard rules list zone zones \
             are is require requires required need needs needed critical important absolute strict practices behaviors \
             behaviours shell whatever must should , : - ( ) ; dangerous destructive",
        );
        let is_positive = it.is("do always") && index < cue && mood == Mood::Forbid;
        !is_positive
            && !it.is("test tests")
            && (is_noun
                || is_framing
                || it.is_in(&FILLERS)
                || it.is_in(&ASKED)
                || is_verb(it)
                || it.text.parse::<f32>().is_ok())
    };
    if !tokens.iter().enumerate().all(is_plain) {
        return None;
    }
    let stated =
        tokens[cue..].iter().skip_while(|it| !is_verb(it)).take_while(|it| is_verb(it) || it.is("or and ,"));
    let mut body: Vec<_> =
        stated.filter(|it| !it.is("do") && has(tokens, "never cannot before")).cloned().collect();
    if body.is_empty() && has(tokens, "readonly protected") {
        body.push(Token::word("edit"));
    }
    if has(tokens, "imports dependencies libraries packages") && body.is_empty() {
        body.push(Token::word("import"));
    }
    Some(Frame { mood, body })
}
