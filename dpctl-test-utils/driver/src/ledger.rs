//! Allocations and their budget, and the references that a function's name does not tell.

use std::collections::{BTreeSet, HashMap};
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::LazyLock;

use dpctl_test_opencl::*;
use parking_lot::Mutex;

use crate::config::CONFIG;
use crate::counters::Counter;
use crate::entry;
use crate::layer::{Below, Layer};
use crate::reply::array;

struct Memory {
    sizes: HashMap<usize, u64>,
    /// Live allocations, and those that the driver is still making.
    reserved: u64,
    budget: u64,
}

static MEMORY: LazyLock<Mutex<Memory>> = LazyLock::new(|| {
    let budget = CONFIG.budget.unwrap_or(u64::MAX);
    Mutex::new(Memory {
        sizes: HashMap::new(),
        reserved: 0,
        budget,
    })
});

/// Every sub-device so far. Retaining or releasing a root device does nothing, so it is not counted.
static SUB_DEVICES: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

pub(crate) fn set_budget(bytes: u64) {
    MEMORY.lock().budget = bytes;
}

/// Makes an allocation if the budget allows. `errcode_ret` must be null or writable.
unsafe fn allocate(
    size: usize,
    errcode_ret: *mut cl_int,
    forward: impl FnOnce() -> *mut c_void,
) -> *mut c_void {
    let size = size as u64;
    let mut memory = MEMORY.lock();
    let Some(total) = memory
        .reserved
        .checked_add(size)
        .filter(|&total| total <= memory.budget)
    else {
        if !errcode_ret.is_null() {
            // SAFETY: the caller vouches for the pointer.
            unsafe { errcode_ret.write(CL_OUT_OF_RESOURCES) };
        }
        return null_mut();
    };
    memory.reserved = total;
    drop(memory);

    let pointer = forward();
    let mut memory = MEMORY.lock();
    if pointer.is_null() {
        memory.reserved -= size;
    } else {
        memory.record(pointer as usize, size);
    }
    pointer
}

/// Forgets allocations before they are freed, when another thread may get their addresses, and
/// takes them back if the driver refuses.
fn free(pointers: &[*const c_void], forward: impl FnOnce() -> cl_int) -> cl_int {
    let forget = |&pointer| Some((pointer as usize, MEMORY.lock().forget(pointer as usize)?));
    let forgotten: Vec<_> = pointers.iter().filter_map(forget).collect();
    let status = forward();
    if status != CL_SUCCESS {
        let mut memory = MEMORY.lock();
        for (address, size) in forgotten {
            memory.reserved += size;
            memory.record(address, size);
        }
    }
    status
}

impl Memory {
    fn record(&mut self, address: usize, size: u64) {
        self.sizes.insert(address, size);
        Counter::Allocations.add(1);
        Counter::AllocatedBytes.add(size as i64);
    }

    fn forget(&mut self, address: usize) -> Option<u64> {
        let size = self.sizes.remove(&address)?;
        self.reserved -= size;
        Counter::Allocations.add(-1);
        Counter::AllocatedBytes.add(-(size as i64));
        Some(size)
    }
}

/// Calls a function that fills `out` with new objects, and returns its status and the objects.
unsafe fn created<'a>(
    out: *mut *mut c_void,
    count_ret: *mut cl_uint,
    forward: impl FnOnce(*mut cl_uint) -> cl_int,
) -> (cl_int, &'a [*mut c_void]) {
    let mut own_count = 0;
    let count = if count_ret.is_null() && !out.is_null() {
        &raw mut own_count
    } else {
        count_ret
    };
    match forward(count) {
        // SAFETY: the driver has written the count and that many handles.
        CL_SUCCESS if !out.is_null() => (CL_SUCCESS, unsafe { array(out, *count as usize) }),
        status => (status, &[]),
    }
}

fn count_device(device: cl_device_id, change: i64, status: cl_int) -> cl_int {
    if status == CL_SUCCESS && SUB_DEVICES.lock().contains(&(device as usize)) {
        Counter::SubDevices.add(change);
    }
    status
}

pub(crate) struct Ledger(pub(crate) Below);

impl Layer for Ledger {
    fn below(&self) -> Below {
        self.0
    }

    unsafe fn clGetExtensionFunctionAddressForPlatform(
        &self,
        platform: cl_platform_id,
        name: *const c_char,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments. A name that the driver knows is a C string.
        unsafe {
            let real = self
                .0
                .clGetExtensionFunctionAddressForPlatform(platform, name);
            if real.is_null() {
                real
            } else {
                entry::address(CStr::from_ptr(name)).unwrap_or(real)
            }
        }
    }

