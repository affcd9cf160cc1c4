//! Several threads on one job, for memory that one core cannot move fast enough.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::error::{Result, error};

/// A thread is worth starting for this many bytes.
const MIN_SHARE: usize = 4 << 20;
/// By this many, memory or the bus is the limit.
pub(crate) const MAX_SIZE: usize = 12;

/// How many threads, of at most `limit`, should share the moving of `bytes`.
#[inline]
pub(crate) fn size_for(bytes: usize, limit: usize) -> usize {
    (bytes / MIN_SHARE).min(MAX_SIZE).min(limit).max(1)
}

/// Calls `work` on up to `size` threads, this one included, and returns the first failure. The
/// calls must claim their pieces as they go, since some threads may not start.
pub(crate) fn run(size: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    // Asking reads several files.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

    thread::scope(|scope| {
        let start = |_| thread::Builder::new().spawn_scoped(scope, &work).ok();
        let helpers: Vec<_> = (1..size.min(*CORES)).filter_map(start).collect();
        helpers.into_iter().fold(work(), |result, helper| {
            let panicked = |_| Err(error!(CommandFailed, "a helper thread panicked"));
            result.and(helper.join().unwrap_or_else(panicked))
        })
    })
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
