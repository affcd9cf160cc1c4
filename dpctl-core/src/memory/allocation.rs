//! Allocating and freeing.

use std::ffi::c_void;
use std::fmt;

use super::UsmKind;
use super::pool::{Block, Class, DRIVER_ALIGNMENT};
use crate::error::{ErrorKind, Result, bail};
use crate::{Context, Queue, cl};

/// When shared and host memory returns to the host on the coarse tier. On the other tiers the
/// host can always reach it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostAccess {
    /// From the start, and whenever the user can tell that its last command has ended.
    #[default]
    Automatic,
    /// Only in [`Allocation::bring_to_host`].
    OnRequest,
}

/// What to allocate.
#[derive(Clone, Copy, Debug)]
pub struct AllocationRequest {
    /// Who may touch the memory.
    pub kind: UsmKind,
    /// Its size, which may not be zero.
    pub bytes: usize,
    /// A power of two, or zero. Every allocation is aligned to at least 128 bytes.
    pub alignment: usize,
    /// When the host can reach it.
    pub host_access: HostAccess,
}

impl AllocationRequest {
    /// A request with the default alignment and host access.
    pub fn new(kind: UsmKind, bytes: usize) -> Self {
        Self {
            kind,
            bytes,
            alignment: 0,
            host_access: HostAccess::Automatic,
        }
    }
}

/// Uninitialised memory of a context. Dropping it frees it without blocking: the memory is not
/// reused until the commands then in flight have ended.
pub struct Allocation {
    context: Context,
    block: Block,
}

impl Allocation {
    /// The first byte. The host may not dereference it for device memory.
    #[inline]
    pub fn as_ptr(&self) -> *mut c_void {
        cl::pointer(self.block.start)
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.block.len
    }

    /// Who may touch it.
    pub fn kind(&self) -> UsmKind {
        self.block.kind
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Lets the host read and write shared or host memory until the next command that uses it.
    ///
    /// On the coarse tier this waits for the commands that use it, and rewrites the host's bytes
    /// if there have been any since the last call. On the other tiers it does nothing.
    pub fn bring_to_host(&self) -> Result<()> {
        cl::check_not_forked()?;
        self.context.residency().map_or(Ok(()), |residency| {
            residency.bring_to_host(self.block.address)
        })
    }

    /// Lets the host read shared or host memory whose writers have all ended. Unlike
    /// [`Self::bring_to_host`], it does not wait for commands that are still reading it.
    pub fn show_to_host(&self) -> Result<()> {
        cl::check_not_forked()?;
        let residency = self.context.residency();
        residency.map_or(Ok(()), |residency| {
            residency.show_to_host(self.block.address)
        })
    }
}

impl Drop for Allocation {
    #[inline]
    fn drop(&mut self) {
        if !cl::is_forked()
            && let Err(error) = self.context.free_block(self.block.start)
        {
            log::warn!("{error}");
        }
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Allocation({} bytes of {} memory at {:p})",
            self.size(),
            self.kind(),
            self.as_ptr()
        )
    }
}

impl Queue {
    /// Allocates memory for this queue's device. It belongs to the context, not to the queue.
    #[inline]
    pub fn allocate(&self, request: AllocationRequest) -> Result<Allocation> {
        let block = self.allocate_block(request)?;
        Ok(Allocation {
            context: self.context().clone(),
            block,
        })
    }

    /// Like [`Self::allocate`], for memory that lives, and keeps its context alive, until
    /// [`Context::free`].
    #[inline]
    pub fn allocate_raw(&self, request: AllocationRequest) -> Result<*mut c_void> {
        self.allocate_block(request)
            .map(|block| cl::pointer(block.start))
    }

    #[inline]
    fn allocate_block(&self, request: AllocationRequest) -> Result<Block> {
        let AllocationRequest {
            kind,
            bytes,
            alignment,
            host_access,
        } = request;
        let (context, device) = (self.context(), self.device());
        cl::check_not_forked()?;
        context.backend().usm()?;
        if bytes == 0 {
            bail!(InvalidArgument, "cannot allocate 0 bytes of {kind} memory");
        }
        if alignment != 0 && !alignment.is_power_of_two() {
            bail!(
                InvalidArgument,
                "an alignment must be a power of two, not {alignment}"
            );
        }
        let alignment = alignment.max(DRIVER_ALIGNMENT);
        let padded = bytes.saturating_add(alignment - DRIVER_ALIGNMENT);
        let limit = device.info().max_mem_alloc_size.min(isize::MAX as u64);
        let attempt = || {
            let aligned = if padded > bytes {
                format!(" aligned to {alignment}")
            } else {
                String::new()
            };
            format!("cannot allocate {bytes} bytes of {kind} memory{aligned} on {device}")
        };
        if padded as u64 > limit {
            bail!(
                OutOfMemory,
                "{}: its limit for one allocation is {limit} bytes",
                attempt()
            );
        }

        // Host memory belongs to no device in particular.
        let owner = if kind == UsmKind::Host {
            0
        } else {
            self.device_index()
        };
        let block = context.take_block(Class::of(kind, owner, padded), bytes, padded, alignment);
        let block = block.map_err(|error| {
            let (used, total) = (
                context.heap().lock().pool.used,
                device.info().global_mem_size,
            );
            let doing = format!(
                "{}, with {used} of its {total} bytes in use here",
                attempt()
            );
            error.during(ErrorKind::OutOfMemory, doing)
        })?;
        if let Some(residency) = context.residency().filter(|_| kind != UsmKind::Device)
            && let Err(error) = residency.admit(&block, host_access)
        {
            context.free_block(block.start)?;
            return Err(error.during(ErrorKind::OutOfMemory, attempt()));
        }
        Ok(block)
    }
}

impl Context {
    /// Frees memory from [`Queue::allocate_raw`] without blocking. It is not reused until the
    /// commands now in flight have ended. Any other address is an error, and frees nothing.
    ///
    /// # Safety
    ///
    /// `pointer` must not belong to an [`Allocation`], and neither the host nor a later command
    /// may use the memory.
    #[inline]
    pub unsafe fn free(&self, pointer: *mut c_void) -> Result<()> {
        self.free_block(pointer.addr())
    }
}
