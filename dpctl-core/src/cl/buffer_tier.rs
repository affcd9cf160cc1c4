//! Memory with addresses, on a driver that has only OpenCL 1.2's buffers.
//!
//! Each region is one `cl_mem` and a range of the host's addresses that stands for it. Behind device
//! memory's addresses there is nothing. Behind the others is the host's copy, which a map reads the
//! buffer into and an unmap writes back.

use std::collections::HashMap;
use std::sync::atomic::AtomicU8;
use std::sync::{Arc, OnceLock};

use opencl_sys::*;

use super::{Context, Enqueue, Event, Location, Mapping, Mem, call, pointer};
use crate::arg::UsmKind;
use crate::error::{Result, bail, error};
use crate::os::Pages;
use crate::sync::RwLock;

/// The regions of one context.
pub(crate) struct Buffers {
    /// By the address at which each starts.
    regions: RwLock<HashMap<usize, Arc<Region>>>,
    /// If the driver cannot start a fill this far into a buffer, a sub-buffer starts at a multiple of it.
    max_fill_offset: Option<usize>,
    /// What a command with no effect reads.
    scratch: OnceLock<Mem>,
}

struct Region {
    buffer: Mem,
    bytes: usize,
    /// Nothing here reads or writes them.
    _pages: Pages,
}

impl Buffers {
    pub(crate) fn new(max_fill_offset: Option<usize>) -> Self {
        Self {
            regions: RwLock::default(),
            max_fill_offset,
            scratch: OnceLock::new(),
        }
    }

    pub(super) fn allocate(&self, context: &Context, kind: UsmKind, bytes: usize) -> Result<usize> {
        // The extra byte keeps the address one past the end from being another region's.
        let span = bytes.saturating_add(1);
        let pages = match kind {
            UsmKind::Device => Pages::reserved(span),
            _ => Pages::zeroed(span),
        }
        .map_err(|cause| error!(OutOfMemory, "the host has no room: {cause}"))?;
        let start = pages.start();
        let buffer = Mem::new(context, CL_MEM_READ_WRITE, bytes)?;
        let region = Region {
            buffer,
            bytes,
            _pages: pages,
        };
        self.regions.write().insert(start, Arc::new(region));
        Ok(start)
    }

    /// # Safety
    ///
    /// Nothing may use the region at `address` again.
    pub(super) unsafe fn free(&self, address: usize) {
        // The driver is called once the lock is gone.
        let _region = self.regions.write().remove(&address);
    }

    fn region(&self, start: usize) -> Result<Arc<Region>> {
        let region = self.regions.read().get(&start).cloned();
        region.ok_or_else(|| error!(InvalidPointer, "the memory at {start:#x} has been freed"))
    }

    /// Calls `work` with the buffer that `location` lies in, the offset there, and the bytes from
    /// there to the buffer's end.
    #[inline]
    pub(crate) fn with_buffer<T>(
        &self,
        location: Location,
        work: impl FnOnce(&Mem, usize, usize) -> Result<T>,
    ) -> Result<T> {
        let Location::Region { region, offset } = location else {
            bail!(
                InvalidPointer,
                "a driver without shared virtual memory cannot use the ordinary memory at {:#x}",
                location.address()
            );
        };
        let region = self.region(region)?;
        work(&region.buffer, offset, region.bytes - offset)
    }

