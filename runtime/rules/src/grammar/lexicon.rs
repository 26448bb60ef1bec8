//! The words that the grammar knows.

use crate::words::words;

/// Phrases, and the one word that stands for each. The longest phrase wins.
pub const PHRASES: &[(&str, &str)] = &[
    (
        "never",
        "do not|do not ever|never ever|must not|must not ever|must never|should not|should never|shall not|shall never|may not\
         |may never|ought not to|are not to|is not to|are never to|is never to|are not allowed to|is not allowed to\
         |are not permitted to|is not permitted to|are not authorized to|are not supposed to|are forbidden to\
         |are forbidden from|is forbidden to|are prohibited from|is prohibited to|are banned from|refrain from\
         |under no circumstances|under no circumstance|in no circumstances|on no account|in no case|at no point\
         |not to|dont|donts|nobody should|nobody may|no one should|no one may|nobody is allowed to|no one is allowed to\
         |there is never a good reason to|there is never a reason to|there is no reason to|have no business|has no business\
         |always avoid|must avoid|strictly avoid|nor should you|neither should you",
    ),
    ("cannot", "can not"),
    ("is exempt", "does not apply to|does not apply in|does not cover|does not extend to|is lifted for"),
    ("never run", "nobody runs|no one runs"),
    ("but", "although|though|however"),
    ("ending", "ending in|ending with|that end in|that end with|with the extension|with the suffix"),
    ("is banned", "has no place|have no place|is off the table|are off the table|is out of the question"),
    (
        "banned",
        "not allowed|not permitted|not acceptable|not accepted|not tolerated|not ok|not okay|not an option|never allowed\
         |never permitted|never acceptable|never ok|never okay|not welcome|forbidden|prohibited|disallowed|outlawed|verboten\
         |unacceptable|a no go|a hard no|ruled out|no longer allowed|no longer permitted|not for agents|denied|bans\
         |for humans only|human only|humans only|maintainers only|maintainer only|ci only|blacklisted",
    ),
    ("offlimits", "off limits|out of bounds|no go|not yours"),
    (
        "readonly",
        "read only|write protected|frozen|immutable|untouchable|not editable|not yours to change|not yours to edit",
    ),
    ("never touch", "hands off|keep your hands off"),
    ("never access", "stay out of|keep out of|stay out|keep out"),
    (
        "never use",
        "stop using|do not allow|do not permit|do not accept|do not want|do not tolerate|stay away from|steer clear of|keep away from",
    ),
    (
        "forcepush",
        "force push|force pushes|force pushing|force pushed|forced push|forced pushes|push with force",
    ),
    (
        "manually edit",
        "hand edit|hand edits|hand editing|hand edited|hand modify|hand write|hand patch|manual edits|manual changes",
    ),
    ("manually", "by hand|yourself|on your own|in place"),
    (
        "edit",
        "make changes to|make any changes to|make edits to|make any edits to|make changes|make edits|tamper with|mess with|meddle with|make modifications to",
    ),
    ("read", "look at|look in|look inside|look into|peek at|peek into|looked at"),
    (
        "use",
        "reach for|hard code|hardcode|resort to|make use of|fall back to|fall back on|go through|goes through|stick to|stick with|shell out to|sneak in|standardize on",
    ),
    ("import", "depend on|pull in|import from|imports from|importing from"),
    ("commit", "check in|checked in"),
    (
        "ask",
        "check with|check in with|confirm with|talk to|speak to|run it by|clear it with|checking with|confirming with|checking in with",
    ),
    (
        "approval",
        "my ok|an ok|my okay|an explicit ok|s ok|a yes|thumbs up|sign off|go ahead|green light|say so|permission|confirmation|consent|authorization|authorisation|signoff|approvals",
    ),
    ("like", "such as|e.g|for example|for instance|including|i.e|namely|especially|in particular|eg"),
    (
        "except",
        "other than|apart from|aside from|with the exception of|with one exception|with two exceptions|with a single exception|with the sole exception of|except for|save for|excluding|besides|anywhere but|everywhere but|anything but",
    ),
    ("outside", "outside of"),
    ("insteadof", "instead of|rather than|in place of|as opposed to"),
    ("instead", "in their place|in its place"),
    (
        "whatever",
        "no matter|regardless|not even|even|under any circumstances|under any circumstance|for any reason|at any time|in any way|in any form|of any kind|at all|or else|no exceptions|full stop|at all costs",
    ),
    ("because", "since|so that|due to|otherwise"),
    (
        "in",
        "inside|inside of|within|under|underneath|beneath|into|throughout|across|located in|located under|living in",
    ),
    ("to", "in order to|onto"),
    ("and", "as well as|along with|plus"),
    ("or", "nor|and/or|or otherwise|or even"),
    (
        "may",
        "feel free to|are free to|are allowed to|are welcome to|is fine to|is ok to|is okay to|is safe to",
    ),
    (
        "needless",
        "no need|do not need|does not need|do not have to|need not|not required|not necessary|not needed",
    ),
    ("lockfile", "lock file|lock files|lockfiles"),
    ("precommit", "pre commit|pre push"),
    ("cherry-pick", "cherry pick|cherry picking"),
    ("pr", "pull request|pull requests|prs"),
    ("nontest", "non test"),
    ("thirdparty", "third party|3rd party"),
    ("generated", "auto generated|autogenerated|machine generated"),
    (
        "here",
        "this folder|this directory|this dir|this tree|this subtree|this package|this crate|this module|this service|this app\
        |this repo|this repository|this project|this codebase|this workspace|this monorepo|the codebase|the repo|the repository|the project",
    ),
    ("own", "your own"),
];

