//! Refuses a launch that is certainly wrong, before a driver can crash on it.

use super::{Kernel, KernelInfo};
use crate::arg::Arg;
use crate::device::Device;
use crate::error::{Error, Result, bail, error};
use crate::program::Target;
use crate::range::{Extents, NdRange};
use crate::signature::ParameterKind;

impl Kernel {
    /// Makes every check that needs no memory registry, and gives the group size to pass on.
    /// When it passes, it has called no driver, taken no lock and allocated nothing.
    #[inline]
    pub(crate) fn check_launch(
        &self,
        device: &Device,
        range: &NdRange,
        args: &[Arg<'_>],
    ) -> Result<Option<Extents>> {
        let (target, info) = self.target_for(device)?;
        self.check_args(device, info, args)?;
        self.check_global(device, &range.global)?;
        let local = match (range.local, info.required_work_group_size) {
            (local, Some(required)) => Some(self.required_group(required, &range.global, local)?),
            (local, None) => local,
        };
        if let Some(local) = &local {
            self.check_group(device, info, local)?;
            self.check_fit(target, &range.global, local)?;
        }
        let local = self.fit_driver_limits(device, info, &range.global, local)?;
        Ok(local.or_else(|| obvious_group(device, info, &range.global)))
    }

    /// Checks the number of the arguments and their sorts, as every launch does.
    pub fn check_arguments(&self, args: &[Arg<'_>]) -> Result<()> {
        let (target, info) = &self.0.targets[0];
        self.check_args(&target.device, info, args)
    }

    /// What was built for a device also runs on its sub-devices.
    #[inline]
    fn target_for(&self, device: &Device) -> Result<&(Target, KernelInfo)> {
        let targets = &self.0.targets;
        device.lineage()
            .find_map(|device| targets.iter().find(|(target, _)| target.device == *device))
            .ok_or_else(|| {
                let built_for = &targets[0].0.device;
                error!(
                    ContextMismatch,
                    "kernel `{}` was built for {built_for} ({}), not for the queue's device {device} ({}): \
                     build it for that device too",
                    self.name(),
                    built_for.label(),
                    device.label()
                )
            })
    }

    #[inline]
    fn check_args(&self, device: &Device, info: &KernelInfo, args: &[Arg<'_>]) -> Result<()> {
        let parameters = self.parameters();
        if args.len() != parameters.len() {
            let plural = if parameters.len() == 1 { "" } else { "s" };
            bail!(
                KernelArgument,
                "kernel `{}` takes {} argument{plural}, but was given {}: it is `{self}`",
                self.name(),
                parameters.len(),
                args.len()
            );
        }
        let mut local_bytes = u128::from(info.local_mem_size);
        for (index, (parameter, arg)) in parameters.iter().zip(args).enumerate() {
            if !parameter.kind().accepts(arg) {
                return Err(self.mismatch(index, arg));
            }
            if let Arg::Local(bytes) = arg {
                local_bytes += *bytes as u128;
            }
        }
        let available = device.info().local_mem_size;
        if local_bytes > available.into() {
            bail!(
                KernelArgument,
                "kernel `{}` needs {local_bytes} bytes of local memory ({} of them its own), but \
                 {device} has {available}",
                self.name(),
                info.local_mem_size
            );
        }
        Ok(())
    }

    #[cold]
    fn mismatch(&self, index: usize, arg: &Arg<'_>) -> Error {
        let given = match *arg {
            Arg::Scalar(scalar, bytes) if bytes.len() == scalar.size() => {
                format!(
                    "a scalar of type `{}` ({} bytes)",
                    scalar.name(),
                    bytes.len()
                )
            }
            Arg::Scalar(_, bytes) | Arg::Raw(bytes) => format!("a value of {} bytes", bytes.len()),
            Arg::Pointer(_) => "a pointer".to_owned(),
            Arg::Local(_) => "local memory".to_owned(),
            Arg::Buffer(_) => "an OpenCL buffer".to_owned(),
        };
        let (parameter, wanted) = (
            self.describe_parameter(index),
            self.parameters()[index].kind(),
        );
        let remedy = match (wanted, arg) {
            (ParameterKind::Scalar(_) | ParameterKind::Value { .. }, Arg::Pointer(_)) => {
                ": pass the value itself and not an array, or declare a `global` pointer"
            }
            (ParameterKind::Value { size: Some(_) }, Arg::Raw([_, ..])) => {
                ": give it the kernel's layout, with the same padding"
            }
            _ => "",
        };
        error!(
            KernelArgument,
            "{parameter} takes {wanted}, but was given {given}{remedy}"
        )
    }

    #[inline]
    fn check_global(&self, device: &Device, global: &Extents) -> Result<()> {
        let bits = device.info().address_bits.clamp(1, usize::BITS);
        let limit = usize::MAX >> (usize::BITS - bits);
        if global.volume().is_none_or(|items| items > limit) {
            bail!(
                Range,
                "the global size {global} of kernel `{}` is more work-items than {device} can \
                 count in {bits} bits",
                self.name()
            );
        }
        Ok(())
    }

    /// The kernel's required group size, in the shape and order of the caller's range.
    fn required_group(
        &self,
        xyz: [usize; 3],
        global: &Extents,
        given: Option<Extents>,
    ) -> Result<Extents> {
        let dims = global.as_opencl().len();
        let needed_dims = xyz
            .iter()
            .rposition(|&extent| extent != 1)
            .map_or(1, |axis| axis + 1);
        let required = global.with_opencl(xyz, dims.max(needed_dims));
        let name = self.name();
        if needed_dims > dims {
            bail!(
                Range,
                "kernel `{name}` requires the group size {required}, which has more dimensions \
                 than the global size {global}"
            );
        }
        match given {
            Some(given) if given.as_opencl() != required.as_opencl() => bail!(
                Range,
                "kernel `{name}` requires the group size {required}, but was given {given}"
            ),
            _ => Ok(required),
        }
    }

    #[inline]
    fn check_group(&self, device: &Device, info: &KernelInfo, local: &Extents) -> Result<()> {
        let (name, extents) = (self.name(), local.as_opencl());
        if extents.contains(&0) {
            bail!(
                Range,
                "the group size {local} of kernel `{name}` has an extent of 0"
            );
        }
        let limit = if device.driver().workarounds.understates_group_size {
            device.info().max_work_group_size
        } else {
            info.work_group_size
        };
        if local.volume().is_none_or(|items| items > limit) {
            bail!(
                Range,
                "the group size {local} is more than the {limit} work-items that kernel `{name}` \
                 allows on {device}"
            );
        }
        let limits = device.info().max_work_item_sizes;
        if extents
            .iter()
            .zip(limits)
            .any(|(&extent, limit)| extent > limit)
        {
            bail!(
                Range,
                "the group size {local} of kernel `{name}` exceeds the largest extents on \
                 {device}, {}",
                local.with_opencl(limits, extents.len())
            );
        }
        Ok(())
    }

    #[inline]
    fn check_fit(&self, target: &Target, global: &Extents, local: &Extents) -> Result<()> {
        let (name, items, group) = (self.name(), global.as_opencl(), local.as_opencl());
        if items.len() != group.len() {
            bail!(
                Range,
                "the group size {local} of kernel `{name}` must have as many dimensions as the \
                 global size {global}"
            );
        }
        if target.uniform_groups
            && items
                .iter()
                .zip(group)
                .any(|(items, group)| items % group != 0)
        {
            bail!(
                Range,
                "the group size {local} of kernel `{name}` does not divide the global size {global}"
            );
        }
        Ok(())
    }
}

/// The group size that the driver would choose, if it is quicker for being told.
#[inline]
fn obvious_group(device: &Device, info: &KernelInfo, global: &Extents) -> Option<Extents> {
    if !device.driver().tuning.name_short_groups {
        return None;
    }
    let extents = global.as_opencl();
    let limit = info
        .work_group_size
        .min(device.info().max_work_item_sizes[0]);
    (extents[0] <= limit).then(|| global.with_opencl([extents[0], 1, 1], extents.len()))
}
