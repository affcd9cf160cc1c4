//! Coarse-grained SVM with separate host and device copies.
//!
//! The real driver's allocation is the device copy. The caller gets the address of a host copy, and
//! every address on its way to the device is translated: pointer arguments, and each aligned word of
//! a by-value argument, a fill pattern or the bytes that a map, unmap or copy moves.
//!
//! That needs a driver whose device memory the host can touch and which runs native kernels, as CPU
//! drivers do. Any other keeps its own two copies, and we only check and count.

mod buffer;
mod host_copy;
mod mapping;
mod memory;
mod transfer;

use std::ops::Range;
use std::ptr::null_mut;

use dpctl_test_opencl::*;

use self::buffer::{add_part, storage, svm_under};
use self::memory::{Direction, MEMORY};
use self::transfer::{Command, copy, operand};
use crate::layer::{Below, LOADER, Layer};
use crate::reply::{Reply, array, status};

/// The caller's addresses of the allocation that `pointer` lies in, or ends.
pub(crate) fn allocation_at(pointer: *const c_void) -> Option<Range<usize>> {
    let allocation = MEMORY.read().find(pointer as usize)?;
    Some(allocation.host..allocation.host + allocation.size)
}

fn on_device(pointer: *const c_void) -> *mut c_void {
    MEMORY
        .read()
        .translate(pointer as usize, Direction::ToDevice) as *mut c_void
}

/// Calls `forward` with a translated copy of a caller's value, or with null.
unsafe fn with_device_value<R>(
    value: *const c_void,
    size: usize,
    forward: impl FnOnce(*const c_void) -> R,
) -> R {
    if value.is_null() || size < size_of::<usize>() {
        return forward(value);
    }
    // SAFETY: the caller passes `size` bytes.
    let translated = MEMORY
        .read()
        .for_device(unsafe { array(value.cast(), size) });
    forward(translated.as_ptr().cast())
}

unsafe fn runs_on_the_host(context: cl_context) -> Result<bool, cl_int> {
    // SAFETY: the caller passes a live context, which keeps its devices alive.
    unsafe {
        let devices = info!(list, LOADER.clGetContextInfo(context, CL_CONTEXT_DEVICES))?;
        Ok(devices.into_iter().all(|device| {
            info!(
                value::<cl_bitfield>,
                LOADER.clGetDeviceInfo(device, CL_DEVICE_EXECUTION_CAPABILITIES)
            )
            .is_ok_and(|can| can & CL_EXEC_NATIVE_KERNEL != 0)
        }))
    }
}

/// Frees both copies of the allocation at `pointer`, if it is one. Nothing may use it any more.
unsafe fn free(pointer: *const c_void) {
    if let Some(allocation) = memory::remove(pointer as usize) {
        mapping::forget(&allocation);
        // SAFETY: the real driver made this allocation in this context.
        unsafe { LOADER.clSVMFree(allocation.context as _, allocation.real as _) };
    }
}

/// What `clEnqueueSVMFree` was asked to do.
struct PendingFree {
    pointers: Vec<*const c_void>,
    callback: SvmFree,
    user_data: *mut c_void,
}

unsafe extern "C" fn run_free(
    queue: cl_command_queue,
    count: cl_uint,
    _: *mut *mut c_void,
    pending: *mut c_void,
) {
    // SAFETY: this is the box that `clEnqueueSVMFree` passed, and the command runs once.
    unsafe {
        let mut pending = Box::from_raw(pending.cast::<PendingFree>());
        match pending.callback {
            Some(callback) => callback(
                queue,
                count,
                pending.pointers.as_mut_ptr().cast(),
                pending.user_data,
            ),
            None => pending.pointers.iter().for_each(|&pointer| free(pointer)),
        }
    }
}

pub(crate) struct Discrete(pub(crate) Below);

impl Layer for Discrete {
    fn below(&self) -> Below {
        self.0
    }

