//! Frees the strings and arrays that other functions return.

use crate::ffi::{OwnedInts, OwnedSizes, OwnedText};

/// Frees a string.
#[unsafe(no_mangle)]
extern "C" fn DPCTLCString_Delete(text: OwnedText) {
    text.delete();
}

/// Frees an array of sizes.
#[unsafe(no_mangle)]
extern "C" fn DPCTLSize_t_Array_Delete(array: OwnedSizes) {
    array.delete();
}

/// Frees a list of enum values.
#[unsafe(no_mangle)]
extern "C" fn DPCTLInt_Array_Delete(array: OwnedInts) {
    array.delete();
}
