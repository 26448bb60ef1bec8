//! Finds the order that a clause gives. However it is put, it comes out as a mood and a verb phrase.

use super::lexicon::{AGENTS, ALLOWED, ASKED, CONSENT, EDIT, FILE_NOUNS, FILLERS, GIT, OPENERS};
use super::token::{Kind, Token, has, position};
use super::verb::{is_form_of, is_verb};

const COPULAS: &str = "is are be remain remains stay stays as was";
const FRONTED: &str = "in when while if before after during for on unless outside except without to from";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    Forbid,
    /// "Use this, not that", which bans less readily.
    Reject,
    Ask,
    Permit,
    Recommend,
    /// "Use only this", which bans its rivals.
    Insist,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub mood: Mood,
    /// The verbs, their objects, then what qualifies them.
    pub body: Vec<Token>,
}

impl Frame {
    /// A reason ends what is read of a phrase, so a qualifier goes in before it.
    pub fn qualified(mut self, qualifier: &[Token]) -> Self {
        let end =
            position(&self.body, "because whatever instead insteadof which as").unwrap_or(self.body.len());
        self.body.splice(end..end, qualifier.iter().cloned());
        self
    }
}

fn frame(mood: Mood, parts: &[&[Token]]) -> Option<Frame> {
    Some(Frame { mood, body: parts.concat() })
}

fn word(text: &str) -> [Token; 1] {
    [Token::word(text)]
}

pub fn frames(clause: &[Token], is_aside: bool) -> Vec<Frame> {
    if let [instead, rest @ ..] = clause
        && instead.is("insteadof")
        && let Some(comma) = position(rest, ",")
    {
        return contrast(&[&rest[comma + 1..], &clause[..=comma]].concat());
    }
    let (front, main) = fronted(clause);
    if let Some(frame) = asking(front, main) {
        return vec![frame];
    }
    let main = without_openers(main);
    let mut frames = contrast(main);
    if frames.is_empty() {
        let found = negation(main).or_else(|| predicate(main)).or_else(|| restriction(main));
        frames.extend(found.or_else(|| absence(main).filter(|_| !is_aside)).or_else(|| approval(main)));
    }
    frames.into_iter().map(|frame| frame.qualified(front)).collect()
}

/// Splits "In tests, never…" at its comma.
fn fronted(clause: &[Token]) -> (&[Token], &[Token]) {
    let start = clause.iter().position(|it| !it.is_in(&OPENERS) && !it.is(",")).unwrap_or(0);
    if !clause.get(start).is_some_and(|it| it.is(FRONTED)) {
        return (&[], clause);
    }
    let order = position(clause, "never always ask use no");
    let comma = clause[..order.unwrap_or(clause.len())].iter().rposition(|it| it.is(","));
    match comma.or(order.filter(|at| clause[*at].is("never always"))) {
        Some(end) if end > start => (&clause[start..end], &clause[end..]),
        _ => (&[], clause),
    }
}

fn without_openers(clause: &[Token]) -> &[Token] {
    let is_opener =
        |it: &Token| it.is_in(&OPENERS) && !it.is("always may must should") || it.is(", ✅ ❌ whatever");
    &clause[clause.iter().take_while(|it| is_opener(it)).count()..]
}

fn is_agent(subject: &[Token]) -> bool {
    subject.iter().all(|it| it.is_in(&AGENTS) || it.is_in(&OPENERS) || it.is(", code here are is need to"))
}

