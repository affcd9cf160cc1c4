//! Tracked memory, which orders its own commands.
//!
//! It remembers the commands that read and write each of its bytes, and puts a new one behind those
//! that it conflicts with, on any queue of its context. Give it to a launch as
//! `DPCTL_TRACKED_MEMORY`, or to `DPCTLQueue_CopyStrided`, `DPCTLQueue_FillStrided` and
//! `DPCTLQueue_SubmitTask`.

use std::ops::Range;
use std::ptr::null_mut;

use dpctl_core::UsmKind;
use dpctl_core::tracked::{Access, Initially, TrackedMemory, Use};

use crate::boundary::{Failure, Result, guard, guard_or};
use crate::enums::DPCTLSyclUSMType::{self, *};
use crate::ffi::{Unchecked, give};
use crate::types::*;
use crate::vector::give_vector;

/// Some bytes of tracked memory.
#[repr(C)]
pub(crate) struct DPCTLTrackedRangeTy {
    /// The memory.
    memory: DPCTLTrackedMemoryRef,
    /// Where the bytes start in it.
    offset: usize,
    /// How many there are.
    bytes: usize,
}

/// Some bytes of tracked memory.
pub(crate) type DPCTLTrackedRange = DPCTLTrackedRangeTy;

impl DPCTLTrackedRangeTy {
    /// Fails unless the memory has those bytes.
    #[inline]
    pub(crate) fn resolve(&self) -> Result<(&TrackedMemory, Range<usize>)> {
        let memory = self.memory.get()?;
        Ok((memory, memory.range(self.offset, self.bytes)?))
    }

    /// Its use by a command that reads it, and may be one that `writes` it too.
    pub(crate) fn as_use(&self, writes: bool) -> Result<Use<'_>> {
        let (memory, bytes) = self.resolve()?;
        let access = if writes { Access::Modify } else { Access::Read };
        Ok(Use::new(memory, bytes, access))
    }
}

const KINDS: [(DPCTLSyclUSMType, UsmKind); 3] = [
    (DPCTL_USM_DEVICE, UsmKind::Device),
    (DPCTL_USM_SHARED, UsmKind::Shared),
    (DPCTL_USM_HOST, UsmKind::Host),
];

/// Allocates `bytes` bytes, which may be 0, in the queue's context and for its device. What they hold
/// is unspecified. `alignment` is a power of two, or 0 for the default.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrackedMemory_Create(
    queue: DPCTLSyclQueueRef,
    kind: Unchecked<DPCTLSyclUSMType>,
    bytes: usize,
    alignment: usize,
) -> DPCTLTrackedMemoryRef {
    guard(|| {
        let queue = queue.get()?;
        let Some(kind) = kind.lookup(&KINDS) else {
            return kind.refuse("a kind of memory that can be allocated");
        };
        give(TrackedMemory::new(
            queue,
            kind,
            (bytes, alignment),
            Initially::Unspecified,
        )?)
    })
}

/// Another handle to the same memory.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrackedMemory_Copy(memory: DPCTLTrackedMemoryRef) -> DPCTLTrackedMemoryRef {
    guard(|| memory.copy())
}

/// Deletes the handle, and never blocks. After the last one, the memory is reused as soon as its own
/// commands have ended. If it has been lent, it waits for all that is in flight in its context.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrackedMemory_Delete(memory: DPCTLTrackedMemoryRef) {
    guard(|| memory.delete())
}

/// Waits for the memory's commands, and gives its address, which is valid until the last handle is
/// deleted. From then on it also serves as ordinary USM of its kind, and whatever reaches it by that
/// address is the caller's to order. This fails, once, if a command that wrote it did.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrackedMemory_Lend(memory: DPCTLTrackedMemoryRef) -> *mut std::ffi::c_void {
    guard_or(null_mut(), || Ok(memory.get()?.lend()?))
}

/// The commands that the host has to wait for before it reads the memory or, if `writes`, writes it.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrackedMemory_GetPendingEvents(
    memory: DPCTLTrackedMemoryRef,
    writes: bool,
) -> DPCTLEventVectorRef {
    guard(|| give_vector(memory.get()?.pending_events(writes)?))
}

/// Records a command of `queue` that reaches `range` by its address, so that later commands wait for
/// it too.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrackedMemory_AddUser(
    range: Option<&DPCTLTrackedRange>,
    queue: DPCTLSyclQueueRef,
    event: DPCTLSyclEventRef,
    writes: bool,
) -> bool {
    guard(|| {
        let used = range.ok_or(Failure::Null("range"))?.as_use(writes)?;
        used.record(queue.get()?, event.get()?)?;
        Ok(true)
    })
}

/// Lets commands read `range` again after a write to it has failed. Until this is called, or until the
/// bytes are overwritten, those commands fail too. `reader` is the read that told the caller of the
/// failure, and a write that was submitted after it keeps its own. NULL clears every failure so far.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrackedMemory_ClearFailure(
    range: Option<&DPCTLTrackedRange>,
    reader: DPCTLSyclEventRef,
) {
    guard(|| {
        let (memory, bytes) = range.ok_or(Failure::Null("range"))?.resolve()?;
        match reader.optional() {
            Some(reader) => memory.clear_failure_behind(&bytes, reader),
            None => memory.clear_failure(&bytes),
        }
        Ok(())
    })
}
