//! The few keys of YAML that say where a file's rules hold.

use super::Document;

/// Also gives the offset of the body.
pub fn read(source: &str) -> (Document, usize) {
    let mut document = Document::default();
    let Some((matter, _)) =
        source.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"))
    else {
        return (document, 0);
    };
    if matter.starts_with(crate::report::EXPORTED) {
        return (document, source.len());
    }
    let (mut key, mut always) = (String::new(), None);
    for line in matter.replace('\t', " ").lines().filter_map(|line| line.split(" #").next()) {
        let value = match line.split_once(':').filter(|_| !line.starts_with([' ', '-'])) {
            Some((name, value)) => {
                key = name.trim().to_lowercase();
                value
            }
            None => line.trim_start_matches([' ', '-']),
        };
        match key.as_str() {
            "globs" | "applyto" | "paths" => document.globs.extend(globs(value)),
            "alwaysapply" => always = Some(value.trim_matches([' ', '"', '\'']).eq_ignore_ascii_case("true")),
            _ => {}
        }
    }
    if always == Some(true) {
        document.globs.clear();
    }
    document.is_on_request = always == Some(false) && document.globs.is_empty();
    (document, source.len() - source.trim_start().len() + matter.len() + "---\n\n---".len())
}

/// A comma inside braces separates no globs.
fn globs(value: &str) -> Vec<String> {
    let mut depth = 0;
    let pieces = value.split(|it| {
        depth += i32::from(it == '{') - i32::from(it == '}');
        it == ',' && depth == 0
    });
    let trimmed = pieces.map(|it| it.trim_matches([' ', '"', '\'', '[', ']', '“', '”']));
    trimmed.filter(|it| !it.is_empty()).map(String::from).collect()
}
