//! Turns a verb phrase into bans.

use super::frame::{Frame, Mood};
use super::lexicon::{
    BRANCHES, CODE_ADJECTIVES, CODE_NOUNS, COMMAND_NOUNS, EDIT, EPITHETS, FILE_NOUNS, FILLERS, PRONOUNS,
    RIVALS, RUN, VAGUE,
};
use super::literal::{self};
use super::phrase::{Link, Part, Phrase, conjuncts, phrases};
use super::token::{Kind, Token, has};
use super::verb::{Verbs, is_form_of};
use super::{concept, limits};
use crate::pattern::{CommandPattern, Glob, extensions_of};
use crate::rule::{Ban, Force, Target};
use crate::words::{among, stem};

/// What a phrase may lean on.
pub struct Setting<'a> {
    pub folder: &'a str,
    /// What "it" or "these files" would mean.
    pub antecedents: &'a [Token],
    /// The extensions of the language that a heading names.
    pub language: Option<&'static str>,
    /// The passage says that its files are some program's output.
    pub is_about_output: bool,
}

/// One phrase, as it is read.
pub struct Reading<'a> {
    pub setting: &'a Setting<'a>,
    pub phrase: &'a Phrase,
    pub mood: Mood,
}

pub fn bans(frame: &Frame, setting: &Setting<'_>) -> Vec<Ban> {
    match frame.mood {
        Mood::Permit | Mood::Recommend => return Vec::new(),
        Mood::Insist => return rivals(&frame.body),
        Mood::Forbid | Mood::Reject | Mood::Ask => {}
    }
    let mut phrases = phrases(&frame.body);
    phrases.resize_with(phrases.len().max(1), Phrase::default);
    phrases.iter().flat_map(|phrase| Reading { setting, phrase, mood: frame.mood }.bans()).collect()
}

/// "Use only pnpm" bans what the other package managers would install.
fn rivals(body: &[Token]) -> Vec<Ban> {
    let named: Vec<_> = body.iter().filter(|it| it.is_literal()).map(|it| it.text.to_lowercase()).collect();
    let is_plain = |it: &Token| {
        it.is_literal()
            || it.is_in(&FILLERS)
            || is_form_of(
                it,
                "use only exclusively always must you we is for in package manager management dependency install python node to with",
            )
    };
    let ([chosen], true) = (&named[..], body.iter().all(is_plain)) else { return Vec::new() };
    let others =
        RIVALS.iter().filter(|it| among(chosen, it)).flat_map(|it| it.split(' ')).filter(|it| it != chosen);
    let patterns = others.flat_map(|it| ["install", "add", "ci"].map(|verb| format!("{it} {verb}")));
    let patterns = patterns.filter_map(|it| CommandPattern::new(&it));
    patterns
        .map(|it| Ban {
            force: Force::Deny,
            target: Target::Command(it),
            within: Vec::new(),
            except: Vec::new(),
        })
        .collect()
}

