//! Lets work in flight end before the process does.
//!
//! A driver may compile a kernel on its own threads at the first launch, and crashes if the
//! compiler's static destructors run meanwhile. An exit handler is too late for the statics that the
//! compiler creates after it, but the main thread's thread-local destructors run before every
//! handler. We use both, since `exit` may be called from any thread or from another handler.
//! On Windows only the handler comes in time.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::activity::{HOST_PATIENCE, wait_patiently};
use super::{SCHEDULERS, monitor};
use crate::os;
use crate::threads::{poll_for, pool};

static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static GAVE_UP: AtomicBool = AtomicBool::new(false);
static AFTER_DRAIN: OnceLock<fn()> = OnceLock::new();

struct DrainOnDrop {
    ends_with_process: bool,
}

impl Drop for DrainOnDrop {
    fn drop(&mut self) {
        if self.ends_with_process {
            drain();
        }
    }
}

thread_local! {
    static GUARD: DrainOnDrop = DrainOnDrop {
        ends_with_process: os::EXIT_DROPS_THREAD_LOCALS_FIRST && os::is_main_thread(),
    };
}

/// Has the exit wait for work in flight before every exit handler, if this is the main thread.
#[inline]
pub(crate) fn arm_thread() {
    // This fails only once the thread's destructors have run.
    _ = GUARD.try_with(|_| ());
}

/// Like [`arm_thread`], and on any thread it also gets ahead of the handlers registered so far.
#[inline]
pub(crate) fn arm() {
    extern "C" fn at_exit() {
        // A later handler may submit more, and must be able to register this one again.
        HAS_HANDLER.store(false, Ordering::Relaxed);
        drain();
    }

    arm_thread();
    if !HAS_HANDLER.load(Ordering::Relaxed) && !HAS_HANDLER.swap(true, Ordering::Relaxed) {
        os::at_exit(at_exit);
    }
}

/// A build makes statics in the compiler, so the next command must register a newer handler.
pub(crate) fn note_build() {
    HAS_HANDLER.store(false, Ordering::Relaxed);
}

/// Has `job` called whenever the exit has seen all work end, while drivers can still be used. Only the
/// first call counts.
pub(crate) fn after_drain(job: fn()) {
    AFTER_DRAIN.get_or_init(|| job);
}

/// Whether the process is on its way out. A job that finds it is not will be waited for.
pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::Relaxed)
}

fn drain() {
    HAS_BEGUN.store(true, Ordering::Relaxed);
    if os::is_forked() || GAVE_UP.load(Ordering::Relaxed) {
        return;
    }
    let busy = || {
        let schedulers = SCHEDULERS.all().into_iter();
        schedulers
            .flat_map(|s| s.busy_timelines())
            .collect::<Vec<_>>()
    };
    let has_ended = wait_patiently(|| busy().iter().all(|timeline| timeline.is_idle()), busy);
    // What was dropped while busy is released on our threads, which must not race the drivers'
    // own exit handlers either.
    monitor::flush(HOST_PATIENCE);
    let is_idle = has_ended && poll_for(HOST_PATIENCE, pool::all_are_idle);
    GAVE_UP.store(!is_idle, Ordering::Relaxed);
    if let Some(job) = AFTER_DRAIN.get().filter(|_| is_idle) {
        job();
    }
}
