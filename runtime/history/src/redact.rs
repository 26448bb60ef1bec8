//! Makes calls and outcomes fit for the log: no secrets, no file contents, bounded in size.

use std::collections::BTreeMap;
use std::ffi::OsString;

use realm_core::secrets::{self, MASK};
use serde_json::{Map, Value, json};

/// Fields that carry data, not intent. Only their size is kept.
const PAYLOADS: &[&str] = &["content", "stdin", "old", "new"];
/// About how much text of one call is kept.
const BUDGET_BYTES: usize = 32 << 10;
/// Masking looks this far past a cut, so that no secret is cut in two and missed.
const LOOK_AHEAD_BYTES: usize = 4096;
/// A shorter value would mask ordinary words.
const MIN_KNOWN_LENGTH: usize = 6;

pub struct Redactor {
    known: Vec<String>,
}

impl Redactor {
    /// The values of variables with secret-sounding names are masked wherever they appear.
    pub fn new(variables: &BTreeMap<OsString, OsString>) -> Self {
        let secret = variables.iter().filter(|(name, _)| secrets::is_secret_name(&name.to_string_lossy()));
        let values = secret.filter_map(|(_, value)| value.to_str().map(str::to_owned));
        Self { known: values.filter(|value| value.len() >= MIN_KNOWN_LENGTH).collect() }
    }

    pub fn redact(&self, value: &Value) -> Value {
        self.value(value, &mut { BUDGET_BYTES })
    }

    fn value(&self, value: &Value, budget: &mut usize) -> Value {
        *budget = budget.saturating_sub(4);
        match value {
            Value::String(text) => self.text(text, budget).into(),
            Value::Array(items) => self.items(items, budget).into(),
            Value::Object(fields) => self.fields(fields, budget).into(),
            other => other.clone(),
        }
    }

    fn items(&self, items: &[Value], budget: &mut usize) -> Vec<Value> {
        let mut kept = Vec::new();
        let mut previous = "";
        for item in items {
            if *budget == 0 {
                kept.push(format!("[{} more]", items.len() - kept.len()).into());
                break;
            }
            // In `["--token", "x"]` the secret is announced by the item before it.
            let announced = |text: &str| {
                let first_word = text.split_whitespace().next().unwrap_or_default();
                previous.starts_with('-')
                    && !secrets::mask(&format!("{previous} {first_word}")).ends_with(first_word)
            };
            kept.push(if item.as_str().is_some_and(announced) {
                MASK.into()
            } else {
                self.value(item, budget)
            });
            previous = item.as_str().unwrap_or_default();
        }
        kept
    }

    fn fields(&self, fields: &Map<String, Value>, budget: &mut usize) -> Map<String, Value> {
        let mut kept = Map::new();
        for (name, value) in fields {
            if *budget == 0 {
                kept.insert("[more]".into(), (fields.len() - kept.len()).into());
                break;
            }
            let value = match value {
                Value::String(text) if PAYLOADS.contains(&name.as_str()) => json!({ "bytes": text.len() }),
                Value::Object(variables) if name == "env" => {
                    self.value(&variables.keys().cloned().collect(), budget)
                }
                _ if secrets::is_secret_name(name) => MASK.into(),
                _ => self.value(value, budget),
            };
            kept.insert(self.text(name, &mut 256), value);
        }
        kept
    }

    fn text(&self, text: &str, budget: &mut usize) -> String {
        let looked_at = &text[..text.floor_char_boundary(*budget + LOOK_AHEAD_BYTES)];
        let mut masked = secrets::mask(looked_at).into_owned();
        for known in &self.known {
            masked = masked.replace(known, MASK);
        }
        if masked.len() > *budget || looked_at.len() < text.len() {
            masked.truncate(masked.floor_char_boundary(*budget));
            masked += &format!("[cut; {} bytes in all]", text.len());
        }
        *budget = budget.saturating_sub(masked.len());
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact(value: Value) -> Value {
        Redactor::new(&[("MY_TOKEN".into(), "opaque-value".into()), ("LANG".into(), "C.UTF-8".into())].into())
            .redact(&value)
    }

    #[test]
    fn keeps_the_intent_and_drops_the_secrets() {
        let call = json!({"exec": {
            "argv": ["login", "--token", "hunter2", "-v", "say opaque-value in C.UTF-8"],
            "env": {"ANYTHING": "hunter2"},
            "stdin": "hunter2",
        }});
        let kept = json!({"exec": {
            "argv": ["login", "--token", "[masked]", "-v", "say [masked] in C.UTF-8"],
            "env": ["ANYTHING"],
            "stdin": {"bytes": 7},
        }});
        assert_eq!(redact(call), kept);
    }

    #[test]
    fn a_huge_call_gives_a_small_entry() {
        for call in [json!({"script": "é".repeat(1 << 20)}), json!({"argv": vec![""; 1 << 20]})] {
            assert!(redact(call).to_string().len() < 2 * BUDGET_BYTES);
        }
    }
}
