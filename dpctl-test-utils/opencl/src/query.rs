//! The two-call protocol of the `clGet*Info` functions.
//!
//! Each function takes a closure over the last three parameters: size, value and size returned.

use std::ptr::null_mut;

use crate::{CL_INVALID_VALUE, CL_SUCCESS, c_void, cl_int};

/// A type for which every bit pattern is a value.
///
/// # Safety
///
/// Implement it for nothing else.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: integers and raw pointers have no invalid bit patterns.
        unsafe impl Plain for $type {}
    )*};
}
plain!(u8, i32, u32, i64, u64, isize, usize, *mut c_void);

/// Turns a status into a `Result`.
pub fn check(status: cl_int) -> Result<(), cl_int> {
    if status == CL_SUCCESS {
        Ok(())
    } else {
        Err(status)
    }
}

/// Reads an array.
pub fn list<T: Plain>(
    get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int,
) -> Result<Vec<T>, cl_int> {
    let mut size = 0;
    check(get(0, null_mut(), &mut size))?;
    // SAFETY: zero bytes are a `T`, as it is `Plain`.
    let mut values = vec![unsafe { std::mem::zeroed::<T>() }; size.div_ceil(size_of::<T>())];
    if size > 0 {
        check(get(size, values.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(values)
}

/// Reads one value.
pub fn value<T: Plain>(
    get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int,
) -> Result<T, cl_int> {
    match list(get)?[..] {
        [value] => Ok(value),
        _ => Err(CL_INVALID_VALUE),
    }
}

/// Reads a string, up to its first NUL.
pub fn string(get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<String, cl_int> {
    let bytes = list::<u8>(get)?;
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(String::from_utf8_lossy(text).into_owned())
}

/// Reads the handles that a function like `clGetDeviceIDs` lists: the closure takes the capacity,
/// the array and the count returned.
pub fn handles(
    get: impl Fn(u32, *mut *mut c_void, *mut u32) -> cl_int,
) -> Result<Vec<*mut c_void>, cl_int> {
    let mut count = 0;
    check(get(0, null_mut(), &mut count))?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        check(get(count, handles.as_mut_ptr(), null_mut()))?;
    }
    Ok(handles)
}

/// Reads a descriptor: `info!(value, library.clGetDeviceInfo(device, CL_DEVICE_TYPE))`.
///
/// The first word is [`value`], [`list`] or [`string`]. The expansion calls an unsafe function.
#[macro_export]
macro_rules! info {
    ($shape:ident $(::<$type:ty>)?, $library:ident.$function:ident($($argument:expr),*)) => {
        $crate::query::$shape $(::<$type>)? (|size, value, size_ret| {
            $library.$function($($argument,)* size, value, size_ret)
        })
    };
}
