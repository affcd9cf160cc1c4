//! Strict mode: a driver that gives only what the specification promises.
//!
//! | Rule | Where |
//! |---|---|
//! | a mapped allocation is mapped whole, and an unmapped one is unreadable | `discrete` |
//! | nothing starts without a flush | [`flush`] |
//! | a sub-buffer starts at a multiple of the stated alignment | here |
//! | device and shared USM belong to their device | [`usm`] |

mod flush;
mod kernels;
mod usm;

use dpctl_test_opencl::*;

pub(crate) use self::flush::FlushRule;
pub(crate) use self::usm::{Usm, is_usm};
use crate::layer::{Below, LOADER, Layer};
use crate::reply::{Reply, refuse};

/// As on NVIDIA's GPUs, and more than CPU drivers need.
const SUB_BUFFER_ALIGNMENT: usize = 512;

pub(crate) struct Strict(pub(crate) Below);

impl Layer for Strict {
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
        // SAFETY: the caller's arguments.
        unsafe {
            if name == CL_DEVICE_MEM_BASE_ADDR_ALIGN {
                let bits = 8 * SUB_BUFFER_ALIGNMENT as cl_uint;
                return Reply::new(size, value, size_ret).send(&[bits]);
            }
            self.0.clGetDeviceInfo(device, name, size, value, size_ret)
        }
    }

    /// Every queue runs in order, as any may. A caller that does not know the real driver could not
    /// work around the faults of its out-of-order queues.
    unsafe fn clCreateCommandQueue(
        &self,
        context: cl_context,
        device: cl_device_id,
        properties: cl_command_queue_properties,
        errcode_ret: *mut cl_int,
    ) -> cl_command_queue {
        let properties = properties & !CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        // SAFETY: the caller's arguments.
        unsafe { (self.0).clCreateCommandQueue(context, device, properties, errcode_ret) }
    }

    unsafe fn clCreateSubBuffer(
        &self,
        whole: cl_mem,
        flags: cl_mem_flags,
        kind: cl_buffer_create_type,
        region: *const c_void,
        errcode_ret: *mut cl_int,
    ) -> cl_mem {
        // SAFETY: the caller's arguments. The only kind of sub-buffer is a region.
        unsafe {
            let origin = (region.cast::<cl_buffer_region>().as_ref()).map_or(0, |r| r.origin);
            if origin % SUB_BUFFER_ALIGNMENT != 0 {
                return refuse(CL_MISALIGNED_SUB_BUFFER_OFFSET, errcode_ret);
            }
            (self.0).clCreateSubBuffer(whole, flags, kind, region, errcode_ret)
        }
    }
}

/// The context and the device of a live queue.
pub(crate) unsafe fn place_of(
    queue: cl_command_queue,
) -> Result<(cl_context, cl_device_id), cl_int> {
    // SAFETY: the queue is alive.
    let ask = |name| unsafe { info!(value, LOADER.clGetCommandQueueInfo(queue, name)) };
    Ok((ask(CL_QUEUE_CONTEXT)?, ask(CL_QUEUE_DEVICE)?))
}
