//! The entry points as values, and what each does to reference counts.

use std::ffi::CStr;

use dpctl_test_opencl::*;

use crate::counters::Counter;

macro_rules! define_function {
    ($($origin:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[allow(non_camel_case_types, clippy::enum_variant_names, reason = "OpenCL's names")]
        pub(crate) enum Function {
            $($name,)*
        }

        impl Function {
            pub(crate) const ALL: &[Self] = &[$(Self::$name,)*];
            const NAMES: &[&str] = &[$(concat!(stringify!($name), "\0"),)*];
        }
    };
}
for_all_functions!(define_function);

impl Function {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|function| function.name().to_bytes() == name.as_bytes())
    }

    pub(crate) fn name(self) -> &'static CStr {
        CStr::from_bytes_with_nul(Self::NAMES[self as usize].as_bytes()).unwrap_or_default()
    }

    /// The change that a successful call makes to the caller's references. The events of commands,
    /// and the functions that return several objects, are counted elsewhere.
    pub(crate) fn references(self) -> Option<(Counter, i64)> {
        use Function::*;
        Some(match self {
            clCreateContext | clCreateContextFromType | clRetainContext => (Counter::Contexts, 1),
            clCreateCommandQueue | clCreateCommandQueueWithProperties | clRetainCommandQueue => {
                (Counter::Queues, 1)
            }
            clCreateBuffer
            | clCreateBufferWithProperties
            | clCreateSubBuffer
            | clCreateImage
            | clCreateImageWithProperties
            | clCreatePipe
            | clRetainMemObject => (Counter::Buffers, 1),
            clCreateSampler | clCreateSamplerWithProperties | clRetainSampler => {
                (Counter::Samplers, 1)
            }
            clCreateProgramWithSource
            | clCreateProgramWithBinary
            | clCreateProgramWithIL
            | clCreateProgramWithBuiltInKernels
            | clLinkProgram
            | clRetainProgram => (Counter::Programs, 1),
            clCreateKernel | clCloneKernel | clRetainKernel => (Counter::Kernels, 1),
            clCreateUserEvent | clRetainEvent => (Counter::Events, 1),
            clReleaseContext => (Counter::Contexts, -1),
            clReleaseCommandQueue => (Counter::Queues, -1),
            clReleaseMemObject => (Counter::Buffers, -1),
            clReleaseSampler => (Counter::Samplers, -1),
            clReleaseProgram => (Counter::Programs, -1),
            clReleaseKernel => (Counter::Kernels, -1),
            clReleaseEvent => (Counter::Events, -1),
            _ => return None,
        })
    }

    /// Whether it gives something back, which nobody could do again after a failure.
    pub(crate) fn releases(self) -> bool {
        use Function::*;
        matches!(
            self,
            clReleaseDevice | clMemFreeINTEL | clMemBlockingFreeINTEL
        ) || matches!(self.references(), Some((_, -1)))
    }

    /// Whether a lost device makes it fail.
    pub(crate) fn needs_device(self) -> bool {
        use Function::*;
        let name = self.name().to_string_lossy();
        name.starts_with("clEnqueue")
            || name.contains("Alloc")
            || matches!(
                self,
                clFlush
                    | clFinish
                    | clWaitForEvents
                    | clGetEventInfo
                    | clGetEventProfilingInfo
                    | clSetEventCallback
                    | clSetUserEventStatus
            )
    }

    pub(crate) fn migrates(self) -> bool {
        use Function::*;
        matches!(
            self,
            clEnqueueMigrateMemObjects | clEnqueueSVMMigrateMem | clEnqueueMigrateMemINTEL
        )
    }

    /// A status that the specification allows it under pressure, if it can report one.
    pub(crate) fn plausible_failure(self) -> Option<cl_int> {
        use Function::*;
        match self {
            clSVMFree | clGetExtensionFunctionAddressForPlatform => None,
            clCreateBuffer | clCreateBufferWithProperties => Some(CL_MEM_OBJECT_ALLOCATION_FAILURE),
            clCreateCommandQueue => Some(CL_OUT_OF_RESOURCES),
            _ if self.name().to_bytes().starts_with(b"clEnqueue") => Some(CL_OUT_OF_RESOURCES),
            _ => Some(CL_OUT_OF_HOST_MEMORY),
        }
    }

    pub(crate) fn is_newer_than_1_2(self) -> bool {
        use Function::*;
        let name = self.name().to_string_lossy();
        ["SVM", "WithProperties", "Timer"]
            .iter()
            .any(|part| name.contains(part))
            || matches!(
                self,
                clCloneKernel
                    | clCreateProgramWithIL
                    | clGetKernelSubGroupInfo
                    | clSetKernelExecInfo
                    | clSetContextDestructorCallback
                    | clSetProgramSpecializationConstant
            )
    }
}