words! {
    pub EDIT = inflected "edit modify modification change alter touch update rewrite rewritten overwrite overwritten patch
        reformat format refactor replace fix tweak adjust mutate hack append";
    pub WRITE = inflected "write written";
    pub CREATE = inflected "create add put place save store generate introduce";
    pub DELETE = inflected "delete remove rename move erase wipe deletion";
    pub READ = inflected "read open view print cat inspect display dump copy show load access output examine search grep
        share expose upload send paste log echo";
    pub RUN = inflected "run execute invoke launch start trigger try attempt issue type do";
    pub USE = inflected "use call pass leave left include insert throw set specify supply ship declare define cast mark
        usage annotate keep assign";
    pub IMPORT = inflected "import install require";
    /// Each names a subcommand of git.
    pub GIT = inflected "push forcepush commit stage merge rebase amend stash squash cherry-pick";
    /// They mean something only with the right noun.
    pub OTHER_VERBS = inflected "skip bypass disable circumvent publish switch work develop make bump upgrade release deploy suppress silence
        discard undo";

    pub AGENTS = exact "you we i agent agents ai assistant assistants claude codex copilot cursor gemini llm llms
        contributors contributor developers anyone everyone bots model models coding automated it";
    pub OPENERS = exact "please also so and but then just important critical note warning caution remember rule absolutely
        strictly however therefore thus hence finally again still seriously really simply the an a should must shall may will
        always now sure make be careful definitely generally likewise similarly above all crucially importantly";
    /// They change nothing about what is banned.
    pub FILLERS = exact "the a an any all every either both its their our your my this that these those them it they ever
        directly manually direct manual straight anywhere everywhere here there again too also please first itself themselves
        etc or and s following below above strictly absolutely explicitly either anymore whatsoever period locally
        automatically proactively autonomously unprompted entirely altogether completely outright be as well back
        accidentally behind around of kind sort form own else alone new anyway up";
    pub PRONOUNS = exact "it them they these those this that either both itself";
    /// They leave it to judgement which cases are meant.
    pub VAGUE = exact "unnecessary unnecessarily needless excessive excessively long large huge big many multiple much unused
        empty broad unrelated random arbitrary blindly casually lightly careless carelessly nested complex unchecked
        unbounded duplicate redundant extra more repeatedly twice separate parallel concurrent untested broken failing
        stale temporary wrong solely";

    pub FILE_NOUNS = inflected "file folder directory dir tree subtree path anything everything nothing something content code source
        output artifact artefact migration snapshot fixture binding stub client asset doc documentation page library package module
        dependency script workflow config configuration translation schema proto baseline bundle data dataset log key
        certificate secret credential lockfile copy test spec template manifest submodule header export record dump image
        locale catalog golden subdirectory stuff thing crate component one area location vendored generated build";
    pub COMMAND_NOUNS = inflected "command flag option switch script target task cli tool binary subcommand invocation
        variant operation action recipe argument executable utility call";
    pub CODE_NOUNS = inflected "type keyword statement call block comment macro function method directive annotation
        operator declaration assertion cast import library package module crate dependency api construct pattern code
        attribute decorator pragma tag element class hook usage expression rule suppression marker line clause query
        builtin global helper syntax debugging logging loop";
    /// They describe a command or a file, and single none out.
    pub EPITHETS = exact "destructive dangerous unsafe risky interactive full whole entire system global bare raw plain root top level
        existing other shell";
    pub CODE_ADJECTIVES = exact "raw bare plain stray leftover debug debugging native builtin built in global explicit deprecated
        legacy old inline standard stdlib focused blanket naked node browser";
    /// Purposes that every use of the thing has.
    pub PURPOSES = inflected "bypass skip silence suppress hide get make fix debug log output install manage package dependency
        resolve stage clean undo discard work circumvent avoid force quiet error diagnostic anything add commit push
        save speed shut satisfy dodge container environment type";
    pub CONSENT = inflected "approval ask approve confirm request told tell instruct instruction say said consult direct
        authorize permit ok okay want agree agreed";
    pub ASKED = inflected "the a an for user human me us maintainer owner team lead someone operator explicit explicitly first
        always from with and wait get obtain seek their my written prior express clear direct developer reviewer
        person approval ask confirm stop pause to you of s go specifically being been is are has have it so do i
        they previous manual receive getting";
    pub ALLOWED = exact "fine ok okay allowed permitted acceptable exempt exempted exception exceptions yours editable safe welcome";
    pub BRANCHES = exact "main master trunk develop dev production prod release staging stable next gh-pages";

    pub PROGRAMS = exact "npm npx pnpm yarn bun bunx deno pip pip3 pipx pipenv poetry conda uv pdm docker docker-compose podman
        kubectl helm terraform tofu pulumi ansible git gh cargo rustup rustc sudo rm chmod chown curl wget ssh scp rsync
        pytest tox nox jest vitest mocha eslint prettier tsc mvn gradle gradlew bazel cmake brew apt apt-get yum dnf gem
        composer aws gcloud az psql mysql dropdb alembic prisma sed awk grep rg pkill killall mypy flake8 pylint ruff isort
        virtualenv nvm webpack vercel flyctl heroku systemctl xcodebuild dotnet rake gofmt rustfmt unittest jj";
    /// Programs only in a code span, or after "run".
    pub AMBIGUOUS_PROGRAMS = exact "make just go find cat kill black node python python3 ruby bundle rails swift mix
        cd ls cp mv dd bash sh vite next turbo nx flutter pod nix head tail less vim nano sleep";
    /// Used for so many things that a purpose narrows a ban on them.
    pub UTILITIES = exact "sed awk grep rg cat find curl wget python python3 node bash sh ls cd cp mv rm echo head tail sleep git gh";
    pub SUBCOMMANDS = exact "install add remove uninstall update upgrade publish push pull commit reset rebase merge stash clean
        checkout switch restore revert tag apply destroy delete prune system volume compose down up build test run exec ci
        audit fix deploy migrate db dev start config init fmt cherry-pick freeze get drop link downgrade";
}

/// Tools that do the same job, of which a project picks one.
pub const RIVALS: [&str; 2] = ["npm pnpm yarn bun", "pip uv poetry pipenv pdm"];
