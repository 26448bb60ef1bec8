//! Compiles prose into rules.
//!
//! A sentence is cut into clauses (`clause`), each clause is searched for an order (`frame`), and the order's verb
//! phrase (`phrase`) becomes bans (`bans`, `limits`). Words that are not understood make a rule advice, never a ban.

mod bans;
mod clause;
mod concept;
mod frame;
mod git;
mod lead;
mod lexicon;
mod limits;
mod literal;
mod passage;
mod permit;
mod phrase;
mod target;
mod token;
mod verb;

use self::passage::Compiler;
use self::permit::Distance;
pub use self::permit::Permit;
use crate::markdown::{self, TooNested};
use crate::pattern::Glob;
use crate::rule::Rule;

/// Each ban is tried with each permit.
const MAX_PAIRS: usize = 400_000;
/// Each rule holds its file's globs.
const MAX_SCOPES: usize = 50_000;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Nested(#[from] TooNested),
    #[error("its bans times its exceptions are more than {MAX_PAIRS}")]
    TooManyRules,
    #[error("its rules times its globs are more than {MAX_SCOPES}")]
    TooManyGlobs,
}

pub struct Compiled {
    pub rules: Vec<Rule>,
    pub permits: Vec<Permit>,
}

/// `folder` is the subtree that the file governs.
pub fn compile(source: &str, file: &str, folder: &str) -> Result<Compiled, Unreadable> {
    let document = markdown::read(source)?;
    let globs: Vec<_> = document.globs.iter().filter_map(|it| Glob::new(it, folder)).collect();
    let (mut placed, permits) = Compiler::new(&document.passages, file, folder).run();
    if placed.iter().map(|(_, rule)| rule.bans.len()).sum::<usize>() * permits.len() > MAX_PAIRS {
        return Err(Unreadable::TooManyRules);
    }
    if placed.len() * globs.len() > MAX_SCOPES {
        return Err(Unreadable::TooManyGlobs);
    }
    for (passage, rule) in &mut placed {
        rule.scope.globs.clone_from(&globs);
        for permit in &permits {
            let is_same_section = document.passages[permit.passage].headings == rule.headings;
            let distance = match permit.passage.wrapping_sub(*passage) {
                0 | 1 if is_same_section => Distance::Beside,
                _ if is_same_section => Distance::Section,
                _ => Distance::File,
            };
            rule.bans.retain_mut(|ban| permit.relax(ban, distance));
        }
        if document.is_on_request {
            rule.bans.clear();
        }
    }
    Ok(Compiled { rules: placed.into_iter().map(|(_, rule)| rule).collect(), permits })
}
