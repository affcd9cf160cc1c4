//! Kernels. Their limits are those on the first device of their bundle.

use dpctl_core::{DataType, Element, Fit, Kernel, ParameterKind, ScalarType};

use crate::boundary::{Result, guard, guard_or, invalid};
use crate::enums::DPCTLKernelArgFit;
use crate::enums::DPCTLKernelArgType::{self, *};
use crate::error;
use crate::ffi::{OwnedText, Unchecked, give_text};
use crate::launch::SCALARS;
use crate::types::*;

/// Another handle to the same kernel.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_Copy(kernel: DPCTLSyclKernelRef) -> DPCTLSyclKernelRef {
    guard(|| kernel.copy())
}

/// Deletes the handle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_Delete(kernel: DPCTLSyclKernelRef) {
    guard(|| kernel.delete())
}

/// Whether two handles are to the same kernel.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_AreEq(a: DPCTLSyclKernelRef, b: DPCTLSyclKernelRef) -> bool {
    guard(|| a.equals(&b))
}

/// A hash that equal kernels share.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_Hash(kernel: DPCTLSyclKernelRef) -> usize {
    guard(|| kernel.hash())
}

/// The kernel's name.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetName(kernel: DPCTLSyclKernelRef) -> OwnedText {
    guard(|| give_text(kernel.get()?.name()))
}

/// The number of parameters. Returns `SIZE_MAX` on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetNumArgs(kernel: DPCTLSyclKernelRef) -> usize {
    guard_or(usize::MAX, || Ok(kernel.get()?.parameters().len()))
}

/// The kernel behind `handle`, if it has a parameter at `index`.
fn with_parameter(handle: &DPCTLSyclKernelRef, index: usize) -> Result<&Kernel> {
    let kernel = handle.get()?;
    let count = kernel.parameters().len();
    if index >= count {
        return invalid(format!("there is no parameter {index} among {count}"));
    }
    Ok(kernel)
}

fn tag_of(scalar: ScalarType) -> DPCTLKernelArgType {
    let row = SCALARS.iter().find(|row| row.1 == scalar);
    row.map_or(DPCTL_RAW_KERNEL_ARG, |row| row.0)
}

/// A type of argument that suits the parameter at `index`, or `DPCTL_UNSUPPORTED_KERNEL_ARG` if
/// the driver does not say. Integers from SPIR-V are all reported as signed. A `half` is reported
/// as `DPCTL_RAW_KERNEL_ARG`; `DPCTLKernel_GetArgElementType` tells it from a struct.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetArgType(
    kernel: DPCTLSyclKernelRef,
    index: usize,
) -> DPCTLKernelArgType {
    guard(|| {
        let kind = with_parameter(&kernel, index)?.parameters()[index].kind();
        Ok(match kind {
            ParameterKind::Pointer => DPCTL_VOID_PTR,
            ParameterKind::Local => DPCTL_LOCAL_ACCESSOR,
            ParameterKind::Scalar(ScalarType::F16) | ParameterKind::Value { .. } => {
                DPCTL_RAW_KERNEL_ARG
            }
            ParameterKind::Scalar(scalar) => tag_of(scalar),
            _ => DPCTL_UNSUPPORTED_KERNEL_ARG,
        })
    })
}

/// The scalar type that the parameter at `index`, or what it points to, is made of: that is
/// `DPCTL_FLOAT32_T` for `float`, `float4`, `float *` and their typedefs. Gives
/// `DPCTL_RAW_KERNEL_ARG` for a struct, and `DPCTL_UNSUPPORTED_KERNEL_ARG` for `void *` or if the
/// type is not known.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetArgElementType(
    kernel: DPCTLSyclKernelRef,
    index: usize,
) -> DPCTLKernelArgType {
    guard(|| {
        Ok(match with_parameter(&kernel, index)?.data_type(index) {
            Some(DataType::Numbers { scalar, .. }) => tag_of(scalar),
            Some(DataType::Aggregate { .. }) => DPCTL_RAW_KERNEL_ARG,
            None => DPCTL_UNSUPPORTED_KERNEL_ARG,
        })
    })
}

