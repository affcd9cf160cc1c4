//! Reads the answers of the `clGet*Info` family.
//!
//! Each reader takes the query as a closure over the three trailing parameters that the whole
//! family shares: the buffer's size, the buffer, and where to store the size needed.

use std::ffi::c_void;
use std::ptr;

use bytemuck::Pod;

use crate::error::{Result, bail};

/// No honest answer, a program's binary included, comes near this.
const MAX_ANSWER_BYTES: usize = 1 << 30;

/// An answer of a fixed size. Read a handle as a `usize`.
#[inline]
pub(super) fn value<T: Pod>(
    query: impl FnOnce(usize, *mut c_void, *mut usize) -> Result<()>,
) -> Result<T> {
    let mut value = T::zeroed();
    query(size_of::<T>(), (&raw mut value).cast(), ptr::null_mut())?;
    Ok(value)
}

/// An answer of any length.
pub(super) fn list<T: Pod>(
    query: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>,
) -> Result<Vec<T>> {
    let mut bytes = 0;
    query(0, ptr::null_mut(), &mut bytes)?;
    if bytes > MAX_ANSWER_BYTES {
        bail!(
            Driver,
            "the driver claims that an answer takes {bytes} bytes"
        );
    }
    let mut items = vec![T::zeroed(); bytes.div_ceil(size_of::<T>())];
    if bytes > 0 {
        query(bytes, items.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(items)
}

/// A textual answer, without NULs or padding, and decoded lossily.
pub(super) fn string(
    query: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>,
) -> Result<String> {
    let mut bytes = list::<u8>(query)?;
    bytes.retain(|&byte| byte != 0);
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// The handles from a call that takes a buffer's length, the buffer, and where to store the count.
pub(super) fn ids(
    query: impl Fn(u32, *mut *mut c_void, *mut u32) -> Result<()>,
) -> Result<Vec<*mut c_void>> {
    const MAX_IDS: u32 = 1 << 16;

    let mut count = 0;
    query(0, ptr::null_mut(), &mut count)?;
    if count > MAX_IDS {
        bail!(Driver, "the driver claims to have {count} objects to list");
    }
    let mut ids = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        query(count, ids.as_mut_ptr(), ptr::null_mut())?;
    }
    ids.retain(|id| !id.is_null());
    Ok(ids)
}
