//! Which platforms exist, and which types their devices have.

use std::ptr::null_mut;

use dpctl_test_opencl::*;

use crate::config::CONFIG;
use crate::layer::LOADER;
use crate::reply::Reply;

/// A platform that the real loader does not know, and must never be shown.
#[derive(Clone, Copy)]
pub(super) enum Fake {
    Broken,
    Empty,
}

/// Their addresses are the handles.
static FAKES: [Fake; 2] = [Fake::Broken, Fake::Empty];

impl Fake {
    pub(super) fn handles() -> Vec<cl_platform_id> {
        let present = FAKES.iter().filter(|fake| match fake {
            Self::Broken => CONFIG.broken_platform,
            Self::Empty => CONFIG.empty_platform,
        });
        present
            .map(|fake| fake as *const Self as cl_platform_id)
            .collect()
    }

    pub(super) fn of(platform: cl_platform_id) -> Option<Self> {
        FAKES
            .iter()
            .find(|&fake| std::ptr::addr_eq(fake, platform))
            .copied()
    }

    pub(super) fn describe(self, name: cl_platform_info, reply: Reply) -> cl_int {
        reply.text(match (self, name) {
            (Self::Broken, _) => return CL_OUT_OF_HOST_MEMORY,
            (Self::Empty, CL_PLATFORM_NAME) => "Empty Platform",
            (Self::Empty, CL_PLATFORM_VENDOR) => "dpctl-rs",
            (Self::Empty, CL_PLATFORM_VERSION) => "OpenCL 1.2 empty",
            (Self::Empty, CL_PLATFORM_PROFILE) => "FULL_PROFILE",
            (Self::Empty, CL_PLATFORM_EXTENSIONS) => "cl_khr_icd",
            (Self::Empty, _) => return CL_INVALID_VALUE,
        })
    }
}

pub(super) fn real_platforms() -> Vec<cl_platform_id> {
    // SAFETY: `handles` passes an array of the capacity that it states.
    query::handles(|n, ids, count| unsafe { LOADER.clGetPlatformIDs(n, ids, count) })
        .unwrap_or_default()
}

unsafe fn real_devices(
    platform: cl_platform_id,
    wanted: cl_device_type,
) -> Result<Vec<cl_device_id>, cl_int> {
    // SAFETY: the caller passes a real platform, and the array is as in `real_platforms`.
    query::handles(|n, ids, count| unsafe {
        LOADER.clGetDeviceIDs(platform, wanted, n, ids, count)
    })
}

pub(super) fn types_change() -> bool {
    CONFIG.discrete || !CONFIG.types.is_empty()
}

/// The devices of a real or fake platform that report one of the `wanted` types.
pub(super) unsafe fn devices(
    platform: cl_platform_id,
    wanted: cl_device_type,
) -> Result<Vec<cl_device_id>, cl_int> {
    match Fake::of(platform) {
        Some(Fake::Broken) => return Err(CL_OUT_OF_HOST_MEMORY),
        Some(Fake::Empty) => return Err(CL_DEVICE_NOT_FOUND),
        None => {}
    }
    // SAFETY: the platform is real, and lists live devices.
    unsafe {
        if wanted == CL_DEVICE_TYPE_DEFAULT || wanted == CL_DEVICE_TYPE_ALL {
            return real_devices(platform, wanted);
        }
        let mut devices = real_devices(platform, CL_DEVICE_TYPE_ALL)?;
        devices.retain(|&device| type_of(device).is_ok_and(|kind| kind & wanted != 0));
        if devices.is_empty() {
            Err(CL_DEVICE_NOT_FOUND)
        } else {
            Ok(devices)
        }
    }
}

/// The type that a live device reports. A sub-device has its root's.
pub(super) unsafe fn type_of(device: cl_device_id) -> Result<cl_device_type, cl_int> {
    // SAFETY: the device is alive, and so are its ancestors.
    unsafe {
        let real = info!(value, LOADER.clGetDeviceInfo(device, CL_DEVICE_TYPE))?;
        let otherwise = if CONFIG.discrete {
            CL_DEVICE_TYPE_GPU
        } else {
            real
        };
        if CONFIG.types.is_empty() {
            return Ok(otherwise);
        }
        let chosen = index_of(device).and_then(|index| CONFIG.types.get(&index));
        Ok(chosen.copied().unwrap_or(otherwise))
    }
}

/// The whole device that a live device is, or is a part of.
pub(crate) unsafe fn root_of(mut device: cl_device_id) -> cl_device_id {
    // SAFETY: the device is alive, and so are its ancestors.
    while let Ok(parent) = unsafe {
        info!(
            value::<cl_device_id>,
            LOADER.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE)
        )
    } {
        if parent.is_null() {
            break;
        }
        device = parent;
    }
    device
}

/// The place of a live device's root among the devices of all platforms.
pub(super) unsafe fn index_of(device: cl_device_id) -> Option<usize> {
    // SAFETY: the device is alive, and the platforms are real.
    unsafe {
        let root = root_of(device);
        let mut all = real_platforms()
            .into_iter()
            .flat_map(|platform| real_devices(platform, CL_DEVICE_TYPE_ALL))
            .flatten();
        all.position(|known| known == root)
    }
}

/// The platform that a list of context properties names, or null.
pub(super) unsafe fn platform_in(mut properties: *const cl_context_properties) -> cl_platform_id {
    // SAFETY: the caller passes null, or pairs that end in a zero.
    unsafe {
        while !properties.is_null() && *properties != 0 {
            if *properties == CL_CONTEXT_PLATFORM as cl_context_properties {
                return *properties.add(1) as cl_platform_id;
            }
            properties = properties.add(2);
        }
    }
    null_mut()
}
