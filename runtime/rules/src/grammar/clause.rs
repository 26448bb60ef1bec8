//! Cuts a sentence into clauses, each of which may give one order.

use super::lexicon::{FILLERS, OPENERS, RUN};
use super::token::{Kind, Token, has};
use super::verb::is_verb;

pub struct Clause {
    pub tokens: Vec<Token>,
    /// It stood in brackets.
    pub is_aside: bool,
    /// A colon follows it, so it may introduce the next.
    pub is_lead: bool,
}

pub fn clauses(sentence: &[Token]) -> Vec<Clause> {
    let (mut clauses, mut open, mut asides, mut index) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut close = |open: &mut Vec<Token>, asides: &mut Vec<Clause>, is_lead| {
        if !open.is_empty() {
            clauses.push(Clause { tokens: std::mem::take(open), is_aside: false, is_lead });
        }
        if let Some(last) = asides.last_mut() {
            last.is_lead = is_lead;
        }
        clauses.append(asides);
    };
    while let Some(token) = sentence.get(index) {
        index += 1;
        let rest = &sentence[index..];
        if token.is("(") {
            let inner = &rest[..rest.iter().position(|it| it.is(")")).unwrap_or(rest.len())];
            index += inner.len() + 1;
            if inner.first().is_some_and(|it| it.is("except unless outside without")) {
                open.extend_from_slice(inner);
            } else if inner.first().is_some_and(|it| it.is("not never")) && is_list(&inner[1..]) {
                open.push(Token::word(","));
                open.extend_from_slice(inner);
            } else if is_list(inner) && !open.is_empty() {
                open.push(Token::word("like"));
                open.extend(inner.iter().filter(|it| !it.is("like")).cloned());
            } else {
                let flat: Vec<_> = inner.iter().filter(|it| !it.is("(")).cloned().collect();
                asides.extend(self::clauses(&flat).into_iter().map(|it| Clause { is_aside: true, ..it }));
            }
        } else if token.is(":")
            && open.first().is_some_and(|it| it.is("for when if in during while"))
            && !has(&open, "never ask")
        {
            // A label such as "For releases:" is a condition.
            open.push(Token::word(","));
        } else if let Some(length) = token.is("-").then(|| insertion(&open, rest)).flatten() {
            index += length;
        } else if token.is("; - :") {
            let is_contrast = matches!(rest, [not, other, ..] if not.is("not") && other.is_literal());
            if is_contrast {
                open.push(Token::word(","));
            } else if !rest.first().is_some_and(|it| it.is("except unless like without"))
                && !open.last().is_some_and(|it| it.is("except"))
            {
                close(&mut open, &mut asides, token.is(":"));
            }
        } else if starts_clause(token, &open, rest) {
            close(&mut open, &mut asides, false);
        } else if !token.is(")") {
            open.push(token.clone());
        }
    }
    close(&mut open, &mut asides, false);
    clauses
}

/// The length of what stands between two dashes, if it parts a subject from its verb.
fn insertion(before: &[Token], after: &[Token]) -> Option<usize> {
    let end = after.iter().position(|it| it.is("-"))?;
    let is_subject = before.len() > 1 && !before.iter().any(|it| it.is_literal() || is_verb(it));
    (is_subject && !after[..end].iter().any(Token::is_literal) && after.get(end + 1)?.is("never is are"))
        .then_some(end + 1)
}

/// Literals, and nothing that says anything of them.
pub fn is_list(tokens: &[Token]) -> bool {
    tokens.iter().any(Token::is_literal)
        && tokens.iter().all(|it| it.is_literal() || it.is(", like via with") || it.is_in(&FILLERS))
}

fn starts_clause(token: &Token, before: &[Token], after: &[Token]) -> bool {
    if !token.is(", and but so") || before.is_empty() {
        return false;
    }
    let mut words = after.iter().skip_while(|it| it.is_in(&OPENERS) && !it.is("always the a an"));
    let (Some(next), second) = (words.next(), words.next()) else { return false };
    // What comes before the main clause, as in "In tests, never…", belongs to it.
    let is_fronted = before[0]
        .is("in when while if before after during for on unless outside except without to insteadof")
        && !has(before, ", never");
    let is_bare_negation = before.last().is_some_and(|it| it.is("never"))
        || before.iter().rev().take(2).any(|it| it.is("never whatever ever"))
            && before.len() < 5
            && has(before, ",");
    if token.is(",") && (is_fronted || is_bare_negation) {
        return false;
    }
    let has_order = has(before, "never no banned");
    let goes_on_with_list =
        after.iter().take_while(|it| !it.is("; - :")).any(|it| it.is("or")) && !has(after, "instead");
    let gives_alternative = has_order
        && next.kind == Kind::Word
        && !before.last().is_some_and(is_verb)
        && !goes_on_with_list
        && (next.is("use prefer go edit regenerate")
            || next.is_in(&RUN)
            || (is_verb(next) && has(after, "instead")));
    let has_own_subject =
        next.is("it they we you that which there") && second.is_some_and(|it| it.kind == Kind::Word);
    // "Use this, never that" is one order.
    let is_contrast =
        next.is("never") && second.is_some_and(|it| !is_verb(it) && !it.is("be manually directly ever"));
    let has_predicate =
        next.is_literal() && has_order && !token.is("and") && second.is_some_and(|it| it.is("is"));
    token.is("so")
        || (next.is("never no always ask") && !is_contrast)
        || gives_alternative
        || has_own_subject
        || has_predicate
        || ((token.is("but") || after[0].is("but")) && has(after, "is are may can"))
}
