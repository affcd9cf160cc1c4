//! The current queue: the top of the calling thread's stack if there is one, else the queue of the
//! pair that the thread activated through `dpctl_opencl_interop.h`, else the global queue. The
//! global queue starts as an in-order queue on the default device.

use dpctl_core::manager;

use crate::boundary::guard;
use crate::ffi::give;
use crate::types::*;

/// The calling thread's current queue.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueueMgr_GetCurrentQueue() -> DPCTLSyclQueueRef {
    guard(|| give(manager::current_queue()?))
}

/// Whether the calling thread's current queue is the global one.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueueMgr_GlobalQueueIsCurrent() -> bool {
    guard(|| Ok(manager::current_queue()? == manager::global_queue()?))
}

/// Whether `queue` is the calling thread's current queue.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueueMgr_IsCurrentQueue(queue: DPCTLSyclQueueRef) -> bool {
    guard(|| Ok(*queue.get()? == manager::current_queue()?))
}

/// Replaces the global queue, for every thread.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueueMgr_SetGlobalQueue(queue: DPCTLSyclQueueRef) {
    guard(|| Ok(manager::set_global_queue(queue.get()?)?))
}

/// Makes `queue` the calling thread's current queue until it is popped.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueueMgr_PushQueue(queue: DPCTLSyclQueueRef) {
    guard(|| Ok(manager::push_queue(queue.get()?)?))
}

/// Undoes the calling thread's last push. It fails if the stack is empty.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueueMgr_PopQueue() {
    guard(|| Ok(manager::pop_queue().map(drop)?))
}

/// The number of queues on the calling thread's stack. This cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueueMgr_GetQueueStackSize() -> usize {
    guard(|| Ok(manager::stack_size()))
}
