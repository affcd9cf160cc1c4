//! Ranges of addresses, with or without memory behind them.

use std::{io, ptr};

/// A range of addresses that nothing else in the process will be given. It starts at a page boundary,
/// and lies far above the values of a kernel's usual integer arguments, which the heap may not.
pub(crate) struct Pages {
    start: usize,
    bytes: usize,
}

impl Pages {
    /// Pages that take up no memory, and fault when they are touched.
    pub(crate) fn reserved(bytes: usize) -> io::Result<Self> {
        Self::new(bytes, libc::MAP_NORESERVE, libc::PROT_NONE)
    }

    /// Pages that can be read and written.
    pub(crate) fn zeroed(bytes: usize) -> io::Result<Self> {
        Self::new(bytes, 0, libc::PROT_READ | libc::PROT_WRITE)
    }

    fn new(bytes: usize, flags: libc::c_int, access: libc::c_int) -> io::Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the system chooses the addresses, so no existing memory changes.
        match unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) } {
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

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` made, and we have given out no reference to it.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.start), self.bytes) };
    }
}
