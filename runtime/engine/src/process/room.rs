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

/// Jobs could hold all the others for good, and it takes a command to end one.
static SPARE_PLACES: Semaphore = Semaphore::const_new(2);

pub struct Place {
    _permit: SemaphorePermit<'static>,
    pub may_hold_a_job: bool,
}

pub async fn take_place(is_job: bool) -> Result<Place, Refusal> {
    if let Ok(Ok(_permit)) = tokio::time::timeout(PATIENCE, PLACES.acquire()).await {
        return Ok(Place { _permit, may_hold_a_job: true });
    }
    let spare = SPARE_PLACES.try_acquire().ok().filter(|_| !is_job);
    spare.map(|_permit| Place { _permit, may_hold_a_job: false }).ok_or_else(|| Refusal {
        retryable: true,
        ..Refusal::new(Code::LimitExceeded, format!("{}; end a job first", limit()))
    })
}

pub fn limit() -> String {
    format!("a realm runs at most {} commands and jobs at once", places())
}

fn places() -> u64 {
    getrlimit(Resource::Nofile).maximum.map_or(MAX_PLACES, |it| MAX_PLACES.min(it / DESCRIPTORS_PER_PLACE))
}
