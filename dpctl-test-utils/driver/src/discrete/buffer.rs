//! Buffers whose storage is SVM.

use std::collections::BTreeMap;
use std::ptr::null_mut;

use dpctl_test_opencl::*;
use parking_lot::Mutex;

use super::memory::MEMORY;
use super::on_device;
use crate::layer::LOADER;

/// The caller's addresses for sub-buffers over SVM, for which Intel's driver reports no storage.
static PARTS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// A buffer that uses SVM as its storage aliases the device copy.
pub(super) fn storage(flags: cl_mem_flags, host_ptr: *mut c_void) -> *mut c_void {
    if flags & CL_MEM_USE_HOST_PTR == 0 {
        host_ptr
    } else {
        on_device(host_ptr)
    }
}

/// The caller's address for the storage of a live buffer, if that is SVM.
pub(super) unsafe fn svm_under(buffer: cl_mem) -> Option<usize> {
    if let Some(&host) = PARTS.lock().get(&(buffer as usize)) {
        return Some(host);
    }
    // SAFETY: the buffer is alive.
    let storage = unsafe { info!(value, LOADER.clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR)) };
    MEMORY.read().host_address(storage.ok()?)
}

/// Notes a live sub-buffer that starts `origin` bytes into `whole`.
pub(super) unsafe fn add_part(part: cl_mem, whole: cl_mem, origin: usize) {
    unsafe extern "C" fn forget(part: cl_mem, _: *mut c_void) {
        PARTS.lock().remove(&(part as usize));
    }
    // SAFETY: both buffers are alive.
    unsafe {
        if let Some(host) = svm_under(whole) {
            if LOADER.clSetMemObjectDestructorCallback(part, Some(forget), null_mut()) == CL_SUCCESS
            {
                PARTS.lock().insert(part as usize, host + origin);
            }
        }
    }
}
