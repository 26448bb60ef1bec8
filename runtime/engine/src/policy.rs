//! The user's policy file.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use realm_core::{Code, Mode, Refusal, Settings};
use realm_sandbox::grants::Grants;
use realm_sandbox::{Gap, Layout, Limits, Means};
use toml::de::{DeTable, DeValue};

const FORMAT_VERSION: u64 = 1;
const KEYS: &[&str] = &[
    "version",
    "mode",
    "startupBudgetMs",
    "toolQueueMs",
    "maxProcesses",
    "maxMemoryMiB",
    "acceptGaps",
    "namespaces",
    "maxLandlockAbi",
    "undoMaxFileMiB",
    "undoMaxMiB",
    "undoMaxDays",
    "undoExclude",
];
const DEFAULT_MAX_PROCESSES: u64 = 4096;
const MAX_POLICY_BYTES: u64 = 1 << 20;
const MAX_MILLISECONDS: u64 = 24 * 60 * 60 * 1000;

#[derive(Clone, Debug)]
struct Policy {
    settings: Settings,
    limits: Limits,
    rules: realm_rules::Settings,
    accepted_gaps: BTreeSet<Gap>,
    means: Means,
    undo: realm_history::Settings,
}

impl Default for Policy {
    /// The last fifth of the memory is left to the rest of the machine.
    fn default() -> Self {
        let memory_mib = realm_sandbox::system::memory_mib() * 4 / 5;
        Self {
            settings: Settings::default(),
            rules: realm_rules::Settings::default(),
            limits: Limits { processes: DEFAULT_MAX_PROCESSES, memory_mib },
            accepted_gaps: BTreeSet::new(),
            means: Means::default(),
            undo: realm_history::Settings::default(),
        }
    }
}

pub fn path(layout: &Layout) -> PathBuf {
    layout.config.join("policy.toml")
}

/// Cheap enough to do before every call, which is how a saved change takes effect at once.
pub fn load(layout: &Layout) -> Result<Settings, Refusal> {
    grants(layout).and(load_file(layout)).map(|policy| policy.settings)
}

pub fn limits(layout: &Layout) -> Result<Limits, Refusal> {
    load_file(layout).map(|policy| policy.limits)
}

/// None while the file is faulty.
pub fn accepted_gaps(layout: &Layout) -> BTreeSet<Gap> {
    load_file(layout).map(|policy| policy.accepted_gaps).unwrap_or_default()
}

/// No realm starts while the file is faulty.
pub fn means(layout: &Layout) -> Means {
    load_file(layout).map(|policy| policy.means).unwrap_or_default()
}

pub fn undo(layout: &Layout) -> Result<realm_history::Settings, Refusal> {
    let mut undo = load_file(layout)?.undo;
    for pattern in &mut undo.exclude {
        let typed = pattern.trim();
        // Any other leading slash is the workspace's top.
        let in_home = typed.strip_prefix("~/").map(|rest| layout.home.join(rest));
        let inside = in_home.as_ref().and_then(|path| path.strip_prefix(&layout.workspace).ok());
        *pattern = inside.map_or_else(|| typed.into(), |inside| format!("/{}", inside.display()));
    }
    Ok(undo)
}

pub fn rules(layout: &Layout) -> Result<realm_rules::Settings, Refusal> {
    load_file(layout).map(|policy| policy.rules)
}

pub fn grants(layout: &Layout) -> Result<Grants, Refusal> {
    Grants::load(layout).map_err(|error| {
        Refusal::new(Code::PolicyInvalid, format!("{}: {error}", Grants::path(layout).display()))
    })
}

