//! Properties of steps, in the form that stateright needs: properties of states.

use realm_core::{Answer, CallId, Code, Effect, Permit, Phase};
use stateright::Property;

use crate::{Action, RealmModel, World};

/// One action and all that came of it.
pub struct Step<'a> {
    pub model: &'a RealmModel,
    pub before: &'a World,
    pub action: Action,
    pub effects: &'a [Effect],
    pub after: &'a World,
}

/// A law, which every step must obey, or a witness, which some step must show.
///
/// Each step leaves its verdicts in the next world, where the stateright property reads them.
#[derive(Debug)]
pub struct Check {
    pub name: &'static str,
    pub(crate) holds: fn(&Step) -> bool,
    pub(crate) property: fn() -> Property<RealmModel>,
}

// These are macros because a stateright condition is a plain function, which cannot capture the name.
macro_rules! law {
    ($holds:ident) => {
        $crate::Check {
            name: stringify!($holds),
            holds: $holds,
            property: || {
                stateright::Property::always(stringify!($holds), |_, world: &$crate::World| {
                    !world.broken.contains(&stringify!($holds))
                })
            },
        }
    };
}

macro_rules! witness {
    ($name:literal, $holds:expr) => {
        $crate::Check {
            name: $name,
            holds: $holds,
            property: || {
                stateright::Property::sometimes($name, |_, world: &$crate::World| {
                    world.shown.contains(&$name)
                })
            },
        }
    };
}

pub(crate) use {law, witness};

impl Step<'_> {
    pub(crate) fn phases(&self) -> (Phase, Phase) {
        (self.before.session.phase(), self.after.session.phase())
    }

    pub(crate) fn permits(&self) -> impl Iterator<Item = &Permit> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Mutate(permit) => Some(permit),
            _ => None,
        })
    }

    pub(crate) fn answers(&self) -> impl Iterator<Item = (CallId, &Answer)> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Answer(call, answer) => Some((*call, answer)),
            _ => None,
        })
    }

    pub(crate) fn refuses(&self, code: Code) -> bool {
        self.answers().any(|(_, answer)| matches!(answer, Answer::Refused(refusal) if refusal.code == code))
    }

    pub(crate) fn launches(&self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Launch(_)))
    }
}
