//! The table of OpenCL entry points, and the two ways of calling one.

use libloading::Library;
use opencl_sys::cl_function_types::*;
use opencl_sys::cl_icd::cl_icd_dispatch;

macro_rules! entry_points {
    ($($name:ident: $type:ty,)+) => {
        /// The entry points of the loader. One that it lacks is `None`.
        #[allow(non_snake_case)]
        #[cfg_attr(test, derive(Default))]
        pub(crate) struct Api {
            $(pub(super) $name: $type,)+
        }

        impl Api {
            /// # Safety
            ///
            /// `library` must be an OpenCL library, and must never be unloaded.
            pub(super) unsafe fn resolve(library: &Library) -> Self {
                Self {
                    // SAFETY: an OpenCL library gives this name this type, and the caller keeps
                    // the code mapped.
                    $($name: unsafe { library.get::<$type>(stringify!($name).as_bytes()) }
                        .ok()
                        .and_then(|symbol| *symbol),)+
                }
            }

            /// # Safety
            ///
            /// `table` must be the whole table of a driver that is never unloaded.
            pub(super) unsafe fn from_table(table: *const cl_icd_dispatch) -> Self {
                // SAFETY: the caller vouches for each entry.
                Self { $($name: unsafe { (*table).$name },)+ }
            }
        }
    };
}

entry_points! {
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clCreateSubDevices: clCreateSubDevices_t,
    clRetainDevice: clRetainDevice_t,
    clReleaseDevice: clReleaseDevice_t,
    clCreateContext: clCreateContext_t,
    clGetContextInfo: clGetContextInfo_t,
    clRetainContext: clRetainContext_t,
    clReleaseContext: clReleaseContext_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clGetCommandQueueInfo: clGetCommandQueueInfo_t,
    clRetainCommandQueue: clRetainCommandQueue_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clFlush: clFlush_t,
    clFinish: clFinish_t,
    clCreateBuffer: clCreateBuffer_t,
    clCreateSubBuffer: clCreateSubBuffer_t,
    clGetMemObjectInfo: clGetMemObjectInfo_t,
    clSetMemObjectDestructorCallback: clSetMemObjectDestructorCallback_t,
    clRetainMemObject: clRetainMemObject_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clGetSamplerInfo: clGetSamplerInfo_t,
    clSVMAlloc: clSVMAlloc_t,
    clSVMFree: clSVMFree_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clCreateProgramWithIL: clCreateProgramWithIL_t,
    clSetProgramSpecializationConstant: clSetProgramSpecializationConstant_t,
    clBuildProgram: clBuildProgram_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clRetainProgram: clRetainProgram_t,
    clReleaseProgram: clReleaseProgram_t,
    clCreateKernel: clCreateKernel_t,
    clCreateKernelsInProgram: clCreateKernelsInProgram_t,
    clGetKernelInfo: clGetKernelInfo_t,
    clGetKernelArgInfo: clGetKernelArgInfo_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clGetKernelSubGroupInfo: clGetKernelSubGroupInfo_t,
    clSetKernelArg: clSetKernelArg_t,
    clSetKernelArgSVMPointer: clSetKernelArgSVMPointer_t,
    clSetKernelExecInfo: clSetKernelExecInfo_t,
    clRetainKernel: clRetainKernel_t,
    clReleaseKernel: clReleaseKernel_t,
    clCreateUserEvent: clCreateUserEvent_t,
    clSetUserEventStatus: clSetUserEventStatus_t,
    clSetEventCallback: clSetEventCallback_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clWaitForEvents: clWaitForEvents_t,
    clRetainEvent: clRetainEvent_t,
    clReleaseEvent: clReleaseEvent_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
    clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
    clEnqueueFillBuffer: clEnqueueFillBuffer_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
    clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
    clEnqueueSVMMemFill: clEnqueueSVMMemFill_t,
    clEnqueueSVMMap: clEnqueueSVMMap_t,
    clEnqueueSVMUnmap: clEnqueueSVMUnmap_t,
    clEnqueueSVMMigrateMem: clEnqueueSVMMigrateMem_t,
}

/// Looks up an entry point in the loader's table, or in `table.name`.
macro_rules! entry_point {
    ($name:ident) => {
        $crate::cl::api().and_then(|api| $crate::cl::api::present(api.$name, stringify!($name)))
    };
    ($table:ident.$name:ident) => {
        $crate::cl::api::present($table.$name, stringify!($name))
    };
}

/// Calls a function that returns a status, giving `Result<()>`. Needs an `unsafe` block.
/// A call that is marked `waiting` does not [take turns](super::serial) with others.
macro_rules! call {
    (waiting $name:ident($($arg:expr),* $(,)?)) => {
        $crate::cl::api::entry_point!($name)
            .and_then(|function| $crate::error::Status(function($($arg),*)).check(stringify!($name)))
    };
    ($first:ident $(.$name:ident)? ($($arg:expr),* $(,)?)) => {
        $crate::cl::api::entry_point!($first $(.$name)?).and_then(|function| {
            let name = [stringify!($first) $(, stringify!($name))?];
            let _turn = $crate::cl::serial::take_turn();
            $crate::error::Status(function($($arg),*)).check(name[name.len() - 1])
        })
    };
}

/// Calls a function whose last parameter receives the status, giving its non-null result.
/// Needs an `unsafe` block.
macro_rules! create {
    ($first:ident $(.$name:ident)? ($($arg:expr),* $(,)?)) => {
        $crate::cl::api::entry_point!($first $(.$name)?).and_then(|function| {
            let name = [stringify!($first) $(, stringify!($name))?];
            let (mut status, _turn) = (0, $crate::cl::serial::take_turn());
            let created = function($($arg,)* &mut status);
            $crate::error::Status(status).check_created(name[name.len() - 1], created)
        })
    };
}

pub(crate) use {call, create, entry_point};

#[inline]
pub(super) fn present<F>(function: Option<F>, name: &str) -> crate::error::Result<F> {
    function.ok_or_else(|| crate::error::error!(Unsupported, "the OpenCL library has no {name}"))
}
