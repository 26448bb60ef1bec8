//! Finds the instruction files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::site::Site;
use crate::words::{among, words};

words! {
    NAMES = exact "agents.md agent.md agents.override.md claude.md claude.local.md gemini.md .cursorrules .windsurfrules .clinerules";
    /// They hold other people's code, or a build's output.
    FOREIGN = exact "node_modules .git .hg .jj target .venv venv site-packages __pycache__ .tox .next .cache .gradle .terraform";
}

const MAX_ENTRIES: usize = 2_000_000;
/// With fewer, starting threads costs more than it saves.
const MIN_PARALLEL_FOLDERS: usize = 32;
const MAX_THREADS: usize = 8;
const FOLDERS_AT_ONCE: usize = 1024;
const MAX_DEPTH: usize = 32;
/// In any folder: an agent's own folder, its files, and its folders of rules.
const AGENT_FOLDERS: [(&str, &str, &str); 6] = [
    (".omp", "agents.md rules.md", "rules"),
    (".claude", "claude.md", "rules"),
    (".cursor", "", "rules"),
    (".github", "copilot-instructions.md", "instructions"),
    (".agents", "agents.md", "rules"),
    (".windsurf", "", "rules"),
];
const USERS_FILES: [&str; 5] = [
    ".omp/agent/AGENTS.md",
    ".omp/agent/RULES.md",
    ".claude/CLAUDE.md",
    ".codex/AGENTS.md",
    ".gemini/GEMINI.md",
];
const USERS_FOLDERS: [&str; 3] = [".omp/agent/rules", ".claude/rules", ".cursor/rules"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Found {
    /// The subtree that it governs, relative to the workspace.
    pub folder: String,
    pub path: PathBuf,
}

struct Listing {
    found: Vec<Found>,
    below: Vec<PathBuf>,
    entries: usize,
}

/// Shallow files come first, and the user's own last.
pub fn all(site: &Site) -> Vec<Found> {
    let (mut found, mut open, mut seen) = (Vec::new(), vec![site.workspace.clone()], 0);
    let mut pool = None;
    while !open.is_empty() && seen < MAX_ENTRIES {
        let look = |folder: PathBuf| look_in(&folder, site);
        let folders = open.split_off(open.len().saturating_sub(FOLDERS_AT_ONCE));
        if folders.len() >= MIN_PARALLEL_FOLDERS && pool.is_none() {
            let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
            pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok();
        }
        let listings: Vec<_> = match &pool {
            Some(pool) => pool.install(|| folders.into_par_iter().map(look).collect()),
            None => folders.into_iter().map(look).collect(),
        };
        for listing in listings {
            found.extend(listing.found);
            open.extend(listing.below);
            seen += listing.entries;
        }
    }
    found.sort();
    let users = USERS_FILES.iter().map(|it| site.home.join(it)).filter(|it| it.exists());
    let users = users.chain(USERS_FOLDERS.iter().flat_map(|it| rule_files(&site.home.join(it), 0)));
    found.extend(users.map(|path| Found { folder: String::new(), path }));
    found
}

/// Those of one folder, with no walk.
pub fn at(folder: &Path, site: &Site) -> Vec<Found> {
    let mut found = look_in(folder, site).found;
    found.sort();
    found
}

/// A link to a folder is not followed, as it may lead anywhere.
fn look_in(folder: &Path, site: &Site) -> Listing {
    let (mut found, mut below, mut count) = (Vec::new(), Vec::new(), 0);
    let mut add = |path| found.push(Found { folder: site.spell(folder), path });
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        count += 1;
        let (name, is_folder) = (entry.file_name(), entry.file_type().is_ok_and(|it| it.is_dir()));
        let bytes = name.as_encoded_bytes();
        if !is_folder
            && !bytes.starts_with(b".")
            && !bytes.last().is_some_and(|it| it.eq_ignore_ascii_case(&b'd'))
        {
            continue;
        }
        let name = lower(&name);
        if let Some((_, files, rules)) = AGENT_FOLDERS.iter().find(|(it, ..)| *it == name) {
            let entries = entry.path().read_dir().into_iter().flatten().flatten();
            entries.filter(|it| among(&lower(&it.file_name()), files)).for_each(|it| add(it.path()));
            rule_files(&entry.path().join(rules), 0).into_iter().for_each(&mut add);
        } else if NAMES.has(&name) {
            if is_folder { rule_files(&entry.path(), 0) } else { vec![entry.path()] }
                .into_iter()
                .for_each(&mut add);
        } else if is_folder && !FOREIGN.has(&name) {
            below.push(entry.path());
        }
    }
    Listing { found, below, entries: count }
}

fn rule_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|it| it.is_dir()) && depth < MAX_DEPTH {
            files.extend(rule_files(&entry.path(), depth + 1));
        } else if is_markdown(&entry.path()) {
            files.push(entry.path());
        }
    }
    files.sort();
    files
}

fn lower(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase()
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| among(&lower(it), "md mdc markdown"))
}

pub fn has_instruction_name(path: &Path) -> bool {
    path.file_name().is_some_and(|it| NAMES.has(&lower(it)))
}