impl Reading<'_> {
    fn bans(&self) -> Vec<Ban> {
        let Phrase { verbs, object, parts, .. } = self.phrase;
        // An order that starts with a word which is not known, as "Do not worry about X" does, could mean anything.
        let is_unknown = verbs.0.is_empty()
            && object.first().is_some_and(|it| !is_nominal(it))
            && concept::literals(verbs, object).is_empty();
        if (is_unknown && !self.names_its_means())
            || has(object, "as about")
            || has(&self.phrase.manner, "just")
        {
            return Vec::new();
        }
        let mut targets = self.git();
        let (mut used, is_about_git) = (Vec::new(), !targets.is_empty() && !has(object, "anything"));
        targets.extend(self.listed(object, verbs));
        // The things may be named after the noun: "files under `a/`", "flags such as `--force`".
        let mut noun = conjuncts(object).last().unwrap_or_default();
        for (index, part) in parts.iter().enumerate() {
            let found = match part.link {
                Link::Like
                    if !noun.iter().any(|it| {
                        it.is_in(&VAGUE)
                            || (it.is_literal()
                                && !literal::is_command(&it.text)
                                && !literal::is_path(&it.text))
                    }) =>
                {
                    self.examples(noun, part)
                }
                Link::In
                    if !is_about_git
                        && (index == 0 || targets.iter().all(|it| matches!(it, Target::Path(..))))
                        && self.is_about_files(noun, part) =>
                {
                    self.contained(noun, part)
                }
                Link::With if !noun.iter().any(Token::is_literal) && !is_about_git => {
                    self.instruments(noun, part)
                }
                _ => Vec::new(),
            };
            if !found.is_empty()
                || (part.link == Link::In
                    && part.word == "of"
                    && !part.tokens.iter().any(Token::is_literal)
                    && part.tokens.iter().all(|it| it.is_in(&FILE_NOUNS) || it.is_in(&FILLERS)))
            {
                used.push(index);
            }
            if part.link == Link::With && !found.is_empty() {
                targets.clear();
            }
            targets.extend(found);
            noun = conjuncts(&part.tokens).last().unwrap_or_default();
        }
        if targets.is_empty() {
            targets = self.referred();
        }
        let rest: Vec<_> = parts
            .iter()
            .enumerate()
            .filter(|(index, _)| !used.contains(index))
            .map(|(_, part)| part)
            .collect();
        if targets.is_empty() && self.is_about_all_outside(&rest) {
            targets.push(Target::Path(Glob::everything_in(self.setting.folder), verbs.access()));
        }
        let force = if self.mood == Mood::Ask { Force::Ask } else { Force::Deny };
        let bans =
            targets.into_iter().map(|target| Ban { force, target, within: Vec::new(), except: Vec::new() });
        bans.flat_map(|ban| self.limited(ban, &rest)).filter(is_definite).collect()
    }

    /// "Never build with `--x`" and "migrations (`db up`)" are plain, whatever their first word means.
    fn names_its_means(&self) -> bool {
        let (Some(part), [.., last]) = (self.phrase.parts.first(), &self.phrase.object[..]) else {
            return false;
        };
        let mut literals = part.tokens.iter().filter(|it| it.is_literal()).peekable();
        let is_specific = literals.peek().is_some()
            && literals.all(|it| {
                literal::is_flag(&it.text) || (literal::is_command(&it.text) && it.text.contains(' '))
            });
        let is_activity = last.text.ends_with("ing") && !is_form_of(last, "bother struggle worry");
        match (part.link, self.phrase.object.len()) {
            (Link::With, 1) => {
                is_specific && !is_form_of(last, "bother struggle fight begin agree continue proceed go")
            }
            (Link::With, 2) => is_activity && !self.phrase.object[0].is("bother forget keep stop"),
            (Link::Like, 1 | 2) => is_specific && last.text.ends_with('s'),
            _ => false,
        }
    }

    /// "With `-a` or `-b`" is a ban for each.
    fn limited(&self, ban: Ban, parts: &[&Part]) -> Vec<Ban> {
        let Some(with) =
            parts.iter().position(|it| it.link == Link::With && it.tokens.iter().any(Token::is_literal))
        else {
            return Vec::from_iter(limits::apply(ban, parts, self.setting.folder));
        };
        let each = |tokens: &[Token]| {
            let (single, mut parts) = (Part { tokens: tokens.into(), ..parts[with].clone() }, parts.to_vec());
            parts[with] = &single;
            limits::apply(ban.clone(), &parts, self.setting.folder)
        };
        conjuncts(&parts[with].tokens).filter_map(each).collect()
    }

    fn listed(&self, tokens: &[Token], verbs: &Verbs) -> Vec<Target> {
        let mut targets: Vec<Target> = Vec::new();
        for words in conjuncts(tokens) {
            let literals: Vec<_> = words.iter().filter(|it| it.is_literal()).collect();
            if literals.is_empty() {
                let meant = concept::literals(verbs, words);
                targets.extend(meant.iter().flat_map(|it| self.named(it, &[], &concept_verbs(verbs, it))));
                targets.extend(self.folder_in_words(words));
            }
            for literal in literals {
                let mut found = self.named(literal, words, verbs);
                // In "`git push --force` or `-f`" the flag belongs to the same command.
                if let (Some(Target::Command(previous)), [Target::Command(flag)]) =
                    (targets.last(), &mut found[..])
                    && flag.program.is_empty()
                    && flag.flags.iter().all(|it| it.len() == 2 || !previous.flags.is_empty())
                    && !previous.program.is_empty()
                    && let Some(joined) = previous.with_flags_of(flag)
                {
                    *flag = joined;
                }
                targets.extend(found);
            }
        }
        if tokens.is_empty() {
            targets.extend(
                concept::literals(verbs, &[]).iter().flat_map(|it| self.named(it, &[], &Verbs::default())),
            );
        }
        targets
    }

    /// "The vendor directory".
    fn folder_in_words(&self, words: &[Token]) -> Option<Target> {
        let words: Vec<_> = words.iter().filter(|it| !it.is_in(&FILLERS)).collect();
        let [name, noun] = words[..] else { return None };
        let is_name = name.kind == Kind::Word && !name.is("root parent current working same other top");
        (is_name && noun.is("directory folder dir"))
            .then(|| self.path(&format!("{}/", name.text), &[], &self.phrase.verbs))?
    }

    fn examples(&self, noun: &[Token], part: &Part) -> Vec<Target> {
        let verbs = &self.phrase.verbs;
        let is_about_part_of_file =
            verbs.any(&EDIT) && !noun.iter().any(|it| it.is_literal() || it.is_in(&FILE_NOUNS));
        let suffixes: Vec<_>;
        let tokens = if part.word == "ending" {
            suffixes = part
                .tokens
                .iter()
                .map(|it| Token {
                    text: if it.is_literal() { format!("*{}", it.text) } else { it.text.clone() },
                    ..it.clone()
                })
                .collect();
            &suffixes
        } else {
            &part.tokens
        };
        let commands = tokens.iter().filter(|it| {
            it.is_literal()
                && literal::is_command(&it.text)
                && !verbs.takes_commands()
                && it.text.contains([' ', '-'])
        });
        let mut found: Vec<_> = commands.filter_map(|it| self.command(&it.text, noun)).collect();
        found.extend(if is_about_part_of_file { Vec::new() } else { self.listed(tokens, verbs) });
        found
    }

    /// "Do not install packages with `pip`" bans the means.
    fn instruments(&self, noun: &[Token], part: &Part) -> Vec<Target> {
        let verbs = &self.phrase.verbs;
        let is_whole_job = verbs
            .has("install discard undo silence suppress bypass skip disable stage add log")
            || (verbs.0.is_empty() && self.names_its_means())
            || (noun.is_empty() && (verbs.any(&RUN) || verbs.has("deploy release publish")))
            || noun.iter().any(|it| is_form_of(it, "test anything command"));
        let is_utility = |it: &Token| super::lexicon::UTILITIES.has(&it.text);
        if is_whole_job && !part.tokens.iter().any(is_utility) {
            self.listed(&part.tokens, &Verbs::default())
        } else {
            Vec::new()
        }
    }

    fn is_about_files(&self, noun: &[Token], part: &Part) -> bool {
        let head = noun.iter().rfind(|it| !it.is_in(&FILLERS));
        let verbs = &self.phrase.verbs;
        let is_any_file =
            |it: &Token| it.is("anything everything nothing something contents content file files");
        let names_folder = |it: &Token| {
            part.tokens
                .iter()
                .any(|path| path.is_literal() && path.text.to_lowercase().contains(stem(&it.text)))
        };
        let is_one_file = part.tokens.iter().any(|it| {
            it.is_literal()
                && !it.text.contains('*')
                && it.text.rsplit('/').next().is_some_and(|name| name.rfind('.') > Some(0))
        });
        // "Do not add test files to `src/`" bans one kind of file, which a path cannot tell.
        let is_narrowed = !verbs.any(&EDIT)
            && !verbs.access().read
            && noun
                .iter()
                .any(|it| !it.is_in(&FILLERS) && !is_any_file(it) && !it.is("code") && !names_folder(it));
        !noun.iter().any(|it| it.is_literal() || it.is_in(&VAGUE) || it.is("other"))
            && !is_narrowed
            && head.is_none_or(|it| {
                is_any_file(it)
                    || has(noun, "generated")
                    || (!is_one_file && (it.is_in(&FILE_NOUNS) || names_folder(it)))
            })
    }

    fn contained(&self, noun: &[Token], part: &Part) -> Vec<Target> {
        let verbs = &self.phrase.verbs;
        let is_path = |it: &&Token| {
            it.is_literal()
                && !it.text.contains(' ')
                && !literal::is_flag(&it.text)
                && (literal::is_path(&it.text) || !BRANCHES.has(&it.text))
        };
        let in_words = |words: &[Token]| -> Vec<Target> {
            let paths = words
                .iter()
                .filter(is_path)
                .filter_map(|it| self.path(&it.text, &[noun, words].concat(), verbs));
            let own = (has(words, "here") && !self.setting.folder.is_empty()).then(|| self.own_folder());
            paths.chain(self.folder_in_words(words)).chain(own.flatten()).collect()
        };
        conjuncts(&part.tokens).flat_map(in_words).collect()
    }

    fn own_folder(&self) -> Option<Target> {
        let Target::Path(_, access) = self.path("any", &[], &self.phrase.verbs)? else { return None };
        Some(Target::Path(Glob::everything_in(self.setting.folder), access))
    }

    /// "It", "these files", "anything here", or no object at all.
    fn referred(&self) -> Vec<Target> {
        let Phrase { verbs, object, parts, .. } = self.phrase;
        let inside = parts.iter().take_while(|it| it.link == Link::In).flat_map(|it| &it.tokens);
        let words: Vec<_> = object.iter().chain(inside).cloned().collect();
        let is_noun = |it: &Token| it.is_in(&FILE_NOUNS) || it.is_in(&COMMAND_NOUNS) || it.is_in(&CODE_NOUNS);
        let points = words.iter().any(|it| it.is_in(&PRONOUNS) || it.is("here there its their"));
        if matches!(&object[..], [only] if only.is("this that")) && verbs.0.is_empty() {
            return Vec::new();
        }
        let is_empty = words.iter().all(|it| it.is_in(&FILLERS) && !it.is("any all"));
        let is_generic = self.setting.is_about_output && words.iter().any(|it| it.is("generated output"));
        if !(points || is_empty || is_generic)
            || !words.iter().all(|it| it.is_in(&FILLERS) || is_noun(it) || it.is(","))
        {
            return Vec::new();
        }
        let is_nested = !self.setting.folder.is_empty();
        if is_nested
            && (has(&words, "here")
                || (self.setting.antecedents.is_empty() && has(&words, "these them anything")))
        {
            return Vec::from_iter(self.own_folder());
        }
        if has(&words, "here") && !is_empty {
            return Vec::new();
        }
        // A script is run, and its file is edited; neither is code to look for.
        let found = self.setting.antecedents.iter().flat_map(|it| self.named(it, &[], verbs));
        found
            .filter(|it| {
                !matches!(it, Target::Construct(_))
                    || (!is_empty || points) && !verbs.has("commit write add import")
            })
            .collect()
    }

    /// "Do not change files outside `src/`".
    fn is_about_all_outside(&self, parts: &[&Part]) -> bool {
        let Phrase { verbs, object, .. } = self.phrase;
        let is_all = object.iter().all(|it| it.is_in(&FILLERS) || it.is("files file anything code"));
        is_all
            && verbs.any(&EDIT)
            && parts.first().is_some_and(|it| {
                it.link == Link::Except
                    && it.tokens.iter().any(|it| it.is_literal() && literal::is_path(&it.text))
            })
    }
}

fn is_nominal(token: &Token) -> bool {
    let lists = [&FILLERS, &EPITHETS, &CODE_ADJECTIVES, &FILE_NOUNS, &COMMAND_NOUNS, &CODE_NOUNS];
    token.is_literal() || lists.iter().any(|it| token.is_in(it)) || extensions_of(&token.text).is_some()
}

/// A concept's literal is run or written, unless it is a file.
fn concept_verbs(verbs: &Verbs, literal: &Token) -> Verbs {
    if literal::is_path(&literal.text) && !literal.text.ends_with(".only") {
        verbs.clone()
    } else {
        Verbs::default()
    }
}

/// A short flag means something else to each program.
fn is_definite(ban: &Ban) -> bool {
    !matches!(&ban.target, Target::Command(it) if it.program.is_empty() && it.flags.iter().any(|flag| flag.len() == 2))
}
