//! The seam between the memory tiers: the same few operations over Intel's USM extension, over
//! SVM and over plain buffers. Everything above it names memory by its [`Location`].

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::AtomicU8;

use opencl_sys::*;

use super::api::entry_point;
use super::{Buffers, Context, Device, Enqueue, Event, Kernel, Platform, call, create};
use crate::arg::UsmKind;
use crate::error::{Result, bail};

/// The entry points of `cl_intel_unified_shared_memory`, which differ by platform.
#[allow(non_snake_case)]
pub(crate) struct IntelUsm {
    clHostMemAllocINTEL: clHostMemAllocINTEL_t,
    clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t,
    clSharedMemAllocINTEL: clSharedMemAllocINTEL_t,
    clMemFreeINTEL: clMemFreeINTEL_t,
    clSetKernelArgMemPointerINTEL: clSetKernelArgMemPointerINTEL_t,
    clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t,
    clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t,
    clEnqueueMemAdviseINTEL: clEnqueueMemAdviseINTEL_t,
    clEnqueueMigrateMemINTEL: clEnqueueMigrateMemINTEL_t,
}

impl IntelUsm {
    /// The platform's devices must have the extension.
    pub(crate) fn load(platform: Platform) -> Result<Self> {
        /// # Safety
        ///
        /// `F` must be the type of the function called `name`.
        unsafe fn find<F>(platform: Platform, name: &CStr) -> Result<Option<F>> {
            // SAFETY: the caller's promise.
            match unsafe { platform.extension(name) }? {
                None => bail!(
                    Driver,
                    "the driver offers Intel's USM extension but has no {name:?}"
                ),
                function => Ok(function),
            }
        }

        // SAFETY: each field has the type that the extension gives the name beside it.
        unsafe {
            Ok(Self {
                clHostMemAllocINTEL: find(platform, c"clHostMemAllocINTEL")?,
                clDeviceMemAllocINTEL: find(platform, c"clDeviceMemAllocINTEL")?,
                clSharedMemAllocINTEL: find(platform, c"clSharedMemAllocINTEL")?,
                clMemFreeINTEL: find(platform, c"clMemFreeINTEL")?,
                clSetKernelArgMemPointerINTEL: find(platform, c"clSetKernelArgMemPointerINTEL")?,
                clEnqueueMemFillINTEL: find(platform, c"clEnqueueMemFillINTEL")?,
                clEnqueueMemcpyINTEL: find(platform, c"clEnqueueMemcpyINTEL")?,
                clEnqueueMemAdviseINTEL: find(platform, c"clEnqueueMemAdviseINTEL")?,
                clEnqueueMigrateMemINTEL: find(platform, c"clEnqueueMigrateMemINTEL")?,
            })
        }
    }
}

/// How a context's memory is allocated, copied and passed to kernels.
pub(crate) enum Usm {
    Intel(IntelUsm),
    /// `host_flags` are added to allocations that the host may touch.
    Svm {
        host_flags: cl_svm_mem_flags,
    },
    Buffers(Buffers),
}

/// Where some bytes are. Addresses are plain integers, since the host may be unable to use them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// At `offset` in the driver's allocation that starts at the address `region`.
    Region { region: usize, offset: usize },
    /// At this address, in memory that is not the context's own.
    Elsewhere(usize),
}

impl Location {
    #[inline]
    pub(crate) fn address(self) -> usize {
        match self {
            Self::Region { region, offset } => region + offset,
            Self::Elsewhere(address) => address,
        }
    }

    #[inline]
    pub(crate) fn as_ptr(self) -> *mut c_void {
        pointer(self.address())
    }

    /// How far it is into its region. Zero for memory that is not the context's own.
    #[inline]
    pub(crate) fn offset(self) -> usize {
        match self {
            Self::Region { offset, .. } => offset,
            Self::Elsewhere(_) => 0,
        }
    }

    /// The location [`Self::offset`] bytes back.
    pub(crate) fn region_start(self) -> Self {
        match self {
            Self::Region { region, .. } => Self::Region { region, offset: 0 },
            elsewhere => elsewhere,
        }
    }

    /// The location `bytes` further on.
    #[inline]
    pub(crate) fn skip(self, bytes: usize) -> Self {
        match self {
            Self::Region { region, offset } => Self::Region {
                region,
                offset: offset + bytes,
            },
            Self::Elsewhere(address) => Self::Elsewhere(address + bytes),
        }
    }
}