    /// # Safety
    ///
    /// As for [`Usm::copy`](super::Usm::copy).
    pub(super) unsafe fn copy(
        &self,
        next: Enqueue,
        to: Location,
        from: Location,
        bytes: usize,
    ) -> Result<Event> {
        // SAFETY: the caller's promise, and the buffers are live.
        next.call(|q, n, wait, out| unsafe {
            match (to, from) {
                (Location::Elsewhere(to), _) => self.with_buffer(from, |from, at, _| {
                    let (to, from) = (pointer(to), from.raw());
                    call!(clEnqueueReadBuffer(
                        q, from, CL_FALSE, at, bytes, to, n, wait, out
                    ))
                }),
                (_, Location::Elsewhere(from)) => self.with_buffer(to, |to, at, _| {
                    let (to, from) = (to.raw(), pointer(from));
                    call!(clEnqueueWriteBuffer(
                        q, to, CL_FALSE, at, bytes, from, n, wait, out
                    ))
                }),
                _ => self.with_buffer(to, |to, to_at, _| {
                    self.with_buffer(from, |from, from_at, _| {
                        let (to, from) = (to.raw(), from.raw());
                        call!(clEnqueueCopyBuffer(
                            q, from, to, from_at, to_at, bytes, n, wait, out
                        ))
                    })
                }),
            }
        })
    }

    pub(super) fn fill(
        &self,
        next: Enqueue,
        to: Location,
        pattern: &[u8],
        bytes: usize,
    ) -> Result<Event> {
        let (value, width) = (pattern.as_ptr().cast(), pattern.len());
        self.with_buffer(to, |to, at, _| {
            let within = self.max_fill_offset.map_or(at, |limit| at % limit);
            let part = (within < at)
                .then(|| to.part(at - within, within + bytes))
                .transpose()?;
            let (to, at) = (part.as_ref().unwrap_or(to), within);
            // SAFETY: the driver checks the range, and copies the pattern during the call.
            next.call(|q, n, wait, out| unsafe {
                call!(clEnqueueFillBuffer(
                    q,
                    to.raw(),
                    value,
                    width,
                    at,
                    bytes,
                    n,
                    wait,
                    out
                ))
            })
        })
    }

    pub(super) fn empty_copy(&self, next: Enqueue) -> Result<Event> {
        static UNREAD: AtomicU8 = AtomicU8::new(0);
        let scratch = match self.scratch.get() {
            Some(scratch) => scratch,
            None => {
                // SAFETY: the queue keeps its context live.
                let context = unsafe { Context::retain(next.queue.context()?) }?;
                let made = Mem::new(&context, CL_MEM_READ_ONLY, 1)?;
                self.scratch.get_or_init(|| made)
            }
        };
        let (to, from) = (UNREAD.as_ptr().cast(), scratch.raw());
        // SAFETY: the byte is static and writable, and only the driver touches it.
        next.call(|q, n, wait, out| unsafe {
            call!(clEnqueueReadBuffer(
                q, from, CL_FALSE, 0, 1, to, n, wait, out
            ))
        })
    }

    /// # Safety
    ///
    /// As for [`Usm::map`](super::Usm::map).
    pub(super) unsafe fn map(
        &self,
        next: Enqueue,
        start: Location,
        bytes: usize,
        mapping: Mapping,
    ) -> Result<Event> {
        let on_host = Location::Elsewhere(start.address());
        match mapping {
            Mapping::Overwrite => self.empty_copy(next),
            // SAFETY: the caller's promise. The two copies are separate memory.
            Mapping::Read | Mapping::ReadWrite => unsafe { self.copy(next, on_host, start, bytes) },
        }
    }

    /// # Safety
    ///
    /// As for [`Usm::unmap`](super::Usm::unmap).
    pub(super) unsafe fn unmap(
        &self,
        next: Enqueue,
        start: Location,
        bytes: usize,
        mapping: Mapping,
    ) -> Result<Event> {
        let on_host = Location::Elsewhere(start.address());
        match mapping {
            Mapping::Read => self.empty_copy(next),
            // SAFETY: the caller's promise. The two copies are separate memory.
            Mapping::ReadWrite | Mapping::Overwrite => unsafe {
                self.copy(next, start, on_host, bytes)
            },
        }
    }
}

impl Drop for Buffers {
    /// A region that was never freed is a lost device's, whose commands may still be writing it.
    fn drop(&mut self) {
        self.regions.write().drain().for_each(std::mem::forget);
    }
}
