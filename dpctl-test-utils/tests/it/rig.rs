//! Short forms of the raw calls that the test driver's tests make.

use std::ptr::{null, null_mut};

use dpctl_test_utils::cl::*;

pub(crate) const BOTH: cl_map_flags = CL_MAP_READ | CL_MAP_WRITE;

pub(crate) const SOURCE: &str = "
kernel void increment(global int *x) { x[get_global_id(0)] += 1; }

typedef struct { int step; ulong target; } Request;
kernel void chase(Request request, global ulong *table) {
    *(global int *)request.target += request.step;
    *(global int *)table[0] += 100;
    table[1] = request.target + 4;
    table[2] = request.target % 4096;
}";

#[track_caller]
pub(crate) fn ok(status: cl_int) {
    assert_eq!(status, CL_SUCCESS);
}

/// A queue, whose commands here return no events. Every pointer given to it must be valid for the
/// bytes named, and every handle alive.
pub(crate) struct Rig(pub(crate) Foreign);

impl Rig {
    pub(crate) fn new() -> Self {
        Self(Foreign::new())
    }

    pub(crate) fn alloc<T>(&self, count: usize) -> *mut T {
        // SAFETY: the context is alive.
        unsafe {
            api().clSVMAlloc(
                self.0.context(),
                CL_MEM_READ_WRITE,
                count * size_of::<T>(),
                0,
            )
        }
        .cast()
    }

    pub(crate) unsafe fn free<T>(&self, pointer: *mut T) {
        self.0.finish();
        // SAFETY: see the type.
        unsafe { api().clSVMFree(self.0.context(), pointer.cast()) }
    }

    pub(crate) unsafe fn map<T>(&self, flags: cl_map_flags, start: *mut T, count: usize) -> cl_int {
        let size = count * size_of::<T>();
        // SAFETY: see the type.
        unsafe {
            api().clEnqueueSVMMap(
                self.0.queue(),
                CL_TRUE,
                flags,
                start.cast(),
                size,
                0,
                null(),
                null_mut(),
            )
        }
    }

    pub(crate) unsafe fn unmap<T>(&self, start: *mut T) -> cl_int {
        // SAFETY: see the type.
        unsafe { api().clEnqueueSVMUnmap(self.0.queue(), start.cast(), 0, null(), null_mut()) }
    }

    pub(crate) unsafe fn copy<T>(&self, target: *mut T, source: *const T, count: usize) -> cl_int {
        let (queue, size) = (self.0.queue(), count * size_of::<T>());
        // SAFETY: see the type.
        unsafe {
            api().clEnqueueSVMMemcpy(
                queue,
                CL_TRUE,
                target.cast(),
                source.cast(),
                size,
                0,
                null(),
                null_mut(),
            )
        }
    }

    pub(crate) unsafe fn fill<T>(&self, start: *mut T, value: T, count: usize) -> cl_int {
        let (pattern, width) = ((&raw const value).cast(), size_of::<T>());
        // SAFETY: see the type.
        unsafe {
            api().clEnqueueSVMMemFill(
                self.0.queue(),
                start.cast(),
                pattern,
                width,
                count * width,
                0,
                null(),
                null_mut(),
            )
        }
    }

    /// The device's copy.
    pub(crate) unsafe fn download<T: Copy + Default, const N: usize>(
        &self,
        start: *mut T,
    ) -> [T; N] {
        let mut values = [T::default(); N];
        // SAFETY: see the type.
        ok(unsafe { self.copy(values.as_mut_ptr(), start, N) });
        values
    }

    /// Runs a kernel and waits for it.
    pub(crate) unsafe fn run(&self, kernel: cl_kernel, items: usize) {
        // SAFETY: see the type.
        ok(unsafe { api().clReleaseEvent(self.0.launch(kernel, items, &[])) });
        self.0.finish();
    }

    /// The caller releases the event.
    pub(crate) unsafe fn marker(&self, after: &[cl_event]) -> cl_event {
        let ((count, waits), mut event) = (wait_list(after), null_mut());
        // SAFETY: see the type.
        ok(unsafe { api().clEnqueueMarkerWithWaitList(self.0.queue(), count, waits, &mut event) });
        event
    }
}

pub(crate) unsafe fn status_of(event: cl_event) -> cl_int {
    let api = api();
    // SAFETY: the caller passes a live event.
    unsafe {
        info!(
            value,
            api.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)
        )
    }
    .expect("no status")
}
