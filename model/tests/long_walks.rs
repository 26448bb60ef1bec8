//! The same laws on random paths that go far beyond the counts of any exhaustive scope.

use std::cell::Cell;
use std::mem::discriminant;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use realm_model::{Action, RealmModel, Scope};
use stateright::Model;

const WIDE: Scope =
    Scope { name: "wide", attempts: u32::MAX, reports: 6, calls: u64::MAX, queue_limit: 3, ..Scope::CALLS };

/// Picks a kind of action first and leans to its newest instances, or stale replies would crowd out the rest.
fn choose(actions: &[Action], kind: Index, instance: Index, recent: bool) -> Action {
    let mut kinds = Vec::new();
    for kind in actions.iter().map(discriminant) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    let of_kind = actions.iter().rev().filter(|action| discriminant(*action) == *kind.get(&kinds));
    let choices: Vec<_> = of_kind.take(if recent { 4 } else { usize::MAX }).collect();
    **instance.get(&choices)
}

#[test]
fn long_walks_obey_every_law() {
    let config = ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let model = RealmModel::new(WIDE);
    let (most_attempts, steps_up_beyond_scopes) = (Cell::new(0), Cell::new(0));
    let walks = vec((any::<Index>(), any::<Index>(), prop::bool::weighted(0.8)), 0..2000);
    let verdict = TestRunner::new(config).run(&walks, |choices| {
        let mut world = model.init_states().remove(0);
        let mut path = Vec::new();
        for (kind, instance, recent) in choices {
            let mut actions = Vec::new();
            model.actions(&world, &mut actions);
            let action = choose(&actions, kind, instance, recent);
            path.push(action);
            world = model.next_state(&world, action).unwrap();
            prop_assert!(world.broken.is_empty(), "{:?} broken by {path:?}", world.broken);
            most_attempts.set(most_attempts.get().max(world.session.attempt().0));
            if world.session.attempt().0 > Scope::BACKOFF.attempts && world.session.phase().is_up() {
                steps_up_beyond_scopes.set(steps_up_beyond_scopes.get() + 1);
            }
        }
        Ok(())
    });
    verdict.unwrap();
    assert!(most_attempts.get() > 50, "the walks reached only {most_attempts:?} attempts");
    assert!(steps_up_beyond_scopes.get() > 500, "the realm was up for only {steps_up_beyond_scopes:?} steps");
}