/// What the host may do with a mapped range of memory that has two copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mapping {
    /// The device's bytes come to the host, and return with the unmap.
    ReadWrite = (CL_MAP_READ | CL_MAP_WRITE) as isize,
    /// The device's bytes come to the host, and nothing returns.
    Read = CL_MAP_READ as isize,
    /// Nothing comes to the host, whose bytes go to the device with the unmap.
    Overwrite = CL_MAP_WRITE_INVALIDATE_REGION as isize,
}

/// The pointer to an address that came from the driver or the user.
#[inline]
pub(crate) fn pointer(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

impl Usm {
    /// Allocates with the driver's own alignment, since few drivers honour a larger one.
    pub(crate) fn allocate(
        &self,
        context: &Context,
        device: &Device,
        kind: UsmKind,
        bytes: usize,
    ) -> Result<usize> {
        let (owner, context, device, none) = (context, context.raw(), device.raw(), ptr::null());
        // SAFETY: the handles are live, and the property lists may be null.
        let memory = unsafe {
            match (self, kind) {
                (Self::Buffers(buffers), _) => pointer(buffers.allocate(owner, kind, bytes)?),
                (Self::Intel(usm), UsmKind::Device) => {
                    create!(usm.clDeviceMemAllocINTEL(context, device, none, bytes, 0))?
                }
                (Self::Intel(usm), UsmKind::Shared) => {
                    create!(usm.clSharedMemAllocINTEL(context, device, none, bytes, 0))?
                }
                (Self::Intel(usm), UsmKind::Host) => {
                    create!(usm.clHostMemAllocINTEL(context, none, bytes, 0))?
                }
                (Self::Svm { host_flags }, _) => {
                    let flags = if kind == UsmKind::Device {
                        0
                    } else {
                        *host_flags
                    };
                    entry_point!(clSVMAlloc)?(context, CL_MEM_READ_WRITE | flags, bytes, 0)
                }
            }
        };
        if memory.is_null() {
            bail!(OutOfMemory, "the driver has no memory to give");
        }
        Ok(memory.expose_provenance())
    }

    /// # Safety
    ///
    /// `address` came from [`Self::allocate`] with `context`, and nothing will use it again.
    pub(crate) unsafe fn free(&self, context: &Context, address: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Intel(usm) => call!(usm.clMemFreeINTEL(context.raw(), pointer(address))),
                Self::Svm { .. } => {
                    entry_point!(clSVMFree).map(|free| free(context.raw(), pointer(address)))
                }
                Self::Buffers(buffers) => {
                    buffers.free(address);
                    Ok(())
                }
            }
        }
    }

    /// On the buffer tier, one side at least must be the context's own memory.
    ///
    /// # Safety
    ///
    /// Both ranges must be valid and disjoint until the command ends, and `bytes` not zero.
    pub(crate) unsafe fn copy(
        &self,
        next: Enqueue,
        to: Location,
        from: Location,
        bytes: usize,
    ) -> Result<Event> {
        let (dst, src) = (to.as_ptr(), from.as_ptr());
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Intel(usm) => next.call(|q, n, wait, out| {
                    call!(usm.clEnqueueMemcpyINTEL(q, CL_FALSE, dst, src, bytes, n, wait, out))
                }),
                Self::Svm { .. } => next.call(|q, n, wait, out| {
                    call!(clEnqueueSVMMemcpy(
                        q, CL_FALSE, dst, src, bytes, n, wait, out
                    ))
                }),
                Self::Buffers(buffers) => buffers.copy(next, to, from, bytes),
            }
        }
    }

    /// The pattern's length must be a power of two that divides `to` and `bytes`.
    ///
    /// # Safety
    ///
    /// The range must be the driver's memory until the command ends, and `bytes` not zero.
    pub(crate) unsafe fn fill(
        &self,
        next: Enqueue,
        to: Location,
        pattern: &[u8],
        bytes: usize,
    ) -> Result<Event> {
        let (dst, value, width) = (to.as_ptr(), pattern.as_ptr().cast(), pattern.len());
        // SAFETY: the caller's promise. The driver copies the pattern during the call.
        unsafe {
            match self {
                Self::Intel(usm) => next.call(|q, n, wait, out| {
                    call!(usm.clEnqueueMemFillINTEL(q, dst, value, width, bytes, n, wait, out))
                }),
                Self::Svm { .. } => next.call(|q, n, wait, out| {
                    call!(clEnqueueSVMMemFill(
                        q, dst, value, width, bytes, n, wait, out
                    ))
                }),
                Self::Buffers(buffers) => buffers.fill(next, to, pattern, bytes),
            }
        }
    }

    /// Moves a range to the queue's device. SVM needs OpenCL 2.1 for this.
    ///
    /// # Safety
    ///
    /// The range must be the driver's memory until the command ends.
    pub(crate) unsafe fn migrate(
        &self,
        next: Enqueue,
        start: Location,
        bytes: usize,
    ) -> Result<Event> {
        let mut start = start.as_ptr().cast_const();
        // SAFETY: the caller's promise.
        next.call(|q, n, wait, out| unsafe {
            match self {
                Self::Intel(usm) => {
                    call!(usm.clEnqueueMigrateMemINTEL(q, start, bytes, 0, n, wait, out))
                }
                Self::Svm { .. } => {
                    call!(clEnqueueSVMMigrateMem(
                        q,
                        1,
                        &raw mut start,
                        &bytes,
                        0,
                        n,
                        wait,
                        out
                    ))
                }
                Self::Buffers(_) => bail!(Unsupported, "a buffer moves when a command needs it"),
            }
        })
    }

    /// # Safety
    ///
    /// The range must be the driver's memory until the command ends.
    pub(crate) unsafe fn advise(
        &self,
        next: Enqueue,
        start: Location,
        bytes: usize,
        advice: u32,
    ) -> Result<Event> {
        let Self::Intel(usm) = self else {
            bail!(Unsupported, "only Intel's USM takes advice");
        };
        // SAFETY: the caller's promise.
        next.call(|q, n, wait, out| unsafe {
            call!(usm.clEnqueueMemAdviseINTEL(q, start.as_ptr(), bytes, advice, n, wait, out))
        })
    }

    /// On the buffer tier, `memory` must be the start of a region.
    ///
    /// # Safety
    ///
    /// No other thread may be setting the kernel's arguments or enqueueing it.
    #[inline]
    pub(crate) unsafe fn set_argument(
        &self,
        kernel: &Kernel,
        index: u32,
        memory: Location,
    ) -> Result<()> {
        // SAFETY: the caller's promise. The driver only records the address.
        unsafe {
            match self {
                Self::Intel(usm) => {
                    call!(usm.clSetKernelArgMemPointerINTEL(kernel.raw(), index, memory.as_ptr()))
                }
                Self::Svm { .. } => kernel.set_svm(index, memory.address()),
                Self::Buffers(buffers) => buffers.with_buffer(memory, |buffer, _, _| {
                    kernel.set_value(index, &buffer.raw().addr().to_ne_bytes())
                }),
            }
        }
    }

    /// Copies a byte that nobody reads: a command that has no effect, and is not a marker.
    pub(crate) fn empty_copy(&self, next: Enqueue) -> Result<Event> {
        static SCRATCH: [AtomicU8; 2] = [const { AtomicU8::new(0) }; 2];
        if let Self::Buffers(buffers) = self {
            return buffers.empty_copy(next);
        }
        let [from, to] = SCRATCH.each_ref().map(|byte| byte.as_ptr().cast());
        // SAFETY: both bytes are static and writable, and only the driver touches them.
        next.call(|q, n, wait, out| unsafe {
            call!(clEnqueueSVMMemcpy(q, CL_FALSE, to, from, 1, n, wait, out))
        })
    }

    /// # Safety
    ///
    /// The range must have two copies until the command ends. The command overwrites the host's.
    pub(crate) unsafe fn map(
        &self,
        next: Enqueue,
        start: Location,
        bytes: usize,
        mapping: Mapping,
    ) -> Result<Event> {
        if let Self::Buffers(buffers) = self {
            // SAFETY: the caller's promise.
            return unsafe { buffers.map(next, start, bytes, mapping) };
        }
        let flags = mapping as cl_map_flags;
        // SAFETY: the caller's promise.
        next.call(|q, n, wait, out| unsafe {
            call!(clEnqueueSVMMap(
                q,
                CL_FALSE,
                flags,
                start.as_ptr(),
                bytes,
                n,
                wait,
                out
            ))
        })
    }

    /// # Safety
    ///
    /// The range must be mapped with `mapping` when the command runs, and stay allocated.
    pub(crate) unsafe fn unmap(
        &self,
        next: Enqueue,
        start: Location,
        bytes: usize,
        mapping: Mapping,
    ) -> Result<Event> {
        if let Self::Buffers(buffers) = self {
            // SAFETY: the caller's promise.
            return unsafe { buffers.unmap(next, start, bytes, mapping) };
        }
        // SAFETY: the caller's promise.
        next.call(|q, n, wait, out| unsafe {
            call!(clEnqueueSVMUnmap(q, start.as_ptr(), n, wait, out))
        })
    }
}
