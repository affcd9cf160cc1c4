//! Ranges of addresses, with or without memory behind them.

use std::{io, ptr};

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

/// Without this flag, Windows may hand out addresses below 4 GiB.
const MEM_TOP_DOWN: u32 = 0x0010_0000;

/// A range of addresses that nothing else in the process will be given. It starts at a page boundary,
/// and lies far above the values of a kernel's usual integer arguments, which the heap may not.
pub(crate) struct Pages {
    start: usize,
}

impl Pages {
    /// Pages that take up no memory, and fault when they are touched.
    pub(crate) fn reserved(bytes: usize) -> io::Result<Self> {
        Self::new(bytes, 0, PAGE_NOACCESS)
    }

    /// Pages that can be read and written.
    pub(crate) fn zeroed(bytes: usize) -> io::Result<Self> {
        Self::new(bytes, MEM_COMMIT, PAGE_READWRITE)
    }

    fn new(bytes: usize, flags: u32, access: u32) -> io::Result<Self> {
        let flags = flags | MEM_RESERVE | MEM_TOP_DOWN;
        // SAFETY: the system chooses the addresses, so no existing memory changes.
        match unsafe { VirtualAlloc(ptr::null(), bytes, flags, access) }.expose_provenance() {
            0 => Err(io::Error::last_os_error()),
            start => Ok(Self { start }),
        }
    }

    pub(crate) fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` made, and we have given out no reference to it.
        unsafe { VirtualFree(ptr::with_exposed_provenance_mut(self.start), 0, MEM_RELEASE) };
    }
}