fn load_file(layout: &Layout) -> Result<Policy, Refusal> {
    let path = path(layout);
    let invalid = |problem: String| Refusal::new(Code::PolicyInvalid, format!("{}{problem}", path.display()));
    match read(&path, &layout.workspace) {
        Ok(text) => parse_once(&text).map_err(|(offset, problem)| {
            let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
            invalid(format!(":{line}: {problem}"))
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Policy::default()),
        Err(error) => Err(invalid(format!(": {error}"))),
    }
}

pub fn read(path: &Path, workspace: &Path) -> io::Result<String> {
    if path.symlink_metadata()?.is_symlink() {
        // A link that leads nowhere must not pass for no file, which means the defaults.
        let target =
            path.canonicalize().map_err(|error| io::Error::other(format!("its link is broken: {error}")))?;
        if target.starts_with(workspace) {
            return Err(io::Error::other("it links into the workspace, where commands could change it"));
        }
    }
    realm_rules::read_text(path, MAX_POLICY_BYTES)
}

/// Each stage of a call asks for its own part.
fn parse_once(text: &str) -> Result<Policy, (usize, String)> {
    static LAST: Mutex<Option<(String, Policy)>> = Mutex::new(None);
    match &mut *LAST.lock().unwrap_or_else(PoisonError::into_inner) {
        Some((known, policy)) if known == text => Ok(policy.clone()),
        last => Ok(last.insert((text.into(), parse(text)?)).1.clone()),
    }
}

/// An error gives the offset of the mistake.
fn parse(text: &str) -> Result<Policy, (usize, String)> {
    let table = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line_start =
            text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |newline| newline + 1);
        let line: String = text[line_start..].lines().next().unwrap_or_default().chars().take(80).collect();
        (offset, format!("{}, in {line:?}", error.message()))
    })?;
    let Policy { mut settings, mut limits, mut accepted_gaps, mut means, mut undo, mut rules } =
        Policy::default();
    for (key, value) in table.get_ref() {
        let (name, value) = (key.get_ref().as_ref(), value.get_ref());
        let wrong = |expected: &str| (key.span().start, format!("`{name}` must be {expected}"));
        let milliseconds = || {
            let valid = number(value).filter(|number| *number <= MAX_MILLISECONDS).map(Duration::from_millis);
            valid.ok_or_else(|| {
                wrong(&format!("a whole number of milliseconds from 0 to {MAX_MILLISECONDS}, unquoted"))
            })
        };
        let count = || {
            number(value).filter(|count| *count > 0).ok_or_else(|| wrong("a whole number above 0, unquoted"))
        };
        match name {
            "version" if number(value) == Some(FORMAT_VERSION) => {}
            "version" => {
                return Err(wrong(&format!("{FORMAT_VERSION}, the only format that this release reads")));
            }
            "mode" => {
                settings.mode = match value.as_str().map(|it| it.trim().to_ascii_lowercase()).as_deref() {
                    Some("required") => Mode::Required,
                    Some("advisory") => Mode::Advisory,
                    _ => return Err(wrong(r#""required" or "advisory""#)),
                }
            }
            "startupBudgetMs" => settings.startup_budget = milliseconds()?,
            "maxProcesses" => limits.processes = count()?,
            "maxMemoryMiB" => limits.memory_mib = count()?,
            "acceptGaps" => {
                let named = |name: &str| {
                    Gap::ALL.into_iter().find(|gap| gap.name().eq_ignore_ascii_case(name.trim()))
                };
                let gaps = value
                    .as_array()
                    .and_then(|names| names.iter().map(|it| named(it.get_ref().as_str()?)).collect());
                accepted_gaps =
                    gaps.ok_or_else(|| wrong(&format!("a list of some of {:?}", Gap::ALL.map(Gap::name))))?;
            }
            "namespaces" => {
                means.namespaces = value.as_bool().ok_or_else(|| wrong("true or false, unquoted"))?
            }
            "maxLandlockAbi" => {
                let abi = number(value).and_then(|abi| abi.try_into().ok());
                means.max_landlock_abi =
                    abi.ok_or_else(|| wrong("a whole number from 0 to 255, unquoted"))?;
            }
            "undoMaxFileMiB" => undo.max_file_bytes = count()?.saturating_mul(1 << 20),
            "undoMaxMiB" => undo.max_bytes = count()?.saturating_mul(1 << 20),
            "undoMaxDays" => undo.max_days = count()?.min(u32::MAX.into()),
            "undoExclude" => {
                let patterns = value
                    .as_array()
                    .and_then(|all| all.iter().map(|it| it.get_ref().as_str().map(str::to_owned)).collect());
                undo.exclude =
                    patterns.ok_or_else(|| wrong(r#"a list of patterns, such as ["data/", "*.iso"]"#))?;
                undo.excluded().map_err(|error| wrong(&format!("a list of valid patterns: {error}")))?;
            }
            "toolQueueMs" => settings.queue_wait = milliseconds()?,
            _ if realm_rules::Settings::KEYS.contains(&name) => {
                rules.set(name, &as_json(value)).map_err(wrong)?
            }
            _ => {
                let name = &name[..name.floor_char_boundary(80)];
                let distance =
                    |known: &&str| strsim::levenshtein(&known.to_lowercase(), &name.to_lowercase());
                let nearest = KEYS
                    .iter()
                    .copied()
                    .chain(realm_rules::Settings::KEYS)
                    .min_by_key(distance)
                    .unwrap_or_default();
                let problem =
                    format!("unknown key `{}`; the nearest known key is `{nearest}`", name.escape_debug());
                return Err((key.span().start, problem));
            }
        }
    }
    Ok(Policy { settings, limits, accepted_gaps, means, undo, rules })
}

fn as_json(value: &DeValue<'_>) -> serde_json::Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(is_true) => (*is_true).into(),
        DeValue::Float(float) => float.as_str().parse::<f64>().ok().into(),
        DeValue::Array(items) => items.iter().map(|item| as_json(item.get_ref())).collect(),
        DeValue::Table(table) => {
            table.iter().map(|(key, it)| (key.get_ref().as_ref(), as_json(it.get_ref()))).collect()
        }
        other => number(other).into(),
    }
}

fn number(value: &DeValue<'_>) -> Option<u64> {
    value.as_integer().and_then(|integer| u64::from_str_radix(integer.as_str(), integer.radix()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let expected =
            Settings { mode: Mode::Advisory, startup_budget: Duration::from_secs(5), ..Settings::default() };
        for text in [
            "mode = \"advisory\"\nstartupBudgetMs = 5000\n",
            "\u{feff}mode = \"advisory\"\r\n\r\nstartupBudgetMs = 5000\r\n",
            "version = 1\n  mode='Advisory' # why\nstartupBudgetMs=5_000",
        ] {
            assert_eq!(parse(text).map(|policy| policy.settings), Ok(expected), "{text:?}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, problem) in [
            (
                "startupBudgetMS = 1",
                "unknown key `startupBudgetMS`; the nearest known key is `startupBudgetMs`",
            ),
            ("tool_queue_ms = 1", "the nearest known key is `toolQueueMs`"),
            ("toolQueueMs = \"1\"", "`toolQueueMs` must be a whole number"),
            ("toolQueueMs = -1", "`toolQueueMs` must be a whole number"),
            ("mode = \"off\"", r#"`mode` must be "required" or "advisory""#),
            ("mode = advisory", r#"in "mode = advisory""#),
            ("acceptGaps = ['all']", r#"`acceptGaps` must be a list of some of ["landlock", "#),
            ("version = 2", "`version` must be 1"),
        ] {
            let (_, found) = parse(text).unwrap_err();
            assert!(found.contains(problem), "{text}: {found}");
        }
    }
}
