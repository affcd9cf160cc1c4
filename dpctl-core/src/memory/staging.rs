//! Copies between ordinary host memory and a discrete device, through pinned buffers.
//!
//! The bus is ten times faster than one thread's `memcpy`, so several threads each keep a pinned
//! buffer busy: while the device moves one half of it, the thread moves the other.

use std::sync::{Arc, OnceLock};

use super::Memory;
use crate::cl::{self, Location, WaitList};
use crate::error::Result;
use crate::recorder::Work;
use crate::schedule::{Command, Dependencies, Label, Scheduler, Timeline};
use crate::sync::Mutex;
use crate::threads::team::{self, Pieces};

/// The size of each half of a pinned buffer, and so of the largest chunk.
const HALF_BYTES: usize = 2 << 20;
/// A thread is worth waking for this many bytes. The driver takes some 20 µs over each chunk, and
/// serves one thread at a time, so this is also the smallest chunk of a copy that has several.
const MIN_SHARE: usize = 1 << 20;
/// The smallest chunk of a copy that has one thread.
const MIN_CHUNK_BYTES: usize = 128 << 10;

/// A context's idle pinned buffers.
#[derive(Default)]
pub(super) struct Staging(Mutex<Vec<PinnedBuffer>>);

impl Staging {
    pub(super) fn trim(&self) {
        let buffers = std::mem::take(&mut *self.0.lock());
        drop(buffers);
    }

    fn take(&self, device: usize) -> Option<PinnedBuffer> {
        let mut buffers = self.0.lock();
        let index = buffers.iter().rposition(|buffer| buffer.device == device)?;
        Some(buffers.swap_remove(index))
    }

    fn give_back(&self, buffer: PinnedBuffer) {
        let mut buffers = self.0.lock();
        if buffers.len() < team::MAX_SIZE {
            buffers.push(buffer);
        }
    }
}

impl Memory {
    /// Copies `bytes` between memory of the context's `device` and ordinary memory, and blocks until
    /// that is done.
    ///
    /// # Safety
    ///
    /// Both ranges must be valid, and nothing else may touch the destination or write the source.
    pub(crate) unsafe fn copy_staged(
        &self,
        device: usize,
        to: Location,
        from: Location,
        bytes: usize,
    ) -> Result<()> {
        let (direction, on_device, on_host) = match to {
            Location::Region { .. } => (Direction::ToDevice, to, from),
            Location::Elsewhere(_) => (Direction::ToHost, from, to),
        };
        let threads = (bytes / MIN_SHARE).clamp(1, team::MAX_SIZE);
        // With several chunks for each thread, its work overlaps the device's, and a late thread
        // holds nobody up.
        let smallest = if threads == 1 {
            MIN_CHUNK_BYTES
        } else {
            MIN_SHARE
        };
        let chunk = (bytes / threads / 4).next_power_of_two();
        let transfer = Transfer {
            direction,
            on_device,
            on_host,
            chunks: Pieces::new(bytes, chunk.clamp(smallest, HALF_BYTES)),
        };
        let shortage = OnceLock::new();
        team::run(threads, || match self.take_pinned(device) {
            Ok(buffer) => {
                // SAFETY: the caller's promise.
                unsafe { buffer.run(&transfer) }.inspect(|()| self.give_back_pinned(buffer))
            }
            Err(error) => {
                shortage.get_or_init(|| error);
                Ok(())
            }
        })?;
        // One thread that has a buffer is enough to move every chunk.
        let is_unfinished = transfer.chunks.claim().is_some();
        shortage
            .into_inner()
            .filter(|_| is_unfinished)
            .map_or(Ok(()), Err)
    }

    /// A pinned buffer for the context's `device`, which nothing else is using.
    pub(crate) fn take_pinned(&self, device: usize) -> Result<PinnedBuffer> {
        let idle = self.staging.take(device);
        idle.map_or_else(|| PinnedBuffer::new(&self.scheduler, device), Ok)
    }

