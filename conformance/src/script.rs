//! Tool calls and lifecycle events, in no protocol.

use std::collections::BTreeSet;

use realm_core::{Mode, Phase};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    /// The surface is started.
    Open,
    /// Makes a call, which later steps name by its number.
    Send(u64, Value),
    Receive(u64),
    Cancel(u64),
    /// Waits until the session stands so, and notes its status.
    Settle(Standing),
    /// The user saves this policy file.
    Policy(String),
    /// From now on a start of the realm hangs.
    HoldStarts,
    /// Once a start has met the hold, it is lifted.
    ReleaseStarts,
    /// The user runs `realm up` as if on a kernel without Landlock, so the realm is degraded.
    UpWithoutLandlock,
    /// The realm process is killed.
    Crash,
    /// The user runs `realm down`.
    Down,
    /// Waits until a command has made this file.
    AwaitFile(String),
    /// The user makes this file, for which a command may wait.
    Touch(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub state: Phase,
    pub mode: Mode,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script(pub Vec<Step>);

impl Script {
    pub fn calls(&self) -> Vec<&Value> {
        self.0
            .iter()
            .filter_map(|step| if let Step::Send(_, call) = step { Some(call) } else { None })
            .collect()
    }

    /// Cuts the steps wherever no call is in flight.
    pub fn bursts(&self) -> impl Iterator<Item = &[Step]> {
        let mut in_flight = 0;
        self.0.split_inclusive(move |step| {
            match step {
                Step::Send(..) => in_flight += 1,
                Step::Receive(_) | Step::Cancel(_) => in_flight -= 1,
                _ => {}
            }
            in_flight == 0
        })
    }

    /// Without the calls that `keeps` refuses, which is told how the session stands.
    pub fn keeping(&self, keeps: impl Fn(&Value, Standing) -> bool) -> Self {
        let mut standing = Standing { state: Phase::Active, mode: Mode::Required };
        let mut dropped = BTreeSet::new();
        let mut steps = self.0.clone();
        steps.retain(|step| match step {
            Step::Settle(settled) => {
                standing = *settled;
                true
            }
            Step::Send(number, call) => keeps(call, standing) || !dropped.insert(*number),
            Step::Receive(number) | Step::Cancel(number) => !dropped.contains(number),
            _ => true,
        });
        Self(steps)
    }

    /// Without the stretches in which a call is cancelled.
    pub fn without_cancelling(&self) -> Self {
        let cancels = |burst: &[Step]| burst.iter().any(|step| matches!(step, Step::Cancel(_)));
        Self(self.bursts().filter(|burst| !cancels(burst)).flatten().cloned().collect())
    }
}

/// A call's one key and its value, if it has that shape.
pub fn parts(call: &Value) -> Option<(&str, &Value)> {
    let (name, arguments) = call.as_object().filter(|map| map.len() == 1)?.iter().next()?;
    Some((name, arguments))
}
