//! The rules in force. Only onboarding replaces them; a change to an instruction file can only add to them.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::discover::{self, Found};
use crate::grammar::{self, Permit};
use crate::rule::Rule;
use crate::site::{Site, read_text, without_dots};

const FORMAT_VERSION: u8 = 1;
const MAX_FILE_BYTES: u64 = 512 << 10;
const MAX_TOTAL_BYTES: usize = 32 << 20;
const MAX_FILES: usize = 2000;
const MAX_RULES: usize = 50_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub rules: Vec<Rule>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// As a rule names it.
    pub file: String,
    /// Why it gave no rules.
    pub problem: Option<String>,
    /// It has changed since onboarding, so that it differs from what is in force.
    pub is_changed: bool,
    folder: String,
    stamp: Stamp,
}

/// Tells whether a file has changed, without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        path.metadata().map(|it| Self(it.ino(), it.size(), it.ctime(), it.ctime_nsec())).unwrap_or_default()
    }
}

impl Snapshot {
    pub fn onboard(site: &Site) -> Self {
        let mut snapshot = Self::default();
        for permit in snapshot.take_in(discover::all(site), site).iter().filter(|it| !it.folder.is_empty()) {
            let is_above = |rule: &&mut Rule| {
                !rule.file.starts_with('/')
                    && rule.scope.folder != permit.folder
                    && rule.scope.holds(&permit.folder)
            };
            snapshot
                .rules
                .iter_mut()
                .filter(is_above)
                .flat_map(|rule| &mut rule.bans)
                .for_each(|ban| permit.overrule(ban));
        }
        snapshot
    }

    /// The snapshot with the rules that have been added since, if a file has changed. New files are
    /// searched for everywhere, at the top alone, or not at all.
    pub fn tightened(&self, site: &Site, walks: bool, looks_at_top: bool) -> Option<Self> {
        let path = |source: &Source| site.workspace.join(&source.file);
        let changed = self.sources.iter().filter(|it| Stamp::of(&path(it)) != it.stamp);
        let mut found: Vec<_> =
            changed.map(|it| Found { folder: it.folder.clone(), path: path(it) }).collect();
        if walks || looks_at_top {
            let known: HashSet<_> = self.sources.iter().map(path).collect();
            let present = if walks { discover::all(site) } else { discover::at(&site.workspace, site) };
            found.extend(
                present
                    .into_iter()
                    .filter(|it| !known.contains(&it.path))
                    .take(MAX_FILES.saturating_sub(known.len())),
            );
        }
        if found.is_empty() {
            return None;
        }
        let mut new = Self::default();
        new.take_in(found, site);
        let mut snapshot = self.clone();
        snapshot.merge(new);
        Some(snapshot)
    }

    fn merge(&mut self, Self { rules, sources, .. }: Self) {
        let key = |rule: &Rule| (rule.scope.folder.clone(), rule.wording());
        let known: HashMap<_, _> =
            self.rules.iter().enumerate().map(|(index, rule)| (key(rule), index)).collect();
        let present: HashSet<_> = rules.iter().map(key).collect();
        let mut differing: HashSet<_> =
            self.rules.iter().filter(|it| !present.contains(&key(it))).map(|it| it.file.clone()).collect();
        // With no rules in force there is nothing to loosen.
        let is_unvetted = !self.rules.is_empty();
        differing.extend(self.rules.iter().filter(|it| it.is_unvetted).map(|it| it.file.clone()));
        for rule in rules {
            let has_room = self.rules.len() < MAX_RULES;
            match known.get(&key(&rule)).and_then(|index| self.rules.get_mut(*index)) {
                Some(old) if old.file == rule.file => {
                    old.line = rule.line;
                    if old.bans != rule.bans || old.scope != rule.scope {
                        differing.insert(rule.file);
                    }
                    if old.bans.is_empty() {
                        (old.bans, old.kind, old.scope) = (rule.bans, rule.kind, rule.scope);
                    }
                }
                Some(_) => {}
                None if has_room => {
                    differing.extend(is_unvetted.then(|| rule.file.clone()));
                    self.rules.push(Rule { is_unvetted, ..rule });
                }
                None => {}
            }
        }
        for source in sources {
            self.sources.retain(|it| it.file != source.file);
            let is_changed = differing.contains(&source.file);
            self.sources.push(Source {
                is_changed,
                problem: source.problem.filter(|_| !is_changed),
                ..source
            });
        }
    }

