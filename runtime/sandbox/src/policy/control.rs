//! Files that a host runs, or obeys, without asking. Commands can neither change nor create them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// In any folder, since a host can be started in any.
const ANYWHERE: &[(&str, &str)] = &[
    (".omp", "OMP runs the extensions and obeys the settings in it"),
    (".pi", "pi runs the extensions in it"),
    (".claude", "Claude Code runs the hooks in it"),
    (".codex", "Codex runs the hooks and servers that it names"),
    (".cursor", "Cursor runs the hooks and servers that it names"),
    (".gemini", "Gemini CLI runs the hooks and servers that it names"),
    (".opencode", "opencode runs the plugins in it"),
    (".windsurf", "Windsurf runs the hooks that it names"),
    (".zed", "Zed starts the servers that it names"),
    (".mcp.json", "agents start the servers that it names"),
    (".lsp.json", LANGUAGE_SERVERS),
    (".lsp.yaml", LANGUAGE_SERVERS),
    (".lsp.yml", LANGUAGE_SERVERS),
    (".dap.json", DEBUGGERS),
    (".dap.yaml", DEBUGGERS),
    (".dap.yml", DEBUGGERS),
    (".ssh.json", "OMP connects to the hosts that it names"),
];

/// At the top only, since deeper down these names are ordinary data.
const AT_TOP: &[(&str, &str)] = &[
    ("mcp.json", "agents start the servers that it names"),
    ("lsp.json", LANGUAGE_SERVERS),
    ("lsp.yaml", LANGUAGE_SERVERS),
    ("lsp.yml", LANGUAGE_SERVERS),
    ("dap.json", DEBUGGERS),
    ("dap.yaml", DEBUGGERS),
    ("dap.yml", DEBUGGERS),
    ("ssh.json", "OMP connects to the hosts that it names"),
    ("opencode.json", "opencode starts the servers that it names"),
    ("opencode.jsonc", "opencode starts the servers that it names"),
    ("bunfig.toml", "Bun, which OMP runs on, preloads the scripts that it names"),
    (".vscode/mcp.json", "VS Code and OMP start the servers that it names"),
    (".github/hooks", "Copilot runs the hooks in it"),
];

const LANGUAGE_SERVERS: &str = "OMP starts the language servers that it names";
const DEBUGGERS: &str = "OMP starts the debuggers that it names";

pub const GIT_RULE: &str = "it can make the host's git run a program";

/// What git obeys in a repository's folder.
pub(crate) const GIT_ENTRIES: [&str; 4] = ["config", "config.worktree", "hooks", "commondir"];

/// Whether [`rule_of`] could hold for a path that ends in this name.
pub(crate) fn is_candidate(name: &OsStr) -> bool {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| ANYWHERE.iter().chain(AT_TOP).flat_map(|(path, _)| path.split('/')).collect());
    NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Why this very entry is protected. `path` is relative to the workspace. A link that stands for a folder such
/// as `.vscode` counts too, since it could lead to a file that nothing protects.
pub(crate) fn rule_of(path: &Path, is_link: bool) -> Option<&'static str> {
    let is = |path: &OsStr, known: &str| path.eq_ignore_ascii_case(known);
    let at_top = |known: &str| {
        is(path.as_os_str(), known)
            || is_link && known.split_once('/').is_some_and(|(folder, _)| is(path.as_os_str(), folder))
    };
    let name = path.file_name().filter(|_| !super::is_in_packages(path))?;
    let found = ANYWHERE
        .iter()
        .find(|(known, _)| is(name, known))
        .or_else(|| AT_TOP.iter().find(|(known, _)| at_top(known)));
    found.map(|(_, rule)| *rule)
}

/// The protected entry at or above a path, by names alone.
pub(crate) fn enclosing(path: &Path) -> Option<(PathBuf, &'static str)> {
    // A repository that a file tool had made would pass for the host's.
    if path.ends_with("HEAD") {
        return Some((path.to_owned(), "it would make its folder a git repository"));
    }
    let is_git_entry = |entry: &Path| {
        let names: Vec<_> = entry.iter().skip_while(|name| *name != ".git").collect();
        match names[..] {
            [_] => entry == path,
            [_, ref between @ .., name] => {
                GIT_ENTRIES.iter().any(|it| name == *it)
                    && !between.iter().any(|it| *it == "refs" || *it == "logs")
            }
            [] => false,
        }
    };
    let found = path.ancestors().filter_map(|entry| {
        Some((entry, rule_of(entry, false).or(is_git_entry(entry).then_some(GIT_RULE))?))
    });
    found.last().map(|(entry, rule)| (entry.to_owned(), rule))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_outermost_protected_entry() {
        for (path, entry) in [
            ("a/.omp/extensions/x.ts", Some("a/.omp")),
            (".MCP.json", Some(".MCP.json")),
            ("lsp.json", Some("lsp.json")),
            ("sub/.git", Some("sub/.git")),
            (".git/modules/m/hooks/pre-push", Some(".git/modules/m/hooks")),
            ("src/lsp.json", None),
            (".vscode/settings.json", None),
            (".git/refs/heads/config", None),
            ("node_modules/p/.claude/settings.json", None),
        ] {
            assert_eq!(
                enclosing(Path::new(path)).map(|(entry, _)| entry),
                entry.map(PathBuf::from),
                "{path}"
            );
        }
    }
}
