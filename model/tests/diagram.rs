use realm_model::diagram::{PAGE, redraw};

#[test]
fn the_state_diagram_is_fresh() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    assert!(
        redraw(&page).expect("a mermaid block") == page,
        "docs/lifecycle.md is stale: run `cargo run -p realm-model --example diagram`"
    );
}
