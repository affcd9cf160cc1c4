//! Unified shared memory.
//!
//! Memory belongs to a context, so every queue of that context may use it. The host may use shared
//! and host memory directly, but not device memory. No function here takes a size of 0.

use std::ffi::c_void;
use std::ptr::null_mut;

use dpctl_core::{AllocationRequest, Context, Migration, PointerInfo, UsmKind};

use crate::boundary::{Failure, Result, guard, guard_or, invalid};
use crate::enums::DPCTLMigration::{self, *};
use crate::enums::DPCTLSyclUSMType;
use crate::ffi::{Unchecked, give};
use crate::types::*;

#[inline]
fn allocate(
    queue: &DPCTLSyclQueueRef,
    kind: UsmKind,
    bytes: usize,
    alignment: usize,
) -> Result<DPCTLSyclUSMRef> {
    let request = AllocationRequest {
        alignment,
        ..AllocationRequest::new(kind, bytes)
    };
    Ok(queue.get()?.allocate_raw(request)?)
}

#[inline]
fn non_null(pointer: DPCTLSyclUSMRef) -> Result<DPCTLSyclUSMRef> {
    if pointer.is_null() {
        Err(Failure::Null("pointer"))
    } else {
        Ok(pointer)
    }
}

/// # Safety
///
/// The caller owns the allocation at `pointer`, if there is one, and does not use it again.
#[inline]
unsafe fn free(pointer: DPCTLSyclUSMRef, context: &Context) -> Result<()> {
    if pointer.is_null() {
        log::warn!("freeing NULL does nothing");
        return Ok(());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { context.free(pointer) }?)
}

fn allocation(pointer: DPCTLSyclUSMRef, context: &DPCTLSyclContextRef) -> Result<PointerInfo<'_>> {
    match context.get()?.pointer_info(non_null(pointer)?) {
        Some(info) => Ok(info),
        None => invalid(format!(
            "{pointer:p} is not inside a live allocation of this context"
        )),
    }
}

/// Allocates `bytes` bytes of memory that the host and the device can both use, and that may move
/// between them.
#[unsafe(no_mangle)]
extern "C" fn DPCTLmalloc_shared(bytes: usize, queue: DPCTLSyclQueueRef) -> DPCTLSyclUSMRef {
    guard_or(null_mut(), || allocate(&queue, UsmKind::Shared, bytes, 0))
}

/// Like `DPCTLmalloc_shared`, with an `alignment` in bytes that is a power of two, or 0 for the
/// default.
#[unsafe(no_mangle)]
extern "C" fn DPCTLaligned_alloc_shared(
    alignment: usize,
    bytes: usize,
    queue: DPCTLSyclQueueRef,
) -> DPCTLSyclUSMRef {
    guard_or(null_mut(), || {
        allocate(&queue, UsmKind::Shared, bytes, alignment)
    })
}

/// Allocates `bytes` bytes of host memory that the device can use.
#[unsafe(no_mangle)]
extern "C" fn DPCTLmalloc_host(bytes: usize, queue: DPCTLSyclQueueRef) -> DPCTLSyclUSMRef {
    guard_or(null_mut(), || allocate(&queue, UsmKind::Host, bytes, 0))
}

/// Like `DPCTLmalloc_host`, with an `alignment` in bytes that is a power of two, or 0 for the
/// default.
#[unsafe(no_mangle)]
extern "C" fn DPCTLaligned_alloc_host(
    alignment: usize,
    bytes: usize,
    queue: DPCTLSyclQueueRef,
) -> DPCTLSyclUSMRef {
    guard_or(null_mut(), || {
        allocate(&queue, UsmKind::Host, bytes, alignment)
    })
}

/// Allocates `bytes` bytes of memory on the queue's device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLmalloc_device(bytes: usize, queue: DPCTLSyclQueueRef) -> DPCTLSyclUSMRef {
    guard_or(null_mut(), || allocate(&queue, UsmKind::Device, bytes, 0))
}

/// Like `DPCTLmalloc_device`, with an `alignment` in bytes that is a power of two, or 0 for the
/// default.
#[unsafe(no_mangle)]
extern "C" fn DPCTLaligned_alloc_device(
    alignment: usize,
    bytes: usize,
    queue: DPCTLSyclQueueRef,
) -> DPCTLSyclUSMRef {
    guard_or(null_mut(), || {
        allocate(&queue, UsmKind::Device, bytes, alignment)
    })
}

/// Frees an allocation of the context. It never blocks: memory that a command still uses is
/// released when the command ends. It fails unless `pointer` is an allocation's start or NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLfree_with_context(
    pointer: DPCTLSyclUSMRef,
    context: DPCTLSyclContextRef,
) {
    // SAFETY: the caller gives the allocation up.
    guard(|| unsafe { free(pointer, context.get()?) })
}

