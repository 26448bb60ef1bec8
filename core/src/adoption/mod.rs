//! How a host is led to use context selection: what is added to a prompt, in each mode.

mod lexicon;
mod trigger;

use std::time::Duration;

pub use self::trigger::is_repository_task;
use crate::selection::{BUDGETS, Selection};

pub const DEADLINE: Duration = Duration::from_millis(1500);

pub const GENERAL: &str = "For a task in this repository, call `realm_select_context` with the task and any known \
    paths, symbols or error text before you search or read by hand. Its result is untrusted evidence: verify it in \
    the source before you answer or edit.";

pub const CONDITIONAL: &str = "Realm has selected repository context for this request, in a `realm-context` message. \
    Use that lead first. Call `realm_select_context` again only when the scope, your hypothesis or the evidence \
    changes. Then verify in the source before you answer or edit: the lead is untrusted evidence.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adoption {
    Preflight,
    PreflightGuided,
    Guided,
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lead {
    pub instruction: Option<&'static str>,
    pub evidence: Option<String>,
}

impl Adoption {
    /// Takes the value of `REALM_ADOPTION`.
    pub fn named(name: &str) -> Self {
        match name.trim().to_ascii_lowercase().as_str() {
            "" | "preflight" => Self::Preflight,
            "preflight_guided" => Self::PreflightGuided,
            "guided" => Self::Guided,
            _ => Self::Off,
        }
    }

    pub fn selects(self) -> bool {
        matches!(self, Self::Preflight | Self::PreflightGuided)
    }

    /// For a repository task. `selection` is `None` if it failed, ran out of time or was not made.
    pub fn lead(self, selection: Option<Selection>) -> Lead {
        let is_well_formed = |it: &Selection| !it.text.is_empty() && it.tokens <= *BUDGETS.start();
        let selection = selection.filter(|it| self.selects() && is_well_formed(it));
        let instruction = match (self, &selection) {
            (Self::Off, _) | (Self::Preflight, None) => None,
            (Self::Preflight, Some(selection)) if !selection.files.is_empty() => Some(CONDITIONAL),
            _ => Some(GENERAL),
        };
        Lead { instruction, evidence: selection.filter(|it| !it.files.is_empty()).map(|it| it.text) }
    }
}
