//! Allocating and freeing.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use super::Context;
use crate::arg::UsmKind;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::memory::{Block, HostAccess, Owner};
use crate::schedule::{Command, Commands, Timeline};
use crate::{cl, os};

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
    /// The only commands that can touch it, if those are known as it is dropped.
    users: Option<Commands>,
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

    /// Lets the host read and write memory of [`HostAccess::OnRequest`] until the next command that
    /// uses it.
    ///
    /// On the coarse tier this waits for the commands that use it, and rewrites the host's bytes
    /// if there have been any since the last call. On the other tiers it does nothing.
    pub fn bring_to_host(&self) -> Result<()> {
        self.context.memory().bring_to_host(&self.block)
    }

    /// Lets the host read such memory, whose writers have all ended, while commands read it too.
    /// None may write it before [`Self::hide_from_host`] or [`Self::bring_to_host`].
    pub fn show_to_host(&self) -> Result<()> {
        self.context.memory().show_to_host(&self.block)
    }

    /// Undoes [`Self::show_to_host`], without waiting.
    pub fn hide_from_host(&self) -> Result<()> {
        self.context.memory().hide_from_host(&self.block)
    }

    /// Brings what [`Self::show_to_host`] shows up to date, if a command has written it after all.
    pub(crate) fn show_again_if_changed(&self) -> Result<()> {
        self.context.memory().show_again_if_changed(&self.block)
    }

    /// Starts the next move that [`Self::show_to_host`] would wait for or, if the host `writes`,
    /// [`Self::bring_to_host`].
    pub(crate) fn start_move_to_host(&self, writes: bool) -> Result<Option<Arc<Command>>> {
        self.context
            .memory()
            .start_move_to_host(&self.block, writes)
    }

    /// Gives such memory to the host, and makes it [`HostAccess::Automatic`] for good.
    pub(crate) fn return_at_waits(&self) -> Result<()> {
        self.context.memory().return_at_waits(&self.block)
    }

    /// Frees it, for reuse as soon as `users` have ended. No other command may be able to touch it.
    pub(crate) fn free_after(mut self, users: Commands) {
        self.users = Some(users);
    }
}

impl Drop for Allocation {
    #[inline]
    fn drop(&mut self) {
        if !os::is_forked() {
            if let Err(error) =
                (self.context.memory()).free_after(self.block.start, self.users.take())
            {
                log::warn!("{error}");
            }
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

impl Context {
    /// Allocates memory for the device with this index.
    #[inline]
    pub(crate) fn allocate(&self, device: usize, request: AllocationRequest) -> Result<Allocation> {
        Ok(self.own(self.allocate_block(device, request)?))
    }

    /// As for [`Queue::allocate_in_order`](crate::queue::Queue::allocate_in_order).
    pub(crate) fn allocate_in_order(
        &self,
        timeline: &Timeline,
        device: usize,
        request: AllocationRequest,
    ) -> Result<(Allocation, Commands)> {
        self.check_request(device, request)?;
        let size = (request.bytes, request.alignment);
        let (block, users) =
            match (self.memory()).take_over(timeline, device, size, || self.as_owner()) {
                Some(taken) => taken,
                None => (self.new_block(device, request)?, Commands::new()),
            };
        Ok((self.own(block), users))
    }

    #[inline]
    fn own(&self, block: Block) -> Allocation {
        Allocation {
            context: self.clone(),
            block,
            users: None,
        }
    }

    fn as_owner(&self) -> Owner {
        Arc::clone(&self.0) as Owner
    }

    /// Like [`Self::allocate`], for memory that lives until [`Self::free`].
    #[inline]
    pub(crate) fn allocate_block(&self, index: usize, request: AllocationRequest) -> Result<Block> {
        self.check_request(index, request)?;
        self.new_block(index, request)
    }

    /// `request` must have been checked.
    #[inline(always)]
    fn new_block(&self, index: usize, request: AllocationRequest) -> Result<Block> {
        let (place, size) = ((request.kind, index), (request.bytes, request.alignment));
        let block = (self.memory()).allocate(place, size, request.host_access, || self.as_owner());
        block.map_err(|refusal| self.explain_refusal(index, request, refusal))
    }

    #[inline(always)]
    fn check_request(&self, index: usize, request: AllocationRequest) -> Result<()> {
        let (kind, bytes, alignment) = (request.kind, request.bytes, request.alignment);
        self.check_usable()?;
        self.backend().usm()?;
        if bytes == 0 {
            bail!(InvalidArgument, "cannot allocate 0 bytes of {kind} memory");
        }
        if alignment != 0 && !alignment.is_power_of_two() {
            bail!(
                InvalidArgument,
                "an alignment must be a power of two, not {alignment}"
            );
        }
        let limit = self.devices()[index].info().max_mem_alloc_size;
        if self.memory().padded_size(bytes, alignment) as u64 > limit.min(isize::MAX as u64) {
            let attempt = self.describe_attempt(index, request);
            bail!(
                OutOfMemory,
                "{attempt}: its limit for one allocation is {limit} bytes"
            );
        }
        Ok(())
    }

    #[cold]
    fn describe_attempt(&self, index: usize, request: AllocationRequest) -> String {
        let (bytes, kind, alignment) = (request.bytes, request.kind, request.alignment);
        let is_padded = self.memory().padded_size(0, alignment) > self.memory().padded_size(0, 0);
        let aligned = is_padded.then(|| format!(" aligned to {alignment}"));
        let (aligned, device) = (aligned.unwrap_or_default(), &self.devices()[index]);
        format!("cannot allocate {bytes} bytes of {kind} memory{aligned} on {device}")
    }

    #[cold]
    fn explain_refusal(&self, index: usize, request: AllocationRequest, refusal: Error) -> Error {
        // Most drivers give no reason for refusing memory.
        if let Some(loss) = self.scheduler().probe_for_loss(&refusal) {
            return loss;
        }
        let (attempt, used) = (
            self.describe_attempt(index, request),
            self.memory().stats().used,
        );
        let total = self.devices()[index].info().global_mem_size;
        let doing = format!("{attempt}, with {used} of its {total} bytes in use here");
        refusal.during(ErrorKind::OutOfMemory, doing)
    }

    /// Frees memory from [`Queue::allocate_raw`](crate::queue::Queue::allocate_raw) without blocking. It is not reused until the
    /// commands now in flight have ended. Any other address is an error, and frees nothing.
    ///
    /// # Safety
    ///
    /// `pointer` must not belong to an [`Allocation`], and neither the host nor a later command
    /// may use the memory.
    #[inline]
    pub unsafe fn free(&self, pointer: *mut c_void) -> Result<()> {
        self.memory().free(pointer.addr())
    }
}
