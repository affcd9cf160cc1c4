//! The primitives of [`sync`](super), for the model checker Shuttle.
//!
//! Shuttle runs every thread of a test on one real thread, and chooses another to run at each lock
//! and each atomic access. These types keep no state of Shuttle's, so they can be statics, and they
//! also work outside a model. A thread that cannot go on yields in a loop, so a deadlock shows as a
//! run that never ends. Time is virtual, and passes only while threads wait.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::LazyLock;
use std::sync::atomic::{self, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::{Duration, Instant};

use parking_lot::lock_api;

/// The most time that passes in one step of a wait.
const TICK: Duration = Duration::from_millis(2);

thread_local! {
    static IS_IN_MODEL: Cell<bool> = const { Cell::new(false) };
    static CLOCK: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Runs `scenario` in `runs` interleavings, which are the same every time for one `seed`.
pub(crate) fn check(seed: u64, runs: usize, scenario: impl Fn() + Send + Sync + 'static) {
    // The scenarios share the library's statics.
    static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

    let _only_one = ONE_AT_A_TIME.lock();
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    config.failure_persistence = shuttle::FailurePersistence::None;
    IS_IN_MODEL.set(true);
    let scheduler = shuttle::scheduler::RandomScheduler::new_from_seed(seed, runs);
    shuttle::Runner::new(scheduler, config).run(scenario);
    IS_IN_MODEL.set(false);
}

/// Lets another thread run. Now and then this one stays behind for many steps, as one that has lost
/// its core does, since races between long sequences would otherwise hardly ever be tried.
pub(crate) fn switch() {
    use shuttle::rand::{Rng, thread_rng};

    if IS_IN_MODEL.get() && !std::thread::panicking() {
        let steps = if thread_rng().gen_ratio(1, 64) {
            100
        } else {
            1
        };
        (0..steps).for_each(|_| shuttle::thread::sleep(Duration::ZERO));
    }
}

pub(crate) fn now() -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + CLOCK.get()
}

pub(crate) fn sleep(duration: Duration) {
    CLOCK.set(CLOCK.get() + duration.min(TICK));
    if IS_IN_MODEL.get() {
        shuttle::thread::yield_now();
    }
}

pub(crate) fn yield_now() {
    sleep(Duration::from_micros(10));
}

pub(crate) fn spawn(_: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    shuttle::thread::spawn(work);
    Ok(())
}

/// It may time out early, which every caller allows for.
pub(crate) fn receive<T>(channel: &Receiver<T>, timeout: Duration) -> Result<T, RecvTimeoutError> {
    channel.try_recv().map_err(|error| {
        sleep(timeout);
        match error {
            TryRecvError::Empty => RecvTimeoutError::Timeout,
            TryRecvError::Disconnected => RecvTimeoutError::Disconnected,
        }
    })
}

macro_rules! atomics {
    ($($name:ident($value:ty))+) => {$(
        #[derive(Default)]
        pub(crate) struct $name(atomic::$name);

        impl $name {
            pub(crate) const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }
        }

        impl Deref for $name {
            type Target = atomic::$name;

            fn deref(&self) -> &Self::Target {
                switch();
                &self.0
            }
        }
    )+};
}

atomics! { AtomicBool(bool) AtomicU64(u64) AtomicUsize(usize) }

pub(crate) type Mutex<T> = lock_api::Mutex<RawLock, T>;
pub(crate) type MutexGuard<'a, T> = lock_api::MutexGuard<'a, RawLock, T>;

pub(crate) struct RawLock(AtomicBool);

// SAFETY: the swap lets one thread at a time in.
unsafe impl lock_api::RawMutex for RawLock {
    const INIT: Self = Self(AtomicBool::new(false));
    type GuardMarker = lock_api::GuardNoSend;

    fn lock(&self) {
        while !self.try_lock() {
            sleep(Duration::ZERO);
        }
    }

    fn try_lock(&self) -> bool {
        !self.0.swap(true, Ordering::Acquire)
    }

    unsafe fn unlock(&self) {
        self.0.store(false, Ordering::Release);
    }
}

/// Readers exclude each other too, which allows no behaviour that the real lock does not.
#[derive(Default)]
pub(crate) struct RwLock<T>(Mutex<T>);

impl<T> RwLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn read(&self) -> MutexGuard<'_, T> {
        self.0.lock()
    }

    pub(crate) fn try_write(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock()
    }

    pub(crate) fn write(&self) -> MutexGuard<'_, T> {
        self.0.lock()
    }
}

/// Counts its notifications.
#[derive(Default)]
pub(crate) struct Condvar(AtomicU64);

pub(crate) struct TimedWait(bool);

impl TimedWait {
    pub(crate) fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub(crate) fn notify_one(&self) {
        self.notify_all();
    }

    pub(crate) fn notify_all(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        let before = self.0.load(Ordering::Relaxed);
        MutexGuard::unlocked(guard, || {
            while self.0.load(Ordering::Relaxed) == before {
                sleep(Duration::ZERO);
            }
        });
    }

    pub(crate) fn wait_for<T>(&self, guard: &mut MutexGuard<'_, T>, limit: Duration) -> TimedWait {
        let before = self.0.load(Ordering::Relaxed);
        MutexGuard::unlocked(guard, || sleep(limit));
        TimedWait(self.0.load(Ordering::Relaxed) == before)
    }
}
