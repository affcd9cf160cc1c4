//! Lets work in flight end before the process does.
//!
//! PoCL compiles a kernel on its own threads at the first launch, and crashes if the compiler's
//! static destructors run meanwhile. An `atexit` handler is too late for the statics that the
//! compiler creates after it, but the main thread's thread-local destructors run before every
//! handler. We use both, since `exit` may be called from any thread or from another handler.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{monitor, poll_for, workers};
use crate::cl;
use crate::context::Context;

/// How long the device's work may hold up the exit.
const DEVICE_PATIENCE: Duration = Duration::from_secs(10);
/// The same for work that waits for the host, which may never come.
const HOST_PATIENCE: Duration = Duration::from_secs(1);

static REGISTERED: AtomicBool = AtomicBool::new(false);
static BEGUN: AtomicBool = AtomicBool::new(false);
static GAVE_UP: AtomicBool = AtomicBool::new(false);

struct DrainOnDrop {
    is_main_thread: bool,
}

impl Drop for DrainOnDrop {
    fn drop(&mut self) {
        if self.is_main_thread {
            drain();
        }
    }
}

thread_local! {
    static GUARD: DrainOnDrop = DrainOnDrop {
        // SAFETY: neither call has preconditions.
        is_main_thread: unsafe { libc::gettid() == libc::getpid() },
    };
}

/// Drains before every `atexit` handler, if this is the main thread.
#[inline]
pub(crate) fn arm_thread() {
    // This fails only once the thread's destructors have run.
    _ = GUARD.try_with(|_| ());
}

/// Drains before the `atexit` handlers registered so far, too.
#[inline]
pub(crate) fn arm() {
    extern "C" fn at_exit() {
        // A later handler may submit more, and must be able to register this one again.
        REGISTERED.store(false, Ordering::Relaxed);
        drain();
    }

    arm_thread();
    if !REGISTERED.load(Ordering::Relaxed) && !REGISTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler is a plain function that does not unwind.
        unsafe { libc::atexit(at_exit) };
    }
}

/// A build makes statics in the compiler, so the next command must register a newer handler.
pub(crate) fn note_build() {
    REGISTERED.store(false, Ordering::Relaxed);
}

/// Whether the process is on its way out. A worker that finds it is not will be waited for.
pub(crate) fn has_begun() -> bool {
    BEGUN.load(Ordering::Relaxed)
}

fn drain() {
    BEGUN.store(true, Ordering::Relaxed);
    if cl::is_forked() || GAVE_UP.load(Ordering::Relaxed) {
        return;
    }
    let start = Instant::now();
    let mut idle = false;
    poll_for(DEVICE_PATIENCE, || {
        let contexts = Context::all();
        let mut busy: Vec<_> = contexts
            .iter()
            .flat_map(|c| c.backend().activity.timelines())
            .collect();
        busy.retain(|timeline| !timeline.is_idle());
        idle = busy.is_empty();
        idle || (start.elapsed() > HOST_PATIENCE && busy.iter().any(|t| t.waits_for_host()))
    });
    // What was dropped while busy is released on our threads, which must not race the drivers'
    // own exit handlers either.
    monitor::flush(HOST_PATIENCE);
    idle = idle && poll_for(HOST_PATIENCE, workers::are_idle);
    GAVE_UP.store(!idle, Ordering::Relaxed);
}
