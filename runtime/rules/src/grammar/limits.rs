//! Reads what qualifies a ban. A qualifier that is not understood leaves the ban to judgement.

use super::lexicon::{AGENTS, CONSENT, FILLERS, PURPOSES, UTILITIES};
use super::literal::{self, branches};
use super::phrase::{Link, Part, conjuncts};
use super::token::{Token, has};
use super::verb::is_form_of;
use crate::pattern::{CommandPattern, Construct, Glob, Place, extensions_of};
use crate::rule::{Ban, Exception, Force, Target};

const EVERY_PLACE: &str = "code codebase source sources file files new committed checked final project repo repository \
                           commit commits git branch branches machine shell terminal session sessions sandbox local \
                           environment line command tree circumstances pr version control history changes change diff \
                           included we write case time part context templates ui";
const SHIPPED_CODE: &str =
    "production prod library nontest application app runtime shipped shipping lib paths path";
const TESTS: &str = "test tests spec specs testing suite suites unit";

/// `None` if the ban cannot be checked as it is qualified.
pub fn apply(mut ban: Ban, parts: &[&Part], folder: &str) -> Option<Ban> {
    for part in parts {
        let tokens = &part.tokens[..];
        match part.link {
            Link::Like => {}
            // "Never pass `shell=True` to `run`": the callee narrows nothing that a text could show.
            Link::In
                if part.word == "to"
                    && matches!(ban.target, Target::Construct(_))
                    && tokens.iter().any(|it| it.is_literal() && !literal::is_path(&it.text)) => {}
            Link::In => place(&mut ban, tokens, folder)?,
            Link::With => means(&mut ban, tokens)?,
            Link::For => purpose(&mut ban, tokens, folder)?,
            Link::Without if tokens.iter().any(|it| it.is_in(&CONSENT)) => ban.force = Force::Ask,
            Link::Except
                if has(tokens, "when if with where as")
                    && tokens.iter().any(|it| it.is_in(&CONSENT))
                    && !tokens.iter().any(Token::is_literal) =>
            {
                ban.force = Force::Ask
            }
            Link::Without => ban.except.extend(required(&ban.target, tokens, folder)?),
            Link::Except => {
                ban.except.extend(Some(exceptions(&ban.target, tokens, folder)).filter(|it| !it.is_empty())?)
            }
            Link::When => occasion(&mut ban, part, folder)?,
        }
    }
    Some(ban)
}

fn is_plain(token: &Token) -> bool {
    token.is_in(&FILLERS) || token.is(EVERY_PLACE) || token.is(",")
}

fn place(ban: &mut Ban, tokens: &[Token], folder: &str) -> Option<()> {
    if let Target::Command(pattern) = &mut ban.target {
        if pattern.program == "git" && !has(tokens, "any every all") {
            let named = branches(tokens, !tokens.iter().any(|it| it.is_literal() && it.text.ends_with('/')));
            pattern.branches.extend_from_slice(&named);
            if pattern.words == ["push"] && tokens.iter().any(|it| it.is_literal() && it.text == "upstream") {
                pattern.words.push("upstream".into());
                return Some(());
            }
            if !named.is_empty()
                || tokens
                    .iter()
                    .all(|it| is_plain(it) || it.is("remote origin github upstream") || it.text == "origin")
            {
                return Some(());
            }
        }
        if pattern.program.is_empty()
            && let Some(command) = tokens.iter().find(|it| it.is_literal() && !literal::is_path(&it.text))
        {
            *pattern = CommandPattern::new(&command.text)?.with_flags_of(pattern)?;
            return Some(());
        }
        if pattern.program.is_empty()
            && tokens.iter().all(|it| is_plain(it) || it.is("test runner tool push pushes"))
        {
            return Some(());
        }
    }
    for words in conjuncts(tokens) {
        let paths: Vec<_> = words.iter().filter(|it| it.is_literal()).collect();
        let language = words.iter().filter(|it| !it.is_literal()).find_map(|it| extensions_of(&it.text));
        let is_known = |it: &Token| {
            is_plain(it)
                || it.is(SHIPPED_CODE)
                || it.is(TESTS)
                || (language.is_some() && it.is("script scripts"))
                || extensions_of(&it.text).is_some()
        };
        match &mut ban.target {
            _ if !paths.is_empty() => {
                for path in paths {
                    if !literal::is_path(&path.text)
                        && !path.text.chars().all(|it| it.is_alphanumeric() || "-_".contains(it))
                    {
                        return None;
                    }
                    let is_extension = path.text.starts_with('.') && has(words, "files file");
                    let spelled = if is_extension { format!("*{}", path.text) } else { path.text.clone() };
                    ban.within.push(Place::Glob(Glob::new(&spelled, folder)?));
                }
            }
            Target::Construct(construct) if words.iter().all(is_known) => {
                if let Some(extensions) = language {
                    *construct = construct.clone().in_files(extensions, true);
                }
                if has(words, SHIPPED_CODE) {
                    ban.except.extend(unshipped());
                } else if has(words, TESTS) {
                    ban.within.push(Place::Tests);
                }
            }
            _ if words.iter().all(is_plain) => {}
            _ => return None,
        }
    }
    Some(())
}

fn unshipped() -> impl Iterator<Item = Exception> {
    let folders = ["examples", "scripts", "build.rs"].into_iter().filter_map(|it| Glob::new(it, ""));
    folders.map(|it| Place::Glob(it.anywhere())).chain([Place::Tests]).map(Exception::Place)
}

