//! Verbs that are git commands by themselves.

use super::bans::Reading;
use super::lexicon::{BRANCHES, FILLERS, GIT, PRONOUNS};
use super::literal::{self, branches};
use super::phrase::{Link, Phrase};
use super::token::{Token, has};
use super::verb::is_form_of;
use crate::pattern::CommandPattern;
use crate::rule::Target;
use crate::words::stem;

impl Reading<'_> {
    /// "Never push", "do not commit to main", "never work on main".
    pub(super) fn git(&self) -> Vec<Target> {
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
}