/// Like `DPCTLfree_with_context`, in the queue's context.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLfree_with_queue(pointer: DPCTLSyclUSMRef, queue: DPCTLSyclQueueRef) {
    // SAFETY: the caller gives the allocation up.
    guard(|| unsafe { free(pointer, queue.get()?.context()) })
}

/// The kind of the context's allocation that `pointer` is inside, or `DPCTL_USM_UNKNOWN`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_GetPointerType(
    pointer: DPCTLSyclUSMRef,
    context: DPCTLSyclContextRef,
) -> DPCTLSyclUSMType {
    guard(|| {
        Ok(
            match context
                .get()?
                .pointer_info(non_null(pointer)?)
                .map(|info| info.kind)
            {
                Some(UsmKind::Device) => DPCTLSyclUSMType::DPCTL_USM_DEVICE,
                Some(UsmKind::Shared) => DPCTLSyclUSMType::DPCTL_USM_SHARED,
                Some(UsmKind::Host) => DPCTLSyclUSMType::DPCTL_USM_HOST,
                None => DPCTLSyclUSMType::DPCTL_USM_UNKNOWN,
            },
        )
    })
}

/// The device of the allocation that `pointer` is inside. For host memory it is the context's
/// first device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_GetPointerDevice(
    pointer: DPCTLSyclUSMRef,
    context: DPCTLSyclContextRef,
) -> DPCTLSyclDeviceRef {
    guard(|| give(allocation(pointer, &context)?.device.clone()))
}

/// Finds the allocation that `pointer` is inside, and stores its start in `base` and its size in
/// `bytes`. Either may be NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_GetAllocation(
    pointer: DPCTLSyclUSMRef,
    context: DPCTLSyclContextRef,
    base: Option<&mut *mut c_void>,
    bytes: Option<&mut usize>,
) -> bool {
    guard(|| {
        let info = allocation(pointer, &context)?;
        if let Some(base) = base {
            *base = info.base;
        }
        if let Some(bytes) = bytes {
            *bytes = info.len;
        }
        Ok(true)
    })
}

/// Declares whether kernels reach the allocation that `pointer` is inside through a pointer stored
/// in memory. On the "coarse" memory tier they may do so only after this. On the "buffer" tier they
/// never can, and declaring it fails.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_SetIndirectUse(
    pointer: DPCTLSyclUSMRef,
    context: DPCTLSyclContextRef,
    indirect: bool,
) -> bool {
    guard(|| {
        Ok(context
            .get()?
            .set_indirect_use(non_null(pointer)?, indirect)
            .map(|()| true)?)
    })
}

/// Sets when the allocation that `pointer` is inside comes back to the host. Unless this pauses it, the
/// host can then use it just as if it had never been paused. It never waits for a command.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_SetMigration(
    pointer: DPCTLSyclUSMRef,
    context: DPCTLSyclContextRef,
    migration: Unchecked<DPCTLMigration>,
) -> bool {
    guard(|| {
        let Some(migration) = migration.lookup(&[
            (DPCTL_MIGRATE_DEFAULT, Migration::Default),
            (DPCTL_MIGRATE_ON_WAIT, Migration::OnWait),
            (DPCTL_MIGRATE_ON_TOUCH, Migration::OnTouch),
            (DPCTL_MIGRATE_PAUSED, Migration::Paused),
        ]) else {
            return migration.refuse("a migration policy");
        };
        (context.get()?).set_migration(non_null(pointer)?, migration)?;
        Ok(true)
    })
}

/// Sets how many `bytes` of freed memory the context may keep for reuse. 0 turns the pool off.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_SetPoolLimit(context: DPCTLSyclContextRef, bytes: usize) -> bool {
    guard(|| Ok(context.get()?.set_pool_limit(bytes).map(|()| true)?))
}

/// How many bytes of freed memory the context may keep for reuse.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_GetPoolLimit(context: DPCTLSyclContextRef) -> usize {
    guard(|| Ok(context.get()?.pool_stats()?.limit))
}

/// How many bytes of freed memory the context keeps now.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_GetPoolCachedBytes(context: DPCTLSyclContextRef) -> usize {
    guard(|| Ok(context.get()?.pool_stats()?.cached))
}

/// How many bytes of freed memory cannot be reused yet, since commands that may use them are in flight.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_GetPoolDeferredBytes(context: DPCTLSyclContextRef) -> usize {
    guard(|| Ok(context.get()?.pool_stats()?.deferred))
}

/// Gives the freed memory that no command uses back to the driver.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUSM_TrimPool(context: DPCTLSyclContextRef) -> bool {
    guard(|| Ok(context.get()?.trim_pool().map(|()| true)?))
}
