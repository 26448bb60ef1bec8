//! Things that rules name in words, with no code span.

use super::lexicon::FILLERS;
use super::token::Token;
use super::verb::{Verbs, is_form_of};

/// Adjectives that leave a concept whole.
const PLAIN: &str = "new git external thirdparty additional runtime production npm python existing published pushed \
                     shared public interactive commit precommit failing flaky red es js typescript javascript package";

/// The verbs (`_` for none), the nouns, and the literals that they stand for.
const CONCEPTS: [(&str, &str, &str); 29] = [
    ("use do run _", "interactive+rebase", "git rebase -i"),
    (
        "skip bypass disable circumvent",
        "hook precommit",
        "git commit --no-verify|git push --no-verify|HUSKY=0",
    ),
    ("edit", "history", "git push --force|git filter-branch|git filter-repo"),
    ("create make use _", "commit", "git commit"),
    ("create make", "tag", "git tag"),
    ("push", "tag", "git push --tags"),
    ("create make", "branch", "git checkout -b|git switch --create|git branch"),
    ("switch change", "branch", "git switch|git checkout -b"),
    ("delete remove", "branch", "git branch --delete|git push --delete"),
    ("delete remove", "remote+branch", "git push --delete"),
    (
        "skip disable",
        "failing+test red+test",
        "it.skip|test.skip|describe.skip|@pytest.mark.skip|#[ignore]|t.Skip()",
    ),
    ("create open", "pr", "gh pr create"),
    ("merge", "pr", "gh pr merge"),
    ("use do run _", "hard+reset", "git reset --hard"),
    ("use do run _", "forcepush", "git push --force|git push --force-with-lease"),
    (
        "add install introduce use _",
        "dependency package library crate dep",
        "npm install ...|pnpm add|pnpm install ...|yarn add|bun add|cargo add|uv add|poetry add|go get|bundle add|composer require",
    ),
    (
        "install use _",
        "global+install global+package globally+package globally+anything globally+tool",
        "npm install --global|pnpm add --global|yarn global add",
    ),
    (
        "publish release",
        "package crate release version anything",
        "npm publish|pnpm publish|yarn publish|cargo publish|uv publish|twine upload|gem push",
    ),
    ("publish", "", "npm publish|pnpm publish|yarn publish|cargo publish|uv publish|twine upload|gem push"),
    ("edit", "lockfile", "package-lock.json|pnpm-lock.yaml|*.lock|go.sum|bun.lockb"),
    ("use add write _", "default+export", "export default"),
    ("use add write import _", "wildcard+import star+import", "import *"),
    ("use add write _", "bare+except", "except:"),
    ("use add write _", "inline+style", "style={{"),
    ("use add write leave commit _", "print+statement print+call", "print()"),
    ("use add write leave commit _", "debugger+statement", "debugger"),
    ("use add write leave commit _", "focused+test", "it.only|test.only|describe.only"),
    ("use add write introduce _", "unsafe+code unsafe+block unsafe+rust", "unsafe"),
    ("use add write introduce _", "any+type", "any"),
];

/// What the words stand for, as literals.
pub fn literals(verbs: &Verbs, words: &[Token]) -> Vec<Token> {
    let meant = CONCEPTS.iter().filter(|(actions, nouns, _)| {
        let is_edit = *actions == "edit"
            && verbs.has(if *nouns == "history" { "rewrite" } else { "edit modify change touch" });
        let takes_it = is_edit
            || (*actions != "edit" && verbs.has(actions))
            || (verbs.0.is_empty() && actions.ends_with('_'));
        let needs_new = nouns.starts_with("dependency") && !verbs.has("add install introduce");
        takes_it
            && (!needs_new || words.iter().any(|it| it.is("new")))
            && nouns.split(' ').any(|noun| names(words, noun))
    });
    meant.flat_map(|(.., literals)| literals.split('|')).map(Token::code).collect()
}

/// Whether the words are the noun, with nothing that narrows it.
fn names(words: &[Token], noun: &str) -> bool {
    let parts = noun.replace('+', " ");
    let is_complete = parts.split_whitespace().all(|part| words.iter().any(|it| is_form_of(it, part)));
    is_complete && words.iter().all(|it| is_form_of(it, &parts) || it.is_in(&FILLERS) || it.is(PLAIN))
}
