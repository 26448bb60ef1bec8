//! Plays a script on a surface, and holds the surfaces to the bare dispatcher.

use realm_omp_rig::eventually;
use serde_json::Value;

use crate::surfaces::DISPATCHER;
use crate::transcript::{self, Entry};
use crate::{Detail, Kind, Observed, Script, Standing, Step, Surface, World};

/// Checks that the dispatcher does what was expected, and that each of the surfaces does what it does.
pub fn hold_to(
    script: &Script,
    expectation: impl Fn(&Observed) -> Result<(), String>,
    surfaces: &[&Kind],
) -> Result<(), String> {
    let reference = run(script, World::new(), DISPATCHER.open);
    expectation(&reference).map_err(|problem| format!("the expectation, then the dispatcher: {problem}"))?;
    surfaces.iter().try_for_each(|kind| compare(script, Some(&reference), kind, World::new()))
}

/// A surface that cannot say all of a script is compared on the part that it can say.
/// `reference` spares the dispatcher a second run of the whole.
pub fn compare(
    script: &Script,
    reference: Option<&Observed>,
    kind: &Kind,
    world: World,
) -> Result<(), String> {
    let sayable = (kind.sayable)(script);
    let reference = reference.filter(|_| sayable == *script).cloned();
    let reference = reference.unwrap_or_else(|| run(&sayable, World::new(), DISPATCHER.open));
    let agreed = run(&sayable, world, kind.open).agrees_with(&reference, kind.detail);
    let shown = if kind.detail == Detail::Part { ", in part" } else { "" };
    agreed.map_err(|problem| format!("{}{shown}, then the dispatcher: {problem}", kind.name))
}

pub fn run(script: &Script, world: World, open: impl Fn(&World) -> Box<dyn Surface>) -> Observed {
    let mut runner = Runner::new(world);
    for burst in script.bursts() {
        for steps in burst.chunk_by(|one, next| matches!((one, next), (Step::Send(..), Step::Send(..)))) {
            match &steps[0] {
                Step::Open => runner.open(&open),
                Step::Send(..) => runner.send(steps),
                step => runner.take(step),
            }
        }
        if burst.iter().any(|step| matches!(step, Step::Send(..))) {
            let entries = runner.world.new_audit_entries();
            runner.observed.audit.push(entries);
        }
    }
    runner.finish()
}

pub struct Runner {
    /// First, so that it ends before its world does.
    surface: Option<Box<dyn Surface>>,
    pub world: World,
    observed: Observed,
    has_crashed: bool,
}

impl Runner {
    pub fn new(world: World) -> Self {
        Self { surface: None, world, observed: Observed::default(), has_crashed: false }
    }

    fn open(&mut self, open: impl Fn(&World) -> Box<dyn Surface>) {
        transcript::note(&self.world, &Entry::Step(Step::Open));
        self.surface = Some(open(&self.world));
    }

    fn send(&mut self, steps: &[Step]) {
        let localised = |step: &Step| match step {
            Step::Send(number, call) => Some((*number, self.world.normaliser.localise(call.clone()))),
            _ => None,
        };
        let calls: Vec<_> = steps.iter().filter_map(localised).collect();
        let recorded = || self.world.recording.as_deref().map(transcript::calls_so_far);
        let awaited = recorded().map(|count| count + calls.len());
        opened(&mut self.surface).send(&self.world, &calls);
        // A host takes its time, and its calls must stand before the events that follow them.
        eventually("the host has made its calls", || recorded() >= awaited);
    }

    pub fn take(&mut self, step: &Step) {
        let world = &mut self.world;
        // An event stands before what it causes, and a wait after what it has waited for.
        if !matches!(step, Step::Receive(_) | Step::Cancel(_) | Step::AwaitFile(_)) {
            transcript::note(world, &Entry::Step(step.clone()));
        }
        match step {
            Step::Receive(number) => {
                let outcome = opened(&mut self.surface).receive(world, *number);
                self.observed.outcomes.insert(*number, world.normaliser.normalise(outcome));
            }
            Step::Cancel(number) => opened(&mut self.surface).cancel(world, *number),
            Step::Settle(standing) => {
                let mut surface = self.surface.take();
                let keeps_a_session = opened(&mut surface).keeps_a_session();
                self.settle(keeps_a_session, |world| opened(&mut surface).settle(world, *standing));
                self.surface = surface;
            }
            Step::Policy(text) => world.stage.set_policy(text),
            Step::HoldStarts => world.hold_starts(),
            Step::ReleaseStarts => world.release_starts(),
            Step::Crash => {
                world.crash();
                self.has_crashed = true;
            }
            Step::UpWithoutLandlock => world.up_without_landlock(),
            Step::Down => world.take_down(),
            Step::AwaitFile(name) => {
                eventually(&format!("{name} exists"), || world.stage.workspace.join(name).exists());
                transcript::note(world, &Entry::Step(step.clone()));
            }
            Step::Touch(name) => world.stage.write(name, ""),
            Step::Open | Step::Send(..) => unreachable!("`run` takes these"),
        }
    }

    pub fn finish(mut self) -> Observed {
        self.observed.workspace = self.world.files();
        self.observed
    }

    pub fn settle(&mut self, keeps_a_session: bool, status: impl FnOnce(&World) -> Value) {
        let world = &mut self.world;
        // Until the session has heard of a crash, its old status looks like the awaited one.
        if std::mem::take(&mut self.has_crashed) && keeps_a_session {
            eventually("the session starts a new realm", || world.realm_process().is_some());
        }
        let status = status(world);
        self.observed.statuses.push(world.normaliser.normalise(status));
        // How often a driver had to ask is up to the machine, so that is no part of the record.
        world.new_audit_entries();
        transcript::note(world, &Entry::Settled);
    }
}

fn opened(surface: &mut Option<Box<dyn Surface>>) -> &mut dyn Surface {
    surface.as_deref_mut().expect("the script has not opened the surface")
}

/// Asks for the status until it is the awaited one.
pub fn poll(standing: Standing, mut ask: impl FnMut() -> Value) -> Value {
    let mut status = Value::Null;
    eventually(&format!("the session stands at {standing:?}"), || {
        status = ask();
        serde_json::from_value(status.clone()).ok() == Some(standing)
    });
    status
}