    fn take_in(&mut self, mut found: Vec<Found>, site: &Site) -> Vec<Permit> {
        let (mut permits, mut seen, mut index, mut bytes) = (Vec::new(), HashSet::new(), 0, 0);
        // A file goes by its own name rather than by that of a link to it.
        found.sort_by_key(|it| {
            (!it.path.starts_with(&site.workspace), it.folder.clone(), it.path.is_symlink())
        });
        while let Some(Found { folder, path }) = found.get(index).cloned() {
            index += 1;
            let file = path.strip_prefix(&site.workspace).unwrap_or(&path).to_string_lossy().into_owned();
            if self.sources.iter().any(|it| it.file == file) {
                continue;
            }
            let stamp = Stamp::of(&path);
            let text = if index > MAX_FILES {
                Err(format!("there are more than {MAX_FILES} instruction files"))
            } else if self.rules.len() >= MAX_RULES || bytes >= MAX_TOTAL_BYTES {
                Err(format!("the files before it have {MAX_RULES} rules or {} MiB", MAX_TOTAL_BYTES >> 20))
            } else {
                read(&path, site)
            };
            let outcome = text.and_then(|text| {
                bytes += text.len();
                if seen.insert((folder.clone(), text.clone())) {
                    found.extend(imports(&text, &path).map(|path| Found { folder: folder.clone(), path }));
                    let compiled =
                        grammar::compile(&text, &file, &folder).map_err(|error| error.to_string())?;
                    self.rules.extend(compiled.rules);
                    permits.extend(compiled.permits);
                }
                Ok(())
            });
            self.sources.push(Source { file, problem: outcome.err(), is_changed: false, folder, stamp });
            if index > MAX_FILES {
                break;
            }
        }
        permits
    }

    pub fn load(path: &Path) -> io::Result<Self> {
        match std::fs::read(path)?.split_first() {
            Some((&FORMAT_VERSION, body)) => postcard::from_bytes(body).map_err(io::Error::other),
            _ => Err(io::Error::other(format!("it is not of format version {FORMAT_VERSION}"))),
        }
    }

    pub fn store(&self, path: &Path) -> io::Result<()> {
        replace(path, &postcard::to_extend(self, vec![FORMAT_VERSION]).map_err(io::Error::other)?)
    }
}

/// Replaces a private file at once, so that no reader sees a part of it.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    Ok(file.persist(path).map(drop)?)
}

/// A link in the workspace must not turn some other file of the user's into rules, which are shown and sent.
fn read(path: &Path, site: &Site) -> Result<String, String> {
    let target = path.canonicalize().map_err(|error| error.to_string())?;
    let is_safe = !path.starts_with(&site.workspace)
        || discover::has_instruction_name(&target)
        || (target.starts_with(&site.workspace)
            && (discover::is_markdown(&target)
                || target.extension().is_none()
                    && !target.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
                || target.ends_with(".rules")));
    if !is_safe {
        return Err("it links to something other than an instruction file".into());
    }
    read_text(&target, MAX_FILE_BYTES).map_err(|error| error.to_string())
}

/// `@docs/rules.md` takes that file in.
fn imports<'a>(text: &'a str, file: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
    let named = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    let paths = named
        .map(|it| it.trim_end_matches(['.', ',', ')']))
        .filter(|it| !it.starts_with(['/', '~']) && !it.contains(".."));
    paths
        .take(64)
        .map(|it| without_dots(&file.with_file_name(it)))
        .filter(|it| discover::is_markdown(it) && it.exists())
}
