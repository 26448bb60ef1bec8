//! What one literal bans: a command, a path or a piece of code.

use super::bans::Reading;
use super::frame::Mood;
use super::lexicon::{
    BRANCHES, CODE_ADJECTIVES, CODE_NOUNS, COMMAND_NOUNS, EDIT, FILE_NOUNS, FILLERS, IMPORT, RUN, VAGUE,
};
use super::literal::{self};
use super::token::{Kind, Token, has};
use super::verb::{Verbs, is_form_of};
use crate::pattern::{CommandPattern, Construct, Glob, extensions_of, is_build_output};
use crate::rule::{Access, Target};

impl Reading<'_> {
    /// One literal, among the words that describe it.
    pub(super) fn named(&self, literal: &Token, words: &[Token], verbs: &Verbs) -> Vec<Target> {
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

    pub(super) fn command(&self, text: &str, words: &[Token]) -> Option<Target> {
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

    pub(super) fn path(&self, text: &str, words: &[Token], verbs: &Verbs) -> Option<Target> {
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
}
