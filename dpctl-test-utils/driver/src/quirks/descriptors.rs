//! What devices, programs and kernels say about themselves under a quirk.
//!
//! Each function returns `None` where the real answer stands.

use std::collections::BTreeSet;

use dpctl_test_opencl::*;
use parking_lot::Mutex;

use super::Quirk;
use crate::config::CONFIG;
use crate::layer::{Below, LOADER};
use crate::reply::{Reply, array};

const SUB_GROUP_SIZE: usize = 64;
const WAVEFRONT_WIDTH_AMD: cl_device_info = 0x4043;

/// The programs whose last build left out their context's first device.
static NOT_FOR_FIRST_DEVICE: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// The device must be alive.
pub(super) unsafe fn device(
    below: Below,
    device: cl_device_id,
    name: cl_device_info,
    reply: Reply,
) -> Option<cl_int> {
    let is_2_0 = CONFIG.has(Quirk::SubGroupsByExtension);
    Some(match name {
        CL_DEVICE_PROFILE if CONFIG.has(Quirk::EmbeddedProfile) => reply.text("EMBEDDED_PROFILE"),
        CL_DEVICE_ADDRESS_BITS if CONFIG.has(Quirk::NarrowAddresses) => reply.send(&[32u32]),
        CL_DEVICE_VERSION if is_2_0 => reply.text("OpenCL 2.0"),
        CL_DEVICE_MAX_NUM_SUB_GROUPS if is_2_0 => CL_INVALID_VALUE,
        WAVEFRONT_WIDTH_AMD if is_2_0 => reply.send(&[SUB_GROUP_SIZE as cl_uint]),
        CL_DEVICE_EXTENSIONS if is_2_0 => {
            // SAFETY: the device is alive.
            let others = unsafe { info!(string, below.clGetDeviceInfo(device, name)) }.ok()?;
            reply.text(&(others + " cl_khr_subgroups cl_amd_device_attribute_query"))
        }
        _ => return None,
    })
}

/// Notes a build of a live program for `devices`, which is for all if there are none.
pub(super) unsafe fn note_build(program: cl_program, devices: &[cl_device_id]) {
    // SAFETY: the program is alive, and keeps its context alive.
    let all = unsafe {
        info!(value, LOADER.clGetProgramInfo(program, CL_PROGRAM_CONTEXT))
            .and_then(|context| info!(list, LOADER.clGetContextInfo(context, CL_CONTEXT_DEVICES)))
    };
    let first = all.ok().and_then(|all| all.first().copied());
    match devices.is_empty() || first.is_some_and(|first| devices.contains(&first)) {
        true => NOT_FOR_FIRST_DEVICE.lock().remove(&(program as usize)),
        false => NOT_FOR_FIRST_DEVICE.lock().insert(program as usize),
    };
}

pub(super) fn program(program: cl_program, name: cl_program_info, reply: Reply) -> Option<cl_int> {
    let lists_nothing = CONFIG.has(Quirk::NamesOfFirstDevice)
        && NOT_FOR_FIRST_DEVICE.lock().contains(&(program as usize));
    match name {
        CL_PROGRAM_KERNEL_NAMES if lists_nothing => Some(reply.text("")),
        CL_PROGRAM_NUM_KERNELS if lists_nothing => Some(reply.send(&[0usize])),
        _ => None,
    }
}

/// The function of `cl_khr_subgroups`, with its contract.
pub(super) unsafe extern "C" fn clGetKernelSubGroupInfoKHR(
    _: cl_kernel,
    _: cl_device_id,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const c_void,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    // SAFETY: the caller's arguments. The input of both queries is a group's extents.
    let (group, reply) = unsafe {
        (
            array(input.cast::<usize>(), input_size / size_of::<usize>()),
            Reply::new(size, value, size_ret),
        )
    };
    let items: usize = group.iter().product();
    match name {
        _ if group.is_empty() => CL_INVALID_VALUE,
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => reply.send(&[items.min(SUB_GROUP_SIZE)]),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => reply.send(&[items.div_ceil(SUB_GROUP_SIZE)]),
        _ => CL_INVALID_VALUE,
    }
}
