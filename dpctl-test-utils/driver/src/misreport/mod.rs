//! Platforms and devices that say they are something else.

mod descriptors;
mod numa;
mod topology;

use std::ffi::CStr;
use std::ptr::null_mut;

use dpctl_test_opencl::*;

use self::topology::Fake;
pub(crate) use self::topology::root_of;
use crate::config::CONFIG;
use crate::layer::{Below, Layer};
use crate::reply::{Reply, refuse, send_handles};

pub(crate) struct Misreport(pub(crate) Below);

impl Layer for Misreport {
    fn below(&self) -> Below {
        self.0
    }

    unsafe fn clGetPlatformIDs(
        &self,
        capacity: cl_uint,
        out: *mut cl_platform_id,
        count_ret: *mut cl_uint,
    ) -> cl_int {
        let mut platforms = Fake::handles();
        if platforms.is_empty() {
            // SAFETY: the caller's arguments.
            return unsafe { self.0.clGetPlatformIDs(capacity, out, count_ret) };
        }
        platforms.extend(topology::real_platforms());
        // SAFETY: the caller's arguments.
        unsafe { send_handles(&platforms, capacity, out, count_ret) }
    }

    unsafe fn clGetPlatformInfo(
        &self,
        platform: cl_platform_id,
        name: cl_platform_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments, and `descriptors` passes buffers of the sizes it states.
        unsafe {
            let reply = Reply::new(size, value, size_ret);
            if let Some(fake) = Fake::of(platform) {
                return fake.describe(name, reply);
            }
            let real = |size, value, size_ret| {
                self.0
                    .clGetPlatformInfo(platform, name, size, value, size_ret)
            };
            descriptors::platform(name, reply, real).unwrap_or_else(|| real(size, value, size_ret))
        }
    }

    unsafe fn clGetDeviceIDs(
        &self,
        platform: cl_platform_id,
        wanted: cl_device_type,
        capacity: cl_uint,
        out: *mut cl_device_id,
        count_ret: *mut cl_uint,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            if Fake::of(platform).is_none() && !topology::types_change() {
                return self
                    .0
                    .clGetDeviceIDs(platform, wanted, capacity, out, count_ret);
            }
            match topology::devices(platform, wanted) {
                Ok(devices) => send_handles(&devices, capacity, out, count_ret),
                Err(status) => status,
            }
        }
    }

    unsafe fn clGetDeviceInfo(
        &self,
        device: cl_device_id,
        name: cl_device_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments, and `descriptors` passes buffers of the sizes it states.
        unsafe {
            let reply = || Reply::new(size, value, size_ret);
            let real =
                |size, value, size_ret| self.0.clGetDeviceInfo(device, name, size, value, size_ret);
            if CONFIG.broken_device.is_some() && CONFIG.broken_device == topology::index_of(device)
            {
                return CL_OUT_OF_RESOURCES;
            }
            if name == CL_DEVICE_TYPE && topology::types_change() {
                return topology::type_of(device)
                    .map_or_else(|status| status, |kind| reply().send(&[kind]));
            }
            numa::describe(device, name, reply())
                .or_else(|| descriptors::device(name, reply(), real))
                .unwrap_or_else(|| real(size, value, size_ret))
        }
    }

    unsafe fn clGetProgramBuildInfo(
        &self,
        program: cl_program,
        device: cl_device_id,
        name: cl_program_build_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments, and `descriptors` passes buffers of the sizes it states.
        unsafe {
            let real = |size, value, size_ret| {
                self.0
                    .clGetProgramBuildInfo(program, device, name, size, value, size_ret)
            };
            if name == CL_PROGRAM_BUILD_LOG && CONFIG.odd_strings {
                return descriptors::odd_string(Reply::new(size, value, size_ret), real);
            }
            real(size, value, size_ret)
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
        unsafe { numa::partition(device, properties, capacity, out, count_ret) }
    }

    unsafe fn clCreateContext(
        &self,
        properties: *const cl_context_properties,
        count: cl_uint,
        devices: *const cl_device_id,
        notify: ContextNotify,
        user_data: *mut c_void,
        errcode_ret: *mut cl_int,
    ) -> cl_context {
        // SAFETY: the caller's arguments.
        unsafe {
            if Fake::of(topology::platform_in(properties)).is_some() {
                return refuse(CL_INVALID_DEVICE, errcode_ret);
            }
            self.0
                .clCreateContext(properties, count, devices, notify, user_data, errcode_ret)
        }
    }

    unsafe fn clCreateContextFromType(
        &self,
        properties: *const cl_context_properties,
        wanted: cl_device_type,
        notify: ContextNotify,
        user_data: *mut c_void,
        errcode_ret: *mut cl_int,
    ) -> cl_context {
        // SAFETY: the caller's arguments, and a list of devices with its length.
        unsafe {
            match topology::devices(topology::platform_in(properties), wanted) {
                Ok(devices) => self.0.clCreateContext(
                    properties,
                    devices.len() as cl_uint,
                    devices.as_ptr(),
                    notify,
                    user_data,
                    errcode_ret,
                ),
                Err(status) => refuse(status, errcode_ret),
            }
        }
    }

    unsafe fn clUnloadPlatformCompiler(&self, platform: cl_platform_id) -> cl_int {
        match Fake::of(platform) {
            Some(_) => CL_SUCCESS,
            // SAFETY: the caller's argument.
            None => unsafe { self.0.clUnloadPlatformCompiler(platform) },
        }
    }

    unsafe fn clGetExtensionFunctionAddressForPlatform(
        &self,
        platform: cl_platform_id,
        name: *const c_char,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe {
            if Fake::of(platform).is_some()
                || name.is_null()
                || descriptors::hides_function(&CStr::from_ptr(name).to_string_lossy())
            {
                return null_mut();
            }
            self.0
                .clGetExtensionFunctionAddressForPlatform(platform, name)
        }
    }
}
