//! Matches what an action would do with the bans in force.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use crate::pattern::{CommandPattern, Construct, Glob, Place, Source, is_build_output};
use crate::rule::{Access, Ban, Exception, Force, Rule, Target};
use crate::shell::{self, Effects, How, Invocation, TooComplex, Touch, Written};
use crate::site::{Site, is_outside, read_text, real, without_dots};
use crate::words::among;

const MAX_ORIGINAL_BYTES: u64 = 8 << 20;
/// Templates that projects commit beside the secret file of the same name.
const SAMPLES: &str = "example sample template dist";

/// Paths are absolute.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Action {
    Script {
        script: String,
        cwd: PathBuf,
        variables: Vec<(String, String)>,
    },
    Argv {
        argv: Vec<String>,
        stdin: String,
        cwd: PathBuf,
        variables: Vec<(String, String)>,
    },
    Read {
        path: PathBuf,
    },
    /// `content` is `None` while it is not known.
    Write {
        path: PathBuf,
        content: Option<String>,
    },
    Replace {
        path: PathBuf,
        old: String,
        new: String,
    },
    Delete {
        path: PathBuf,
    },
}

/// A rule that an action breaks.
#[derive(Clone, Debug)]
pub struct Finding<'a> {
    pub rule: &'a Rule,
    pub force: Force,
    /// The part of the action that breaks it.
    pub deed: String,
}

/// A touched path in one of its spellings.
pub(crate) struct Subject<'a> {
    pub touch: &'a Touch,
    pub path: String,
    pub lower: String,
    pub original: OnceCell<Option<String>>,
    /// A generator does it.
    pub is_generated: bool,
}

/// The rules against reading, for a walk over many files.
pub struct ReadBans {
    rules: Vec<Rule>,
    site: Site,
}

impl ReadBans {
    pub(crate) fn new(rules: &[Rule], site: Site) -> Self {
        let bans_reading = |rule: &&Rule| {
            rule.bans.iter().any(|ban| matches!(ban.target, Target::Path(_, access) if access.read))
        };
        Self { rules: rules.iter().filter(bans_reading).cloned().collect(), site }
    }

    pub fn hide(&self, folder: &Path, path: &Path) -> bool {
        if self.rules.is_empty() {
            return false;
        }
        let touch = Touch { path: folder.join(path), how: How::Read };
        !matches(&self.rules, &[], &[Subject::of(&touch, &self.site)], &self.site).is_empty()
    }
}

impl Action {
    pub(crate) fn effects(&self, site: &Site) -> Result<Effects, TooComplex> {
        let written =
            |text: &str, replaces| How::Write(Written { text: text.into(), replaces, is_generated: false });
        let (path, how) = match self {
            Self::Script { script, cwd, variables } => return shell::script(script, cwd, variables, site),
            Self::Argv { argv, stdin, cwd, variables } => {
                return shell::argv(argv, stdin, cwd, variables, site);
            }
            Self::Read { path } => (path, How::Read),
            Self::Delete { path } => (path, How::Delete),
            Self::Write { path, content } => (path, written(content.as_deref().unwrap_or_default(), None)),
            Self::Replace { path, old, new } => (path, written(new, Some(old.clone()))),
        };
        Ok(Effects { touches: vec![Touch { path: without_dots(path), how }], ..Effects::default() })
    }
}

/// Each rule that the action breaks, the denials first.
pub fn findings<'a>(rules: &'a [Rule], action: &Action, site: &Site) -> Result<Vec<Finding<'a>>, TooComplex> {
    if rules.iter().all(|rule| rule.bans.is_empty()) {
        return Ok(Vec::new());
    }
    let mut effects = action.effects(site)?;
    if !effects.searches.is_empty()
        && let bans = ReadBans::new(rules, site.clone())
        && !bans.rules.is_empty()
    {
        let shown = shell::shown(&effects.searches, &site.workspace, |path| bans.hide(&site.workspace, path));
        effects.touches.extend(shown.into_iter().map(|path| Touch { path, how: How::Read }));
    }
    let mut subjects = Vec::new();
    for touch in &effects.touches {
        subjects.push(Subject::of(touch, site));
        // Removing a link leaves what it points to.
        let resolved = match (&touch.how, touch.path.parent().zip(touch.path.file_name())) {
            (How::Delete, Some((folder, name))) => real(folder).join(name),
            _ => real(&touch.path),
        };
        subjects.extend((resolved != touch.path).then(|| Subject::new(touch, &resolved, site)));
    }
    Ok(matches(rules, &effects.invocations, &subjects, site))
}

