//! Pools of worker threads.
//!
//! Each kind of job that can block for long has a pool of its own, so that however many of them are
//! stuck, they cannot take the threads that the jobs they wait for need.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::sync::{self, Condvar, Mutex, MutexGuard};

/// Users' code, which may block on anything, other host tasks included.
pub(crate) static TASKS: Pool = Pool::new("dpctl-task", 256);
/// The library's own jobs. None of them waits for a user's code, or for a job that has not started.
pub(crate) static JOBS: Pool = Pool::new("dpctl-worker", 64);
/// Waits in the driver for commands whose status it will not report.
pub(crate) static WAITS: Pool = Pool::new("dpctl-waiter", 64);
/// Frees, which some drivers hold up until the device is idle.
pub(crate) static FREES: Pool = Pool::new("dpctl-free", 1);

/// A thread with nothing to do for this long ends.
const IDLE_LIFETIME: Duration = Duration::from_secs(5);

pub(crate) type Job = Box<dyn FnOnce() + Send>;

/// Threads that start when jobs need them.
pub(crate) struct Pool {
    name: &'static str,
    max_threads: usize,
    state: Mutex<State>,
    has_jobs: Condvar,
}

struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    /// How many of the threads are running a job.
    busy: usize,
}

/// Whether no pool has a job, waiting or running.
pub(crate) fn all_are_idle() -> bool {
    [&TASKS, &WAITS, &JOBS, &FREES].iter().all(|pool| {
        let state = pool.state.lock();
        state.busy == 0 && state.jobs.is_empty()
    })
}

impl Pool {
    const fn new(name: &'static str, max_threads: usize) -> Self {
        Self {
            name,
            max_threads,
            state: Mutex::new(State {
                jobs: VecDeque::new(),
                threads: 0,
                busy: 0,
            }),
            has_jobs: Condvar::new(),
        }
    }

    /// Runs `job` on one of the threads, or on this one if the system will not start any.
    pub(crate) fn spawn(&'static self, job: Job) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        self.find_a_thread(&mut state);
        if state.threads == 0 {
            if let Some(job) = state.jobs.pop_back() {
                drop(state);
                run(job);
            }
        }
    }

    /// Wakes or starts one thread for the next job. That thread does the same for the job after,
    /// so many short jobs start few threads, and yet no job waits behind one that blocks.
    fn find_a_thread(&'static self, state: &mut State) {
        if state.threads > state.busy {
            self.has_jobs.notify_one();
        } else if state.threads < self.max_threads {
            match sync::spawn(self.name, || self.work()) {
                Ok(()) => state.threads += 1,
                Err(error) => log::warn!("cannot start a worker thread: {error}"),
            }
        }
    }

    fn work(&'static self) {
        let mut state = self.state.lock();
        loop {
            if let Some(job) = state.jobs.pop_front() {
                state.busy += 1;
                if !state.jobs.is_empty() {
                    self.find_a_thread(&mut state);
                }
                MutexGuard::unlocked(&mut state, || run(job));
                state.busy -= 1;
                continue;
            }
            let wait = self.has_jobs.wait_for(&mut state, IDLE_LIFETIME);
            if wait.timed_out() && state.jobs.is_empty() {
                state.threads -= 1;
                return;
            }
        }
    }
}

fn run(job: Job) {
    if catch_unwind(AssertUnwindSafe(job)).is_err() {
        log::error!("a background job panicked");
    }
}
