//! Takes a verb phrase apart: its verbs, their objects, and the parts that each begin with a preposition.

use super::lexicon::{CODE_NOUNS, COMMAND_NOUNS, FILE_NOUNS, FILLERS, GIT, PURPOSES, USE};
use super::token::{Token, has};
use super::verb::{Verbs, is_form_of, is_verb};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    In,
    /// Examples, or the thing named again.
    Like,
    With,
    For,
    Except,
    Without,
    When,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub link: Link,
    pub word: String,
    pub tokens: Vec<Token>,
}

#[derive(Clone, Debug, Default)]
pub struct Phrase {
    pub verbs: Verbs,
    /// Adverbs among the verbs.
    pub manner: Vec<Token>,
    pub object: Vec<Token>,
    pub parts: Vec<Part>,
}

/// "Never edit X or run Y without asking" is two phrases, and both need the asking.
pub fn phrases(body: &[Token]) -> Vec<Phrase> {
    let (mut phrases, mut rest) = (Vec::<Phrase>::new(), body);
    while !rest.is_empty() {
        let (phrase, further) = phrase(rest);
        rest = further;
        phrases.push(phrase);
    }
    if let Some((last, earlier)) = phrases.split_last_mut() {
        let shared: Vec<_> =
            last.parts.iter().filter(|it| matches!(it.link, Link::Without | Link::When)).collect();
        for phrase in earlier {
            phrase.parts.extend(shared.iter().copied().cloned());
        }
    }
    phrases
}

fn phrase(tokens: &[Token]) -> (Phrase, &[Token]) {
    let mut phrase = Phrase::default();
    let (mut index, mut expects_verb) = (0, true);
    while let Some(token) = tokens.get(index) {
        let next = tokens.get(index + 1);
        if token.is("try attempt") && next.is_some_and(|it| it.is("to")) {
            index += 1;
        } else if expects_verb && is_verb(token) && !is_modifier(token, next) {
            phrase.verbs.0.push(token.clone());
            expects_verb = token.is("do make");
        } else if expects_verb
            && token.is_literal()
            && is_verb(&Token::word(&token.text))
            && starts_phrase(after_literals(&tokens[index..]))
        {
            // "Do not `cat` or read X".
            phrase.verbs.0.push(Token::word(&token.text));
        } else if token.is(", or and") && !phrase.verbs.0.is_empty() {
            expects_verb = true;
        } else if token
            .is("manually directly direct ever you we just accidentally automatically proactively otherwise")
            || (token.is("any the all a")
                && expects_verb
                && next.is_some_and(|it| is_form_of(it, "change edit modification use usage forcepush")))
        {
            phrase.manner.push(token.clone());
        } else if !(token.is("to from")
            && !phrase.verbs.any(&GIT)
            && next.is_some_and(|it| it.is("or and ,")))
        {
            break;
        }
        index += 1;
    }
    if phrase.verbs.0.len() > 1 {
        phrase.verbs.0.retain(|verb| !verb.is("do make"));
    }
    // "Write to X" and "use of X" have X as their object.
    let is_object_marker =
        |it: &Token| it.is("to of from") && !phrase.verbs.0.is_empty() && !phrase.verbs.any(&GIT);
    index += usize::from(tokens.get(index).is_some_and(is_object_marker));

    let start = index;
    while let Some(token) = tokens.get(index) {
        let rest = &tokens[index + 1..];
        if token.is("because whatever instead insteadof which")
            || (token.is("as") && !rest.first().is_some_and(|it| it.is("a an well")))
        {
            // A reason ends the order, but a condition after it still counts.
            let condition =
                rest.iter().position(|it| it.is("unless without except")).filter(|_| token.is("whatever"));
            let Some(skipped) = condition else { return (phrase, &[]) };
            index += skipped + 1;
            continue;
        }
        if index > start && token.is(", or and") && starts_phrase(rest) {
            return (phrase, &rest[rest.iter().take_while(|it| it.is("or and")).count()..]);
        }
        match (link(token, rest, &phrase), phrase.parts.last_mut()) {
            // "In X or in Y" is one list.
            (Some(link), Some(part))
                if part.link == link && part.tokens.last().is_some_and(|it| it.is("or and")) => {}
            (Some(link), _) => phrase.parts.push(Part { link, word: token.text.clone(), tokens: Vec::new() }),
            (None, Some(part)) => part.tokens.push(token.clone()),
            (None, None) => phrase.object.push(token.clone()),
        }
        index += 1;
    }
    (phrase, &[])
}

/// "Generated files", "commit hooks": no verbs here.
fn is_modifier(token: &Token, next: Option<&Token>) -> bool {
    token.is("generated release") && next.is_some_and(|it| !it.is_literal())
}

fn after_literals(tokens: &[Token]) -> &[Token] {
    &tokens[tokens.iter().take_while(|it| it.is_literal() || it.is(",")).count()..]
}

fn starts_phrase(tokens: &[Token]) -> bool {
    let mut words = tokens.iter().skip_while(|it| it.is("or and manually directly"));
    let Some(verb) = words.next().filter(|it| is_verb(it) && !it.is("generated")) else { return false };
    if verb.text.ends_with('s') && !verb.text.ends_with("ss") {
        return words.next().is_some_and(|it| it.is("to"));
    }
    let is_noun_too = verb.is_in(&FILE_NOUNS) || verb.is_in(&CODE_NOUNS) || verb.is_in(&COMMAND_NOUNS);
    !is_noun_too || words.next().is_some_and(|it| it.is_literal() || it.is_in(&FILLERS))
}

fn link(token: &Token, rest: &[Token], phrase: &Phrase) -> Option<Link> {
    let last = phrase.parts.last();
    // A condition runs to the end, whatever prepositions it holds.
    if last.is_some_and(|it| matches!(it.link, Link::Without | Link::When | Link::For))
        && !token.is("unless without except")
    {
        return None;
    }
    let in_exception = last.is_some_and(|it| it.link == Link::Except);
    let is_purpose = rest
        .first()
        .is_some_and(|it| (is_verb(it) || it.is_in(&PURPOSES)) && !is_form_of(it, "release develop"));
    Some(match token.text.as_str() {
        _ if token.is_literal() => return None,
        "in" | "on" | "at" | "to" | "from" | "for" | "of" | "with" if in_exception => return None,
        "to" if is_purpose => Link::For,
        "of" if rest.first().is_some_and(|it| it.is("the these those them"))
            && !has(&phrase.object, "contents content") =>
        {
            return None;
        }
        "in" | "on" | "at" | "to" | "from" | "of" | "against" | "as" => Link::In,
        "like" | "matching" | "named" | "called" | "ending" if !phrase.object.is_empty() => Link::Like,
        "with" | "using" | "via" | "through" | "by" => Link::With,
        "for" => Link::For,
        "except" | "outside" | "but" => Link::Except,
        "without" | "unless" | "until" => Link::Without,
        "if" | "when" | "whenever" | "while" | "before" | "after" | "during" | "where" | "once" | "whose"
        | "just" | "merely" => Link::When,
        "that"
            if !phrase.object.is_empty()
                && !phrase.verbs.0.is_empty()
                && !rest.first().is_some_and(|it| it.is_in(&FILE_NOUNS) && !it.is_in(&USE)) =>
        {
            Link::When
        }
        _ => return None,
    })
}

/// The members of a list.
pub fn conjuncts(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.split(|it| it.is(", or and")).filter(|it| !it.is_empty())
}