    /// Keeps `buffer`, which no command may be using, for the next copy.
    pub(crate) fn give_back_pinned(&self, buffer: PinnedBuffer) {
        self.staging.give_back(buffer);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    ToDevice,
    ToHost,
}

/// A copy whose chunks the threads claim one by one.
struct Transfer {
    direction: Direction,
    on_device: Location,
    on_host: Location,
    chunks: Pieces,
}

/// Two chunks of pinned memory, with a queue of their own.
pub(crate) struct PinnedBuffer {
    buffer: cl::Mem,
    /// Where the buffer's two chunks are mapped.
    address: usize,
    timeline: Arc<Timeline>,
    device: usize,
}

impl PinnedBuffer {
    pub(crate) const BYTES: usize = 2 * HALF_BYTES;

    pub(crate) fn start(&self) -> Location {
        Location::Elsewhere(self.address)
    }

    fn new(scheduler: &Arc<Scheduler>, device: usize) -> Result<Self> {
        let backend = scheduler.backend();
        let timeline = Timeline::create(scheduler, &backend.devices[device], true, false, None)?;
        timeline.set_purpose("staging");
        let buffer = cl::Mem::pinned(&backend.handle, Self::BYTES)?;
        let address = timeline
            .native()
            .after(&WaitList::default())
            .map_buffer(&buffer, Self::BYTES)?;
        Ok(Self {
            buffer,
            address,
            timeline,
            device,
        })
    }

    /// Moves chunks until none is left. Nothing is in flight when it returns.
    ///
    /// # Safety
    ///
    /// The transfer's two ranges must be valid, and nothing else may touch them.
    unsafe fn run(&self, transfer: &Transfer) -> Result<()> {
        // SAFETY: the caller's promise.
        let result = unsafe { self.pump(transfer) };
        self.timeline.wait_until(self.timeline.end()?);
        result.and(self.timeline.failures().take())
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn pump(&self, transfer: &Transfer) -> Result<()> {
        let usm = self.timeline.backend().usm()?;
        let on_host = |to: Location, from: Location, bytes| {
            // SAFETY: one side is a chunk that this thread has claimed, and the other a half of
            // the buffer that no command is using.
            unsafe { to.as_ptr().copy_from_nonoverlapping(from.as_ptr(), bytes) }
        };
        let on_device = |to, from, bytes| {
            // SAFETY: as above, and `run` waits for the command.
            let copy = |next: cl::Enqueue| unsafe { usm.copy(next, to, from, bytes) };
            let label = Label::Copy { bytes };
            self.timeline.submit(|queue| {
                queue.describe(|| Work::Staging { bytes });
                queue.enqueue(label, Dependencies::default(), copy)
            })
        };
        let mut halves: [Option<(Arc<Command>, usize, usize)>; 2] = [None, None];
        for half in (0..2).cycle() {
            let pinned = self.start().skip(half * HALF_BYTES);
            if let Some((command, offset, bytes)) = halves[half].take() {
                command.wait();
                command.result()?;
                if transfer.direction == Direction::ToHost {
                    on_host(transfer.on_host.skip(offset), pinned, bytes);
                }
            }
            if let Some((offset, bytes)) = transfer.chunks.claim() {
                let command = if transfer.direction == Direction::ToDevice {
                    on_host(pinned, transfer.on_host.skip(offset), bytes);
                    on_device(transfer.on_device.skip(offset), pinned, bytes)?
                } else {
                    on_device(pinned, transfer.on_device.skip(offset), bytes)?
                };
                halves[half] = Some((command, offset, bytes));
            } else if halves.iter().all(Option::is_none) {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        let wait = WaitList::default();
        // SAFETY: its queue is idle, and this is the address that the buffer was mapped at.
        if let Err(error) = unsafe {
            self.timeline
                .native()
                .after(&wait)
                .unmap_buffer(&self.buffer, self.address)
        } {
            log::debug!("{error}");
        }
    }
}
