use realm_core::Tool;
use serde_json::{Value, json};

fn keys(map: &Value) -> Vec<&str> {
    let mut keys: Vec<_> = map.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
    keys.sort_unstable();
    keys
}

/// Strict validators reject formats they do not know, such as `uint64`, and some providers reject references.
#[test]
fn every_schema_is_a_plain_object_without_formats_or_references() {
    for tool in Tool::ALL {
        for schema in [tool.input_schema(), tool.output_schema()].map(Value::from) {
            assert_eq!(schema["type"], "object", "{schema}");
            for keyword in ["format", "$ref", "$defs", "$schema"] {
                assert!(!schema.to_string().contains(&format!("\"{keyword}\":")), "{keyword} in {schema}");
            }
        }
    }
}

#[test]
fn input_schemas_describe_exactly_the_documented_arguments() {
    let exec = ["argv", "background", "cwd", "env", "script", "stdin", "timeoutMs"];
    for (tool, arguments, required) in [
        (Tool::Exec, &exec[..], Value::Null),
        (Tool::Read, &["limit", "maxBytes", "offset", "path"], json!(["path"])),
        (Tool::Write, &["content", "edits", "ifMatchSha256", "path"], json!(["path"])),
        (Tool::List, &["depth", "path"], Value::Null),
        (Tool::Status, &[], Value::Null),
        (Tool::Retry, &[], Value::Null),
    ] {
        let schema = Value::from(tool.input_schema());
        assert!(schema["properties"].is_object(), "{schema}");
        assert_eq!(keys(&schema["properties"]), arguments);
        assert_eq!((&schema["required"], &schema["additionalProperties"]), (&required, &json!(false)));
        for argument in arguments {
            assert!(schema["properties"][argument]["description"].is_string(), "{argument} in {schema}");
        }
    }
}

#[test]
fn output_schemas_cover_results_and_refusals() {
    for tool in Tool::ALL {
        let schema = Value::from(tool.output_schema());
        let [ok, refused] = [0, 1].map(|index| &schema["anyOf"][index]);
        assert_eq!((keys(&ok["properties"]), &ok["required"]), (vec!["ok", "warning"], &json!(["ok"])));
        assert_eq!(keys(&refused["properties"]["refused"]["properties"]), ["code", "message", "retryable"]);
    }
}
