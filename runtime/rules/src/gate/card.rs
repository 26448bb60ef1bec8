//! What the model and the user are told of a call that was stopped.

use realm_core::printable;

use crate::rule::Rule;

const MAX_ACTION_BYTES: usize = 4000;

/// Why a call does not simply go ahead.
#[derive(Clone, Debug)]
pub enum Cause {
    Broken,
    /// The rule wants the user asked.
    NeedsApproval,
    Declined,
    /// The evaluator could not tell, or was not there, for this reason.
    Unsettled(String),
    /// Likewise, and the user has chosen to be asked then.
    NobodyToAsk(String),
    Unclassified,
    Incomplete,
}

pub struct Card<'a> {
    /// With credentials masked.
    pub action: String,
    pub folder: String,
    pub variables: Vec<String>,
    pub rule: Option<&'a Rule>,
    pub command: &'static str,
}

impl Card<'_> {
    pub fn refusal(&self, cause: &Cause) -> String {
        let command = self.command;
        let approve = format!("they can allow this exact call once with `{command} maintenance`");
        let (title, next) = match cause {
            Cause::Broken => (
                "the project's rules forbid this".into(),
                format!("Do it in a way that the rule allows. If there is none, tell the user: {approve}."),
            ),
            Cause::NeedsApproval => (
                "the project's rules want the user asked first, and nobody can be asked here".into(),
                format!("Stop and ask the user: {approve}."),
            ),
            Cause::Declined => (
                "the user did not allow this".into(),
                "Leave it, or ask the user what they want instead.".into(),
            ),
            Cause::Unsettled(why) => (
                format!("this was not cleared ({why}), and `confirmationDefault` is `deny`"),
                format!("Tell the user: {approve}."),
            ),
            Cause::NobodyToAsk(why) => (
                format!(
                    "this was not cleared ({why}), `confirmationThreshold` wants the user asked, and nobody can be asked here"
                ),
                format!("Tell the user: {approve}."),
            ),
            Cause::Unclassified => (
                "this tool is to be checked, but has no class".into(),
                "Ask the user to name it in `toolOperations`, or in `disabledToolCalls`.".into(),
            ),
            Cause::Incomplete => {
                ("the call does not tell what it would do".into(), "Give its command or its file.".into())
            }
        };
        format!(
            "{title}\n{}\n  Next:   {next}\nAnother tool, script or spelling is no way round.",
            self.facts()
        )
    }

    pub fn question(&self, cause: &Cause) -> String {
        let title = match cause {
            Cause::NobodyToAsk(why) => {
                format!("This was not cleared against the project's rules ({why}). Allow it?")
            }
            _ => "The project's rules want you asked first. Allow this?".into(),
        };
        format!("{title}\n{}", self.facts())
    }

    fn facts(&self) -> String {
        let end = self.action.floor_char_boundary(MAX_ACTION_BYTES);
        let mut lines: Vec<_> = self.action[..end].lines().map(printable).collect();
        lines.extend(
            (end < self.action.len()).then(|| format!("[and {} more bytes]", self.action.len() - end)),
        );
        let mut facts =
            format!("  Action: {}\n  Folder: {}", lines.join("\n          "), printable(&self.folder));
        if !self.variables.is_empty() {
            facts += &format!("\n  Sets:   {}", printable(&self.variables.join(", ")));
        }
        if let Some(rule) = self.rule {
            facts += &format!("\n  Rule:   {}", rule.cited());
        }
        facts
    }
}
