//! What an evaluator is shown. It is bounded and masked, and each gap in it is marked.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value, json};
use similar::{ChangeTag, TextDiff};

use crate::gate::{Call, Hearing, Operation};
use crate::judge::Action;
use crate::rule::{Kind, Rule};
use crate::site::{read_text, real};
use crate::snapshot::Snapshot;

/// With these, a request stays under the 32k tokens that TypeSafe AI takes.
const MAX_RULES: usize = 200;
const RULES_BYTES: usize = 24 << 10;
const TEXT_BYTES: usize = 8 << 10;
const HUNK_BYTES: usize = 1000;
const MAX_HUNKS: usize = 6;
const MAX_FILES: usize = 2;
const MAX_USER_MESSAGES: usize = 3;
const MESSAGE_BYTES: usize = 2000;
const MAX_ORIGINAL_BYTES: u64 = 1 << 20;

pub struct Evidence<'a> {
    pub rules: Vec<&'a Rule>,
    /// One for each rule.
    shown: Vec<Value>,
    rest: Value,
}

impl<'a> Evidence<'a> {
    /// `None` if no rule applies. The user has already answered for the rules in `confirmed`.
    pub fn new(
        hearing: &Hearing<'_>,
        snapshot: &'a Snapshot,
        call: &Call,
        operation: Operation,
        confirmed: &[String],
    ) -> Option<Self> {
        let site = &hearing.gate.site;
        let effects: Vec<_> = call.actions.iter().filter_map(|action| action.effects(site).ok()).collect();
        let touched = effects.iter().flat_map(|it| {
            it.touches.iter().map(|it| &it.path).chain(it.invocations.iter().map(|it| &it.cwd))
        });
        let mut paths: Vec<_> = touched.map(|path| site.spell(path)).collect();
        paths.extend(paths.is_empty().then(|| site.spell(&call.cwd)));
        let applies = |rule: &&Rule| {
            rule.kind != Kind::Workflow
                && !rule.is_unvetted
                && paths.iter().any(|it| rule.scope.covers(it, site))
                && !confirmed.contains(&rule.wording())
        };
        let mut rules: Vec<_> = snapshot.rules.iter().filter(applies).collect();
        if rules.is_empty() {
            return None;
        }

        let (variables, described) = call.describe(site);
        let mut action = json!({
            "status": "proposed", "tool": call.tool, "operation": operation, "call": bounded(hearing, &described, TEXT_BYTES),
            "folder": site.spell(&call.cwd), "variablesSet": variables,
        });
        let writes: Vec<_> = call
            .actions
            .iter()
            .filter(|it| matches!(it, Action::Write { .. } | Action::Replace { .. }))
            .collect();
        if !writes.is_empty() {
            action["files"] =
                writes.iter().take(MAX_FILES).filter_map(|it| file(hearing, snapshot, it)).collect();
            action["changesLeftOut"] = writes.len().saturating_sub(MAX_FILES).into();
        }
        let mentioned = terms(&action.to_string());
        rules.sort_by_cached_key(|rule| {
            (
                rule.kind == Kind::Guidance,
                std::cmp::Reverse(terms(&rule.wording()).intersection(&mentioned).count()),
            )
        });
        let mut rest = json!({ "action": action });
        if operation == Operation::Execute {
            rest["conversation"] = conversation(hearing);
        }
        Some(Self::of(hearing, rules, rest))
    }

    pub fn of_stop(hearing: &Hearing<'_>, rules: Vec<&'a Rule>, done: Value) -> Self {
        let action = json!({ "status": "proposed", "call": "finish the work", "callsSoFar": done });
        Self::of(hearing, rules, json!({ "action": action, "conversation": conversation(hearing) }))
    }

    fn of(hearing: &Hearing<'_>, mut rules: Vec<&'a Rule>, mut rest: Value) -> Self {
        let show = |rule: &&Rule| {
            let under = hearing.around.mask(&rule.headings.join(" > "));
            json!({ "text": hearing.around.mask(&rule.wording()), "kind": rule.kind, "under": under })
        };
        let mut bytes = 0;
        let fits = |rule: &Value| {
            bytes += rule.to_string().len();
            bytes <= RULES_BYTES
        };
        let shown: Vec<_> = rules.iter().take(MAX_RULES).map(show).take_while(fits).collect();
        rest["rulesLeftOut"] = (rules.len() - shown.len()).into();
        rules.truncate(shown.len());
        Self { rules, shown, rest }
    }

