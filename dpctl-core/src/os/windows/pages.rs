//! Addresses with no memory behind them.

use std::{io, ptr};

use windows_sys::Win32::System::Memory::{
    MEM_RELEASE, MEM_RESERVE, PAGE_NOACCESS, VirtualAlloc, VirtualFree,
};

/// A range of addresses that nothing else in the process will be given, and that faults when it is
/// touched. It starts at a page boundary, and takes up no memory.
pub(crate) struct ReservedAddresses {
    start: usize,
}

impl ReservedAddresses {
    pub(crate) fn new(bytes: usize) -> io::Result<Self> {
        // SAFETY: the system chooses the addresses, so no existing memory changes.
        match unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE, PAGE_NOACCESS) }
            .expose_provenance()
        {
            0 => Err(io::Error::last_os_error()),
            start => Ok(Self { start }),
        }
    }

    pub(crate) fn start(&self) -> usize {
        self.start
    }
}

impl Drop for ReservedAddresses {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` reserved, and nothing can have been stored in it.
        unsafe { VirtualFree(ptr::with_exposed_provenance_mut(self.start), 0, MEM_RELEASE) };
    }
}
