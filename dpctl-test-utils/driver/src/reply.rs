//! Answering a query, and reading a caller's arrays.

use std::{ptr, slice};

use dpctl_test_opencl::query::Plain;
use dpctl_test_opencl::*;

/// The last three parameters of a `clGet*Info` function.
pub(crate) struct Reply {
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
}

impl Reply {
    /// `value` must be null or have room for `size` bytes, and `size_ret` null or writable.
    pub(crate) unsafe fn new(size: usize, value: *mut c_void, size_ret: *mut usize) -> Self {
        Self {
            size,
            value,
            size_ret,
        }
    }

    pub(crate) fn send<T: Plain>(self, answer: &[T]) -> cl_int {
        let length = size_of_val(answer);
        if !self.value.is_null() && self.size < length {
            return CL_INVALID_VALUE;
        }
        // SAFETY: `new` was promised writable pointers, and the answer fits.
        unsafe {
            if !self.value.is_null() {
                ptr::copy_nonoverlapping(answer.as_ptr().cast::<u8>(), self.value.cast(), length);
            }
            if !self.size_ret.is_null() {
                self.size_ret.write(length);
            }
        }
        CL_SUCCESS
    }

    pub(crate) fn text(self, answer: &str) -> cl_int {
        self.send(&[answer.as_bytes(), b"\0"].concat())
    }
}

/// Answers a function like `clGetDeviceIDs`. The pointers must be null or as the specification says.
pub(crate) unsafe fn send_handles(
    handles: &[*mut c_void],
    capacity: cl_uint,
    out: *mut *mut c_void,
    count_ret: *mut cl_uint,
) -> cl_int {
    if out.is_null() && count_ret.is_null() || !out.is_null() && capacity == 0 {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the caller vouches for the pointers, and no more than `capacity` are written.
    unsafe {
        if !out.is_null() {
            ptr::copy_nonoverlapping(handles.as_ptr(), out, handles.len().min(capacity as usize));
        }
        if !count_ret.is_null() {
            count_ret.write(handles.len() as cl_uint);
        }
    }
    CL_SUCCESS
}

/// A caller's array, which is empty if the pointer is null.
pub(crate) unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: the caller vouches for an array that is not null.
    unsafe { slice::from_raw_parts(start, length) }
}

pub(crate) fn status(result: Result<(), cl_int>) -> cl_int {
    result.err().unwrap_or(CL_SUCCESS)
}

/// Fails a function that makes an object. `errcode_ret` must be null or writable.
pub(crate) unsafe fn refuse(status: cl_int, errcode_ret: *mut cl_int) -> *mut c_void {
    if !errcode_ret.is_null() {
        // SAFETY: the caller vouches for the pointer.
        unsafe { errcode_ret.write(status) };
    }
    ptr::null_mut()
}
