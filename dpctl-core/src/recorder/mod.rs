//! Records what the library does, and streams it to trace files.
//!
//! The layers above report [`Work`] here while [`is_on`]. Records wait in a short batch. Then
//! [`layout`] gives each its place on a track, and they go to every open [`file`] in the trace-event
//! [`format`]. One lock guards all of that, and nothing else is locked while it is held.

pub(crate) mod file;
pub(crate) mod format;
pub(crate) mod json;
mod layout;
mod output;
mod record;
mod span;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::file::TraceFile;
use self::layout::Layout;
use self::output::Output;
pub(crate) use self::record::{
    Build, Node, Nodes, QueueTrack, Record, Slice, Stamps, Timing, Work, new_id,
};
pub use self::span::Span;
pub(crate) use self::span::{HostWork, start, start_wait};
use crate::os;

/// Nanoseconds on the host's clock, since this process first read it here.
pub(crate) type Time = u64;

const MAX_BATCH: usize = 512;
/// The most that a killed program loses.
const WRITE_INTERVAL: Duration = Duration::from_millis(100);
/// A program is often killed just after its last wait, as a pool's workers are. So the end of work on
/// the host writes the batch at once, as long as such writes come this far apart on average.
const EARLY_WRITE_SPACING: Time = 1_000_000;
/// How many of them may come in a row.
const EARLY_WRITE_BURST: u64 = 256;

const OFF: u8 = 0;
const ON: u8 = 1;
/// The environment has not been read yet.
const UNKNOWN: u8 = 2;
static SWITCH: AtomicU8 = AtomicU8::new(UNKNOWN);

/// Null, or a leaked box. A fork makes its own, since the parent's may be locked for ever.
static RECORDER: AtomicPtr<Mutex<Recorder>> = AtomicPtr::new(ptr::null_mut());

/// Whether anything is being traced. When nothing is, this is all that tracing costs.
#[inline(always)]
pub(crate) fn is_on() -> bool {
    #[cold]
    fn find_out(switch: u8) -> bool {
        !os::exit_has_ended_threads()
            && (switch == ON || with_recorder(|recorder| recorder.is_writing()))
    }

    let switch = SWITCH.load(Ordering::Relaxed);
    switch != OFF && find_out(switch)
}

pub(crate) fn now() -> Time {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as Time
}

pub(crate) fn add(record: Record) {
    with_recorder(|recorder| recorder.add(record));
}

/// Records to `file` too from now on, and returns the number that [`close`] takes.
pub(crate) fn open(file: TraceFile) -> u64 {
    with_recorder(|recorder| recorder.open(file))
}

/// Ends a recording. `None` if it has ended, or in a fork of the process that began it.
pub(crate) fn close(id: u64) -> Option<TraceFile> {
    // A thread that the system has ended may hold the lock.
    if os::exit_has_ended_threads() {
        return None;
    }
    with_recorder(|recorder| {
        recorder.write_batch();
        let index = recorder.outputs.iter().position(|output| output.id == id)?;
        let output = recorder.outputs.remove(index);
        recorder.set_switch();
        Some(output.file)
    })
}

/// The user asked for the trace, so this does not depend on whether the log is shown.
fn warn(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "dpctl: warning: {message}");
}

#[derive(Default)]
struct Recorder {
    batch: Vec<Record>,
    layout: Layout,
    outputs: Vec<Output>,
    /// The user's spans that have not ended, oldest first, by the thread that started them.
    open_spans: BTreeMap<u64, Vec<u64>>,
    /// When the early writes so far would have been made, had they been evenly spaced.
    early_writes_until: Time,
    has_read_environment: bool,
    has_writer_thread: bool,
    is_exiting: bool,
}

fn with_recorder<T>(work: impl FnOnce(&mut Recorder) -> T) -> T {
    extern "C" fn forget_parents() {
        RECORDER.store(ptr::null_mut(), Ordering::Relaxed);
        SWITCH.store(UNKNOWN, Ordering::Relaxed);
    }

    let mut pointer = RECORDER.load(Ordering::Acquire);
    if pointer.is_null() {
        static WATCH: Once = Once::new();
        WATCH.call_once(|| os::in_each_fork(forget_parents));
        let made = Box::into_raw(Box::default());
        let race = RECORDER.compare_exchange(pointer, made, Ordering::AcqRel, Ordering::Acquire);
        pointer = race.map_or_else(|winner| winner, |_| made);
    }
    // SAFETY: it is a box that is never freed.
    let mut recorder = unsafe { &*pointer }.lock();
    if !std::mem::replace(&mut recorder.has_read_environment, true) {
        match TraceFile::from_environment() {
            Ok(Some(file)) => _ = recorder.open(file),
            Ok(None) => {}
            Err(error) => warn(error),
        }
        recorder.set_switch();
    }
    work(&mut recorder)
}

impl Recorder {
    fn is_writing(&self) -> bool {
        self.outputs.iter().any(|output| !output.file.has_failed())
    }

    fn set_switch(&self) {
        SWITCH.store(if self.is_writing() { ON } else { OFF }, Ordering::Relaxed);
    }

    fn open(&mut self, file: TraceFile) -> u64 {
        extern "C" fn at_exit() {
            if SWITCH.load(Ordering::Relaxed) == ON && !os::exit_has_ended_threads() {
                with_recorder(|recorder| {
                    recorder.is_exiting = true;
                    recorder.write_batch();
                });
            }
        }

        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| os::at_exit(at_exit));
        self.write_batch();
        let id = new_id();
        self.outputs.push(Output::new(id, file));
        self.set_switch();
        if !self.has_writer_thread {
            let builder = std::thread::Builder::new().name("dpctl-trace".to_owned());
            self.has_writer_thread = builder.spawn(write_now_and_then).is_ok();
        }
        id
    }

    fn add(&mut self, record: Record) {
        if self.outputs.is_empty() {
            return;
        }
        let is_early = record.end_on_host().is_some_and(|now| {
            let until = self.early_writes_until.max(now) + EARLY_WRITE_SPACING;
            let is_allowed = until - now <= EARLY_WRITE_BURST * EARLY_WRITE_SPACING;
            if is_allowed {
                self.early_writes_until = until;
            }
            is_allowed
        });
        self.batch.push(record);
        if is_early || self.is_exiting || self.batch.len() >= MAX_BATCH {
            self.write_batch();
        }
    }

    fn write_batch(&mut self) {
        if self.batch.is_empty() {
            return;
        }
        let places = self.layout.place(&self.batch);
        for output in &mut self.outputs {
            if let Err(error) = output.write(&self.batch, &places, &self.layout) {
                warn(error);
            }
        }
        self.batch.clear();
        self.set_switch();
    }
}

fn write_now_and_then() {
    loop {
        std::thread::sleep(WRITE_INTERVAL);
        let goes_on = with_recorder(|recorder| {
            recorder.write_batch();
            recorder.has_writer_thread = recorder.is_writing();
            recorder.has_writer_thread
        });
        if !goes_on {
            return;
        }
    }
}
