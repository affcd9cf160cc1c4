//! `cl_intel_unified_shared_memory` with the least capabilities: no concurrent access, and none from
//! another device.
//!
//! Device memory is the discrete mode's SVM, never mapped. Shared and host memory are the real driver's
//! fine-grained SVM, so a pointer to device memory that is stored there is not translated.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use dpctl_test_opencl::*;
use parking_lot::RwLock;

use super::kernels::{self, Argument};
use super::place_of;
use crate::config::CONFIG;
use crate::function::Function;
use crate::layer::{Below, LOADER, Layer};
use crate::misreport::root_of;
use crate::quirks::Quirk;
use crate::reply::{Reply, array, refuse};
use crate::{entry, fatal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Allocation {
    /// Tells it from a later allocation at the same address.
    id: u64,
    pub(super) start: usize,
    pub(super) size: usize,
    pub(super) is_host_visible: bool,
    /// The root device that alone can reach it.
    owner: Option<usize>,
}

static ALLOCATIONS: RwLock<BTreeMap<usize, Allocation>> = RwLock::new(BTreeMap::new());

pub(super) fn find(address: usize) -> Option<Allocation> {
    let allocations = ALLOCATIONS.read();
    let (_, &allocation) = allocations.range(..=address).next_back()?;
    (address - allocation.start < allocation.size).then_some(allocation)
}

pub(crate) fn is_usm(pointer: *const c_void) -> bool {
    find(pointer as usize).is_some()
}

/// Ends the process if `pointer` lies in memory of another device than a live `queue`'s.
pub(super) unsafe fn check_reach(queue: cl_command_queue, pointer: *const c_void) {
    let Some(owner) = find(pointer as usize).and_then(|allocation| allocation.owner) else {
        return;
    };
    // SAFETY: the queue is alive, and keeps its device alive.
    if unsafe { place_of(queue).is_ok_and(|(_, device)| root_of(device) as usize != owner) } {
        fatal(format_args!("USM at {pointer:p} belongs to another device"));
    }
}

pub(crate) struct Usm(pub(crate) Below);

impl Usm {
    /// The handles must be alive, but `device` may be null, and `errcode_ret` null or writable.
    unsafe fn allocate(
        &self,
        context: cl_context,
        device: cl_device_id,
        is_host_visible: bool,
        (size, alignment): (usize, cl_uint),
        errcode_ret: *mut cl_int,
    ) -> *mut c_void {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        // SAFETY: the caller's arguments.
        unsafe {
            let pointer = match is_host_visible {
                true => {
                    let flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
                    LOADER.clSVMAlloc(context, flags, size, alignment)
                }
                false => (self.0).clSVMAlloc(context, CL_MEM_READ_WRITE, size, alignment),
            };
            if pointer.is_null() {
                return refuse(CL_OUT_OF_RESOURCES, errcode_ret);
            }
            let allocation = Allocation {
                id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
                start: pointer as usize,
                size,
                is_host_visible,
                owner: (!device.is_null()).then(|| root_of(device) as usize),
            };
            ALLOCATIONS.write().insert(allocation.start, allocation);
            if !errcode_ret.is_null() {
                errcode_ret.write(CL_SUCCESS);
            }
            pointer
        }
    }
}

impl Layer for Usm {
    fn below(&self) -> Below {
        self.0
    }

    unsafe fn clGetDeviceInfo(
        &self,
        device: cl_device_id,
        name: cl_device_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        let below = self.0;
        // SAFETY: the caller's arguments.
        unsafe {
            let reply = Reply::new(size, value, size_ret);
            match name {
                CL_DEVICE_EXTENSIONS => match info!(string, below.clGetDeviceInfo(device, name)) {
                    Ok(others) => reply.text(&(others + " cl_intel_unified_shared_memory")),
                    Err(status) => status,
                },
                CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                | CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
                | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
                    reply.send(&[CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL])
                }
                CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
                | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => reply.send(&[0u64]),
                _ => below.clGetDeviceInfo(device, name, size, value, size_ret),
            }
        }
    }

    unsafe fn clGetExtensionFunctionAddressForPlatform(
        &self,
        platform: cl_platform_id,
        name: *const c_char,
    ) -> *mut c_void {
        use Function::*;

        const PROVIDED: [Function; 9] = [
            clHostMemAllocINTEL,
            clDeviceMemAllocINTEL,
            clSharedMemAllocINTEL,
            clMemFreeINTEL,
            clSetKernelArgMemPointerINTEL,
            clEnqueueMemFillINTEL,
            clEnqueueMemcpyINTEL,
            clEnqueueMemAdviseINTEL,
            clEnqueueMigrateMemINTEL,
        ];
        // SAFETY: the caller's arguments.
        unsafe {
            let is_wanted = |&own: &&CStr| !name.is_null() && own == CStr::from_ptr(name);
            let provided = PROVIDED.map(Function::name).into_iter().find(is_wanted);
            provided.and_then(entry::address).unwrap_or_else(|| {
                (self.0).clGetExtensionFunctionAddressForPlatform(platform, name)
            })
        }
    }

    unsafe fn clHostMemAllocINTEL(
        &self,
        context: cl_context,
        _: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
        errcode_ret: *mut cl_int,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe { self.allocate(context, null_mut(), true, (size, alignment), errcode_ret) }
    }

    unsafe fn clDeviceMemAllocINTEL(
        &self,
        context: cl_context,
        device: cl_device_id,
        _: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
        errcode_ret: *mut cl_int,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe { self.allocate(context, device, false, (size, alignment), errcode_ret) }
    }

    unsafe fn clSharedMemAllocINTEL(
        &self,
        context: cl_context,
        device: cl_device_id,
        _: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
        errcode_ret: *mut cl_int,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe { self.allocate(context, device, true, (size, alignment), errcode_ret) }
    }

    unsafe fn clMemFreeINTEL(&self, context: cl_context, pointer: *mut c_void) -> cl_int {
        let Some(allocation) = ALLOCATIONS.write().remove(&(pointer as usize)) else {
            return CL_INVALID_VALUE;
        };
        // SAFETY: the caller is done with it, and it goes back to where it came from.
        unsafe {
            match allocation.is_host_visible {
                true => LOADER.clSVMFree(context, pointer),
                false => self.0.clSVMFree(context, pointer),
            }
        }
        CL_SUCCESS
    }

    unsafe fn clEnqueueMemcpyINTEL(
        &self,
        queue: cl_command_queue,
        blocking: cl_bool,
        target: *mut c_void,
        source: *const c_void,
        size: usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            check_reach(queue, target);
            check_reach(queue, source);
            self.0.clEnqueueSVMMemcpy(
                queue, blocking, target, source, size, num_waits, waits, event_ret,
            )
        }
    }

    unsafe fn clEnqueueMemFillINTEL(
        &self,
        queue: cl_command_queue,
        target: *mut c_void,
        pattern: *const c_void,
        width: usize,
        size: usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            check_reach(queue, target);
            self.0.clEnqueueSVMMemFill(
                queue, target, pattern, width, size, num_waits, waits, event_ret,
            )
        }
    }

    unsafe fn clEnqueueMemAdviseINTEL(
        &self,
        queue: cl_command_queue,
        pointer: *const c_void,
        size: usize,
        _: cl_mem_advice_intel,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            self.clEnqueueMigrateMemINTEL(queue, pointer, size, 0, num_waits, waits, event_ret)
        }
    }

    unsafe fn clEnqueueMigrateMemINTEL(
        &self,
        queue: cl_command_queue,
        pointer: *const c_void,
        _: usize,
        _: cl_mem_migration_flags,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            check_reach(queue, pointer);
            (self.0).clEnqueueMarkerWithWaitList(queue, num_waits, waits, event_ret)
        }
    }

    unsafe fn clCreateBuffer(
        &self,
        context: cl_context,
        flags: cl_mem_flags,
        size: usize,
        host_ptr: *mut c_void,
        errcode_ret: *mut cl_int,
    ) -> cl_mem {
        let is_apart = CONFIG.has(Quirk::BuffersDoNotAliasUsm) && is_usm(host_ptr);
        let (flags, host_ptr) = match is_apart && flags & CL_MEM_USE_HOST_PTR != 0 {
            true => (flags & !CL_MEM_USE_HOST_PTR, null_mut()),
            false => (flags, host_ptr),
        };
        // SAFETY: the caller's arguments, or a buffer that needs no memory of the caller's.
        unsafe { (self.0).clCreateBuffer(context, flags, size, host_ptr, errcode_ret) }
    }

    unsafe fn clCreateKernel(
        &self,
        program: cl_program,
        name: *const c_char,
        errcode_ret: *mut cl_int,
    ) -> cl_kernel {
        // SAFETY: the caller's arguments.
        let kernel = unsafe { self.0.clCreateKernel(program, name, errcode_ret) };
        kernels::forget(kernel);
        kernel
    }

    unsafe fn clSetKernelArg(
        &self,
        kernel: cl_kernel,
        index: cl_uint,
        size: usize,
        value: *const c_void,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            let bytes = array(value.cast::<u8>(), size).to_vec();
            kernels::set_argument(kernel, index, Argument::Value(bytes));
            self.0.clSetKernelArg(kernel, index, size, value)
        }
    }

    unsafe fn clSetKernelArgMemPointerINTEL(
        &self,
        kernel: cl_kernel,
        index: cl_uint,
        pointer: *const c_void,
    ) -> cl_int {
        kernels::set_argument(kernel, index, Argument::Pointer(pointer as usize));
        // SAFETY: the caller's arguments.
        unsafe { self.0.clSetKernelArgSVMPointer(kernel, index, pointer) }
    }

    unsafe fn clSetKernelExecInfo(
        &self,
        kernel: cl_kernel,
        name: cl_kernel_exec_info,
        size: usize,
        value: *const c_void,
    ) -> cl_int {
        match name {
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
            | CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
            | CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => CL_SUCCESS,
            CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                // SAFETY: the caller passes a list of pointers.
                let addresses = unsafe { array(value.cast(), size / size_of::<usize>()) };
                let listed: Option<Vec<_>> = addresses.iter().copied().map(find).collect();
                let Some(listed) = listed.filter(|listed| !listed.is_empty()) else {
                    return CL_INVALID_VALUE;
                };
                kernels::set_listed(kernel, listed);
                CL_SUCCESS
            }
            // SAFETY: the caller's arguments.
            _ => unsafe { self.0.clSetKernelExecInfo(kernel, name, size, value) },
        }
    }

    unsafe fn clEnqueueNDRangeKernel(
        &self,
        queue: cl_command_queue,
        kernel: cl_kernel,
        dims: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            kernels::check_launch(kernel, queue);
            self.0.clEnqueueNDRangeKernel(
                queue, kernel, dims, offset, global, local, num_waits, waits, event_ret,
            )
        }
    }
}
