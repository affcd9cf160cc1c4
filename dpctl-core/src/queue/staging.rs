//! Large copies between ordinary host memory and a discrete device, through pinned buffers.
//!
//! The bus is ten times faster than one thread's `memcpy`, so several threads each keep a *lane*
//! busy: while the device moves one half of the lane's buffer, the thread moves the other.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Queue, Timeline};
use crate::cl::{self, WaitList};
use crate::error::Result;
use crate::event::{Command, Dependencies};
use crate::host::team::{self, Pieces};
use crate::memory::{Operand, UsmKind};

const CHUNK_BYTES: usize = 2 << 20;
/// Below this, the threads cost more than they save.
const MIN_STAGED_BYTES: usize = 8 << 20;

/// A context's idle lanes.
#[derive(Default)]
pub(crate) struct Staging(Mutex<Vec<Lane>>);

impl Staging {
    pub(crate) fn trim(&self) {
        let lanes = std::mem::take(&mut *self.0.lock());
        drop(lanes);
    }

    fn take(&self, queue: &Queue) -> Result<Lane> {
        let mut lanes = self.0.lock();
        if let Some(index) = lanes
            .iter()
            .position(|lane| lane.device == queue.device_index())
        {
            return Ok(lanes.swap_remove(index));
        }
        drop(lanes);
        Lane::new(queue)
    }

    fn give_back(&self, lane: Lane) {
        let mut lanes = self.0.lock();
        if lanes.len() < team::MAX_SIZE {
            lanes.push(lane);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    ToDevice,
    ToHost,
}

/// A copy whose chunks the lanes claim one by one.
struct Transfer {
    direction: Direction,
    device: usize,
    host: usize,
    chunks: Pieces,
}

struct Lane {
    buffer: cl::Mem,
    /// Where the buffer's two chunks are mapped.
    address: usize,
    timeline: Arc<Timeline>,
    device: usize,
}

impl Lane {
    fn new(queue: &Queue) -> Result<Self> {
        let (backend, device) = (queue.context().backend(), queue.device_index());
        let timeline = Timeline::create(backend, &backend.devices[device], true, false, None)?;
        let buffer = cl::Mem::pinned(&backend.handle, 2 * CHUNK_BYTES)?;
        let address = timeline
            .native()
            .after(&WaitList::default())
            .map_buffer(&buffer, 2 * CHUNK_BYTES)?;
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
        self.timeline.wait_until(self.timeline.end());
        result.and(self.timeline.failures().take())
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn pump(&self, transfer: &Transfer) -> Result<()> {
        let usm = self.timeline.backend().usm()?;
        let on_host = |to: usize, from: usize, bytes| {
            // SAFETY: one side is a chunk that this lane has claimed, and the other a half of
            // its buffer that no command is using.
            unsafe { cl::pointer(to).copy_from_nonoverlapping(cl::pointer(from), bytes) }
        };
        let on_device = |to, from, bytes| {
            // SAFETY: as above, and `run` waits for the command.
            self.timeline
                .lock()
                .record(Dependencies::default(), |slot| unsafe {
                    usm.copy(slot, to, from, bytes)
                })
        };
        let mut halves: [Option<(Arc<Command>, usize, usize)>; 2] = [None, None];
        for half in (0..2).cycle() {
            let pinned = self.address + half * CHUNK_BYTES;
            if let Some((command, offset, bytes)) = halves[half].take() {
                command.wait();
                command.result()?;
                if transfer.direction == Direction::ToHost {
                    on_host(transfer.host + offset, pinned, bytes);
                }
            }
            if let Some((offset, bytes)) = transfer.chunks.claim() {
                let command = if transfer.direction == Direction::ToDevice {
                    on_host(pinned, transfer.host + offset, bytes);
                    on_device(transfer.device + offset, pinned, bytes)?
                } else {
                    on_device(pinned, transfer.device + offset, bytes)?
                };
                halves[half] = Some((command, offset, bytes));
            } else if halves.iter().all(Option::is_none) {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let wait = WaitList::default();
        // SAFETY: the lane is idle, and this is the address that its buffer was mapped at.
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

impl Queue {
    /// The work of a staged copy, if staging would be faster than the driver's own copy.
    ///
    /// # Safety
    ///
    /// While the work runs, both ranges must be valid and disjoint, and nothing else may touch
    /// the destination or write the source.
    #[inline]
    pub(super) unsafe fn staged_copy(
        &self,
        operands: &[Operand; 2],
        to: usize,
        from: usize,
        bytes: usize,
    ) -> Option<impl FnOnce() -> Result<()> + Send + use<>> {
        let backend = self.context().backend();
        // In a shared context, memory that we do not know may be other code's SVM.
        if bytes < MIN_STAGED_BYTES || !backend.quirks.slow_pageable_copies || backend.is_shared() {
            return None;
        }
        let (direction, device, host) = match operands {
            [Operand::Usm(block), Operand::Ordinary] if block.kind == UsmKind::Device => {
                (Direction::ToDevice, to, from)
            }
            [Operand::Ordinary, Operand::Usm(block)] if block.kind == UsmKind::Device => {
                (Direction::ToHost, from, to)
            }
            _ => return None,
        };
        let transfer = Transfer {
            direction,
            device,
            host,
            chunks: Pieces::new(bytes, CHUNK_BYTES),
        };
        let queue = self.clone();
        Some(move || {
            let staging = queue.context().staging();
            let work = || {
                let lane = staging.take(&queue)?;
                // SAFETY: the promise made to `staged_copy`.
                unsafe { lane.run(&transfer) }.inspect(|()| staging.give_back(lane))
            };
            team::run(team::size_for(bytes), work)
                .map_err(|error| error.during(crate::ErrorKind::CommandFailed, "a copy failed"))
        })
    }
}
