//! Which calls are open, and so who may have made a change. The kernel does not tell who wrote a file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::journal::{Kind, Record};
use crate::version::Change;

#[derive(Default, Serialize, Deserialize)]
pub struct Spans {
    pub last_step: u64,
    /// Each with the only paths that it changes, if those are known.
    open: BTreeMap<u64, Option<BTreeSet<OsString>>>,
    /// The step that takes what changes between calls, until the next call begins.
    pub between: Option<u64>,
    /// Calls that have ended, and left a process running.
    #[serde(skip)]
    pub jobs: BTreeSet<u64>,
}

impl Spans {
    pub fn follow(&mut self, record: &Record) {
        match record {
            Record::Began { step, kind, call, .. } => {
                self.last_step = *step;
                self.between = Some(*step).filter(|_| *kind == Kind::BetweenCalls);
                if self.between.is_none() {
                    self.open.insert(*step, call.scope.clone().map(BTreeSet::from_iter));
                }
            }
            Record::Ended { step, .. } => _ = self.open.remove(step),
            Record::Changed(_) => {}
        }
    }

    pub fn open(&self) -> Vec<u64> {
        self.open.keys().copied().collect()
    }

    pub fn is_open(&self, step: u64) -> bool {
        self.open.contains_key(&step)
    }

    /// The open calls that may change anything.
    pub fn commands(&self) -> Vec<u64> {
        self.open.iter().filter(|(_, scope)| scope.is_none()).map(|(step, _)| *step).collect()
    }

    /// The open calls that named this path, or one below it if it is a folder.
    pub fn naming(&self, change: &Change) -> Vec<u64> {
        let path = change.path.as_os_str();
        let is_folder = [change.before, change.after].iter().flatten().any(|it| it.is_folder());
        let names = |scope: &BTreeSet<OsString>| {
            scope.contains(path)
                || is_folder && {
                    let start = change.path.join("").into_os_string();
                    let next = scope.range::<OsString, _>((Bound::Included(&start), Bound::Unbounded)).next();
                    next.is_some_and(|it| it.as_bytes().starts_with(start.as_bytes()))
                }
        };
        self.open
            .iter()
            .filter(|(_, scope)| scope.as_ref().is_some_and(names))
            .map(|(step, _)| *step)
            .collect()
    }

    /// The folders of the paths that a step named.
    pub fn folders_of(&self, step: u64) -> BTreeSet<PathBuf> {
        let paths = self.open.get(&step).into_iter().flatten().flatten();
        paths.filter_map(|path| Path::new(path).parent().map(Path::to_owned)).collect()
    }
}
