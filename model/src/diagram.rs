//! The state diagram in the manual, drawn from the transitions that the checker takes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;

use realm_core::{Class, Input, Phase, Timer};
use stateright::{Checker, Model};

use crate::{RealmModel, Scope};

/// The page that holds the diagram.
pub const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/lifecycle.md");

/// The page with its mermaid block drawn afresh, or `None` if it has no such block.
pub fn redraw(page: &str) -> Option<String> {
    let (head, rest) = page.split_once("```mermaid\n")?;
    let (_, tail) = rest.split_once("```")?;
    Some(format!("{head}```mermaid\n{}```{tail}", mermaid()))
}

fn mermaid() -> String {
    let name = |phase: Phase| format!("{phase:?}").to_lowercase();
    let arrows = explored_moves().into_iter().map(|((from, to), causes)| {
        format!("    {} --> {}: {}\n", name(from), name(to), Vec::from_iter(causes).join(", "))
    });
    let first = RealmModel::new(Scope::LIFECYCLE).init_states();
    let entries = first.iter().map(|world| format!("    [*] --> {}\n", name(world.session.phase())));
    format!("stateDiagram-v2\n{}", entries.chain(arrows).collect::<String>())
}

fn explored_moves() -> BTreeMap<(Phase, Phase), BTreeSet<&'static str>> {
    let (sender, seen) = mpsc::channel();
    let watched = RealmModel::with_step(Scope::LIFECYCLE, move |state, event| {
        let (from, cause) = (state.phase(), cause(&event.input));
        let (state, effects) = realm_core::step(state, event);
        if state.phase() != from {
            _ = sender.send(((from, state.phase()), cause));
        }
        (state, effects)
    });
    watched.checker().spawn_bfs().join();
    let mut moves = BTreeMap::<_, BTreeSet<_>>::new();
    for (phases, cause) in seen.try_iter() {
        moves.entry(phases).or_default().insert(cause);
    }
    moves
}

fn cause(input: &Input) -> &'static str {
    match input {
        Input::Start => "start",
        Input::Stop { .. } => "stop",
        Input::Health { gap: None, .. } => "self-test passed",
        Input::Health { .. } => "protection missing",
        Input::Down { .. } => "sandbox down",
        Input::TornDown(_) => "torn down",
        Input::TimerFired(Timer::StartupBudget(_)) => "budget spent",
        Input::TimerFired(Timer::Backoff(_)) => "backoff over",
        Input::TimerFired(Timer::StopBudget(_)) => "teardown overdue",
        Input::Policy(Ok(_)) => "policy mended",
        Input::Policy(Err(_)) => "policy broken",
        Input::Call { class: Class::Retry, .. } => "retry",
        Input::Call { .. }
        | Input::TimerFired(Timer::Queue(_))
        | Input::Audited { .. }
        | Input::Finished(_)
        | Input::Cancel(_) => "another call",
    }
}
