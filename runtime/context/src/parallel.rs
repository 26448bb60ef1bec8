//! Shares work among threads that last for one step, so that an idle process holds none.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};

const MAX_THREADS: usize = 8;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// Runs `work` on this thread and on up to `most - 1` others.
pub fn on_threads<T: Send>(most: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..most.min(*THREADS))
            .flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, &work))
            .collect();
        let own = work();
        let joined =
            helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.chain([own]).collect()
    })
}

/// Keeps the order. Each thread has a state of its own.
pub fn map<T: Sync, S: Default, R: Send>(items: &[T], each: impl Fn(&mut S, &T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let parts = on_threads(items.len(), || {
        let mut state = S::default();
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.map_while(|number| Some((number, each(&mut state, items.get(number)?)))).collect::<Vec<_>>()
    });
    let mut results: Vec<_> = parts.into_iter().flatten().collect();
    results.sort_unstable_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Jobs that can give rise to more. The newest is taken first, which keeps few folders open.
pub struct Jobs<T> {
    /// Those that wait, and how many are being done.
    state: Mutex<(Vec<T>, usize)>,
    changed: Condvar,
}

/// Marks a job as done even if it panics, or the other threads would wait for ever.
struct Busy<'a, T>(&'a Jobs<T>, Vec<T>);

impl<T> Jobs<T> {
    pub fn new(first: T) -> Self {
        Self { state: Mutex::new((vec![first], 0)), changed: Condvar::new() }
    }

    /// Returns when no job is left on any thread.
    pub fn work(&self, mut run: impl FnMut(T, &mut Vec<T>)) {
        while let Some(job) = self.take() {
            run(job, &mut Busy(self, Vec::new()).1);
        }
    }

    fn take(&self) -> Option<T> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let state = self.changed.wait_while(state, |(waiting, busy)| waiting.is_empty() && *busy > 0);
        let (waiting, busy) = &mut *state.unwrap_or_else(PoisonError::into_inner);
        waiting.pop().inspect(|_| *busy += 1)
    }
}

impl<T> Drop for Busy<'_, T> {
    fn drop(&mut self) {
        let (waiting, busy) = &mut *self.0.state.lock().unwrap_or_else(PoisonError::into_inner);
        // Threads sleep only while nothing waits.
        if waiting.is_empty() {
            self.0.changed.notify_all();
        }
        waiting.append(&mut self.1);
        *busy -= 1;
    }
}
