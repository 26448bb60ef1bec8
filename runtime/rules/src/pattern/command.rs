//! A command as a rule writes it, and the invocations that it stands for.

use serde::{Deserialize, Serialize};

use crate::shell::{self, Invocation};
use crate::words::{among, words};

words! {
    /// With one of these a command only tells what it would do.
    HARMLESS_FLAGS = exact "--help --version --dry-run --dry-run=client --dry-run=server";
    PLACEHOLDERS = exact "... … * foo x xxx pkg package-name PACKAGE NAME FILE PATH BRANCH ARGS";
}

const MAX_BYTES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandPattern {
    /// Empty for a flag or a variable that no program may be given.
    pub program: String,
    /// The end of a script's path, if the rule gives more than its name.
    pub path: String,
    pub words: Vec<String>,
    pub flags: Vec<String>,
    pub variables: Vec<String>,
    /// The runner that starts it, as in `uv run pytest`.
    pub runner: String,
    pub piped_to: String,
    /// For git: the branches that it must act on.
    pub branches: Vec<String>,
    /// It matches only with no runner.
    pub is_direct: bool,
    /// It matches only with nothing more on its line.
    pub is_bare: bool,
    /// It matches only with a further operand.
    pub needs_operand: bool,
}

impl CommandPattern {
    pub fn new(written: &str) -> Option<Self> {
        let written = written.trim().trim_start_matches("$ ");
        if written.len() > MAX_BYTES {
            return None;
        }
        let is_shouted = !written.chars().any(char::is_lowercase) && !written.contains('=');
        let spell = |word: &str| match word.as_bytes() {
            [b'<', .., b'>'] | [b'{', .., b'}'] => "...".to_owned(),
            [b'[', ..] => String::new(),
            [b'-', _] => word.into(),
            _ if is_shouted => word.to_lowercase(),
            _ => word.into(),
        };
        let mut line = written.split_whitespace().map(spell).collect::<Vec<_>>().join(" ");
        let is_program_free = line.starts_with('-') || (line.contains('=') && !line.contains(' '));
        if is_program_free {
            line = if line.starts_with('-') { format!("_ {line}") } else { format!("{line} _") };
        }
        let invocations = shell::invocations(&line)?;
        let (first, last) = (invocations.first()?, invocations.last()?);
        // A ban on a sequence is no ban on its parts.
        let is_sequence =
            line.contains("&&") || line.contains(';') || line.contains('>') || line.contains("$(");
        let named = if line.contains('|') || first.program == "sudo" { first } else { last };
        let mut pattern = Self::of(named);
        if is_program_free {
            pattern.program.clear();
        }
        // `bun <file>` is some uses of `bun`, and nothing tells which.
        let is_open = named.program == "..."
            || (named.words.iter().any(|it| it.text == "...")
                && pattern.words.is_empty()
                && pattern.flags.is_empty()
                && pattern.piped_to.is_empty()
                && !written.contains("..."));
        (!is_sequence && !is_open).then_some(pattern)
    }

    fn of(invocation: &Invocation) -> Self {
        let (placeholders, words): (Vec<_>, Vec<_>) =
            invocation.words.iter().partition(|it| PLACEHOLDERS.has(&it.written));
        let mut words: Vec<_> = words.into_iter().map(|word| word.text.clone()).collect();
        let mut branches = Vec::new();
        if invocation.program == "git" && words.len() == 3 && words[0] == "push" {
            branches = words.split_off(1).split_off(1);
        }
        let has_folder =
            invocation.written.trim_start_matches("./").contains('/') && !invocation.written.starts_with('/');
        Self {
            program: invocation.program.clone(),
            path: if has_folder {
                invocation.written.trim_start_matches("./").to_lowercase()
            } else {
                String::new()
            },
            needs_operand: !placeholders.is_empty() && words.last().is_some_and(|it| it == "install"),
            words,
            flags: invocation.flags.iter().filter(|it| !it.contains("...")).cloned().collect(),
            variables: invocation.variables.clone(),
            runner: invocation.runner.clone(),
            piped_to: invocation.piped_to.clone(),
            branches,
            ..Self::default()
        }
    }

    /// The same command, with the flags of another in place of its own.
    pub fn with_flags_of(&self, other: &Self) -> Option<Self> {
        let line = [std::slice::from_ref(&self.program), &self.words, &other.flags].concat().join(" ");
        let flags = Self::new(&line)?.flags;
        Some(Self { flags, variables: other.variables.clone(), ..self.clone() })
    }