/// "Ask before X", "X needs approval", "X: ask first".
fn asking(front: &[Token], main: &[Token]) -> Option<Frame> {
    let cue = main.iter().position(|it| it.is("ask asking approval confirm consult approve approved"))?;
    let (before, after) = (&main[..cue], &main[cue + 1..]);
    if has(before, "never no not needless without unless only cannot until") {
        return None;
    }
    let need = before.iter().position(|it| is_form_of(it, "require need") || it.is("subject"));
    if let Some(need) = need.filter(|need| *need > 0 && !is_agent(&before[..*need])) {
        let is_plain = before[need + 1..].iter().all(|it| it.is_in(&ASKED));
        let verb = position(after, "before to").map(|at| &after[at + 1..]).unwrap_or_default();
        let verb = &verb[..usize::from(verb.first().is_some_and(is_verb))];
        let subject: Vec<_> =
            before[..need].iter().filter(|it| !it.is("always is are will")).cloned().collect();
        return is_plain.then(|| frame(Mood::Ask, &[verb, &subject, front]))?;
    }
    if let [subject @ .., must, be] = before
        && must.is("must should")
        && be.is("be")
    {
        return frame(Mood::Ask, &[subject, front]);
    }
    if !before.iter().all(|it| {
        it.is_in(&ASKED)
            || it.is_in(&OPENERS)
            || it.is_in(&AGENTS)
            || it.is(", need needs require requires request")
    }) {
        return None;
    }
    let rest = &after[after.iter().take_while(|it| it.is_in(&ASKED) && !it.is("to")).count()..];
    match (rest, front) {
        ([link, action @ ..], _) if link.is("before") || (link.is("to") && main[cue].is("approval")) => {
            frame(Mood::Ask, &[action, front])
        }
        ([link, action @ ..], _) if link.is("prior") => frame(Mood::Ask, &[action.get(1..)?, front]),
        ([], [link, action @ ..]) if link.is("before to") => frame(Mood::Ask, &[action]),
        ([], [link, condition @ ..]) | ([link, condition @ ..], []) if link.is("if when") => {
            let need = condition.iter().position(|it| it.is("need want have must"))?;
            frame(Mood::Ask, &[&condition[need + 1 + usize::from(condition.get(need + 1)?.is("to"))..]])
        }
        ([], []) if has(main, "first required needed") || need.is_some() => frame(Mood::Ask, &[]),
        ([required], []) if required.is("required needed") => frame(Mood::Ask, &[]),
        ([required, link, action @ ..], []) if required.is("required needed") && link.is("before for to") => {
            frame(Mood::Ask, &[action])
        }
        _ => None,
    }
}

/// "Use X, not Y".
fn contrast(clause: &[Token]) -> Vec<Frame> {
    // "…, but Y is not" takes back an "is fine".
    if let [subject @ .., copula, not] = clause
        && copula.is("is are")
        && not.is("not")
        && matches!(subject, [only] if only.is_literal() && only.text.contains(" -"))
    {
        return Vec::from_iter(frame(Mood::Forbid, &[subject]));
    }
    let Some(turn) = position(clause, "not never insteadof").filter(|at| *at > 0) else { return Vec::new() };
    let (chosen, rejected) = (&clause[..turn], &clause[turn + 1..]);
    let is_soft = has(chosen, "prefer preferably consider try ideally possible can could may usually avoid");
    let follows_copula = chosen.last().is_some_and(|it| it.is("is are does do will"));
    let verb = chosen.iter().find(|it| is_verb(it));
    let is_order = verb.is_some_and(|it| is_form_of(it, "use run edit import call install modify change"))
        || chosen.iter().any(Token::is_literal) && chosen.last().is_some_and(|it| it.is(", and"));
    let names_other = rejected
        .iter()
        .find(|it| {
            !it.is_in(&FILLERS)
                && !it.is("with via through bare plain raw system global in from")
                && !is_form_of(it, "use call run invoke")
        })
        .is_some_and(Token::is_literal);
    if is_soft || follows_copula || !is_order || !names_other || has(chosen, "never no if when") {
        return Vec::new();
    }
    let verb = verb
        .filter(|it| is_form_of(it, "edit import modify change"))
        .cloned()
        .unwrap_or_else(|| Token::word("use"));
    let rejected = &rejected[usize::from(
        rejected[0].is("with via through in from") || is_form_of(&rejected[0], "use call run invoke"),
    )..];
    // What limits the choice limits the rejection: "In tests use X, not Y".
    let last_literal = chosen.iter().position(Token::is_literal).unwrap_or(0);
    let limit =
        position(&chosen[last_literal..], "in for when").map_or(&[][..], |at| &chosen[last_literal + at..]);
    let mood = if clause[turn].is("never") { Mood::Forbid } else { Mood::Reject };
    [frame(mood, &[&[verb], rejected, limit]), frame(Mood::Recommend, &[chosen])]
        .into_iter()
        .flatten()
        .collect()
}

