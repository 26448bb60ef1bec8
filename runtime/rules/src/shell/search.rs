//! A recursive search, which names no file that it reads.

use std::path::{Path, PathBuf};

use super::wrapper::values_of;
use super::{Shell, UNKNOWN};
use crate::pattern::is_build_output;
use crate::site::read_text;
use crate::words::among;

/// For all searches of a command.
const MAX_ENTRIES: usize = 100_000;
const MAX_FILES_READ: usize = 100;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_WORDS: usize = 64;

#[derive(Debug)]
pub struct Search {
    folders: Vec<PathBuf>,
    /// In lower case. A line that matches holds one of them.
    needles: Vec<String>,
    included: Vec<String>,
    excluded: Vec<String>,
    obeys_ignore_file: bool,
}

impl Shell<'_> {
    /// `operands` start with the pattern, unless a flag gives that.
    pub(super) fn search(&mut self, program: &str, arguments: &[String], operands: &[&str]) {
        let has = |flags: &str| arguments.iter().any(|it| among(it, flags));
        let clusters =
            arguments.iter().filter_map(|it| it.strip_prefix('-').filter(|it| !it.starts_with('-')));
        let letters: String = clusters.filter(|it| it.len() < 8).collect();
        let is_grep = program.ends_with("grep");
        let recurses =
            among(program, "rg ag ack") || is_grep && (letters.contains(['r', 'R']) || has("--recursive"));
        let shows_lines =
            !letters.contains(['l', 'c', 'q']) && !has("--files --files-with-matches --count --quiet");
        let mut patterns: Vec<_> = values_of(arguments, "-e --regexp").collect();
        let (first, folders) = operands.split_at(usize::from(patterns.is_empty()).min(operands.len()));
        patterns.extend(first);
        if !recurses || !shows_lines || (self.is_fed && folders.is_empty() && !is_grep) {
            return;
        }
        let globs =
            |flags| values_of(arguments, flags).take(MAX_WORDS).filter(|it| it.matches('{').count() < 2);
        let (negated, included): (Vec<_>, Vec<_>) =
            globs("--include -g --glob").partition(|it| it.starts_with('!'));
        let types = globs("-t --type").map(|kind| format!("*.{kind:.1}*"));
        let skips_hidden = !is_grep && !has("--hidden -.") && !letters.contains("uu");
        let excluded = globs("--exclude --exclude-dir --ignore").chain(negated.iter().map(|it| &it[1..]));
        let alternatives = patterns.iter().flat_map(|it| it.split('|')).filter(|it| !it.contains(UNKNOWN));
        let folders = if folders.is_empty() { &["."] } else { folders };
        self.effects.searches.push(Search {
            folders: folders.iter().take(MAX_WORDS).map(|it| self.resolve(it)).collect(),
            needles: if letters.contains('v') {
                vec![String::new()]
            } else {
                alternatives.take(MAX_WORDS).map(needle).collect()
            },
            included: included.into_iter().map(String::from).chain(types).collect(),
            excluded: excluded.chain(skips_hidden.then_some(".*")).map(String::from).collect(),
            obeys_ignore_file: !is_grep && !has("--no-ignore") && !letters.contains('u'),
        });
    }
}

/// The longest stretch of a pattern that stands for itself.
fn needle(pattern: &str) -> String {
    let (mut stretches, mut characters) = (vec![String::new()], pattern.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '[' | '{' => _ = characters.find(|it| matches!(it, ']' | '}')),
            _ if ".^$()*+?".contains(character)
                || characters.peek().is_some_and(|it| "*?{".contains(*it)) => {}
            _ => {
                stretches.last_mut().into_iter().for_each(|it| it.extend(character.to_lowercase()));
                continue;
            }
        }
        stretches.push(String::new());
    }
    stretches.into_iter().max_by_key(String::len).unwrap_or_default()
}

/// The files of the workspace that are `banned`, and of which a search would show a line. One that merely passes
/// over them is let through, or a ban on one file would stop every search.
pub fn shown(searches: &[Search], workspace: &Path, is_banned: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let (mut shown, mut entries, mut reads) = (Vec::new(), 0..MAX_ENTRIES, 0..MAX_FILES_READ);
    let ignore_file = searches.first().and_then(|_| read_text(&workspace.join(".gitignore"), 16 << 10).ok());
    let ignored: Vec<_> =
        ignore_file.iter().flat_map(|it| it.lines()).filter(|it| !it.contains(['!', '{'])).collect();
    for search in searches {
        let mut open: Vec<_> =
            search.folders.iter().filter(|it| it.starts_with(workspace)).cloned().collect();
        while let Some(folder) = open.pop().filter(|_| entries.next().is_some()) {
            for (entry, _) in folder.read_dir().into_iter().flatten().flatten().zip(&mut entries) {
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                let inside = path.strip_prefix(workspace).unwrap_or(&path).to_string_lossy();
                let fits = |glob: &str| {
                    let glob = glob.trim().trim_start_matches("./").trim_matches('/');
                    fast_glob::glob_match(glob, &name) || fast_glob::glob_match(glob, &*inside)
                };
                let is_skipped = || {
                    search.excluded.iter().any(|it| fits(it))
                        || (search.obeys_ignore_file && ignored.iter().any(|it| fits(it)))
                };
                let has_match = || {
                    let text = read_text(&path, MAX_FILE_BYTES).unwrap_or_default().to_lowercase();
                    search.needles.iter().any(|it| !text.is_empty() && text.contains(it))
                };
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() && name != ".git" && !is_skipped() => {
                        open.extend((!is_build_output(&name) || is_banned(&path)).then_some(path));
                    }
                    Ok(kind)
                        if kind.is_file()
                            && is_banned(&path)
                            && (search.included.is_empty() || search.included.iter().any(|it| fits(it)))
                            && !is_skipped()
                            && reads.next().is_some()
                            && has_match() =>
                    {
                        shown.push(path)
                    }
                    _ => {}
                }
            }
        }
    }
    shown
}
