//! What a compiled rule holds.

use std::fmt;

use realm_core::printable;
use serde::{Deserialize, Serialize};

use crate::pattern::{CommandPattern, Construct, Glob, Place};
use crate::site::Site;

/// One sentence, list item or table row of an instruction file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub text: String,
    /// The words before it that it leans on, such as "Never run these:".
    pub lead: String,
    /// Relative to the workspace, or absolute for a file of the user's own.
    pub file: String,
    pub line: u32,
    pub headings: Vec<String>,
    pub scope: Scope,
    pub kind: Kind,
    /// What can be checked without a model.
    pub bans: Vec<Ban>,
    /// It came after onboarding, perhaps from an agent. Its words could sway an evaluator, so none is shown them.
    pub is_unvetted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    Prohibition,
    AskFirst,
    /// Something to do before the work is finished.
    Workflow,
    Guidance,
}

/// Where the rules of a file hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Relative to the workspace, and empty for all of it.
    pub folder: String,
    /// From the file's front matter.
    pub globs: Vec<Glob>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ban {
    pub force: Force,
    pub target: Target,
    /// It holds only in one of these, if there are any.
    pub within: Vec<Place>,
    pub except: Vec<Exception>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Force {
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Path(Glob, Access),
    Command(CommandPattern),
    Construct(Construct),
}

/// What must not be done to a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub read: bool,
    pub create: bool,
    pub modify: bool,
    pub delete: bool,
    pub commit: bool,
    /// The files are some program's output, and that program may write them.
    pub generated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exception {
    Place(Place),
    Command(CommandPattern),
    Construct(Construct),
}

impl Access {
    pub fn writes(self) -> bool {
        self.create || self.modify || self.delete
    }
}

impl Rule {
    /// In its own words, with its place.
    pub fn cited(&self) -> String {
        printable(&format!("\"{}\" ({}:{})", self.wording(), self.file, self.line))
    }

    /// The rule with the words that it leans on.
    pub fn wording(&self) -> String {
        if self.lead.is_empty() { self.text.clone() } else { format!("{} {}", self.lead, self.text) }
    }
}

impl Scope {
    /// Its folder holds the path, and its globs match it. A folder is taken to hold files of every kind.
    pub(crate) fn covers(&self, path: &str, site: &Site) -> bool {
        let is_match = |glob: &Glob| {
            glob.matches(path, &path.to_lowercase(), &site.workspace)
                || (glob.is_unplaced() && site.workspace.join(path).is_dir())
        };
        self.holds(path) && (self.globs.is_empty() || self.globs.iter().any(is_match))
    }

    pub(crate) fn holds(&self, path: &str) -> bool {
        self.folder.is_empty()
            || path.strip_prefix(&self.folder).is_some_and(|it| it.is_empty() || it.starts_with('/'))
    }
}

impl fmt::Display for Ban {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.force == Force::Ask { "ask to " } else { "never " })?;
        match &self.target {
            Target::Command(pattern) => write!(f, "run `{}`", pattern.spelled())?,
            Target::Construct(construct) => write!(f, "add `{}`", construct.spelled())?,
            Target::Path(glob, it) => {
                let verbs = [
                    (it.read, "read"),
                    (it.create, "create"),
                    (it.modify, "change"),
                    (it.delete, "remove"),
                    (it.commit, "stage"),
                ];
                let verbs: Vec<_> =
                    verbs.iter().filter(|(is_banned, _)| *is_banned).map(|(_, verb)| *verb).collect();
                let by_hand = if it.generated && it.writes() { " by hand" } else { "" };
                write!(f, "{} `{}`{by_hand}", verbs.join("/"), glob.spelled())?;
            }
        }
        let place = |place: &Place| match place {
            Place::Glob(glob) => format!("`{}`", glob.spelled()),
            Place::Tests => "tests".into(),
        };
        let exception = |exception: &Exception| match exception {
            Exception::Place(it) => place(it),
            Exception::Command(it) => format!("`{}`", it.spelled()),
            Exception::Construct(it) => format!("`{}`", it.spelled()),
        };
        let limits: [(_, Vec<_>); 2] = [
            ("in", self.within.iter().map(place).collect()),
            ("except", self.except.iter().map(exception).collect()),
        ];
        limits
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .try_for_each(|(word, list)| write!(f, " {word} {}", list.join(", ")))
    }
}
