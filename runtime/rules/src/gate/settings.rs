//! The user's settings for the gate.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const ENABLED: &str = "bash,eval,python,write,edit,task,hub,browser,computer,debug";
/// A setting cannot give these another class.
const BUILT_IN: [(Operation, &str); 7] = [
    (Operation::Read, "read grep glob ast_grep lsp list"),
    (Operation::Write, "write edit ast_edit generate_image tts learn manage_skill"),
    (Operation::Execute, "bash eval python hub computer debug"),
    (Operation::Delegate, "task"),
    (Operation::Network, "browser web_search github"),
    (Operation::Workflow, "todo goal checkpoint rewind"),
    (Operation::Internal, "ask think yield context_notes new_context recall reflect realm_select_context"),
];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub show_status: bool,
    pub show_violation_feedback: bool,
    pub evaluator: EvaluatorKind,
    pub confirmation_default: Fallback,
    pub confirmation_threshold: f64,
    pub enabled_tool_calls: Vec<String>,
    pub disabled_tool_calls: Vec<String>,
    pub tool_operations: BTreeMap<String, Operation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvaluatorKind {
    Typesafe,
    /// The model that the host's session uses.
    Session,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fallback {
    Approve,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Read,
    Write,
    Execute,
    Delegate,
    Network,
    Workflow,
    Internal,
    Unknown,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            show_status: true,
            show_violation_feedback: true,
            evaluator: EvaluatorKind::Typesafe,
            confirmation_default: Fallback::Approve,
            confirmation_threshold: 1.0,
            enabled_tool_calls: names(&ENABLED.into()).unwrap_or_default(),
            disabled_tool_calls: Vec::new(),
            tool_operations: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub const KEYS: [&str; 8] = [
        "showStatus",
        "showViolationFeedback",
        "evaluator",
        "confirmationDefault",
        "confirmationThreshold",
        "enabledToolCalls",
        "disabledToolCalls",
        "toolOperations",
    ];

    /// An error tells what the value must be.
    pub fn set(&mut self, key: &str, value: &Value) -> Result<(), &'static str> {
        let switch = || value.as_bool().ok_or("true or false, unquoted");
        let tools = || names(value).ok_or("the names of tools, separated by commas");
        match key {
            "showStatus" => self.show_status = switch()?,
            "showViolationFeedback" => self.show_violation_feedback = switch()?,
            "evaluator" => self.evaluator = choice(value).ok_or(r#""typesafe" or "session""#)?,
            "confirmationDefault" => {
                self.confirmation_default = choice(value).ok_or(r#""approve" or "deny""#)?
            }
            "confirmationThreshold" => {
                let threshold = value.as_f64().filter(|it| (0.0..=1.0).contains(it));
                self.confirmation_threshold = threshold.ok_or("a number from 0 to 1, unquoted")?;
            }
            "enabledToolCalls" => self.enabled_tool_calls = tools()?,
            "disabledToolCalls" => self.disabled_tool_calls = tools()?,
            "toolOperations" => {
                self.tool_operations = operations(value).ok_or(
                    "`name=operation` pairs or a JSON object, with the operations read, write, execute, delegate, \
                     network, workflow, internal and unknown",
                )?;
            }
            _ => return Err("left out, as there is no such setting"),
        }
        Ok(())
    }

    /// The tool's class, if its calls get more than the local checks.
    pub fn operation(&self, tool: &str) -> Option<Operation> {
        let tool = tool.to_lowercase();
        let is_enabled = self.enabled_tool_calls.is_empty() || self.enabled_tool_calls.contains(&tool);
        let built_in = BUILT_IN.iter().find(|(_, tools)| crate::words::among(&tool, tools)).map(|(it, _)| it);
        let operation = built_in.or(self.tool_operations.get(&tool)).map_or(Operation::Unknown, |it| *it);
        (is_enabled && !self.disabled_tool_calls.contains(&tool) && operation != Operation::Internal)
            .then_some(operation)
    }
}

fn choice<T: for<'a> Deserialize<'a>>(value: &Value) -> Option<T> {
    serde_json::from_value(value.as_str()?.trim().to_lowercase().into()).ok()
}

fn names(value: &Value) -> Option<Vec<String>> {
    let given: Vec<_> = match value {
        Value::Array(items) => items.iter().map(Value::as_str).collect::<Option<_>>()?,
        text => text.as_str()?.split(',').collect(),
    };
    Some(given.iter().map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty()).collect())
}

fn operations(value: &Value) -> Option<BTreeMap<String, Operation>> {
    let pair = |name: &str, operation: &Value| Some((name.trim().to_lowercase(), choice(operation)?));
    match value {
        Value::Object(pairs) => pairs.iter().map(|(name, operation)| pair(name, operation)).collect(),
        Value::String(text) if text.trim_start().starts_with('{') => {
            operations(&serde_json::from_str(text).ok()?)
        }
        _ => names(value)?
            .iter()
            .map(|it| it.split_once('=').and_then(|(name, it)| pair(name, &it.into())))
            .collect(),
    }
}
