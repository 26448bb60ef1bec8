//! The config keys that a command may set. None of them makes git run a program or read another file.

use super::config::Entry;

/// A section, whether it has subsections, and its harmless names.
#[rustfmt::skip]
const ALLOWED: &[(&str, bool, &[&str])] = &[
    ("core", false, &[
        "repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "precomposeunicode",
        "symlinks", "autocrlf", "eol", "safecrlf", "quotepath", "sparsecheckout", "sparsecheckoutcone", "commentchar",
        "whitespace", "abbrev", "compression", "untrackedcache", "preloadindex", "longpaths", "trustctime",
        "checkstat", "commitgraph", "multipackindex", "splitindex", "worktree",
    ]),
    ("extensions", false, &["objectformat", "refstorage", "worktreeconfig", "relativeworktrees"]),
    ("user", false, &["name", "email", "useconfigonly"]),
    ("author", false, &["name", "email"]),
    ("committer", false, &["name", "email"]),
    ("remote", true, &[
        "url", "pushurl", "fetch", "push", "mirror", "prune", "tagopt", "promisor", "partialclonefilter", "gh-resolved",
        "prunetags", "followremotehead", "skipfetchall", "skipdefaultupdate",
    ]),
    ("remote", false, &["pushdefault"]),
    ("branch", true, &["remote", "pushremote", "merge", "rebase", "description", "gh-merge-base", "vscode-merge-base"]),
    ("branch", false, &["autosetupmerge", "autosetuprebase", "sort"]),
    ("submodule", true, &["url", "active", "branch", "ignore", "update", "shallow", "fetchrecursesubmodules"]),
    ("submodule", false, &["active", "recurse"]),
    ("feature", false, &["manyfiles"]),
    ("init", false, &["defaultbranch"]),
    ("index", false, &["sparse", "version"]),
    ("checkout", false, &["defaultremote"]),
    ("commit", false, &["gpgsign", "verbose", "cleanup"]),
    ("tag", false, &["gpgsign", "sort"]),
    ("pull", false, &["rebase", "ff"]),
    ("push", false, &["default", "autosetupremote", "followtags", "recursesubmodules"]),
    ("fetch", false, &["prune", "prunetags", "writecommitgraph"]),
    ("merge", false, &["ff", "conflictstyle", "renames", "renamelimit"]),
    ("rebase", false, &["autostash", "autosquash", "updaterefs"]),
    ("rerere", false, &["enabled", "autoupdate"]),
    ("diff", false, &["algorithm", "renames", "renamelimit", "noprefix", "mnemonicprefix", "colormoved", "ignoresubmodules"]),
    ("status", false, &["showuntrackedfiles", "short", "branch"]),
    ("log", false, &["date", "decorate", "follow"]),
    ("gc", false, &["auto", "autodetach"]),
    ("maintenance", false, &["auto"]),
    ("lfs", false, &["repositoryformatversion"]),
];

/// Every name in these is a switch or a colour.
const HARMLESS_SECTIONS: &[&str] = &["advice", "color"];

/// What an alias may stand for. None has an option that takes a program.
const ALIASED: &[&str] =
    &["status", "checkout", "switch", "branch", "commit", "log", "diff", "show", "add", "stash"];

/// `is_inside` judges a path that is relative to the repository's folder.
pub fn is_allowed(Entry { key, value, .. }: &Entry, is_inside: impl Fn(&str) -> bool) -> bool {
    let (section, rest) = key.split_once('.').unwrap_or_default();
    let (has_subsection, name) = rest.rsplit_once('.').map_or((false, rest), |(_, name)| (true, name));
    let is_listed = ALLOWED.iter().any(|&(it, subsection, names)| {
        (it, subsection) == (section, has_subsection) && names.contains(&name)
    });
    match (section, name) {
        ("alias", _) => {
            let is_plain = !value.contains(['"', '\'', '\\']) && !value.contains("--ou");
            !has_subsection
                && is_plain
                && value.split(' ').next().is_some_and(|command| ALIASED.contains(&command))
        }
        _ if !is_listed => HARMLESS_SECTIONS.contains(&section),
        ("core", "worktree") => is_inside(value),
        // `helper::address` runs a helper, and a leading dash is an option for ssh.
        (_, "url" | "pushurl" | "remote" | "pushremote" | "pushdefault" | "defaultremote") => {
            !value.starts_with('-') && !value.split('/').next().is_some_and(|start| start.contains("::"))
        }
        // A longer form names the folder in which the references are kept.
        (_, "refstorage") => ["files", "reftable"].contains(&value.as_str()),
        (_, "update") => !value.starts_with('!'),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_run_programs_or_include_files_are_refused() {
        let allows = |entry: &str| {
            let (key, value) = entry.split_once('=').unwrap();
            is_allowed(&Entry { key: key.into(), value: value.into(), span: 0..0 }, |path| {
                path == "../inside"
            })
        };
        for entry in [
            "branch.a.b.merge=x",
            "remote.o.url=git@example.test:r",
            "alias.st=status -s",
            "extensions.refstorage=reftable",
            "remote.o.followremotehead=never",
            "push.recursesubmodules=check",
            "core.worktree=../inside",
        ] {
            assert!(allows(entry), "{entry}");
        }
        for entry in [
            "core.fsmonitor=x",
            "core.hookspath=x",
            "core.sshcommand=x",
            "core.worktree=/",
            "include.path=x",
            "filter.a.clean=x",
            "includeif.gitdir:/.path=x",
            "remote.o.uploadpack=x",
            "remote.o.url=ext::sh",
            "submodule.s.update=!x",
            "alias.a=!x",
            "alias.a=-c core.pager=x log",
            "alias.a=rebase -x x",
            "alias.a=log --output=x",
            "diff.x.algorithm=x",
            "credential.helper=x",
            "extensions.refstorage=files:///elsewhere",
        ] {
            assert!(!allows(entry), "{entry}");
        }
    }
}
