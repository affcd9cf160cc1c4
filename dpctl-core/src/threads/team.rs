//! Several threads on one job, for memory that one core cannot move fast enough.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::{mem, thread};

use super::{SPIN, poll_for, pool};
use crate::error::{Result, error};
use crate::sync::{Mutex, RwLock};

/// A thread is worth waking for this many bytes.
const MIN_SHARE: usize = 4 << 20;
/// By this many, memory or the bus is the limit.
pub(crate) const MAX_SIZE: usize = 12;

/// How many threads, of at most `limit`, should share the moving of `bytes`.
#[inline]
pub(crate) fn size_for(bytes: usize, limit: usize) -> usize {
    (bytes / MIN_SHARE).min(MAX_SIZE).min(limit).max(1)
}

/// Calls `work` on up to `size` threads, this one included, and returns the first failure. The
/// calls must claim their pieces as they go, since a helper that comes late is not waited for.
pub(crate) fn run(size: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    // Asking reads several files.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

    if size <= 1 {
        return work();
    }
    // SAFETY: only the offer has this reference, and a helper uses it only under the offer's lock.
    // `Lead` takes it out under that lock before this function returns or unwinds.
    let lent = unsafe { mem::transmute::<&Work<'_>, &'static Work<'static>>(&work) };
    let offer = Arc::new(Offer {
        work: RwLock::new(Some(lent)),
        outcome: Mutex::new(Ok(())),
    });
    let lead = Lead(&offer);
    for _ in 1..size.min(*CORES) {
        let offer = Arc::clone(&offer);
        pool::JOBS.spawn(Box::new(move || offer.help()));
    }
    let own = work();
    drop(lead);
    own.and(offer.outcome.lock().clone())
}

type Work<'a> = dyn Fn() -> Result<()> + Sync + 'a;

/// Work that other threads may join.
struct Offer {
    /// `None` once it is done.
    work: RwLock<Option<&'static Work<'static>>>,
    /// The helpers' first failure.
    outcome: Mutex<Result<()>>,
}

impl Offer {
    fn help(&self) {
        let offered = self.work.read();
        let Some(work) = *offered else { return };
        let panicked = |_| Err(error!(CommandFailed, "a helper thread panicked"));
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked);
        let mut outcome = self.outcome.lock();
        *outcome = outcome.clone().and(result);
    }
}

/// Dropping it waits for the helpers that have joined, and turns away the rest.
struct Lead<'a>(&'a Offer);

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        // The helpers end at about the same time as this thread, and being woken takes longer than that.
        let work = &self.0.work;
        poll_for(SPIN, || work.try_write().is_some());
        *work.write() = None;
    }
}

/// Hands out a range of bytes piece by piece.
pub(crate) struct Pieces {
    claimed: AtomicUsize,
    total: usize,
    each: usize,
}

impl Pieces {
    pub(crate) fn new(total: usize, each: usize) -> Self {
        Self {
            claimed: 0.into(),
            total,
            each,
        }
    }

    /// The offset and size of a piece that no other thread has.
    pub(crate) fn claim(&self) -> Option<(usize, usize)> {
        let offset = self.claimed.fetch_add(self.each, Ordering::Relaxed);
        (offset < self.total).then(|| (offset, self.each.min(self.total - offset)))
    }
}

/// Has `size` threads call `work` with the offset and size of each piece of `total` bytes. Pieces
/// start at multiples of `unit`.
#[inline]
pub(crate) fn share(
    size: usize,
    total: usize,
    unit: usize,
    work: impl Fn(usize, usize) + Sync,
) -> Result<()> {
    if size == 1 {
        work(0, total);
        return Ok(());
    }
    let pieces = Pieces::new(total, total.div_ceil(size).next_multiple_of(unit));
    run(size, || {
        while let Some((offset, bytes)) = pieces.claim() {
            work(offset, bytes);
        }
        Ok(())
    })
}