/// The size in bytes of the parameter at `index`, or of what it points to: 16 for `float3`,
/// `float4` and `float4 *`. Gives 0 for `void *` or if the type is not known.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetArgSize(kernel: DPCTLSyclKernelRef, index: usize) -> usize {
    guard(|| {
        let data_type = with_parameter(&kernel, index)?.data_type(index);
        Ok(data_type.map_or(0, DataType::size))
    })
}

/// Words that name the parameter at `index` in a message, such as "parameter 2 (`float* out`) of
/// kernel `axpy`".
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_DescribeArg(kernel: DPCTLSyclKernelRef, index: usize) -> OwnedText {
    guard(|| {
        let kernel = with_parameter(&kernel, index)?;
        give_text(&kernel.describe_parameter(index).to_string())
    })
}

/// Says whether an array suits the `global`, `constant` or `local` pointer at `index`, since a
/// launch sees only its address. Any other parameter gives `DPCTL_ARG_FITS`, and is left to the
/// launch to refuse.
///
/// `element_type` is a scalar type, or `DPCTL_RAW_KERNEL_ARG` for any other element, which then
/// has `element_size` bytes. With a scalar type, a size of several scalars means a vector of them, and
/// such a vector is also checked against a parameter that takes one by value. `is_writable` is whether the
/// kernel is allowed to change the array.
/// Unless the array fits, the last error gives the reason. A doubt is logged as a warning, once.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_CheckArray(
    kernel: DPCTLSyclKernelRef,
    index: usize,
    element_type: Unchecked<DPCTLKernelArgType>,
    element_size: usize,
    is_writable: bool,
) -> DPCTLKernelArgFit {
    guard(|| {
        let kernel = with_parameter(&kernel, index)?;
        let element = match element_type.lookup(&SCALARS) {
            Some(scalar) if element_size > scalar.size() => Element::Array {
                scalar,
                size: element_size,
            },
            Some(scalar) => Element::Scalar(scalar),
            None if element_type.is(DPCTL_RAW_KERNEL_ARG) => Element::Other { size: element_size },
            None => return element_type.refuse("a type of element"),
        };
        dpctl_core::sanitize::announce_array(kernel.name(), index, is_writable);
        match kernel.check_array(index, element, is_writable) {
            Fit::Right => Ok(DPCTLKernelArgFit::DPCTL_ARG_FITS),
            Fit::Doubtful(doubt) => {
                kernel.warn_once(index, &doubt);
                error::set_last(&doubt);
                Ok(DPCTLKernelArgFit::DPCTL_ARG_DOUBTFUL)
            }
            Fit::Wrong(error) => Err(error.into()),
        }
    })
}

/// The most work-items in a work-group.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetWorkGroupSize(kernel: DPCTLSyclKernelRef) -> usize {
    guard(|| Ok(kernel.get()?.info().work_group_size))
}

/// Work-groups run best when their size is a multiple of this.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetPreferredWorkGroupSizeMultiple(kernel: DPCTLSyclKernelRef) -> usize {
    guard(|| Ok(kernel.get()?.info().preferred_work_group_size_multiple))
}

/// The bytes of private memory that each work-item uses.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetPrivateMemSize(kernel: DPCTLSyclKernelRef) -> usize {
    guard(|| Ok(kernel.get()?.info().private_mem_size as usize))
}

/// The most sub-groups in a work-group: 1 without sub-groups.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetMaxNumSubGroups(kernel: DPCTLSyclKernelRef) -> u32 {
    guard(|| Ok(kernel.get()?.info().max_num_sub_groups))
}

/// The work-items in the largest sub-group: 1 without sub-groups.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetMaxSubGroupSize(kernel: DPCTLSyclKernelRef) -> u32 {
    guard(|| Ok(kernel.get()?.info().max_sub_group_size))
}

/// The number of sub-groups that the kernel's code requires, or 0.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetCompileNumSubGroups(kernel: DPCTLSyclKernelRef) -> u32 {
    guard(|| Ok(kernel.get()?.info().compile_num_sub_groups))
}

/// The sub-group size that the kernel's code requires, or 0.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetCompileSubGroupSize(kernel: DPCTLSyclKernelRef) -> u32 {
    guard(|| Ok(kernel.get()?.info().compile_sub_group_size))
}
