//! The shipped `step` obeys every law and shows every witness, in every world of every scope.

use realm_model::{RealmModel, Scope};
use stateright::{Checker, Model};

/// The manual's table holds the expected counts, so a model that shrinks unnoticed fails here.
fn explore(scope: Scope) {
    let checker = RealmModel::new(scope).checker().spawn_bfs().join();
    checker.assert_properties();
    let Scope { name, attempts, reports, calls, classes, queue_limit, .. } = scope;
    let classes = classes.iter().map(|class| format!("{class:?}")).collect::<Vec<_>>().join(", ");
    let (states, steps) = (checker.unique_state_count(), checker.state_count() - 1);
    let row = format!(
        "| `{name}` | {attempts} | {reports} | {calls} | {classes} | {queue_limit} | {states} | {steps} |"
    );
    assert!(include_str!("../../docs/model.md").contains(&row), "docs/model.md lacks the row\n{row}");
}

#[test]
fn lifecycle() {
    explore(Scope::LIFECYCLE);
}

#[test]
fn backoff() {
    explore(Scope::BACKOFF);
}

#[test]
fn calls() {
    explore(Scope::CALLS);
}

#[test]
fn queue() {
    explore(Scope::QUEUE);
}