    /// All but the branches, which need the repository.
    pub fn matches(&self, invocation: &Invocation) -> bool {
        if !self.program.is_empty() && self.program != invocation.program {
            return false;
        }
        let has_flag = |flag: &String| {
            let is_same = |given: &String| {
                given == flag || given.strip_prefix(flag).is_some_and(|it| it.starts_with('='))
            };
            invocation.flags.iter().any(is_same) || self.is_spelled_otherwise(flag, invocation)
        };
        let has_more = invocation.words.len() > self.words.len();
        self.flags.iter().all(has_flag)
            && self.variables.iter().all(|it| invocation.variables.contains(it))
            && !(self.program.is_empty() && invocation.takes_text())
            && self.has_words(invocation)
            && invocation.path.to_lowercase().ends_with(&self.path)
            && (self.runner.is_empty() || self.runner == invocation.runner)
            && (self.piped_to.is_empty() || self.piped_to == invocation.piped_to)
            && !((self.is_direct || self.is_bare) && invocation.runner != self.runner)
            && !(self.is_bare && (has_more || invocation.flags.len() > self.flags.len()))
            && (has_more || !self.needs_operand)
            && (self.runner.is_empty() || !self.program.is_empty())
    }

    /// An invocation's short flags are known by their long names, which a rule with no program cannot give.
    fn is_spelled_otherwise(&self, flag: &str, invocation: &Invocation) -> bool {
        self.program.is_empty() && invocation.flags.iter().any(|it| it == invocation.long_flag(flag))
    }

    /// Whether the invocation only looks, though the pattern names a command that acts.
    pub fn spares(&self, invocation: &Invocation) -> bool {
        let next = invocation.words.get(self.words.len()).map_or("", |word| word.text.as_str());
        let lists = invocation.program == "git"
            && match self.words.last().map_or("", String::as_str) {
                "stash" | "worktree" | "remote" | "submodule" => among(next, "list show status get-url"),
                "tag" | "branch" | "config" => {
                    let is_query =
                        |flag: &String| among(flag, "-l --list --get --get-all --contains --merged");
                    let operands = invocation.words.len() - 1;
                    let is_idle = operands <= usize::from(self.words[0] == "config") && self.flags.is_empty();
                    is_idle || invocation.flags.iter().any(is_query)
                }
                "rebase" | "merge" | "cherry-pick" => invocation.flags.iter().any(|it| it == "--abort"),
                _ => false,
            };
        lists || invocation.flags.iter().any(|flag| HARMLESS_FLAGS.has(flag) && !self.flags.contains(flag))
    }

    /// The first word is the subcommand, which only the values of flags may precede.
    fn has_words(&self, invocation: &Invocation) -> bool {
        let Some((first, rest)) = self.words.split_first() else { return true };
        let is_same = |wanted: &str, given: &str| {
            wanted.trim_end_matches('/') == given.trim_end_matches('/')
                || (wanted.contains('*') && fast_glob::glob_match(wanted, given))
        };
        let mut given = invocation.words.iter();
        let is_operand =
            !self.flags.is_empty() && self.program != "git" || among(&self.program, "make just rm");
        let found = given.find(|word| is_same(first, &word.text) || !(word.follows_flag || is_operand));
        found.is_some_and(|word| is_same(first, &word.text))
            && rest.iter().all(|wanted| given.any(|word| is_same(wanted, &word.text)))
    }

    /// Whether it stands for some of what `other` does, and not for all.
    pub fn narrows(&self, other: &Self) -> bool {
        let size = |it: &Self| {
            it.words.len() + it.flags.len() + it.variables.len() + usize::from(!it.runner.is_empty())
        };
        (self.program == other.program || self.program.is_empty() || other.program.is_empty())
            && if self.program.is_empty() {
                !other.program.is_empty() || self.flags != other.flags
            } else {
                self.words.starts_with(&other.words)
                    && other.flags.iter().all(|it| self.flags.contains(it))
                    && (size(self) > size(other) || (other.program.is_empty() && other.variables.is_empty()))
            }
    }

    pub fn has_runner(&self) -> bool {
        !self.runner.is_empty()
    }

    /// Globs over a command's text, if its words alone decide.
    pub fn as_globs(&self) -> Vec<String> {
        let plain = Self {
            program: self.program.clone(),
            words: self.words.clone(),
            flags: self.flags.clone(),
            is_direct: self.is_direct,
            ..Self::default()
        };
        if self.program.is_empty() || *self != plain {
            return Vec::new();
        }
        let start = [std::slice::from_ref(&self.program), &self.words].concat().join(" ");
        let whole = match &self.flags[..] {
            [] => vec![start],
            [flag] => vec![format!("{start} {flag}"), format!("{start} * {flag}")],
            flags if flags.iter().all(|it| it.len() == 2) => {
                vec![format!("{start} -{}", flags.concat().replace('-', ""))]
            }
            _ => Vec::new(),
        };
        whole.into_iter().flat_map(|it| [format!("{it} *"), it]).collect()
    }

    pub fn spelled(&self) -> String {
        let program = if self.path.is_empty() { &self.program } else { &self.path };
        let pipe = (!self.piped_to.is_empty()).then(|| format!("| {}", self.piped_to));
        let branches = (!self.branches.is_empty()).then(|| format!("(on {})", self.branches.join(", ")));
        let parts =
            self.variables.iter().chain([&self.runner, program]).chain(&self.words).chain(&self.flags);
        parts.chain(&pipe).chain(&branches).filter(|it| !it.is_empty()).cloned().collect::<Vec<_>>().join(" ")
    }
}