pub(crate) fn matches<'a>(
    rules: &'a [Rule],
    invocations: &[Invocation],
    subjects: &[Subject<'_>],
    site: &Site,
) -> Vec<Finding<'a>> {
    let sources: Vec<_> = subjects.iter().filter_map(|it| Some((it, it.source()?))).collect();
    let broken = |rule: &'a Rule, ban: &Ban| {
        let case = Case { rule, ban, site };
        let deed = match &ban.target {
            Target::Command(pattern) => invocations.iter().find_map(|it| case.command(pattern, it)),
            Target::Path(glob, access) => subjects.iter().find_map(|it| case.path(glob, *access, it)),
            Target::Construct(construct) => {
                sources.iter().find_map(|(it, source)| case.construct(construct, it, source))
            }
        };
        Some(Finding { rule, force: ban.force, deed: deed? })
    };
    let strongest =
        |rule: &'a Rule| rule.bans.iter().filter_map(|ban| broken(rule, ban)).max_by_key(|it| it.force);
    let mut found: Vec<_> = rules.iter().filter_map(strongest).collect();
    found.sort_by_key(|finding| finding.force != Force::Deny);
    found
}

impl<'a> Subject<'a> {
    pub fn of(touch: &'a Touch, site: &Site) -> Self {
        Self::new(touch, &touch.path, site)
    }

    fn new(touch: &'a Touch, path: &Path, site: &Site) -> Self {
        let (path, is_generated) =
            (site.spell(path), matches!(&touch.how, How::Write(it) if it.is_generated));
        Self { touch, lower: path.to_lowercase(), path, original: OnceCell::new(), is_generated }
    }

    fn extension(&self) -> &str {
        self.lower.rsplit(['.', '/']).next().unwrap_or_default()
    }

    fn source(&self) -> Option<Source<'_>> {
        let is_inside = !is_outside(&self.path);
        match &self.touch.how {
            How::Write(written) if is_inside && !written.text.is_empty() => {
                Some(Source::new(&written.text, self.extension()))
            }
            _ => None,
        }
    }

    fn original(&self) -> Option<&str> {
        self.original.get_or_init(|| read_text(&self.touch.path, MAX_ORIGINAL_BYTES).ok()).as_deref()
    }

    fn existed(&self) -> bool {
        self.original.get().map_or_else(|| self.touch.path.exists(), Option::is_some)
    }
}

struct Case<'a> {
    rule: &'a Rule,
    ban: &'a Ban,
    site: &'a Site,
}

