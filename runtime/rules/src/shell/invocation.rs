//! One run of a program, with the many spellings of the same thing made one.

use std::path::PathBuf;
use std::sync::Arc;

use crate::words::{among, words};

words! {
    /// Their arguments are text, whatever it looks like.
    TEXT_TAKERS = exact "echo printf grep egrep fgrep rg ag ack man which type whereis";
    SCRIPT_RUNNERS = exact "npm pnpm yarn bun";
}

/// For a command: the flags that take a value, which is then no operand.
const VALUED: [(&str, &str); 9] = [
    ("git", "-C -c --git-dir --work-tree"),
    ("git commit", "-m --message -F --file --author -C -c --date"),
    ("git tag", "-m --message -F"),
    ("git merge", "-m -s -X"),
    ("git stash", "-m --message"),
    ("git push", "-o --push-option --repo"),
    ("git log", "--grep -S -G --author -n"),
    ("gh", "-t --title -b --body -m --notes"),
    ("make", "-C -f"),
];

/// For a command: short or rare flags, and the flag that each stands for.
const FLAGS: [(&str, &str); 19] = [
    ("git push", "-f=--force -d=--delete -n=--dry-run --mirror=--force"),
    ("git commit", "-n=--no-verify -a=--all -s=--signoff"),
    ("git add", "-A=--all -f=--force -u=--update -p=--patch -i=--interactive -n=--dry-run"),
    ("git clean", "-f=--force -n=--dry-run"),
    ("git rebase", "-i=--interactive"),
    ("git branch", "-d=--delete -f=--force"),
    ("git tag", "-d=--delete -f=--force"),
    ("git checkout", "-f=--force -B=-b"),
    ("git switch", "-c=--create -C=--create"),
    ("rm", "-R=-r --recursive=-r --force=-f"),
    ("chmod", "--recursive=-R"),
    ("sed", "--in-place=-i"),
    ("npm", "-g=--global -f=--force -D=--save-dev"),
    ("pnpm", "-g=--global"),
    ("jest", "-u=--updatesnapshot --update-snapshot=--updatesnapshot"),
    ("vitest", "-u=--update"),
    ("playwright", "-u=--update-snapshots"),
    ("docker", "-v=--volumes -a=--all"),
    ("curl", "-k=--insecure"),
];

const SUBCOMMANDS: [(&str, &str); 4] = [
    ("npm", "i=install add=install t=test rm=uninstall remove=uninstall un=uninstall up=update"),
    ("pnpm", "i=install t=test rm=remove up=update"),
    ("bun", "i=install"),
    ("cargo", "b=build t=test r=run c=check rm=remove"),
];

/// How many values of flags can stand before a subcommand.
const SUBCOMMAND_REACH: usize = 32;

/// Their flags are whole words after one dash.
const ONE_DASH: &str = "find go terraform tofu java javac xcodebuild gcc clang ffmpeg openssl mvn";

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// In lower case, with no folder and no version.
    pub program: String,
    pub written: String,
    /// The program's file, if it was given by its path.
    pub path: String,
    pub words: Vec<Word>,
    pub flags: Vec<String>,
    /// Each as `NAME=value`.
    pub variables: Vec<String>,
    pub runner: String,
    pub piped_to: String,
    /// The folder that it acts in.
    pub cwd: PathBuf,
    /// The branch that an earlier command of the script has switched to.
    pub branch: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct Word {
    /// In lower case.
    pub text: String,
    pub written: String,
    /// It may be the value of that flag.
    pub follows_flag: bool,
}

pub fn program_name(written: &str) -> String {
    let name = written.rsplit('/').next().unwrap_or_default().to_lowercase();
    let name =
        name.split_once('@').filter(|(name, _)| !name.is_empty()).map_or(name.as_str(), |(name, _)| name);
    let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    // `python` and `python3` stay apart, as projects ask for the one and not the other.
    if unversioned == "pip" { unversioned } else { name }.into()
}

