//! Boils a file down to its terms.

use std::fs::File;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use super::kind::{self, Kind};
use super::tally::{Tally, Use};
use crate::language::Language;
use crate::outline::Item;
use crate::text::definitions;
use crate::text::terms::Term;
use crate::tree::{Stamp, Tree, read_up_to, to_utf8, unmarked};

/// Such a file goes by its folder's name.
const ENTRY_STEMS: &[&str] = &["__init__", "index", "lib", "main", "mod"];

pub struct Digest {
    pub path: Box<str>,
    pub stamp: Stamp,
    /// Whether a later change is sure to show in the stamp.
    pub is_settled: bool,
    pub kind: Kind,
    pub language: Option<Language>,
    /// False for a minified file, which is known by its path alone.
    pub is_readable: bool,
    /// Its count of words.
    pub length: u32,
    /// The names on its path, as a module's path has them. Empty if it is binary.
    pub route: Box<[Term]>,
    /// The names that it defines, each as a whole.
    pub defined: Box<[Term]>,
    pub terms: Box<[Term]>,
    /// One for each term.
    pub uses: Box<[Use]>,
    /// Parsed when it is first shown.
    pub outline: OnceLock<Box<[Item]>>,
}

impl Digest {
    pub fn is_text(&self) -> bool {
        !self.route.is_empty()
    }

    pub fn defines(&self, name: Term) -> bool {
        self.defined.binary_search(&name).is_ok()
    }

    /// With its last slash.
    pub fn folder(&self) -> &str {
        &self.path[..self.path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)]
    }
}

/// One thread's tools and scratch space.
#[derive(Default)]
pub struct Digester {
    text: Vec<u8>,
    tally: Tally,
}

impl Digester {
    pub fn read(&mut self, tree: &Tree<'_>, folder: &File, name: &str, path: &str) -> Option<Digest> {
        let (stem, extension) =
            name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""));
        let extension = extension.to_ascii_lowercase();
        if kind::is_binary(&extension) {
            return None;
        }
        let now = SystemTime::now();
        let (file, stamp) = tree.open_file(folder, name, path)?;
        self.text.clear();
        read_up_to(&file, stamp.size.min(kind::HEAD_BYTES as u64), &mut self.text).ok()?;
        let is_utf16 = to_utf8(&mut self.text);

        let language = Language::of(&extension);
        let is_text = memchr::memchr(0, &self.text).is_none();
        let is_readable = is_text && !kind::is_minified(&self.text);
        let kind = if is_readable {
            Kind::of(path, language, stamp.size, unmarked(&self.text))
        } else {
            Kind::Generated
        };
        let (mut length, mut defined) = (0, Box::default());
        if is_readable {
            if is_utf16 {
                self.text = tree.read(path, kind.searched_bytes())?.0;
            } else {
                read_up_to(&file, stamp.size.min(kind.searched_bytes()), &mut self.text).ok()?;
            }
            (length, defined) = self.count_text(language);
        }
        let route =
            if is_text { self.count_path(&path[..path.len() - name.len()], stem) } else { Box::default() };
        let (terms, uses) = self.tally.take();
        let is_settled = is_settled(stamp, now);
        Some(Digest {
            path: path.into(),
            stamp,
            is_settled,
            kind,
            language,
            is_readable,
            length,
            route,
            defined,
            terms,
            uses,
            outline: OnceLock::new(),
        })
    }

    fn count_text(&mut self, language: Option<Language>) -> (u32, Box<[Term]>) {
        let (text, mut defined) = (unmarked(&self.text), Vec::new());
        let mut note = |name: Range<usize>| defined.extend([&text[name], b" "].into_iter().flatten());
        let length = self.tally.count(text, |keyword| {
            language.and_then(|_| definitions::after_keyword(text, keyword)).into_iter().for_each(&mut note);
        });
        if language.is_some_and(|it| !it.has_keyword_for_functions()) {
            definitions::before_braces(text, note);
        }
        let mut names = self.tally.flag(&defined, Use::DEFINED);
        names.sort_unstable();
        names.dedup();
        (length, names.into())
    }

    fn count_path(&mut self, folders: &str, stem: &str) -> Box<[Term]> {
        let mut names: Vec<_> = folders.split_terminator('/').collect();
        if !ENTRY_STEMS.contains(&stem) || names.is_empty() {
            names.push(stem);
        } else if names.len() > 1 && names.last() == Some(&"src") {
            names.pop();
        }
        let name = names.last().copied().unwrap_or(stem);
        for (text, flag) in [(folders, Use::IN_FOLDER), (stem, Use::IN_FOLDER), (name, Use::IN_NAME)] {
            self.tally.flag(text.as_bytes(), flag);
        }
        names.iter().map(|name| Term::of(name.as_bytes())).collect()
    }
}

/// A file can change twice within one tick of its file system's clock, which may count whole seconds.
fn is_settled(Stamp { changed: (seconds, nanoseconds), .. }: Stamp, read_at: SystemTime) -> bool {
    let tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 20 });
    let changed = Duration::new(seconds.max(0) as u64, nanoseconds as u32);
    read_at.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|read_at| read_at.abs_diff(changed) > tick)
}