    /// With all the rules, or with one.
    pub(super) fn state(&self, only: Option<usize>) -> Value {
        let rules = self.shown.iter().enumerate().filter(|(index, _)| only.is_none_or(|it| it == *index));
        let mut state = self.rest.clone();
        state["rules"] =
            rules.map(|(index, rule)| (format!("r{index}"), rule.clone())).collect::<Map<_, _>>().into();
        state
    }
}

fn terms(text: &str) -> HashSet<String> {
    text.split(|it: char| !it.is_alphanumeric())
        .filter(|it| it.len() > 3)
        .map(|it| crate::words::stem(&it.to_lowercase()).into())
        .collect()
}

fn gap(why: &str) -> Value {
    json!({ "unknown": why })
}

/// Masked before it is cut, so that no credential is cut in two and missed.
fn bounded(hearing: &Hearing<'_>, text: &str, limit: usize) -> Value {
    let masked = hearing.around.mask(text);
    if masked.len() <= limit {
        return masked.into();
    }
    json!({ "start": masked[..masked.floor_char_boundary(limit)], "unknown": format!("the rest of its {} bytes is left out", text.len()) })
}

fn conversation(hearing: &Hearing<'_>) -> Value {
    let Some(it) = hearing.host.conversation() else {
        return gap("missing: this surface does not see the conversation");
    };
    let skipped = it.user.len().saturating_sub(MAX_USER_MESSAGES);
    json!({
        "user": it.user[skipped..].iter().map(|text| bounded(hearing, text, MESSAGE_BYTES)).collect::<Value>(),
        "earlierMessages": "left out",
        "assistantProposalWhichIsNoPermission": bounded(hearing, &it.assistant, MESSAGE_BYTES),
    })
}

fn file(hearing: &Hearing<'_>, snapshot: &Snapshot, action: &Action) -> Option<Value> {
    let (path, proposed, replaced) = match action {
        Action::Write { path, content } => (path, content.as_deref(), None),
        Action::Replace { path, old, new } => (path, Some(new.as_str()), Some(old)),
        _ => return None,
    };
    let mut file = json!({ "path": hearing.gate.site.spell(path) });
    // The proposed text of an edit holds much of the original.
    if let Some(why) = withheld(hearing, snapshot, path) {
        (file["original"], file["proposed"]) = (gap(why), gap(why));
        return Some(file);
    }
    let original = read_text(&real(path), MAX_ORIGINAL_BYTES);
    file["original"] = match &original {
        Ok(text) => bounded(hearing, text, TEXT_BYTES / 2),
        Err(error) if error.kind() == io::ErrorKind::NotFound => gap("missing: the file is new"),
        Err(error) => gap(&format!("left out: {error}")),
    };
    file["proposed"] = proposed.map_or_else(
        || gap("missing: the tool has not worked it out"),
        |it| bounded(hearing, it, TEXT_BYTES),
    );
    file["proposedHunks"] = match (original.ok(), proposed, replaced) {
        (Some(original), Some(_), Some(old)) if !original.contains(old) => {
            gap("stale: the text to replace is not in the file")
        }
        (Some(original), Some(new), Some(old)) => hunks(hearing, &original, &original.replacen(old, new, 1)),
        (Some(original), Some(proposed), None) => hunks(hearing, &original, proposed),
        _ => gap("missing: there is nothing to compare"),
    };
    Some(file)
}

fn withheld(hearing: &Hearing<'_>, snapshot: &Snapshot, path: &Path) -> Option<&'static str> {
    let gate = hearing.gate;
    if !real(path).starts_with(&gate.site.workspace) {
        Some("left out: it lies outside the project")
    } else if !hearing.around.may_read(path)
        || !gate.findings(snapshot, &[Action::Read { path: path.into() }]).is_ok_and(|it| it.is_empty())
    {
        Some("left out: it may not be read")
    } else {
        None
    }
}

fn hunks(hearing: &Hearing<'_>, before: &str, after: &str) -> Value {
    let diff = TextDiff::configure().timeout(Duration::from_millis(50)).diff_lines(before, after);
    let groups = diff.grouped_ops(2);
    let hunks = groups.iter().take(MAX_HUNKS).map(|group| {
        let side = |other: ChangeTag| {
            let lines = group.iter().flat_map(|it| diff.iter_changes(it)).filter(|it| it.tag() != other);
            bounded(hearing, &lines.map(|it| it.value()).collect::<String>(), HUNK_BYTES)
        };
        json!({ "before": side(ChangeTag::Insert), "proposedAfter": side(ChangeTag::Delete) })
    });
    let more = groups
        .len()
        .checked_sub(MAX_HUNKS + 1)
        .map(|more| gap(&format!("{} more hunks are left out", more + 1)));
    hunks.chain(more).collect()
}
