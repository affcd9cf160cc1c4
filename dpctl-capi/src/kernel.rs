//! Kernels. Their limits are those on the first device of their bundle.

use dpctl_core::ParameterKind;

use crate::boundary::{guard, guard_or, invalid};
use crate::enums::DPCTLKernelArgType;
use crate::ffi::{OwnedText, give_text};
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

/// A type of argument that suits the parameter at `index`, or `DPCTL_UNSUPPORTED_KERNEL_ARG` if
/// the driver does not say. Integers from SPIR-V are all reported as signed.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernel_GetArgType(
    kernel: DPCTLSyclKernelRef,
    index: usize,
) -> DPCTLKernelArgType {
    use DPCTLKernelArgType::*;
    guard(|| {
        let parameters = kernel.get()?.parameters();
        let Some(parameter) = parameters.get(index) else {
            return invalid(format!(
                "there is no parameter {index} among {}",
                parameters.len()
            ));
        };
        Ok(match parameter.kind() {
            ParameterKind::Pointer => DPCTL_VOID_PTR,
            ParameterKind::Local => DPCTL_LOCAL_ACCESSOR,
            ParameterKind::Scalar(scalar) => SCALARS
                .iter()
                .find(|row| row.1 == scalar)
                .map_or(DPCTL_RAW_KERNEL_ARG, |row| row.0),
            ParameterKind::Value { .. } => DPCTL_RAW_KERNEL_ARG,
            _ => DPCTL_UNSUPPORTED_KERNEL_ARG,
        })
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
