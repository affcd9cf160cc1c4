//! Calls on a `cl_context`.

use std::ptr;

use opencl_sys::*;

use super::{Context, Device, Platform, call, create, info, unregistered};
use crate::error::Result;

impl Context {
    pub(crate) fn new(platform: Platform, devices: &[&Device]) -> Result<Self> {
        super::settled_variables();
        let properties = [
            CL_CONTEXT_PLATFORM as cl_context_properties,
            platform.raw() as cl_context_properties,
            0,
        ];
        // ocl-icd refuses a platform that it has not listed. Without one, it goes by the devices.
        let is_listed = unregistered::platforms().all(|other| other != platform);
        let properties = if is_listed {
            properties.as_ptr()
        } else {
            ptr::null()
        };
        let ids: Vec<_> = devices.iter().map(|device| device.raw()).collect();
        // SAFETY: the property list is null or terminated, the ids are live, and the new reference is ours.
        unsafe {
            Self::own(create!(clCreateContext(
                properties,
                ids.len() as cl_uint,
                ids.as_ptr(),
                None,
                ptr::null_mut(),
            ))?)
        }
    }

    /// The devices that the driver lists, valid while the context lives.
    pub(crate) fn devices(&self) -> Result<Vec<cl_device_id>> {
        let ids = info::list::<usize>(|size, value, needed| {
            // SAFETY: `info` passes a buffer of `size` bytes.
            unsafe {
                call!(clGetContextInfo(
                    self.raw(),
                    CL_CONTEXT_DEVICES,
                    size,
                    value,
                    needed
                ))
            }
        })?;
        Ok(ids.into_iter().map(|id| id as cl_device_id).collect())
    }
}
