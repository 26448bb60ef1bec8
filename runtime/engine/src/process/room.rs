//! Bounds the commands and jobs of a realm. One that ran out of descriptors would end, with all that runs in it.

use std::sync::LazyLock;
use std::time::Duration;

use realm_core::{Code, Refusal};
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Semaphore, SemaphorePermit};

const MAX_PLACES: u64 = 4096;
const DESCRIPTORS_PER_PLACE: u64 = 12;
/// A command gives its place up a moment after its answer.
const PATIENCE: Duration = Duration::from_secs(2);

static PLACES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(places() as usize));

pub async fn take_place() -> Result<SemaphorePermit<'static>, Refusal> {
    tokio::time::timeout(PATIENCE, PLACES.acquire()).await.ok().and_then(Result::ok).ok_or_else(|| {
        let message = format!("a realm runs at most {} commands and jobs at once; end a job first", places());
        Refusal { retryable: true, ..Refusal::new(Code::LimitExceeded, message) }
    })
}

fn places() -> u64 {
    getrlimit(Resource::Nofile).maximum.map_or(MAX_PLACES, |it| MAX_PLACES.min(it / DESCRIPTORS_PER_PLACE))
}
