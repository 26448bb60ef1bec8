//! The model proves `step` right if its effects are carried out. These tests lead the real driver along the
//! model's paths, and look for each effect in the world.
//!
//! They stand here, and not in `conformance`, so that nothing that fakes a realm or plants a bug is ever shipped.

mod facts;
mod paths;
mod player;
mod stand_in;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use realm_core::{Class, Effect, MAX_RECONNECTS, Settings};
use realm_model::{RealmModel, Scope};

use self::paths::{Move, Turn, effect_kind};
use self::player::replay;

const PATIENCE: Duration = Duration::from_secs(30);
/// For a replay that is meant to fail.
const SHORT_PATIENCE: Duration = Duration::from_millis(300);

static PATHS: LazyLock<BTreeMap<String, Vec<Turn>>> = LazyLock::new(|| {
    let scopes = [Scope::BACKOFF, Scope::CALLS];
    scopes.into_iter().flat_map(|scope| paths::by_kind(&model(scope))).collect()
});

#[derive(Clone, Copy, Debug)]
enum Bug {
    /// Forgets the effects whose kind begins so.
    Forgets(&'static str),
    /// Changes the time of every timer by this many milliseconds.
    Skews(i64),
}

thread_local! {
    static PLANTED: Cell<Option<Bug>> = const { Cell::new(None) };
}

pub fn with_planted_bug(effect: Effect) -> Option<Effect> {
    match (PLANTED.get(), effect) {
        (Some(Bug::Forgets(kind)), effect) if effect_kind(&effect).starts_with(kind) => None,
        (Some(Bug::Skews(by)), Effect::Arm(timer, after)) => Some(Effect::Arm(
            timer,
            Duration::from_millis((after.as_millis() as u64).saturating_add_signed(by)),
        )),
        (_, effect) => Some(effect),
    }
}

/// No policy sets the queue's limit, so the model takes the one that ships.
fn model(scope: Scope) -> RealmModel {
    RealmModel::new(Scope { queue_limit: Settings::default().queue_limit, ..scope })
}

/// Holds the paths of every scope.
fn widest_model() -> RealmModel {
    model(Scope { attempts: MAX_RECONNECTS + 2, calls: u64::MAX, ..Scope::CALLS })
}

#[test]
fn the_driver_follows_a_path_to_every_kind_of_transition() {
    for path in PATHS.values() {
        replay(&widest_model(), path, PATIENCE).unwrap_or_else(|problem| panic!("{problem}"));
    }
    let count = format!("{} kinds of transition", PATHS.len());
    let manual = include_str!("../../../../../../docs/conformance.md");
    assert!(manual.contains(&count), "docs/conformance.md should say {count}");
}

#[test]
fn the_driver_refuses_one_call_more_than_may_wait() {
    let calls = vec![Move::Call(Class::Command); Settings::default().queue_limit + 1];
    let moves = [Move::Start].into_iter().chain(calls);
    let path: Vec<_> = moves.map(|play| Turn { play, disk_is_full: false }).collect();
    replay(&widest_model(), &path, PATIENCE).unwrap_or_else(|problem| panic!("{problem}"));
}

#[test]
fn a_driver_that_forgets_an_effect_or_mistimes_a_timer_is_caught() {
    let timers = ["Arm(StartupBudget", "Arm(Backoff", "Arm(Queue", "Disarm(StartupBudget", "Disarm(Backoff"];
    let others =
        ["Disarm(Queue", "Launch", "TearDown", "Publish", "Audit", "Observe", "Mutate", "Abort", "Answer"];
    let forgetful = timers.into_iter().chain(others).map(|kind| (Bug::Forgets(kind), kind));
    let mistimed = [-1, 1].map(|by| (Bug::Skews(by), "Wait: Disarm(StartupBudget"));
    for (bug, shown_by) in forgetful.chain(mistimed) {
        let paths = PATHS.iter().filter(|(kind, _)| kind.contains(shown_by)).map(|(_, path)| path);
        let path = paths.min_by_key(|path| path.len()).unwrap();
        PLANTED.set(Some(bug));
        assert!(replay(&widest_model(), path, SHORT_PATIENCE).is_err(), "{bug:?} went unnoticed");
    }
}
