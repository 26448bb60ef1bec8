//! Tells by its shape whether a literal is a path, a command or code.

use super::lexicon::{AMBIGUOUS_PROGRAMS, BRANCHES, PROGRAMS};
use super::token::Token;
use crate::pattern::is_source_extension;
use crate::words::{among, words};

words! {
    DATA_EXTENSIONS = exact "json jsonl jsonc yaml yml toml lock lockb md mdx rst txt xml csv tsv ini cfg conf env pem key crt p12
        pfx sum mod snap map svg png jpg pdf db sqlite po pot mo graphql gql prisma tfstate tfvars ipynb parquet plist
        pbxproj xcodeproj properties resolved golden bin zip gz wasm patch baseline";
    FILE_NAMES = exact "makefile dockerfile license licence changelog codeowners gemfile justfile notice version readme
        node_modules vendor dist";
    /// In the shell and in most languages alike.
    BUILTINS = exact "eval exec print printf export set test time type let local return exit read any with import class var";
    CODE_WORDS = exact "as import from new use using select drop delete truncate export throw catch except raise async await
        pub extern unsafe const let var def fn func if for while try type";
}

pub fn is_path(text: &str) -> bool {
    let lower = text.to_lowercase();
    if lower.contains([' ', '=', '"', '\''])
        || lower.ends_with(')')
        || lower.starts_with(['-', '@', '!', '#'])
        || lower.contains("::")
    {
        return false;
    }
    let (stem, extension) = lower.rsplit_once('.').unwrap_or_default();
    lower.contains('/')
        || lower.starts_with('*')
        || (lower.starts_with('.') && !among(&lower, ".only .skip .unwrap .expect .then"))
        || FILE_NAMES.has(&lower)
        || (!stem.is_empty()
            && stem != "process"
            && (DATA_EXTENSIONS.has(extension) || is_source_extension(extension)))
}

pub fn is_script(text: &str) -> bool {
    let first = text.split(' ').next().unwrap_or_default().to_lowercase();
    let has_extension = first.rsplit('/').next().is_some_and(|name| name.contains('.'));
    let is_in_bin = ["./", "bin/", "script/", "scripts/"].iter().any(|it| first.starts_with(it));
    !first.ends_with('/')
        && (first.ends_with(".sh")
            || (is_in_bin && !has_extension)
            || (is_path(&first) && text.contains(' ')))
}

pub fn is_flag(text: &str) -> bool {
    text.starts_with('-') && text.trim_start_matches('-').starts_with(char::is_alphabetic)
}

/// Whether it can be nothing but a command.
pub fn is_command(text: &str) -> bool {
    let lower = text.to_lowercase();
    let first = lower.trim_start_matches("$ ").split(' ').next().unwrap_or_default();
    let is_variable = first
        .split_once('=')
        .is_some_and(|(name, _)| text.starts_with(&name.to_uppercase()) && name.len() > 1);
    let is_wordy =
        lower.contains(' ') && lower.chars().all(|it| it.is_alphanumeric() || " -_:./=".contains(it));
    PROGRAMS.has(first)
        || AMBIGUOUS_PROGRAMS.has(first) && !text.contains('(')
        || is_flag(text)
        || is_script(text)
        || is_variable
        || (is_wordy
            && !lower.contains(" = ")
            && !CODE_WORDS.has(first)
            && first.starts_with(char::is_alphabetic)
            && !first.contains([':', '.']))
}

/// A lone word that may be a program which is not well known.
pub fn may_be_program(text: &str) -> bool {
    text.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)) && !BUILTINS.has(&text.to_lowercase())
}

pub fn is_lockfile(text: &str) -> bool {
    text.to_lowercase().split(['.', '-']).skip(1).any(|part| among(part, "lock lockb sum"))
}

pub fn is_secret(text: &str) -> bool {
    let lower = text.to_lowercase();
    [".env", "secret", "credential", ".pem", ".key", "private", ".ssh", ".aws"]
        .iter()
        .any(|it| lower.contains(it))
}

/// The branches that a list names. `is_certain` if they can be nothing else.
pub fn branches(tokens: &[Token], is_certain: bool) -> Vec<String> {
    let says_branch = tokens.iter().any(|it| it.is("branch branches"));
    let named = |token: &Token| -> Vec<String> {
        let name = token.text.to_lowercase();
        let name = name.trim_start_matches("origin/");
        match name {
            "default" | "protected" | "shared" if says_branch && !token.is_literal() => {
                vec!["main".into(), "master".into()]
            }
            "release" if says_branch => vec!["release".into(), "release/**".into(), "release-*".into()],
            _ if BRANCHES.has(name) => vec![name.into()],
            _ if token.is_literal()
                && (is_certain || says_branch)
                && !name.contains(' ')
                && !is_flag(name)
                && !among(name, "origin upstream") =>
            {
                vec![if name.ends_with('/') { format!("{name}**") } else { name.into() }]
            }
            _ => Vec::new(),
        }
    };
    tokens.iter().flat_map(named).collect()
}