    unsafe fn clSVMAlloc(
        &self,
        context: cl_context,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> *mut c_void {
        if flags & (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS) != 0 {
            return null_mut();
        }
        // SAFETY: the caller's arguments. A device that runs host code shares the host's memory.
        unsafe {
            let emulate = runs_on_the_host(context) == Ok(true);
            let padded = if emulate { memory::padded(size) } else { size };
            let device = self.0.clSVMAlloc(context, flags, padded, alignment);
            if device.is_null() {
                return device;
            }
            let host = memory::add(context, device as usize, size, emulate);
            if host.is_none() {
                self.0.clSVMFree(context, device);
            }
            host.unwrap_or(0) as *mut c_void
        }
    }

    unsafe fn clSVMFree(&self, _: cl_context, pointer: *mut c_void) {
        // SAFETY: the caller is done with it.
        unsafe { free(pointer) }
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
        // SAFETY: the caller's arguments. `run_free` takes the box over, unless the driver refuses.
        unsafe {
            let size = count as usize * size_of::<usize>();
            let list = array(pointers, count as usize).to_vec();
            let pending = Box::into_raw(Box::new(PendingFree {
                pointers: list,
                callback,
                user_data,
            }));
            let status = with_device_value(pointers.cast(), size, |pointers| {
                self.0.clEnqueueSVMFree(
                    queue,
                    count,
                    pointers.cast(),
                    Some(run_free),
                    pending.cast(),
                    num_waits,
                    waits,
                    event_ret,
                )
            });
            if status != CL_SUCCESS {
                drop(Box::from_raw(pending));
            }
            status
        }
    }

    unsafe fn clEnqueueSVMMap(
        &self,
        queue: cl_command_queue,
        blocking: cl_bool,
        flags: cl_map_flags,
        pointer: *mut c_void,
        size: usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        let command = Command {
            queue,
            blocking,
            num_waits,
            waits,
            event_ret,
        };
        // SAFETY: the caller's arguments.
        status(unsafe { mapping::map(&command, flags, pointer as usize, size) })
    }

    unsafe fn clEnqueueSVMUnmap(
        &self,
        queue: cl_command_queue,
        pointer: *mut c_void,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        let command = Command {
            queue,
            blocking: CL_FALSE,
            num_waits,
            waits,
            event_ret,
        };
        // SAFETY: the caller's arguments.
        status(unsafe { mapping::unmap(&command, pointer as usize) })
    }

    unsafe fn clEnqueueSVMMemcpy(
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
        let command = Command {
            queue,
            blocking,
            num_waits,
            waits,
            event_ret,
        };
        // SAFETY: the caller's arguments.
        status(unsafe { copy(&command, target, source, size) })
    }

    unsafe fn clEnqueueSVMMemFill(
        &self,
        queue: cl_command_queue,
        pointer: *mut c_void,
        pattern: *const c_void,
        pattern_size: usize,
        size: usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        if size == 0 || operand(pointer, size).is_err() {
            return CL_INVALID_VALUE;
        }
        // SAFETY: the caller's arguments. The driver copies the pattern before it returns.
        unsafe {
            with_device_value(pattern, pattern_size, |pattern| {
                self.0.clEnqueueSVMMemFill(
                    queue,
                    on_device(pointer),
                    pattern,
                    pattern_size,
                    size,
                    num_waits,
                    waits,
                    event_ret,
                )
            })
        }
    }

    unsafe fn clEnqueueSVMMigrateMem(
        &self,
        queue: cl_command_queue,
        count: cl_uint,
        pointers: *const *const c_void,
        sizes: *const usize,
        flags: cl_mem_migration_flags,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            with_device_value(
                pointers.cast(),
                count as usize * size_of::<usize>(),
                |pointers| {
                    self.0.clEnqueueSVMMigrateMem(
                        queue,
                        count,
                        pointers.cast(),
                        sizes,
                        flags,
                        num_waits,
                        waits,
                        event_ret,
                    )
                },
            )
        }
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
            with_device_value(value, size, |value| {
                self.0.clSetKernelArg(kernel, index, size, value)
            })
        }
    }

    unsafe fn clSetKernelArgSVMPointer(
        &self,
        kernel: cl_kernel,
        index: cl_uint,
        pointer: *const c_void,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            self.0
                .clSetKernelArgSVMPointer(kernel, index, on_device(pointer))
        }
    }

    unsafe fn clSetKernelExecInfo(
        &self,
        kernel: cl_kernel,
        name: cl_kernel_exec_info,
        size: usize,
        value: *const c_void,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            match name {
                CL_KERNEL_EXEC_INFO_SVM_PTRS => with_device_value(value, size, |value| {
                    self.0.clSetKernelExecInfo(kernel, name, size, value)
                }),
                CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
                    if array(value.cast::<u8>(), size)
                        .iter()
                        .any(|&byte| byte != 0) =>
                {
                    CL_INVALID_OPERATION
                }
                CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => CL_SUCCESS,
                _ => CL_INVALID_VALUE,
            }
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
        // SAFETY: the caller's arguments.
        unsafe {
            self.0
                .clCreateBuffer(context, flags, size, storage(flags, host_ptr), errcode_ret)
        }
    }

    unsafe fn clCreateBufferWithProperties(
        &self,
        context: cl_context,
        properties: *const cl_mem_properties,
        flags: cl_mem_flags,
        size: usize,
        host_ptr: *mut c_void,
        errcode_ret: *mut cl_int,
    ) -> cl_mem {
        // SAFETY: the caller's arguments.
        unsafe {
            self.0.clCreateBufferWithProperties(
                context,
                properties,
                flags,
                size,
                storage(flags, host_ptr),
                errcode_ret,
            )
        }
    }

    unsafe fn clCreateSubBuffer(
        &self,
        whole: cl_mem,
        flags: cl_mem_flags,
        kind: cl_buffer_create_type,
        region: *const c_void,
        errcode_ret: *mut cl_int,
    ) -> cl_mem {
        // SAFETY: the caller's arguments. The only kind that a driver accepts is a region.
        unsafe {
            let part = self
                .0
                .clCreateSubBuffer(whole, flags, kind, region, errcode_ret);
            if !part.is_null() {
                add_part(part, whole, (*region.cast::<cl_buffer_region>()).origin);
            }
            part
        }
    }

    unsafe fn clGetMemObjectInfo(
        &self,
        buffer: cl_mem,
        name: cl_mem_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            if matches!(name, CL_MEM_HOST_PTR | CL_MEM_USES_SVM_POINTER) {
                if let Some(host) = svm_under(buffer) {
                    let reply = Reply::new(size, value, size_ret);
                    return if name == CL_MEM_HOST_PTR {
                        reply.send(&[host])
                    } else {
                        reply.send(&[CL_TRUE])
                    };
                }
            }
            self.0
                .clGetMemObjectInfo(buffer, name, size, value, size_ret)
        }
    }
}
