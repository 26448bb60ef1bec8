//! Exceptions that a file states apart from the rule which they relax.

use super::frame::Mood;
use super::lexicon::{CREATE, EDIT, READ};
use super::limits::exceptions;
use super::literal;
use super::token::{Token, has};
use crate::pattern::{CommandPattern, Construct, Glob, Place};
use crate::rule::{Ban, Exception, Force, Target};

/// Something that a file allows, or tells the reader to do.
#[derive(Clone, Debug)]
pub struct Permit {
    pub mood: Mood,
    pub tokens: Vec<Token>,
    pub passage: usize,
    pub folder: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// In the same passage, or the one that follows it.
    Beside,
    Section,
    File,
}

impl Permit {
    /// Returns false if nothing is left of the ban that could be checked.
    pub fn relax(&self, ban: &mut Ban, distance: Distance) -> bool {
        let is_stated = self.mood == Mood::Permit;
        if !self.may_concern(&ban.target, distance) {
            return true;
        }
        let is_exception = is_stated && has(&self.tokens, "exception exceptions exempt exempted");
        if let Target::Path(_, access) = &mut ban.target
            && is_stated
            && distance == Distance::Beside
            && self.tokens.iter().any(|it| it.is_in(&CREATE))
            && !self.tokens.iter().any(Token::is_literal)
        {
            access.create = false;
        }
        let is_edit = self.tokens.iter().any(|it| it.is_in(&EDIT));
        let only_reads = !is_edit && !is_exception && self.tokens.iter().any(|it| it.is_in(&READ));
        let names_it = self.names(&ban.target);
        // A lone word is taken for a subcommand only right beside the ban.
        let may_matter = |it: &&Token| {
            let is_far = !is_stated || distance > Distance::Beside;
            !(is_far
                && it.is_literal()
                && matches!(ban.target, Target::Command(_))
                && !literal::is_command(&it.text)
                && !literal::is_path(&it.text))
        };
        let tokens: Vec<_> = self.tokens.iter().filter(may_matter).cloned().collect();
        let is_meant = |exception: &Exception| match (&ban.target, exception) {
            (Target::Path(glob, access), Exception::Place(Place::Glob(allowed))) => {
                let is_allowed = is_stated || (is_edit && distance < Distance::File);
                is_allowed
                    && !(only_reads && access.writes())
                    && !allowed.includes(glob)
                    && (is_exception || glob.includes(allowed) || allowed.is_unplaced())
            }
            (Target::Command(banned), Exception::Command(allowed)) => {
                let is_whole_program = banned.words.is_empty() && banned.flags.is_empty();
                let names_file = allowed.words.iter().skip(banned.words.len()).any(|it| it.contains('/'))
                    && banned.program != "git"
                    && banned.flags.is_empty();
                let is_elsewhere_too =
                    ban.force == Force::Deny && (is_whole_program || names_file || allowed.has_runner());
                (is_stated && distance < Distance::File)
                    || (!allowed.program.is_empty()
                        && (is_elsewhere_too || (distance == Distance::Beside && ban.force == Force::Deny)))
            }
            (Target::Path(..), _) => false,
            _ => {
                is_stated
                    && distance < Distance::File
                    && (names_it || (distance == Distance::Beside && !is_edit && !self.names_other_code()))
            }
        };
        let found: Vec<_> =
            exceptions(&ban.target, &tokens, &self.folder).into_iter().filter(is_meant).collect();
        let is_vague = found.is_empty()
            && is_stated
            && distance == Distance::Beside
            && (names_it || (is_exception && !self.tokens.iter().any(Token::is_literal)));
        for exception in found {
            if !ban.except.contains(&exception) {
                ban.except.push(exception);
            }
        }
        !is_vague || matches!(ban.target, Target::Path(..))
    }

    /// A nested file may take back, for its own folder, what a file above it bans.
    pub fn overrule(&self, ban: &mut Ban) {
        match &ban.target {
            Target::Path(..) if self.mood == Mood::Permit => drop(self.relax(ban, Distance::File)),
            Target::Command(_) | Target::Construct(_) if self.names(&ban.target) => {
                ban.except.push(Exception::Place(Place::Glob(Glob::everything_in(&self.folder))));
            }
            _ => {}
        }
    }

    /// Rules most pairs out before anything is parsed.
    fn may_concern(&self, target: &Target, distance: Distance) -> bool {
        let is_stated = self.mood == Mood::Permit;
        match target {
            _ if is_stated && distance < Distance::File => true,
            Target::Command(banned) => self.literals().any(|it| it.to_lowercase().contains(&banned.program)),
            Target::Path(..) => is_stated || distance < Distance::File,
            Target::Construct(_) => false,
        }
    }

    fn literals(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter(|it| it.is_literal()).map(|it| it.text.as_str())
    }

    fn names(&self, target: &Target) -> bool {
        self.literals().any(|text| match target {
            Target::Command(banned) => {
                text.to_lowercase().contains(&banned.program)
                    && CommandPattern::new(text).is_some_and(|it| it.spelled() == banned.spelled())
            }
            Target::Construct(banned) => {
                Construct::new(text).is_some_and(|it| it.spelled() == banned.spelled())
            }
            Target::Path(..) => false,
        })
    }

    fn names_other_code(&self) -> bool {
        self.literals().any(literal::is_path) && self.literals().any(|it| !literal::is_path(it))
    }
}
