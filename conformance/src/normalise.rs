//! Takes out of a message all that depends on the machine, the user or the moment, and all secrets.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use realm_core::secrets::{self, MASK};
use realm_engine::Layout;
use regex_lite::Regex;
use serde_json::Value;

/// A shorter value would mask ordinary words.
const MIN_SECRET_LENGTH: usize = 6;

static PATTERNS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    [
        (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "<time>"),
        (r"\b[0-9a-f]{12,}\.[0-9a-f]+-\d+", "<call>"),
        (r"Wall time: [\d.]+ seconds", "Wall time: <seconds>"),
        // In the text copy of an outcome.
        (r#""pid":\d+"#, r#""pid":0"#),
    ]
    .map(|(pattern, placeholder)| (Regex::new(pattern).unwrap(), placeholder))
});

pub struct Normaliser {
    /// Each with its placeholder, the longest first.
    folders: Vec<(String, &'static str)>,
    secrets: Vec<String>,
}

impl Normaliser {
    /// The values of `variables` with secret-sounding names are masked wherever they appear.
    pub fn new(layout: &Layout, variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let named: [(&Path, _); 3] =
            [(&layout.workspace, "<workspace>"), (&layout.own, "<state>"), (&layout.home, "<home>")];
        let mut folders = named.map(|(folder, name)| (folder.to_string_lossy().into_owned(), name)).to_vec();
        folders.sort_by_key(|(folder, _)| Reverse(folder.len()));
        let secret =
            variables.into_iter().filter(|(name, _)| secrets::is_secret_name(&name.to_string_lossy()));
        let secrets =
            secret.flat_map(|(_, value)| value.into_string()).filter(|it| it.len() >= MIN_SECRET_LENGTH);
        Self { folders, secrets: secrets.collect() }
    }

    pub fn normalise(&self, mut value: Value) -> Value {
        visit(&mut value, "", &|name, leaf| match leaf {
            Value::String(_) if secrets::is_secret_name(name) && name != "progressToken" => {
                *leaf = MASK.into()
            }
            Value::String(text) => *text = self.text(text),
            Value::Number(_) if name == "pid" => *leaf = 0.into(),
            _ => {}
        });
        value
    }

    /// Puts this machine's folders back into what is to be sent.
    pub fn localise(&self, mut value: Value) -> Value {
        visit(&mut value, "", &|_, leaf| {
            if let Value::String(text) = leaf {
                self.folders.iter().for_each(|(folder, name)| *text = text.replace(name, folder));
            }
        });
        value
    }

    fn text(&self, text: &str) -> String {
        let text =
            self.folders.iter().fold(text.to_owned(), |text, (folder, name)| text.replace(folder, name));
        let text = self.secrets.iter().fold(text, |text, secret| text.replace(secret, MASK));
        let text =
            PATTERNS.iter().fold(text, |text, (pattern, name)| pattern.replace_all(&text, *name).into());
        secrets::mask(&text).into_owned()
    }
}

fn visit(value: &mut Value, name: &str, change: &impl Fn(&str, &mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, name, change)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| visit(field, name, change)),
        leaf => change(name, leaf),
    }
}