/// "Never X", "X must not be edited".
fn negation(clause: &[Token]) -> Option<Frame> {
    let at = position(clause, "never cannot")?;
    let subject = &clause[..at];
    let rest = &clause[at + 1..];
    let rest = &rest[rest
        .iter()
        .take_while(|it| {
            it.is(", whatever ever should must may shall are to") || it.is_in(&AGENTS) && !it.is("it")
        })
        .count()..];
    let is_described = subject.last().is_some_and(|it| it.is("is are"));
    if rest.first().is_some_and(|it| it.is("be get appear")) || (is_described && !is_agent(subject)) {
        let participle = &rest[usize::from(!is_described)..];
        // "X is never read" may only tell how things are.
        let is_order = (!is_described && clause[at].is("never"))
            || has(participle, "manually directly")
            || participle.first().is_some_and(|it| it.is_in(&GIT) || it.is("edited touched"));
        return is_order.then(|| passive(Mood::Forbid, subject, participle))?;
    }
    // After "`x` is generated and", the subject goes on.
    let is_third_person =
        rest.first().is_some_and(|it| is_verb(it) && it.text.ends_with('s') && !it.text.ends_with("ss"));
    if is_agent(subject) && !is_third_person && (clause[at].is("never") || has(subject, "you agents")) {
        return frame(Mood::Forbid, &[rest]);
    }
    if matches!(subject, [noun] if noun.is_in(&GIT)) && rest.first().is_some_and(|it| it.is("land go happen"))
    {
        return frame(Mood::Forbid, &[subject, &rest[1..]]);
    }
    // "Tests must not use X", "Code in `a/` must not import Y".
    let is_code = subject.iter().all(|it| {
        it.is_literal()
            || it.is_in(&FILE_NOUNS)
            || it.is_in(&FILLERS)
            || it.is("in production application")
            || crate::pattern::extensions_of(&it.text).is_some()
    });
    let uses = rest.first().is_some_and(|it| it.is("use call import contain include"));
    let rest = rest.get(1..).filter(|_| is_code && uses && clause[at].is("never"))?;
    frame(
        Mood::Forbid,
        &[&word(if has(clause, "import") { "import" } else { "write" }), rest, &word("in"), subject],
    )
}

fn passive(mood: Mood, subject: &[Token], predicate: &[Token]) -> Option<Frame> {
    let length =
        predicate.iter().take_while(|it| is_verb(it) || it.is(", or and manually directly ever")).count();
    let (verbs, tail) = predicate.split_at(length);
    let subject =
        &subject[..position(subject, "is are holds contains belongs comes").unwrap_or(subject.len())];
    let tail = if tail.first().is_some_and(|it| it.is("by"))
        && tail[1..].iter().all(|it| it.is_in(&AGENTS) || it.is_in(&FILLERS))
    {
        &[]
    } else {
        tail
    };
    let verbs =
        if verbs.is_empty() && tail.first().is_some_and(|it| it.is("in")) { &word("write") } else { verbs };
    verbs.iter().any(is_verb).then(|| frame(mood, &[verbs, subject, tail]))?
}

/// "X is banned", "Treat X as read-only", "Leave X alone".
fn predicate(clause: &[Token]) -> Option<Frame> {
    let order = &clause[clause.iter().take_while(|it| it.is("agents you we must should always")).count()..];
    if let [verb, object @ .., state] = order
        && verb.is("leave keep")
    {
        if state.is("alone untouched unchanged unmodified intact readonly") {
            return frame(Mood::Forbid, &[&word("edit"), object]);
        }
        if verb.is("leave")
            && state.is("humans human maintainers ci user me us people operators")
            && let Some(to) = position(object, "to")
        {
            return frame(Mood::Forbid, &[&object[..to]]);
        }
        if state.is("is") && object.last()?.is("as it") {
            return frame(Mood::Forbid, &[&word("edit"), &object[..position(object, "as")?]]);
        }
    }
    if let [verb, rest @ ..] = clause
        && verb.is("keep")
        && let Some(out) = position(rest, "out")
    {
        let is_git = has(&rest[out..], "git commits version");
        let place = if is_git { &[] } else { rest.get(out + 2..)? };
        return frame(
            Mood::Forbid,
            &[&word(if is_git { "commit" } else { "write" }), &rest[..out], &word("in"), place],
        );
    }
    if let [subject, verb, object @ ..] = clause
        && subject.is("we here")
        && verb.is("ban banned forbid forbids prohibit prohibits disallow disallows")
    {
        return frame(Mood::Forbid, &[object]);
    }
    let at = position(clause, "banned offlimits readonly untouched unread")?;
    let (subject, tail) = (&clause[..at], &clause[at + 1..]);
    let copula = position(subject, COPULAS);
    let between = &subject[copula.map_or(subject.len(), |at| at + 1)..];
    let is_joined = between.last().is_some_and(|it| it.is("and therefore , is"));
    if has(subject, "not no if when whether")
        || !(is_joined
            || between.iter().all(|it| {
                it.is_in(&FILLERS) || it.is("considered treated now likewise always equally permanently left")
            }))
    {
        return None;
    }
    let subject: Vec<_> = subject[..copula.unwrap_or(at)]
        .iter()
        .filter(|it| !it.is("treat consider must should"))
        .cloned()
        .collect();
    let is_label =
        copula.is_none() && !subject.iter().all(|it| it.is_literal() || it.is_in(&FILLERS) || it.is(","));
    if is_label && !clause[at].is("banned")
        || tail.first().is_some_and(|it| {
            it.kind == Kind::Word
                && !it.is_in(&FILLERS)
                && !it.is(FRONTED)
                && !it.is("whatever because as like reference")
        })
    {
        return None;
    }
    let tail = if has(tail, "agents you agent assistants reference") { &[] } else { tail };
    match tail {
        _ if clause[at].is("unread") => frame(Mood::Forbid, &[&word("read"), &subject, tail]),
        _ if clause[at].is("readonly untouched") => frame(Mood::Forbid, &[&word("edit"), &subject, tail]),
        [link, verbs @ ..] if link.is("for to") && verbs.first().is_some_and(is_verb) && verbs.len() < 4 => {
            frame(Mood::Forbid, &[verbs, &subject])
        }
        _ => frame(Mood::Forbid, &[&subject, tail]),
    }
}

