//! Random sequences of calls and faults, and what the core and a model filesystem predict of them.

mod files;
mod oracle;

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use realm_core::Mode;

use self::files::Op;
use self::oracle::Oracle;
use crate::transcript::{Entry, Protocol, Transcript};

const MAX_MOVES: usize = 24;
/// Each try runs real programs, so shrinking is bounded.
const MAX_SHRINK_MS: u32 = 120_000;

/// A move that makes no sense where it stands is passed over, so any part of a sequence is a sequence.
#[derive(Clone, Debug)]
enum Move {
    Call(Op),
    Status,
    /// Lifts a hold on starts first, or not.
    Retry {
        mends: bool,
    },
    /// `None` is a broken file.
    Policy(Option<Mode>),
    Down,
    /// The realm is taken down, and its next start overruns the budget.
    Overrun,
    Crash {
        in_a_call: bool,
    },
    Cancel,
}

#[derive(Clone, Copy, Debug)]
enum Opening {
    Quick,
    /// A call waits for the start, which ends within the budget.
    Slow,
    Overrun,
}

/// Runs `check` on each sequence, given as a transcript that ends with the prediction. A failure is shrunk and
/// saved in `folder`; the error has its reason and its file.
pub fn explore(
    seed: u64,
    cases: u32,
    folder: &Path,
    check: impl Fn(&Transcript) -> Result<(), String>,
) -> Result<(), (String, PathBuf)> {
    let config = Config { failure_persistence: None, max_shrink_time: MAX_SHRINK_MS, ..Config::default() };
    let mut runner = TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(seed), ..config });
    match runner.run(&sequences(), |transcript| check(&transcript).map_err(TestCaseError::fail)) {
        Ok(()) => Ok(()),
        Err(TestError::Fail(reason, transcript)) => {
            let file = folder.join(format!("generated-{seed}.jsonl"));
            transcript.save(&file);
            Err((reason.to_string(), file))
        }
        Err(TestError::Abort(reason)) => panic!("{reason}"),
    }
}

fn sequences() -> impl Strategy<Value = Transcript> {
    let mode = || select(&[Mode::Required, Mode::Advisory][..]);
    let moves = prop_oneof![
        12 => files::ops().prop_map(Move::Call),
        1 => Just(Move::Status),
        3 => any::<bool>().prop_map(|mends| Move::Retry { mends }),
        3 => proptest::option::weighted(0.75, mode()).prop_map(Move::Policy),
        1 => Just(Move::Down),
        1 => Just(Move::Overrun),
        2 => any::<bool>().prop_map(|in_a_call| Move::Crash { in_a_call }),
        1 => Just(Move::Cancel),
    ];
    let opening = select(&[Opening::Quick, Opening::Slow, Opening::Overrun][..]);
    (mode(), opening, proptest::collection::vec(moves, 0..=MAX_MOVES)).prop_map(|(mode, opening, moves)| {
        let mut oracle = Oracle::open(mode, opening);
        moves.into_iter().for_each(|next| oracle.take(next));
        let (script, predicted) = oracle.finish();
        let entries = script.0.into_iter().map(Entry::Step).chain([Entry::End(predicted)]);
        Transcript { protocol: Protocol::Steps, entries: entries.collect() }
    })
}
