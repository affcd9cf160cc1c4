//! Kernels: making them and asking about them.

use std::ffi::{CString, c_void};

use bytemuck::Pod;
use opencl_sys::cl_function_types::clGetKernelSubGroupInfo_t;
use opencl_sys::{
    CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
    CL_KERNEL_ARG_INFO_NOT_AVAILABLE, CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME,
    CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_CONTEXT, CL_KERNEL_FUNCTION_NAME, CL_KERNEL_NUM_ARGS,
    CL_KERNEL_PROGRAM, cl_context, cl_program, cl_uint,
};

use super::{Device, Kernel, Platform, Program, api, call, create, info};
use crate::error::{Result, bail, error};

/// Far above `CL_DEVICE_MAX_PARAMETER_SIZE` bytes on any device.
const MAX_PARAMETERS: cl_uint = 1 << 20;

/// What a driver says about one parameter of a kernel.
pub(crate) struct ArgInfo {
    pub(crate) name: String,
    pub(crate) type_name: String,
    /// A `CL_KERNEL_ARG_ADDRESS_*` value.
    pub(crate) address_space: cl_uint,
    /// Whether it is `read_only`, `write_only` or `read_write`, as images and pipes are.
    pub(crate) has_access_qualifier: bool,
    /// The `CL_KERNEL_ARG_TYPE_*` bits, such as `const`.
    pub(crate) qualifiers: Option<u64>,
}

impl Kernel {
    pub(crate) fn new(program: &Program, name: &str) -> Result<Self> {
        let name = CString::new(name)
            .map_err(|_| error!(KernelNotFound, "a kernel's name cannot hold a NUL"))?;
        // SAFETY: the program is live and the name ends with a NUL.
        unsafe {
            create!(clCreateKernel(program.raw(), name.as_ptr())).and_then(|raw| Self::own(raw))
        }
    }

    /// One for each kernel of a built program. On Intel's GPUs this, unlike the program's list of names, is
    /// right whichever of the context's devices it was built for.
    pub(crate) fn all_of(program: &Program) -> Result<Vec<Self>> {
        // SAFETY: the program is live, and `ids` passes a buffer of the stated length.
        let kernels = info::ids(|len, kernels, count| unsafe {
            call!(clCreateKernelsInProgram(program.raw(), len, kernels, count))
        })?;
        // SAFETY: each new kernel comes with one reference, which is ours.
        (kernels.into_iter().map(|raw| unsafe { Self::own(raw) })).collect()
    }

    pub(crate) fn name(&self) -> Result<String> {
        info::string(self.query(CL_KERNEL_FUNCTION_NAME))
    }

    /// The kernel's program, valid while the kernel lives.
    pub(crate) fn program(&self) -> Result<cl_program> {
        info::value::<usize>(self.query(CL_KERNEL_PROGRAM)).map(|raw| raw as cl_program)
    }

    /// The kernel's context, valid while the kernel lives.
    pub(crate) fn context(&self) -> Result<cl_context> {
        info::value::<usize>(self.query(CL_KERNEL_CONTEXT)).map(|raw| raw as cl_context)
    }

    pub(crate) fn num_args(&self) -> Result<cl_uint> {
        let count = info::value(self.query(CL_KERNEL_NUM_ARGS))?;
        if count > MAX_PARAMETERS {
            bail!(
                Driver,
                "the driver claims that a kernel has {count} parameters"
            );
        }
        Ok(count)
    }

    /// A `CL_KERNEL_ARG_ADDRESS_*` value, or `None` if the driver says that it does not know.
    pub(crate) fn address_space(&self, index: cl_uint) -> Result<Option<cl_uint>> {
        available(info::value(
            self.arg_query(index, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
        ))
    }

    /// `None` if the driver says that it does not know. Any other failure is an error.
    pub(crate) fn arg_info(&self, index: cl_uint) -> Result<Option<ArgInfo>> {
        let Some(address_space) = self.address_space(index)? else {
            return Ok(None);
        };
        let query = |name| self.arg_query(index, name);
        let text = |name| available(info::string(query(name))).map(Option::unwrap_or_default);
        let access = available(info::value::<cl_uint>(query(
            CL_KERNEL_ARG_ACCESS_QUALIFIER,
        )))?;
        Ok(Some(ArgInfo {
            name: text(CL_KERNEL_ARG_NAME)?,
            type_name: text(CL_KERNEL_ARG_TYPE_NAME)?,
            address_space,
            has_access_qualifier: access.is_some_and(|access| access != CL_KERNEL_ARG_ACCESS_NONE),
            qualifiers: available(info::value(query(CL_KERNEL_ARG_TYPE_QUALIFIER)))?,
        }))
    }

    pub(crate) fn work_group_info<T: Pod>(&self, device: &Device, name: cl_uint) -> Result<T> {
        // SAFETY: both handles are live, and `info` passes a buffer of the size that it states.
        info::value(|size, value, needed| unsafe {
            call!(clGetKernelWorkGroupInfo(
                self.raw(),
                device.raw(),
                name,
                size,
                value,
                needed
            ))
        })
    }

    /// `input` is empty for a query that takes none. Before OpenCL 2.1, name the device's platform as
    /// `extension_of`, for its `cl_khr_subgroups`.
    pub(crate) fn sub_group_info(
        &self,
        (device, extension_of): (&Device, Option<Platform>),
        name: cl_uint,
        input: &[usize],
    ) -> Result<usize> {
        #[allow(non_snake_case)]
        struct Table {
            clGetKernelSubGroupInfo: clGetKernelSubGroupInfo_t,
        }

        let table = Table {
            clGetKernelSubGroupInfo: match extension_of {
                // SAFETY: the extension's function has the same type as the core's.
                Some(platform) => unsafe { platform.extension(c"clGetKernelSubGroupInfoKHR") }?,
                None => api()?.clGetKernelSubGroupInfo,
            },
        };
        let start = input.first().map_or(std::ptr::null(), |_| input.as_ptr());
        // SAFETY: both handles are live, and both buffers have the sizes stated.
        info::value(|size, value, needed| unsafe {
            call!(table.clGetKernelSubGroupInfo(
                self.raw(),
                device.raw(),
                name,
                size_of_val(input),
                start.cast(),
                size,
                value,
                needed,
            ))
        })
    }

    fn arg_query(
        &self,
        index: cl_uint,
        name: cl_uint,
    ) -> impl Fn(usize, *mut c_void, *mut usize) -> Result<()> {
        // SAFETY: the kernel is live, and `info` passes buffers of the sizes that it states.
        move |size, value, needed| unsafe {
            call!(clGetKernelArgInfo(
                self.raw(),
                index,
                name,
                size,
                value,
                needed
            ))
        }
    }

    fn query(&self, name: cl_uint) -> impl Fn(usize, *mut c_void, *mut usize) -> Result<()> {
        // SAFETY: the kernel is live, and `info` passes buffers of the sizes that it states.
        move |size, value, needed| unsafe {
            call!(clGetKernelInfo(self.raw(), name, size, value, needed))
        }
    }
}

fn available<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.opencl_code() == Some(CL_KERNEL_ARG_INFO_NOT_AVAILABLE) => Ok(None),
        answer => answer.map(Some),
    }
}