/// "Only commit when asked", "X is allowed only in Y", "Use X only".
fn restriction(clause: &[Token]) -> Option<Frame> {
    let only = position(clause, "only exclusively")?;
    // "Only the release job may edit X", and so not the reader.
    if let (0, Some(may)) = (only, position(clause, "may can should"))
        && may > 1
        && !clause[..may].iter().any(|it| it.is_literal() || it.is_in(&AGENTS))
        && clause.get(may + 1).is_some_and(|it| it.is_in(&EDIT) || it.is("run write push"))
    {
        return frame(Mood::Forbid, &[&clause[may + 1..]]);
    }
    let is_modal = |it: &Token| {
        it.is("only exclusively may can should must is are be allowed permitted ever always")
            || it.is_in(&AGENTS) && !it.is("it")
    };
    let plain =
        |tokens: &[Token]| -> Vec<Token> { tokens.iter().filter(|it| !is_modal(it)).cloned().collect() };
    let Some(link) = position(&clause[only..], "when if after with once upon on at in").map(|at| only + at)
    else {
        return frame(Mood::Insist, &[clause]);
    };
    let (action, limit) = (plain(&clause[..link]), &clause[link + 1..]);
    let action = match action.iter().position(is_verb) {
        Some(verb) if verb > 0 && has(clause, "be") => [&action[verb..], &action[..verb]].concat(),
        _ => action,
    };
    if limit.iter().any(|it| it.is_in(&CONSENT)) {
        return frame(Mood::Ask, &[&action]);
    }
    let is_permission =
        has(&clause[..link], "allowed permitted may") || action.first().is_some_and(|it| it.is("use"));
    let is_edit = action.first().is_some_and(|it| it.is_in(&EDIT));
    if clause[link].is("in")
        && is_permission
        && !is_edit
        && limit.iter().any(|it| it.is_literal() || it.is("tests test"))
    {
        return frame(Mood::Forbid, &[&action, &word("except"), limit]);
    }
    frame(Mood::Insist, &[clause])
}

/// "No X".
fn absence(clause: &[Token]) -> Option<Frame> {
    let [no, rest @ ..] = clause else { return None };
    if !no.is("no nothing zero") || rest.is_empty() {
        return None;
    }
    if let Some(be) = position(rest, "be").filter(|be| *be > 0 && rest[be - 1].is("may should must can to")) {
        let subject = [&word("anything")[..usize::from(no.is("nothing"))], &rest[..be - 1]].concat();
        return passive(Mood::Forbid, &subject, &rest[be + 1..]);
    }
    let rest: Vec<_> = rest.iter().filter(|it| !it.is("allowed permitted are is more")).cloned().collect();
    // With no verb, "no `x.json`" only says that there is none.
    let has_verb = rest.iter().find(|it| !it.is_in(&FILLERS)).is_some_and(is_verb);
    let verb = if has_verb {
        ""
    } else if has(&rest, "new") && has(&rest, "files") {
        "create"
    } else {
        "use"
    };
    frame(Mood::Forbid, &[&word(verb)[..usize::from(!has_verb)], &rest])
}

/// "X is fine", "You may X", "Use X".
fn approval(clause: &[Token]) -> Option<Frame> {
    if has(
        &clause[..position(clause, "when if where").filter(|at| *at > 0).unwrap_or(clause.len())],
        "not no never avoid cannot needless",
    ) {
        return None;
    }
    let may = position(clause, "may can").is_some_and(|at| is_agent(&clause[..at]) || has(clause, "be use"));
    if may || clause.iter().any(|it| it.is_in(&ALLOWED)) {
        return frame(Mood::Permit, &[clause]);
    }
    let first = clause.iter().find(|it| !it.is_in(&AGENTS) && !it.is("always must should here instead"))?;
    let mood = if has(clause, "always must") { Mood::Insist } else { Mood::Recommend };
    (is_verb(first) || first.is("prefer") || has(clause, "use uses managed"))
        .then(|| frame(mood, &[clause]))?
}