impl Invocation {
    pub fn new(written: &str, arguments: &[String]) -> Self {
        let mut it = Self { program: program_name(written), written: written.into(), ..Self::default() };
        let (mut follows_flag, mut are_flags_over) = (false, false);
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            if argument.len() < 2 || !argument.starts_with('-') || are_flags_over {
                it.push_word(argument, std::mem::take(&mut follows_flag));
                continue;
            }
            // A script runner passes on what follows, and there it is a flag again.
            are_flags_over = argument == "--" && among(&it.program, "git rm");
            follows_flag = !argument.contains('=');
            if it.push_flags(argument) {
                follows_flag = false;
                if arguments.next().is_some_and(|value| value.to_lowercase().starts_with("core.hookspath=")) {
                    it.flags.push("--no-verify".into());
                }
            }
        }
        it
    }

    fn push_word(&mut self, written: &str, follows_flag: bool) {
        let mut text = written.to_lowercase();
        if self.words.len() < SUBCOMMAND_REACH && self.words.iter().all(|word| word.follows_flag) {
            let is_toolchain = self.program == "cargo" && text.starts_with('+');
            if is_toolchain || (SCRIPT_RUNNERS.has(&self.program) && among(&text, "run run-script")) {
                return;
            }
            let aliases = SUBCOMMANDS.iter().filter(|(program, _)| *program == self.program);
            text = aliases
                .filter_map(|(_, pairs)| meaning(&text, pairs))
                .next()
                .map_or(text.clone(), Into::into);
        }
        if self.is("git push") && text.starts_with(['+', ':']) {
            self.flags.push(if text.starts_with('+') { "--force" } else { "--delete" }.into());
        }
        let text =
            if text == "./" { ".".into() } else { text.strip_prefix("./").map_or(text.clone(), Into::into) };
        self.words.push(Word {
            text,
            written: written.into(),
            follows_flag: follows_flag && self.program != "git",
        });
    }

    /// Tells whether the next argument is a value.
    fn push_flags(&mut self, argument: &str) -> bool {
        let letters = &argument[1..];
        let is_property = letters.starts_with('D') && letters.len() > 4;
        let is_cluster = !letters.starts_with('-') && !is_property && !among(&self.program, ONE_DASH);
        if !is_cluster {
            let flag = if letters.len() > 1 { argument.to_lowercase() } else { argument.into() };
            self.flags.push(self.long_flag(&flag).into());
            return self.takes_value(argument);
        }
        for (at, letter) in letters.char_indices().take_while(|(_, it)| it.is_alphanumeric()).take(16) {
            let flag = format!("-{letter}");
            if self.is("git branch") && letter == 'D' {
                self.flags.extend(["--delete".into(), "--force".into()]);
            } else {
                self.flags.push(self.long_flag(&flag).into());
            }
            if self.takes_value(&flag) {
                return at + letter.len_utf8() == letters.len();
            }
        }
        false
    }

    fn takes_value(&self, flag: &str) -> bool {
        let is_meant = |command: &str| self.is(command) && (command != "git" || self.words.is_empty());
        VALUED.iter().any(|(command, flags)| is_meant(command) && among(flag, flags))
    }

    pub fn long_flag<'a>(&self, flag: &'a str) -> &'a str {
        FLAGS
            .iter()
            .filter(|(command, _)| self.is(command))
            .find_map(|(_, pairs)| meaning(flag, pairs))
            .unwrap_or(flag)
    }

    /// Takes a program, or a program and its subcommand.
    pub fn is(&self, command: &str) -> bool {
        command.strip_prefix(&self.program).is_some_and(|rest| {
            rest.is_empty()
                || self.words.first().is_some_and(|word| rest.strip_prefix(' ') == Some(&word.text))
        })
    }

    pub fn has(&self, flags: &str) -> bool {
        self.flags.iter().any(|flag| among(flag.split('=').next().unwrap_or_default(), flags))
    }

    pub fn takes_text(&self) -> bool {
        TEXT_TAKERS.has(&self.program) || self.is("git grep")
    }
}

fn meaning(word: &str, pairs: &'static str) -> Option<&'static str> {
    pairs.split(' ').find_map(|pair| pair.strip_prefix(word)?.strip_prefix('='))
}