    unsafe fn clCreateSubDevices(
        &self,
        device: cl_device_id,
        properties: *const cl_device_partition_property,
        capacity: cl_uint,
        out: *mut cl_device_id,
        count_ret: *mut cl_uint,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        let (status, devices) = unsafe {
            created(out, count_ret, |count| {
                self.0
                    .clCreateSubDevices(device, properties, capacity, out, count)
            })
        };
        SUB_DEVICES
            .lock()
            .extend(devices.iter().map(|&device| device as usize));
        Counter::SubDevices.add(devices.len() as i64);
        status
    }

    unsafe fn clRetainDevice(&self, device: cl_device_id) -> cl_int {
        // SAFETY: the caller's argument.
        count_device(device, 1, unsafe { self.0.clRetainDevice(device) })
    }

    unsafe fn clReleaseDevice(&self, device: cl_device_id) -> cl_int {
        // SAFETY: the caller's argument.
        count_device(device, -1, unsafe { self.0.clReleaseDevice(device) })
    }

    unsafe fn clCreateKernelsInProgram(
        &self,
        program: cl_program,
        capacity: cl_uint,
        out: *mut cl_kernel,
        count_ret: *mut cl_uint,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        let (status, kernels) = unsafe {
            created(out, count_ret, |count| {
                self.0
                    .clCreateKernelsInProgram(program, capacity, out, count)
            })
        };
        Counter::Kernels.add(kernels.len() as i64);
        status
    }

    /// A plain buffer, as the buffer tier makes, counts as an allocation until it is destroyed.
    unsafe fn clCreateBuffer(
        &self,
        context: cl_context,
        flags: cl_mem_flags,
        size: usize,
        host_ptr: *mut c_void,
        errcode_ret: *mut cl_int,
    ) -> cl_mem {
        unsafe extern "C" fn destroyed(_: cl_mem, key: *mut c_void) {
            MEMORY.lock().forget(key as usize);
        }
        // SAFETY: the caller's arguments, and the callback only compares what it is given.
        unsafe {
            let create = || (self.0).clCreateBuffer(context, flags, size, host_ptr, errcode_ret);
            if flags != CL_MEM_READ_WRITE {
                return create();
            }
            let buffer = allocate(size, errcode_ret, create);
            if !buffer.is_null() {
                (self.0).clSetMemObjectDestructorCallback(buffer, Some(destroyed), buffer);
            }
            buffer
        }
    }

    unsafe fn clSVMAlloc(
        &self,
        context: cl_context,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe {
            allocate(size, null_mut(), || {
                self.0.clSVMAlloc(context, flags, size, alignment)
            })
        }
    }

    unsafe fn clHostMemAllocINTEL(
        &self,
        context: cl_context,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
        errcode_ret: *mut cl_int,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe {
            allocate(size, errcode_ret, || {
                self.0
                    .clHostMemAllocINTEL(context, properties, size, alignment, errcode_ret)
            })
        }
    }

    unsafe fn clDeviceMemAllocINTEL(
        &self,
        context: cl_context,
        device: cl_device_id,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
        errcode_ret: *mut cl_int,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe {
            allocate(size, errcode_ret, || {
                self.0.clDeviceMemAllocINTEL(
                    context,
                    device,
                    properties,
                    size,
                    alignment,
                    errcode_ret,
                )
            })
        }
    }

    unsafe fn clSharedMemAllocINTEL(
        &self,
        context: cl_context,
        device: cl_device_id,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
        errcode_ret: *mut cl_int,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe {
            allocate(size, errcode_ret, || {
                self.0.clSharedMemAllocINTEL(
                    context,
                    device,
                    properties,
                    size,
                    alignment,
                    errcode_ret,
                )
            })
        }
    }

    unsafe fn clSVMFree(&self, context: cl_context, pointer: *mut c_void) {
        MEMORY.lock().forget(pointer as usize);
        // SAFETY: the caller's arguments.
        unsafe { self.0.clSVMFree(context, pointer) }
    }

    unsafe fn clMemFreeINTEL(&self, context: cl_context, pointer: *mut c_void) -> cl_int {
        // SAFETY: the caller's arguments.
        free(&[pointer], || unsafe {
            self.0.clMemFreeINTEL(context, pointer)
        })
    }

    unsafe fn clMemBlockingFreeINTEL(&self, context: cl_context, pointer: *mut c_void) -> cl_int {
        // SAFETY: the caller's arguments.
        free(&[pointer], || unsafe {
            self.0.clMemBlockingFreeINTEL(context, pointer)
        })
    }

    unsafe fn clEnqueueSVMFree(
        &self,
        queue: cl_command_queue,
        count: cl_uint,
        pointers: *const *const c_void,
        callback: SvmFree,
        user_data: *mut c_void,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            // A callback frees through `clSVMFree`, and is counted there.
            let freed = if callback.is_none() {
                array(pointers, count as usize)
            } else {
                &[]
            };
            free(freed, || {
                self.0.clEnqueueSVMFree(
                    queue, count, pointers, callback, user_data, num_waits, waits, event_ret,
                )
            })
        }
    }
}
