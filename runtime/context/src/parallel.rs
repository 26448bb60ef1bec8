//! Threads that last for one call, so that an idle process holds none.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use realm_core::{Code, Refusal};

const MAX_THREADS: usize = 8;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// Anywhere else rayon would start its global pool, which never ends.
pub fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Refusal> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(*THREADS).build();
    pool.map(|pool| pool.install(work))
        .map_err(|error| Refusal::new(Code::IoFailed, format!("the selection got no thread: {error}")))
}

/// Scratch space that is too dear to make for each of rayon's splits.
pub struct PerThread<T>(Vec<Mutex<T>>);

impl<T> PerThread<T> {
    pub fn new(make: impl Fn() -> T) -> Self {
        Self((0..*THREADS).map(|_| Mutex::new(make())).collect())
    }

    pub fn own(&self) -> MutexGuard<'_, T> {
        self.0[rayon::current_thread_index().unwrap_or(0)].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn into_all(self) -> impl Iterator<Item = T> {
        self.0.into_iter().map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
