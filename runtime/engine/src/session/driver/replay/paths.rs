//! Picks paths of the model that a real driver can be led along, one for each kind of transition.
//!
//! The model's driver is hostile. The real one writes an audit entry and tears down at once, and its timers fire
//! in order. So a [`Move`] is one action of the model with those that must follow it.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::time::Duration;

use realm_core::{Answer, CallId, Class, Effect, Phase, Timer};
use realm_model::{Action, BUDGET_TICKS, Policy, RealmModel, Report, TICK, World};
use stateright::Model;

/// Leaves less of the startup budget than a call may wait, so that either timer can fire first.
const PAUSE: Duration = Duration::from_millis(1300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Start,
    Close,
    /// The user runs `realm down`.
    Down,
    Reload(Policy),
    Call(Class),
    Cancel(CallId),
    /// A command exits.
    Finish(CallId),
    Health {
        gap: bool,
    },
    Die,
    /// Time passes, up to the next deadline at most.
    Wait(Duration),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub play: Move,
    pub disk_is_full: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Position {
    pub world: World,
    /// With the time that each has left.
    pub timers: BTreeMap<Timer, Duration>,
    pub running: BTreeSet<CallId>,
    pub calls_made: u64,
    open: BTreeMap<CallId, Class>,
    reports: u32,
}

impl Position {
    pub fn first(model: &RealmModel) -> Self {
        let (timers, running, open) = Default::default();
        Self { world: model.init_states().remove(0), timers, running, open, calls_made: 0, reports: 0 }
    }

    /// Returns the effects, or `None` if the model does not offer one of the actions.
    pub fn take(&mut self, model: &RealmModel, turn: Turn) -> Option<Vec<Effect>> {
        let mut due = VecDeque::from(self.actions(turn.play));
        let mut all = Vec::new();
        while let Some(action) = due.pop_front() {
            let mut offered = Vec::new();
            model.actions(&self.world, &mut offered);
            offered.contains(&action).then_some(())?;
            for effect in model.play(&mut self.world, action) {
                due.extend(self.sequel(&effect, turn.disk_is_full));
                all.push(effect);
            }
        }
        model.within_boundary(&self.world).then_some(all)
    }

    fn actions(&mut self, play: Move) -> Vec<Action> {
        let attempt = self.world.session.attempt();
        match play {
            Move::Start => vec![Action::Start],
            Move::Close | Move::Down => vec![Action::Stop],
            Move::Reload(policy) => vec![Action::Reload(policy)],
            Move::Call(class) => {
                self.calls_made += 1;
                self.open.insert(CallId(self.calls_made), class);
                vec![Action::Call(class)]
            }
            Move::Cancel(call) => vec![Action::Cancel(call)],
            Move::Finish(call) => vec![Action::Finish(call)],
            Move::Health { gap } => {
                self.reports += 1;
                let report = Report::Health { attempt, report: self.reports - 1, gap };
                vec![Action::SelfTest { gap }, Action::Deliver(report)]
            }
            Move::Die => vec![Action::Die, Action::Deliver(Report::Down(attempt))],
            Move::Wait(time) => {
                self.timers.values_mut().for_each(|left| *left -= time);
                match self.timers.iter().find(|(_, left)| left.is_zero()) {
                    Some((Timer::StartupBudget(_), _)) => vec![Action::Tick; BUDGET_TICKS as usize],
                    Some((timer, _)) => vec![Action::Fire(*timer)],
                    None => Vec::new(),
                }
            }
        }
    }

    fn sequel(&mut self, effect: &Effect, disk_is_full: bool) -> Option<Action> {
        match *effect {
            Effect::Launch(_) => self.reports = 0,
            Effect::TearDown(attempt) => return Some(Action::Deliver(Report::TornDown(attempt))),
            Effect::Arm(timer, after) => _ = self.timers.insert(timer, after),
            Effect::Disarm(timer) => _ = self.timers.remove(&timer),
            Effect::Publish => {}
            Effect::Audit(call) if disk_is_full => return Some(Action::FailAudit(call)),
            Effect::Audit(call) => return Some(Action::WriteAudit(call)),
            Effect::Mutate(ref permit) if self.open[&permit.call()] == Class::Command => {
                self.running.insert(permit.call());
            }
            Effect::Mutate(ref permit) => return Some(Action::Finish(permit.call())),
            Effect::Observe(call) | Effect::Abort(call, _) => return Some(Action::Finish(call)),
            Effect::Answer(call, _) => _ = (self.open.remove(&call), self.running.remove(&call)),
        }
        None
    }

    fn moves(&self, model: &RealmModel) -> Vec<Move> {
        let mut moves = vec![Move::Start, Move::Close, Move::Die];
        moves.extend([Policy::Required, Policy::Advisory, Policy::Broken].map(Move::Reload));
        moves.extend([false, true].map(|gap| Move::Health { gap }));
        moves.extend(model.scope.classes.iter().copied().map(Move::Call));
        moves.extend(self.open.keys().copied().map(Move::Cancel));
        moves.extend(self.running.iter().copied().map(Move::Finish));
        moves.extend(self.world.session.phase().is_up().then_some(Move::Down));
        if let Some(&next) = self.timers.values().min() {
            // The runtime promises no order between timers with one deadline.
            let is_alone = self.timers.values().filter(|left| **left == next).count() == 1;
            moves.extend(is_alone.then_some(Move::Wait(next)));
            let has_just_begun =
                self.world.session.phase() == Phase::Connecting && next == TICK * BUDGET_TICKS;
            moves.extend(has_just_begun.then_some(Move::Wait(PAUSE)));
        }
        moves
    }
}

/// A shortest path to each kind of transition. Two are of one kind if the states and the mode before, the
/// move, the effects and the state after are equal but for the numbers of calls and attempts.
pub fn by_kind(model: &RealmModel) -> BTreeMap<String, Vec<Turn>> {
    let first = Position::first(model);
    let mut seen = HashSet::from([first.clone()]);
    let mut frontier = VecDeque::from([(first, Vec::new())]);
    let mut paths = BTreeMap::new();
    while let Some((before, path)) = frontier.pop_front() {
        for play in before.moves(model) {
            for disk_is_full in [false, true] {
                let (turn, mut after) = (Turn { play, disk_is_full }, before.clone());
                let Some(effects) = after.take(model, turn) else { break };
                let path = [&path[..], &[turn]].concat();
                paths.entry(kind(&before, play, &effects, &after)).or_insert_with(|| path.clone());
                if seen.insert(after.clone()) {
                    frontier.push_back((after, path));
                }
                if !effects.iter().any(|effect| matches!(effect, Effect::Audit(_))) {
                    break;
                }
            }
        }
    }
    paths
}

fn kind(before: &Position, play: Move, effects: &[Effect], after: &Position) -> String {
    let play = match play {
        Move::Cancel(_) | Move::Finish(_) | Move::Wait(_) => name(play),
        _ => format!("{play:?}"),
    };
    let effects: Vec<_> = effects.iter().map(effect_kind).collect();
    let (before, after) = (&before.world.session, &after.world.session);
    format!("{:?} {:?}, {play}: {} -> {:?}", before.phase(), before.mode(), effects.join(" "), after.phase())
}

pub fn effect_kind(effect: &Effect) -> String {
    let detail = match effect {
        Effect::Arm(timer, after) => format!("({}, {after:?})", name(timer)),
        Effect::Disarm(timer) => format!("({})", name(timer)),
        Effect::Mutate(permit) if permit.warning().is_some() => "(warned)".into(),
        Effect::Abort(_, refusal) | Effect::Answer(_, Answer::Refused(refusal)) => {
            format!("({})", refusal.code)
        }
        Effect::Answer(_, answer) => format!("({answer:?})"),
        _ => String::new(),
    };
    name(effect) + &detail
}

fn name(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
