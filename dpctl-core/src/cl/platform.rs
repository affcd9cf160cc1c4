//! Lists platforms and their devices.

use std::ffi::{CStr, c_void};

use opencl_sys::{
    CL_DEVICE_NOT_FOUND, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM, CL_INVALID_DEVICE_TYPE,
    CL_PLATFORM_NOT_FOUND_KHR, cl_device_type, cl_platform_info,
};

use super::api::entry_point;
use super::{Device, Platform, call, info, unregistered};
use crate::error::Result;

impl Platform {
    /// The function of an extension, if the platform has it.
    ///
    /// # Safety
    ///
    /// `F` must be the type of the function called `name`.
    pub(super) unsafe fn extension<F>(self, name: &CStr) -> Result<Option<F>> {
        const { assert!(size_of::<Option<F>>() == size_of::<*mut c_void>()) };
        let lookup = entry_point!(clGetExtensionFunctionAddressForPlatform)?;
        // SAFETY: the platform is live and the name is terminated. The caller says that the address is
        // null or an `F`, and the sizes are equal.
        Ok(unsafe { std::mem::transmute_copy(&lookup(self.raw(), name.as_ptr())) })
    }

    /// The loader's platforms in its order, and then those of the [`unregistered`] drivers.
    pub(crate) fn all() -> Result<Vec<Self>> {
        let mut all = Self::listed()?;
        unregistered::search(&all);
        for platform in unregistered::platforms() {
            if !all.contains(&platform) {
                all.push(platform);
            }
        }
        Ok(all)
    }

    fn listed() -> Result<Vec<Self>> {
        // SAFETY: `ids` passes a buffer of the stated length.
        let found =
            info::ids(|len, ids, count| unsafe { call!(clGetPlatformIDs(len, ids, count)) });
        match found {
            Err(error) if error.opencl_code() == Some(CL_PLATFORM_NOT_FOUND_KHR) => Ok(Vec::new()),
            found => Ok(found?.into_iter().map(Self).collect()),
        }
    }

    pub(crate) fn string(self, query: cl_platform_info) -> Result<String> {
        // SAFETY: the platform is live, and `string` passes a buffer of the stated size.
        info::string(|size, value, needed| unsafe {
            call!(clGetPlatformInfo(self.0, query, size, value, needed))
        })
    }

    /// The root devices, in the driver's order. Needs OpenCL 1.2.
    pub(crate) fn devices(self) -> Result<Vec<Device>> {
        let mut devices = self.devices_of_type(CL_DEVICE_TYPE_ALL)?;
        // The specification leaves custom devices out of "all", though some drivers do not.
        for custom in self.devices_of_type(CL_DEVICE_TYPE_CUSTOM)? {
            if !devices.contains(&custom) {
                devices.push(custom);
            }
        }
        Ok(devices)
    }

    fn devices_of_type(self, kind: cl_device_type) -> Result<Vec<Device>> {
        // SAFETY: the platform is live, and `ids` passes a buffer of the stated length.
        let found = info::ids(|len, ids, count| unsafe {
            call!(clGetDeviceIDs(self.0, kind, len, ids, count))
        });
        match found {
            Err(error)
                if matches!(
                    error.opencl_code(),
                    Some(CL_DEVICE_NOT_FOUND | CL_INVALID_DEVICE_TYPE)
                ) =>
            {
                Ok(Vec::new())
            }
            // SAFETY: the driver just listed these devices.
            found => found?
                .into_iter()
                .map(|id| unsafe { Device::retain(id) })
                .collect(),
        }
    }
}