fn means(ban: &mut Ban, tokens: &[Token]) -> Option<()> {
    if tokens.iter().all(|it| is_plain(it) || it.is_in(&AGENTS) || it.is("hand editor means tool")) {
        return Some(());
    }
    // One ban for each flag is made before it comes to this.
    let Target::Command(pattern) = &mut ban.target else { return None };
    let given = tokens.iter().find(|it| it.is_literal()).map(|it| it.text.as_str());
    let other = CommandPattern::new(given.or(has(tokens, "force").then_some("--force"))?)?;
    *pattern = match (pattern.program.is_empty(), other.program.is_empty()) {
        (true, false) => other.with_flags_of(pattern)?,
        (false, true) => CommandPattern {
            branches: pattern.branches.clone(),
            ..CommandPattern::new(&format!("{} {}", pattern.spelled(), other.spelled()))?
        },
        _ => return None,
    };
    Some(())
}

fn purpose(ban: &mut Ban, tokens: &[Token], folder: &str) -> Option<()> {
    if tokens
        .iter()
        .all(|it| it.is_in(&FILLERS) || it.is_in(&AGENTS) || it.is("anything everything now reason purpose"))
    {
        return Some(());
    }
    let is_usual = tokens.iter().any(|it| it.is_in(&PURPOSES));
    match &ban.target {
        Target::Command(it) if it.words.is_empty() && it.flags.is_empty() && UTILITIES.has(&it.program) => {
            (has(tokens, "search searching searches") && it.program.ends_with("grep")).then_some(())
        }
        Target::Command(it) if !it.flags.is_empty() || is_usual => Some(()),
        Target::Command(_) => tokens
            .iter()
            .any(|it| is_form_of(it, "all run test format lint build script python everything"))
            .then_some(()),
        Target::Construct(_) if is_usual => Some(()),
        Target::Construct(_) => place(ban, tokens, folder),
        Target::Path(..) => None,
    }
}

/// "When committing" or "when writing Python" adds no condition: there is no other time to break the rule.
fn occasion(ban: &mut Ban, part: &Part, folder: &str) -> Option<()> {
    let tokens: Vec<_> = part.tokens.iter().filter(|it| !it.is("you are")).cloned().collect();
    let is_flagged = matches!(&ban.target, Target::Command(it) if !it.flags.is_empty());
    match &tokens[..] {
        [verb, ..] if is_flagged && is_form_of(verb, "commit stage push install to") => Some(()),
        _ if is_flagged && tokens.iter().any(|it| is_form_of(it, "fail reject complain")) => Some(()),
        [verb, rest @ ..]
            if part.word.starts_with("wh") && is_form_of(verb, "write work edit change code on") =>
        {
            let rest: Vec<_> = rest.iter().filter(|it| !it.is("in on with")).cloned().collect();
            place(ban, &rest, folder)
        }
        [verb]
            if part.word == "before"
                && is_form_of(verb, "commit merge")
                && matches!(ban.target, Target::Construct(_)) =>
        {
            Some(())
        }
        _ => None,
    }
}

/// "Without `--locked`", "unless it is in `tests/`".
fn required(target: &Target, tokens: &[Token], folder: &str) -> Option<Vec<Exception>> {
    let is_simple = tokens.iter().all(|it| {
        it.is_literal() || is_plain(it) || it.is("in is are you with pass passing flag test tests")
    });
    let is_command = |it: &Exception| matches!(it, Exception::Command(_));
    let found = exceptions(target, tokens, folder);
    (is_simple && !found.is_empty() && (has(tokens, "in is") || found.iter().all(is_command)))
        .then_some(found)
}

/// What the words let through of a ban on `target`.
pub fn exceptions(target: &Target, tokens: &[Token], folder: &str) -> Vec<Exception> {
    let mut found = Vec::new();
    if let Target::Command(banned) = target
        && banned.program == "git"
        && !tokens.iter().any(|it| it.is_literal() && literal::is_command(&it.text))
    {
        let branches = branches(tokens, false);
        found.extend(
            (!branches.is_empty()).then(|| Exception::Command(CommandPattern { branches, ..banned.clone() })),
        );
    }
    for text in tokens.iter().filter(|it| it.is_literal()).map(|it| it.text.as_str()) {
        let place = || Glob::new(text, folder).map(|it| Exception::Place(Place::Glob(it)));
        found.extend(match target {
            Target::Path(glob, _) if !text.contains('/') && !text.contains(' ') => {
                let inside =
                    Glob::new(&format!("{}/**/{text}", glob.spelled()), "").filter(|_| !glob.is_unplaced());
                inside.map(|it| Exception::Place(Place::Glob(it))).into_iter().chain(place()).collect()
            }
            Target::Command(banned) if literal::is_command(text) || !literal::is_path(text) => {
                let is_subcommand = (!literal::is_command(text) && !banned.program.is_empty())
                    || (banned.program == "sudo" && !text.starts_with("sudo"));
                let spelled = if is_subcommand { format!("{} {text}", banned.program) } else { text.into() };
                Vec::from_iter(
                    CommandPattern::new(&spelled).filter(|it| it.narrows(banned)).map(Exception::Command),
                )
            }
            _ if literal::is_path(text) => Vec::from_iter(place()),
            Target::Construct(banned) => Vec::from_iter(
                Construct::new(text).filter(|it| it.spelled() != banned.spelled()).map(Exception::Construct),
            ),
            _ => Vec::new(),
        });
    }
    if has(tokens, "test tests") && matches!(target, Target::Construct(_)) {
        found.push(Exception::Place(Place::Tests));
    }
    found
}
