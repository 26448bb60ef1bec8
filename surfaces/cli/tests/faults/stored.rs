//! What a release has stored opens whole in every later one. `stored-1` is the work of 0.1.0, and is never made anew.

use crate::support::{Fixture, run};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/stored-1");

#[test]
fn the_first_formats_still_open() {
    let fixture = Fixture::new();
    fixture.host(&format!(
        "$REALM allow env UNUSED; state=$(echo ~/.local/state/realm/workspaces/*); rm -r $state/*
        cp -R '{STORED}'/state/* $state; cp '{STORED}'/grants.json ~/.config/realm/grants/*.json
        cp '{STORED}'/policy.toml ~/.config/realm
        umask 022; echo kept > b; echo 'No rule is left here.' > AGENTS.md"
    ));
    assert_eq!(fixture.host("$REALM allow"), "net crates\n");
    let refused = run(&mut fixture.realm(&["exec", "--", "git", "push", "--force"]));
    assert!(refused.stderr.contains("\"Never run `git push --force`.\" (AGENTS.md:3)"), "{refused:?}");
    assert!(fixture.host("$REALM policy audit").contains("rm -r src"));

    let contents = fixture.host("for step in 2 1; do $REALM undo $step > /dev/null; cat src/a; done");
    assert_eq!(contents, "second\nfirst\n");
    fixture.host("$REALM log --verify");
    assert_eq!(fixture.audit()[0]["at"], "2027-01-04T16:21:27.786415538Z");
}
