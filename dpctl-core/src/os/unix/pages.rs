//! Addresses with no memory behind them.

use std::{io, ptr};

/// A range of addresses that nothing else in the process will be given, and that faults when it is
/// touched. It starts at a page boundary, and takes up no memory.
pub(crate) struct ReservedAddresses {
    start: usize,
    bytes: usize,
}

impl ReservedAddresses {
    pub(crate) fn new(bytes: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the system chooses the addresses, so no existing memory changes.
        match unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self {
                start: start.expose_provenance(),
                bytes,
            }),
        }
    }

    pub(crate) fn start(&self) -> usize {
        self.start
    }
}

impl Drop for ReservedAddresses {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing can have been stored in it.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.start), self.bytes) };
    }
}
