//! Versions, capabilities, extensions and names, as the modes change them.
//!
//! Each function gets the real query, and returns `None` where the real answer stands.

use std::ops::RangeInclusive;

use dpctl_test_opencl::*;

use crate::config::CONFIG;
use crate::reply::Reply;

pub(super) trait Query: Fn(usize, *mut c_void, *mut usize) -> cl_int {}
impl<F: Fn(usize, *mut c_void, *mut usize) -> cl_int> Query for F {}

const PLATFORM_AFTER_1_2: RangeInclusive<u32> =
    CL_PLATFORM_HOST_TIMER_RESOLUTION..=CL_PLATFORM_EXTENSIONS_WITH_VERSION;
const DEVICE_AFTER_1_2: RangeInclusive<u32> =
    CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED;
const USM_CAPABILITIES: RangeInclusive<u32> =
    CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL;

pub(super) fn platform(name: cl_platform_info, reply: Reply, real: impl Query) -> Option<cl_int> {
    Some(match name {
        _ if CONFIG.opencl_1_2 && PLATFORM_AFTER_1_2.contains(&name) => CL_INVALID_VALUE,
        CL_PLATFORM_VERSION if CONFIG.opencl_1_2 => edit(reply, real, version_1_2),
        CL_PLATFORM_NAME if CONFIG.platform_name().is_some() => reply.text(CONFIG.platform_name()?),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR if CONFIG.odd_strings => odd_string(reply, real),
        CL_PLATFORM_EXTENSIONS if hides_extensions() => edit(reply, real, visible_extensions),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION if hides_extensions() => visible_versions(reply, real),
        _ => return None,
    })
}

pub(super) fn device(name: cl_device_info, reply: Reply, real: impl Query) -> Option<cl_int> {
    Some(match name {
        _ if CONFIG.opencl_1_2 && DEVICE_AFTER_1_2.contains(&name) => CL_INVALID_VALUE,
        _ if hides_extensions() && USM_CAPABILITIES.contains(&name) => CL_INVALID_VALUE,
        CL_DEVICE_VERSION | CL_DEVICE_OPENCL_C_VERSION if CONFIG.opencl_1_2 => {
            edit(reply, real, version_1_2)
        }
        CL_DEVICE_NAME | CL_DEVICE_VENDOR if CONFIG.odd_strings => odd_string(reply, real),
        CL_DEVICE_EXTENSIONS if hides_extensions() => edit(reply, real, visible_extensions),
        CL_DEVICE_EXTENSIONS_WITH_VERSION if hides_extensions() => visible_versions(reply, real),
        CL_DEVICE_HOST_UNIFIED_MEMORY if CONFIG.discrete => reply.send(&[CL_FALSE]),
        CL_DEVICE_SVM_CAPABILITIES if CONFIG.discrete => {
            let real = query::value::<cl_device_svm_capabilities>(real).ok()?;
            reply.send(&[real & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER])
        }
        _ => return None,
    })
}

pub(super) fn odd_string(reply: Reply, real: impl Query) -> cl_int {
    match query::string(real) {
        Ok(text) => reply.send(&[text.as_bytes(), b" \xFF\0\0\0\0"].concat()),
        Err(status) => status,
    }
}

fn edit(reply: Reply, real: impl Query, change: fn(&str) -> String) -> cl_int {
    query::string(real).map_or_else(|status| status, |text| reply.text(&change(&text)))
}

/// Replaces the first number in "OpenCL 3.0 ..." or "OpenCL C 3.0 ...".
fn version_1_2(version: &str) -> String {
    let mut words: Vec<_> = version.split(' ').collect();
    if let Some(number) = words
        .iter_mut()
        .find(|word| word.starts_with(char::is_numeric))
    {
        *number = "1.2";
    }
    words.join(" ")
}

fn hides_extensions() -> bool {
    CONFIG.discrete || CONFIG.opencl_1_2
}

fn is_hidden(extension: &[u8]) -> bool {
    extension.starts_with(b"cl_intel_unified_shared_memory")
        || extension.starts_with(b"cl_khr_command_buffer")
        || CONFIG.opencl_1_2 && extension.starts_with(b"cl_khr_il_program")
}

/// Whether a function belongs to a hidden extension.
pub(super) fn hides_function(name: &str) -> bool {
    hides_extensions()
        && (name.ends_with("INTEL")
            || name.contains("CommandBuffer")
            || name.starts_with("clCommand"))
        || CONFIG.opencl_1_2 && name == "clCreateProgramWithILKHR"
}

fn visible_extensions(extensions: &str) -> String {
    let visible = extensions
        .split_whitespace()
        .filter(|name| !is_hidden(name.as_bytes()));
    visible.collect::<Vec<_>>().join(" ")
}

fn visible_versions(reply: Reply, real: impl Query) -> cl_int {
    let entries = match query::list::<u8>(real) {
        Ok(entries) => entries,
        Err(status) => return status,
    };
    let visible = entries
        .chunks_exact(size_of::<cl_name_version>())
        .filter(|entry| !is_hidden(&entry[size_of::<cl_version>()..]));
    reply.send(&visible.collect::<Vec<_>>().concat())
}