impl Case<'_> {
    fn command(&self, pattern: &CommandPattern, invocation: &Invocation) -> Option<String> {
        if !pattern.matches(invocation) || pattern.spares(invocation) {
            return None;
        }
        let is_on_branch =
            |it: &CommandPattern| it.branches.is_empty() || crate::git::acts_on(invocation, &it.branches);
        let is_excepted = self.ban.except.iter().any(|exception| {
            matches!(exception, Exception::Command(it) if it.matches(invocation) && is_on_branch(it))
        });
        let folder = self.site.spell(&invocation.cwd);
        let script = invocation.written.contains('/').then(|| self.site.spell(invocation.path.as_ref()));
        let operands = invocation
            .words
            .iter()
            .map(|word| self.site.spell(&without_dots(&invocation.cwd.join(&word.written))));
        let named: Vec<_> = operands
            .filter(|path| path.contains('/') || self.site.workspace.join(path).exists())
            .chain(script)
            .chain([folder])
            .collect();
        let globs = &self.rule.scope.globs;
        let is_in_globs = |path: &String| {
            globs.is_empty() || globs.iter().any(|it| it.is_unplaced() || self.holds(it, path))
        };
        let applies =
            named.iter().any(|path| self.rule.scope.holds(path) && is_in_globs(path) && self.is_within(path))
                && !named.iter().any(|path| self.is_excepted(path));
        (applies && !is_excepted && is_on_branch(pattern)).then(|| format!("runs `{}`", pattern.spelled()))
    }

    fn path(&self, glob: &Glob, access: Access, subject: &Subject<'_>) -> Option<String> {
        let Subject { touch, path, lower, .. } = subject;
        let is_match = || glob.matches(path, lower, &self.site.workspace);
        let is_sample =
            || among(subject.extension(), SAMPLES) && !glob.spelled().ends_with(subject.extension());
        let verb = match &touch.how {
            How::Read => (access.read && is_match() && !is_sample()).then_some("reads"),
            How::Stage => (access.commit && is_match() && !is_sample()).then_some("stages"),
            How::Delete => {
                let takes_it_along = || glob.lies_in(lower) && (!lower.is_empty() || touch.path.exists());
                let is_cleaning = || {
                    (access.generated && (subject.is_generated || lower.split('/').any(is_build_output)))
                        || (access.modify && is_build_output(lower))
                };
                (access.delete && (is_match() || takes_it_along()) && !is_cleaning()).then_some("removes")
            }
            How::Write(_) => {
                let is_banned = || access.create == access.modify || access.modify == subject.existed();
                let is_regenerated = access.generated && subject.is_generated;
                ((access.create || access.modify)
                    && is_match()
                    && is_banned()
                    && !is_regenerated
                    && !is_sample())
                .then_some("writes")
            }
        }?;
        let is_new =
            access.modify && !access.create && matches!(touch.how, How::Delete) && !subject.existed();
        (self.is_within(path) && !self.is_excepted(path) && !is_new).then(|| format!("{verb} `{path}`"))
    }

    fn construct(&self, construct: &Construct, subject: &Subject<'_>, source: &Source<'_>) -> Option<String> {
        let How::Write(written) = &subject.touch.how else { return None };
        let found = construct.find(source);
        if found.is_empty() {
            return None;
        }
        let (path, extension, scope) = (&subject.path, subject.extension(), &self.rule.scope);
        let places = self
            .ban
            .within
            .iter()
            .filter_map(|place| if let Place::Glob(glob) = place { Some(glob) } else { None });
        let is_named =
            places.chain(&scope.globs).any(|glob| glob.spelled().contains(&format!(".{extension}")));
        let applies = construct.concerns(extension, is_named)
            && scope.holds(path)
            && (scope.globs.is_empty() || scope.globs.iter().any(|glob| self.holds(glob, path)))
            && self.is_within(path)
            && !self.is_excepted(path);
        if !applies {
            return None;
        }
        // What was there before is not this action's doing.
        let before = written.replaces.as_deref().or_else(|| subject.original()).unwrap_or_default();
        let before = Source::new(before, extension);
        (self.count(found, source) > self.count(construct.find(&before), &before))
            .then(|| format!("adds `{}` to `{path}`", construct.spelled()))
    }

    fn count(&self, mut found: Vec<usize>, source: &Source<'_>) -> usize {
        for exception in &self.ban.except {
            match exception {
                Exception::Place(Place::Tests) => {
                    let start = source.start_of_tests();
                    found.retain(|at| *at < start);
                }
                Exception::Construct(allowed) => {
                    let allowed = allowed.find(source);
                    found.retain(|at| allowed.binary_search(at).is_err());
                }
                Exception::Place(_) | Exception::Command(_) => {}
            }
        }
        found.len()
    }

    fn holds(&self, glob: &Glob, path: &str) -> bool {
        glob.matches(path, &path.to_lowercase(), &self.site.workspace)
    }

    fn is_within(&self, path: &str) -> bool {
        let lower = path.to_lowercase();
        self.ban.within.is_empty()
            || self.ban.within.iter().any(|it| it.holds(path, &lower, &self.site.workspace))
    }

    fn is_excepted(&self, path: &str) -> bool {
        let lower = path.to_lowercase();
        self.ban
            .except
            .iter()
            .any(|it| matches!(it, Exception::Place(it) if it.holds(path, &lower, &self.site.workspace)))
    }
}
