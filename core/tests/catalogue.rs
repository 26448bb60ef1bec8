//! The manual lists every error code as the catalogue has it.

use realm_core::Code;

#[test]
fn the_manual_lists_every_code() {
    let schema = schemars::schema_for!(Code);
    let row = |variant: &serde_json::Value| {
        let code: Code = serde_json::from_value(variant["const"].clone()).unwrap();
        let retryable = if code.is_retryable() { "yes" } else { "no" };
        format!("| `{code}` | {retryable} | {} |\n", variant["description"].as_str().unwrap())
    };
    let table: String = schema.get("oneOf").unwrap().as_array().unwrap().iter().map(row).collect();
    assert!(include_str!("../../docs/tools.md").ends_with(&table), "docs/tools.md should end with:\n{table}");
}
