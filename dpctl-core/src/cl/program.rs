//! Programs: making, building and asking about them.

use std::ffi::{CStr, c_void};
use std::ptr;

use opencl_sys::{
    CL_BUILD_SUCCESS, CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_BUILD_STATUS,
    CL_PROGRAM_CONTEXT, CL_PROGRAM_DEVICES, CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_NUM_KERNELS,
    cl_build_status, cl_context, cl_device_id, cl_uint,
};

use super::{Context, Device, Program, call, create, info};
use crate::error::{Result, bail};

impl Program {
    pub(crate) fn with_source(context: &Context, source: &CStr) -> Result<Self> {
        let mut text = source.as_ptr();
        // SAFETY: one string is passed, and without a length it ends at its NUL.
        unsafe {
            create!(clCreateProgramWithSource(
                context.raw(),
                1,
                &mut text,
                ptr::null()
            ))
            .and_then(|raw| Self::own(raw))
        }
    }

    /// Needs OpenCL 2.1. Drivers crash on a damaged module, so the caller checks it first.
    pub(crate) fn with_spirv(context: &Context, bytes: &[u8]) -> Result<Self> {
        // SAFETY: the pointer and length are those of one slice, which the driver copies.
        unsafe {
            create!(clCreateProgramWithIL(
                context.raw(),
                bytes.as_ptr().cast(),
                bytes.len()
            ))
            .and_then(|raw| Self::own(raw))
        }
    }

    /// # Safety
    ///
    /// `binary` is, byte for byte, what [`Self::binary`] gave for such a device and driver.
    pub(crate) unsafe fn with_binary(
        context: &Context,
        device: &Device,
        binary: &[u8],
    ) -> Result<Self> {
        let (length, mut start) = (binary.len(), binary.as_ptr());
        // SAFETY: each list has the one entry announced, and the caller vouches for the contents.
        unsafe {
            create!(clCreateProgramWithBinary(
                context.raw(),
                1,
                &device.raw(),
                &length,
                &mut start,
                ptr::null_mut(),
            ))
            .and_then(|raw| Self::own(raw))
        }
    }

    /// Needs OpenCL 2.2.
    pub(crate) fn specialize(&self, id: u32, value: &[u8]) -> Result<()> {
        // SAFETY: the pointer and length are those of one slice, which the driver copies.
        unsafe {
            call!(clSetProgramSpecializationConstant(
                self.raw(),
                id,
                value.len(),
                value.as_ptr().cast()
            ))
        }
    }

    /// Blocks until the build has ended.
    pub(crate) fn build(&self, device: &Device, options: &CStr) -> Result<()> {
        // SAFETY: the list has the one device announced, and there is no callback.
        unsafe {
            call!(clBuildProgram(
                self.raw(),
                1,
                &device.raw(),
                options.as_ptr(),
                None,
                ptr::null_mut()
            ))
        }
    }

    /// The program's context, valid while the program lives.
    pub(crate) fn context(&self) -> Result<cl_context> {
        info::value::<usize>(self.query(CL_PROGRAM_CONTEXT)).map(|raw| raw as cl_context)
    }

    /// The devices that the program could be built for, valid while it lives.
    pub(crate) fn devices(&self) -> Result<Vec<cl_device_id>> {
        let devices = info::list::<usize>(self.query(CL_PROGRAM_DEVICES))?;
        Ok(devices.into_iter().map(|raw| raw as _).collect())
    }

    /// The program must be built.
    pub(crate) fn kernel_count(&self) -> Result<usize> {
        info::value(self.query(CL_PROGRAM_NUM_KERNELS))
    }

    /// The program must be built.
    pub(crate) fn kernel_names(&self) -> Result<Vec<String>> {
        let names = info::string(self.query(CL_PROGRAM_KERNEL_NAMES))?;
        let names = names.split(';').filter(|name| !name.is_empty());
        Ok(names.map(str::to_owned).collect())
    }

    pub(crate) fn is_built_for(&self, device: &Device) -> Result<bool> {
        info::value::<cl_build_status>(self.build_query(device, CL_PROGRAM_BUILD_STATUS))
            .map(|status| status == CL_BUILD_SUCCESS)
    }

    pub(crate) fn build_log(&self, device: &Device) -> Result<String> {
        info::string(self.build_query(device, CL_PROGRAM_BUILD_LOG))
    }

    /// The bytes of the program's own variables. Needs OpenCL 2.0.
    pub(crate) fn global_variable_bytes(&self, device: &Device) -> Result<usize> {
        info::value(self.build_query(device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE))
    }

    /// What the build for `device` made, unless it is above `max_bytes`.
    pub(crate) fn binary(&self, device: &Device, max_bytes: usize) -> Result<Vec<u8>> {
        let devices = self.devices()?;
        let sizes = info::list::<usize>(self.query(CL_PROGRAM_BINARY_SIZES))?;
        let index = devices.iter().position(|&raw| raw == device.raw());
        let Some(index) = index.filter(|&i| sizes.len() == devices.len() && sizes[i] > 0) else {
            bail!(Driver, "the driver has no binary for the device");
        };
        if sizes.iter().any(|&size| size > max_bytes) {
            bail!(Driver, "the binary is larger than {max_bytes} bytes");
        }
        // The specification lets an unwanted entry be null, but not every driver checks for that.
        let mut binaries: Vec<Vec<u8>> = sizes.iter().map(|&size| vec![0; size.max(1)]).collect();
        let mut targets: Vec<*mut u8> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        let query = self.query(CL_PROGRAM_BINARIES);
        query(
            size_of_val(&*targets),
            targets.as_mut_ptr().cast(),
            ptr::null_mut(),
        )?;
        Ok(binaries.swap_remove(index))
    }

    fn query(&self, name: cl_uint) -> impl Fn(usize, *mut c_void, *mut usize) -> Result<()> {
        // SAFETY: the program is live, and this module passes buffers of the sizes that it states.
        move |size, value, needed| unsafe {
            call!(clGetProgramInfo(self.raw(), name, size, value, needed))
        }
    }

    fn build_query(
        &self,
        device: &Device,
        name: cl_uint,
    ) -> impl Fn(usize, *mut c_void, *mut usize) -> Result<()> {
        // SAFETY: both handles are live, and `info` passes buffers of the sizes that it states.
        move |size, value, needed| unsafe {
            call!(clGetProgramBuildInfo(
                self.raw(),
                device.raw(),
                name,
                size,
                value,
                needed
            ))
        }
    }
}
