//! The threads that run host tasks and other jobs that may block.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Host tasks may block on each other, so the pool grows until this many run at once.
const MAX_THREADS: usize = 256;
/// A thread with nothing to do for this long ends.
const IDLE_LIFETIME: Duration = Duration::from_secs(5);

pub(crate) type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    running: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    jobs: VecDeque::new(),
    threads: 0,
    running: 0,
});
static WORK: Condvar = Condvar::new();

/// Runs `job` on a worker, or here if the system will give us no thread at all.
pub(crate) fn spawn(job: Job) {
    let mut pool = POOL.lock();
    pool.jobs.push_back(job);
    recruit(&mut pool);
    if pool.threads == 0
        && let Some(job) = pool.jobs.pop_back()
    {
        drop(pool);
        run(job);
    }
}

pub(super) fn are_idle() -> bool {
    let pool = POOL.lock();
    pool.running == 0 && pool.jobs.is_empty()
}

/// Makes sure that a thread is free to take the next job. That thread calls this in turn, so a
/// burst of short jobs starts few threads, and no job waits behind one that blocks.
fn recruit(pool: &mut Pool) {
    if pool.threads > pool.running {
        WORK.notify_one();
    } else if pool.threads < MAX_THREADS {
        match thread::Builder::new()
            .name("dpctl-worker".into())
            .spawn(work)
        {
            Ok(_) => pool.threads += 1,
            Err(error) => log::warn!("cannot start a worker thread: {error}"),
        }
    }
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        if let Some(job) = pool.jobs.pop_front() {
            pool.running += 1;
            if !pool.jobs.is_empty() {
                recruit(&mut pool);
            }
            MutexGuard::unlocked(&mut pool, || run(job));
            pool.running -= 1;
        } else if WORK.wait_for(&mut pool, IDLE_LIFETIME).timed_out() && pool.jobs.is_empty() {
            pool.threads -= 1;
            return;
        }
    }
}

fn run(job: Job) {
    if catch_unwind(AssertUnwindSafe(job)).is_err() {
        log::error!("a background job panicked");
    }
}
