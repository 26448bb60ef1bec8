//! Joins the transition function, the environment and the checks for stateright.

use realm_core::{Effect, Event, State, Timestamp};
use stateright::{Model, Property};

use crate::{Action, Check, LAWS, Scope, Step, World};

type StepFn = dyn Fn(State, Event) -> (State, Vec<Effect>) + Send + Sync;

pub struct RealmModel {
    pub scope: Scope,
    step: Box<StepFn>,
}

impl RealmModel {
    /// The model of the function that ships.
    pub fn new(scope: Scope) -> Self {
        Self::with_step(scope, realm_core::step)
    }

    /// The model of a wrapper around it, which may watch it or plant a bug.
    pub fn with_step(
        scope: Scope,
        step: impl Fn(State, Event) -> (State, Vec<Effect>) + Send + Sync + 'static,
    ) -> Self {
        Self { scope, step: Box::new(step) }
    }

    /// Plays one action without judging it, and returns what the session asked for in return.
    pub fn play(&self, world: &mut World, action: Action) -> Vec<Effect> {
        let Some(input) = world.undergo(&self.scope, action) else { return Vec::new() };
        // The session only records the time, and a clock that moved would make every world a new one.
        let event = Event { at: Timestamp::UNIX_EPOCH, input };
        let (session, effects) = (self.step)(world.session.clone(), event);
        world.session = session;
        world.carry_out(action, &effects);
        effects
    }
}

impl Model for RealmModel {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World::new(&self.scope)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        if world.broken.is_empty() {
            world.offer(&self.scope, actions);
        }
    }

    fn next_state(&self, before: &World, action: Action) -> Option<World> {
        let mut after = before.clone();
        let effects = self.play(&mut after, action);
        let step = Step { model: self, before, action, effects: &effects, after: &after };
        let names = |checks: &[Check], verdict| {
            checks.iter().filter(|check| (check.holds)(&step) == verdict).map(|check| check.name).collect()
        };
        (after.broken, after.shown) = (names(LAWS, false), names(self.scope.witnesses, true));
        Some(after)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        LAWS.iter().chain(self.scope.witnesses).map(|check| (check.property)()).collect()
    }

    /// The step that launches one attempt too many is still judged.
    fn within_boundary(&self, world: &World) -> bool {
        world.newest.0 <= self.scope.attempts || !world.broken.is_empty()
    }
}
