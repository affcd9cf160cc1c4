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
