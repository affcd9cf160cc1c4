//! What a kernel needs and allows on one device.

use dpctl_spirv::TranslatedKernel;
use opencl_sys::{
    CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_INVALID_OPERATION, CL_INVALID_VALUE,
    CL_KERNEL_COMPILE_NUM_SUB_GROUPS, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_MAX_NUM_SUB_GROUPS,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
    CL_KERNEL_PRIVATE_MEM_SIZE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, CL_KERNEL_WORK_GROUP_SIZE,
};

use crate::cl;
use crate::device::Device;
use crate::error::{ErrorKind, Result};

/// A kernel's limits and needs on one device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The most work-items in a group.
    pub work_group_size: usize,
    /// Groups run best when their size is a multiple of this.
    pub preferred_work_group_size_multiple: usize,
    /// The `reqd_work_group_size` attribute, as `[x, y, z]`.
    pub required_work_group_size: Option<[usize; 3]>,
    /// The bytes of private memory that each work-item uses.
    pub private_mem_size: u64,
    /// The bytes of local memory that each group uses, besides the arguments'.
    pub local_mem_size: u64,
    /// The most sub-groups in a group; 1 without sub-groups.
    pub max_num_sub_groups: u32,
    /// The size of the largest sub-group; 1 without sub-groups.
    pub max_sub_group_size: u32,
    /// The number of sub-groups that the code requires, or 0.
    pub compile_num_sub_groups: u32,
    /// The sub-group size that the code requires, or 0.
    pub compile_sub_group_size: u32,
}

impl KernelInfo {
    /// Describes the sub-groups that a translation provides, of which the driver knows nothing.
    pub(super) fn adjust_to(&mut self, kernel: &TranslatedKernel) {
        if let Some(size) = kernel.sub_group_size {
            self.max_sub_group_size = size;
            self.max_num_sub_groups = (self.work_group_size as u32).div_ceil(size);
            self.compile_sub_group_size = if kernel.requires_sub_group_size {
                size
            } else {
                0
            };
        }
    }

    /// `kernel` must have no arguments set, since drivers count those as its own local memory.
    pub(super) fn read(kernel: &cl::Kernel, device: &Device) -> Result<Self> {
        let (handle, info) = (device.handle(), device.info());
        let extension_of = (device.usable_version() < (2, 1)).then(|| device.platform().handle());
        let sub_group = |supported: bool, query, input: &[usize], default| match supported
            .then(|| kernel.sub_group_info((handle, extension_of), query, input))
        {
            Some(Ok(answer)) => Ok(u32::try_from(answer).unwrap_or(u32::MAX)),
            Some(Err(error))
                if error.kind() != ErrorKind::Unsupported
                    && !matches!(
                        error.opencl_code(),
                        Some(CL_INVALID_VALUE | CL_INVALID_OPERATION)
                    ) =>
            {
                Err(error)
            }
            _ => Ok(default),
        };
        let required: [usize; 3] =
            kernel.work_group_info(handle, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?;
        let multiple =
            match kernel.work_group_info(handle, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)? {
                0 if device.driver().workarounds.zero_group_multiple => handle
                    .value(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
                    .unwrap_or(0)
                    .max(1),
                multiple => multiple,
            };
        let widest_group = [info.max_work_item_sizes[0], 1, 1];
        let fixed_sizes = info.sub_groups && info.has_extension("cl_intel_required_subgroup_size");
        let work_group_size = kernel.work_group_info(handle, CL_KERNEL_WORK_GROUP_SIZE)?;
        // The extension can only count the sub-groups of a given group.
        let (count_query, largest_group) = match extension_of {
            Some(_) => (
                CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
                &[work_group_size][..],
            ),
            None => (CL_KERNEL_MAX_NUM_SUB_GROUPS, &[][..]),
        };
        // A work-group holds at least one sub-group, though PoCL 7 may answer 0.
        let max_num_sub_groups = match sub_group(info.sub_groups, count_query, largest_group, 1)? {
            0 => info.max_num_sub_groups,
            count => count,
        };
        Ok(Self {
            work_group_size,
            preferred_work_group_size_multiple: multiple,
            required_work_group_size: (!required.contains(&0)).then_some(required),
            private_mem_size: kernel.work_group_info(handle, CL_KERNEL_PRIVATE_MEM_SIZE)?,
            local_mem_size: kernel.work_group_info(handle, CL_KERNEL_LOCAL_MEM_SIZE)?,
            max_num_sub_groups,
            max_sub_group_size: sub_group(
                info.sub_groups,
                CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                &widest_group,
                1,
            )?
            .max(1),
            compile_num_sub_groups: sub_group(
                info.sub_groups,
                CL_KERNEL_COMPILE_NUM_SUB_GROUPS,
                &[],
                0,
            )?,
            compile_sub_group_size: sub_group(
                fixed_sizes,
                CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL,
                &[],
                0,
            )?,
        })
    }
}
