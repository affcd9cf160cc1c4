//! The memory that holds an allocation's host copy.

use std::ptr::null_mut;

/// From this size on, the host's copy is whole pages, and we reach it through a second mapping. So maps
/// and unmaps work while the caller has it protected, as on NVIDIA's driver.
pub(super) const MIN_PAGED_BYTES: usize = 1 << 20;
/// A multiple of the page size on any machine.
pub(super) const PAGE: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(super) struct HostCopy {
    /// The start of the caller's mapping, and of ours.
    pub(super) theirs: usize,
    pub(super) ours: usize,
    size: usize,
}

impl HostCopy {
    /// `size` zeroed bytes.
    pub(super) fn new(size: usize, is_paged: bool) -> Option<Self> {
        if !is_paged {
            // SAFETY: `calloc` has no preconditions.
            let theirs = unsafe { libc::calloc(size, 1) } as usize;
            let ours = theirs;
            return (theirs != 0).then_some(Self { theirs, ours, size });
        }
        // SAFETY: these make a new file and two new mappings of it, and touch nothing else.
        let [theirs, ours] = unsafe {
            let file = libc::memfd_create(c"host-copy".as_ptr(), libc::MFD_CLOEXEC);
            let is_sized = libc::ftruncate(file, size as libc::off_t) == 0;
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let mappings =
                [(); 2].map(|()| libc::mmap(null_mut(), size, access, libc::MAP_SHARED, file, 0));
            libc::close(file);
            (is_sized && !mappings.contains(&libc::MAP_FAILED)).then_some(mappings)?
        }
        .map(|mapping| mapping as usize);
        Some(Self { theirs, ours, size })
    }

    /// Lets the caller touch a live, paged copy, or has that fault.
    pub(super) fn set_accessible(self, is_accessible: bool) {
        let access = match is_accessible {
            true => libc::PROT_READ | libc::PROT_WRITE,
            false => libc::PROT_NONE,
        };
        // SAFETY: this is the caller's mapping, through which we never go.
        unsafe { libc::mprotect(self.theirs as *mut _, self.size, access) };
    }

    /// Nothing may use it any more.
    pub(super) unsafe fn free(self) {
        // SAFETY: it is given back in the way that it was made.
        unsafe {
            if self.theirs == self.ours {
                return libc::free(self.theirs as *mut _);
            }
            libc::munmap(self.theirs as *mut _, self.size);
            libc::munmap(self.ours as *mut _, self.size);
        }
    }
}
