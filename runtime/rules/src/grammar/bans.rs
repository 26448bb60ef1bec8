//! Turns a verb phrase into bans.

use super::frame::{Frame, Mood};
use super::lexicon::{
    BRANCHES, CODE_ADJECTIVES, CODE_NOUNS, COMMAND_NOUNS, EDIT, EPITHETS, FILE_NOUNS, FILLERS, GIT, IMPORT,
    PRONOUNS, RIVALS, RUN, VAGUE,
};
use super::literal::{self, branches};
use super::phrase::{Link, Part, Phrase, conjuncts, phrases};
use super::token::{Kind, Token, has};
use super::verb::{Verbs, is_form_of};
use super::{concept, limits};
use crate::pattern::{CommandPattern, Construct, Glob, extensions_of, is_build_output};
use crate::rule::{Access, Ban, Force, Target};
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

struct Reading<'a> {
    setting: &'a Setting<'a>,
    phrase: &'a Phrase,
    mood: Mood,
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

    /// "Never push", "do not commit to main", "never work on main".
    fn git(&self) -> Vec<Target> {
        let Phrase { verbs, object, parts, .. } = self.phrase;
        let mut named = branches(object, false);
        // "`main` is protected: no direct pushes".
        if object.is_empty() && parts.is_empty() {
            named = branches(self.setting.antecedents, false);
            if named.is_empty() && has(&self.phrase.manner, "direct directly") {
                named = vec!["main".into(), "master".into()];
            }
        }
        let is_whole = |it: &Token| {
            it.is_in(&FILLERS)
                || it.is(", changes change code work anything commits commit branch branches existing published pushed shared previous git")
                || BRANCHES.has(&it.text.to_lowercase())
        };
        let is_on_branch = !named.is_empty()
            || parts.iter().any(|it| it.link == Link::In && !branches(&it.tokens, false).is_empty());
        let has_examples = parts.iter().any(|it| it.link == Link::Like) && !is_on_branch;
        let is_pronoun = object.iter().any(|it| it.is_in(&PRONOUNS));
        if !object.iter().all(is_whole)
            || is_pronoun
            || has_examples
            || (object.is_empty() && parts.is_empty() && self.leans_on_a_path())
        {
            return Vec::new();
        }
        let command = |verb: &Token| match stem(&verb.text) {
            "forcepush" => "push --force|push --force-with-lease".into(),
            "amend" => "commit --amend".into(),
            "squash" => String::new(),
            "merg" if has(object, "commit commits") => String::new(),
            // What is merged or rebased onto is not the branch that changes.
            "merg" | "rebas" if !named.is_empty() => String::new(),
            "rebas" if parts.iter().any(|it| it.link == Link::In) => String::new(),
            "stag" => "add".into(),
            "merg" => "merge".into(),
            "rebas" => "rebase".into(),
            other if verb.is_in(&GIT) => other.to_owned(),
            _ if is_on_branch && is_form_of(verb, "work develop edit make") => "commit".into(),
            _ => String::new(),
        };
        let commands: Vec<String> = verbs.0.iter().map(command).collect();
        let patterns = commands
            .iter()
            .flat_map(|it| it.split_terminator('|'))
            .filter_map(|it| CommandPattern::new(&format!("git {it}")));
        patterns.map(|it| Target::Command(CommandPattern { branches: named.clone(), ..it })).collect()
    }

    /// "`.env` (never commit)" is about that file.
    fn leans_on_a_path(&self) -> bool {
        self.setting.antecedents.iter().any(|it| literal::is_path(&it.text))
            && self.phrase.verbs.has("commit stage")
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

    /// One literal, among the words that describe it.
    fn named(&self, literal: &Token, words: &[Token], verbs: &Verbs) -> Vec<Target> {
        let text = literal.text.as_str();
        let at = words.iter().position(|it| it == literal).unwrap_or(0);
        let (before, after) = (&words[..at], words.get(at + 1..).unwrap_or_default());
        let is_followed_by =
            |nouns| after.iter().all(|it| it.is_literal() || it.is_in(&FILLERS) || it.is_in(nouns));
        if words.iter().any(|it| it.is_in(&VAGUE)) || before.len() > 5 || has(before, "is are not") {
            return Vec::new();
        }
        let is_run = verbs.any(&RUN) && !verbs.has("type");
        let is_command = literal::is_command(text) || words.iter().any(|it| it.is("command commands cli"));
        let is_file =
            literal::is_path(text) || after.iter().any(|it| is_form_of(it, "file folder directory dir"));
        let mut targets = Vec::new();
        let is_argument = literal::is_flag(text) || (text.contains('=') && !text.contains(' '));
        let is_taken = verbs.takes_commands()
            || (is_argument && verbs.has("pass add set specify supply include append"))
            || (verbs.any(&EDIT) && text.eq_ignore_ascii_case("git config"));
        if is_taken && is_followed_by(&COMMAND_NOUNS) && (is_command || is_run) && !text.contains('(') {
            targets.extend(self.command(text, words));
        }
        let is_path =
            is_file && !verbs.any(&IMPORT) && !(is_command && (verbs.0.is_empty() || text.contains(' ')));
        if is_path && is_followed_by(&FILE_NOUNS) {
            targets.extend(self.path(text, words, verbs));
        }
        // What is edited or read is a file, whatever its name looks like.
        let is_name = literal.kind == Kind::Code
            && text.chars().all(|it| it.is_alphanumeric() || "._-".contains(it))
            && !BRANCHES.has(text);
        if !is_file
            && !is_command
            && is_name
            && words.len() <= 1
            && (verbs.any(&EDIT) || verbs.has("read open"))
        {
            targets.extend(self.path(&format!("./{text}"), words, verbs));
        }
        let is_code = !is_command && (!is_file || verbs.any(&IMPORT)) && verbs.takes_code();
        let is_whole = |it: &Token| {
            it.is_literal()
                || it.is_in(&FILLERS)
                || it.is_in(&CODE_ADJECTIVES)
                || it.is_in(&CODE_NOUNS)
                || extensions_of(&it.text).is_some()
        };
        if is_code && is_followed_by(&CODE_NOUNS) && before.iter().all(is_whole) {
            targets.extend(self.code(literal, words, verbs));
        }
        targets
    }

    fn command(&self, text: &str, words: &[Token]) -> Option<Target> {
        let mut pattern = CommandPattern::new(text)?;
        let said = |list| {
            has(words, list)
                || has(&self.phrase.manner, list)
                || self.phrase.parts.iter().any(|it| has(&it.tokens, list))
        };
        pattern.is_direct = said("directly direct bare raw plain system global");
        pattern.is_bare = said("full whole entire unfiltered unscoped alone")
            || (said("bare plain") && !pattern.words.is_empty());
        Some(Target::Command(pattern))
    }

    fn path(&self, text: &str, words: &[Token], verbs: &Verbs) -> Option<Target> {
        let is_extension =
            text.starts_with('.') && !text.starts_with(".env") && !text.contains('/') && has(words, "files");
        let is_family = text == ".env" && has(words, "files");
        let spelled = if is_extension {
            format!("*{text}")
        } else if is_family {
            ".env*".into()
        } else {
            text.into()
        };
        let glob = Glob::new(&spelled, self.setting.folder)?;
        let mut access = verbs.access();
        let said = |list| {
            has(words, list)
                || has(&self.phrase.object, list)
                || has(&self.phrase.manner, list)
                || self.phrase.parts.iter().any(|it| has(&it.tokens, list))
        };
        access.read |= literal::is_secret(text) && (verbs.0.is_empty() || verbs.has("touch"));
        access.generated = said("manually directly generated")
            || self.setting.is_about_output
            || is_build_output(&text.to_lowercase())
            || literal::is_lockfile(text);
        access.create &= !said("existing applied merged old released committed shipped past previous")
            || verbs.has("add create");
        let glob = if has(words, "any every") && text.ends_with('/') { glob.anywhere() } else { glob };
        (access != Access { generated: access.generated, ..Access::default() })
            .then_some(Target::Path(glob, access))
    }

    fn code(&self, literal: &Token, words: &[Token], verbs: &Verbs) -> Vec<Target> {
        let text = literal.text.as_str();
        let is_module = verbs.any(&IMPORT)
            || words.iter().any(|it| is_form_of(it, "library package crate module dependency"));
        let is_quotation = literal.kind == Kind::Bare && text.contains(' ');
        let construct = Construct::new(text)
            .filter(|_| !is_quotation && (!is_module || text.contains(char::is_uppercase)));
        // One name in place of another is a matter of style, which holds in some places only.
        let is_naming = self.mood == Mood::Reject
            && text.chars().all(|it| it.is_alphanumeric() || it == '_')
            && text.contains('_');
        let is_unknown_word = construct.is_none() && !text.contains(char::is_uppercase) || is_module;
        let import = Construct::import(text)
            .filter(|_| is_unknown_word || text.contains('-') || text.chars().all(|it| !it.is_lowercase()));
        let stated = words.iter().filter(|it| !it.is_literal()).find_map(|it| extensions_of(&it.text));
        let in_language = |it: Construct| match (stated, self.setting.language) {
            (Some(extensions), _) => it.in_files(extensions, true),
            (None, Some(extensions)) => it.in_files(extensions, false),
            (None, None) => it,
        };
        let may_run =
            import.is_some() && !is_module && verbs.takes_commands() && literal::may_be_program(text);
        let command = may_run.then(|| self.command(text, words)).flatten();
        let added = ["npm install", "pnpm add", "yarn add", "bun add", "pip install", "uv add", "cargo add"];
        let added = added
            .iter()
            .filter(|_| {
                (is_module && verbs.has("add install use")) || (is_unknown_word && verbs.has("introduce"))
            })
            .filter_map(|it| self.command(&format!("{it} {text}"), &[]));
        let constructs = construct
            .filter(|_| !is_naming)
            .into_iter()
            .chain(import)
            .map(in_language)
            .map(Target::Construct);
        constructs.chain(command).chain(added).collect()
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
