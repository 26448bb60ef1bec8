//! Takes samples of several contenders in turn, so that all meet the same machine.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::client::{Client, parse};

const WARM_UP_ROUNDS: usize = 3;

/// Runs once, checks the result, and returns the time of the part that counts.
pub type Contender<'a> = &'a mut dyn FnMut() -> Duration;

pub struct Times {
    pub median_ms: f64,
    pub p99_ms: f64,
}

/// Each round has a new order, so that nobody always follows the peer that empties the caches.
pub fn interleave<const N: usize>(rounds: usize, contenders: [Contender; N]) -> [Times; N] {
    let mut samples: [Vec<Duration>; N] = std::array::from_fn(|_| Vec::new());
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..WARM_UP_ROUNDS + rounds {
        random.shuffle(&mut order);
        for index in order {
            samples[index].push(contenders[index]());
        }
    }
    samples.map(|mut samples| {
        let samples = &mut samples[WARM_UP_ROUNDS..];
        samples.sort();
        let percentile = |percent: usize| samples[(rounds * percent).div_ceil(100) - 1].as_secs_f64() * 1e3;
        Times { median_ms: percentile(50), p99_ms: percentile(99) }
    })
}

/// From spawn to exit.
pub fn process(mut command: Command) -> Duration {
    command.stdin(Stdio::null());
    let began = Instant::now();
    let ran = command.output().unwrap();
    let took = began.elapsed();
    assert!(ran.status.success(), "{command:?} failed: {ran:?}");
    took
}

/// From the first byte of the request to the last of the reply. Returns the reply's `result` too.
pub fn call(client: &mut Client, request: &Value) -> (Duration, Value) {
    let line = format!("{request}\n");
    let began = Instant::now();
    client.send_bytes(line.as_bytes());
    let reply = client.receive_line();
    let took = began.elapsed();
    let mut reply = parse(&reply.expect("the server closed its output"));
    let succeeded = reply["result"].is_object() && reply["result"]["isError"] != true;
    assert!(succeeded && reply["id"] == request["id"], "{request} failed: {reply}");
    (took, reply["result"].take())
}
