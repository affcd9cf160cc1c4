//! Keeps a range within what its driver counts correctly.
//!
//! Drivers take sizes of 64 bits, but keep some ids and counts in 32. Past that they accept the launch,
//! and then crash, skip work-items or give them the wrong ids.

use super::{Kernel, KernelInfo};
use crate::device::Device;
use crate::driver::RangeLimits;
use crate::error::{Result, bail};
use crate::range::Extents;

/// No driver miscounts a range of this many work-items or fewer.
const ALWAYS_COUNTABLE: usize = i32::MAX as usize;

impl Kernel {
    /// The group size to launch with, which is `local` unless the driver must be given one.
    #[inline]
    pub(super) fn fit_driver_limits(
        &self,
        device: &Device,
        info: &KernelInfo,
        global: &Extents,
        local: Option<Extents>,
    ) -> Result<Option<Extents>> {
        match &device.driver().workarounds.range_limits {
            Some(limits) if global.volume() > Some(ALWAYS_COUNTABLE) => {
                self.fit_large_range(device, info, limits, global, local)
            }
            _ => Ok(local),
        }
    }

    /// Checks that the driver can count every global id of a range that starts at `offset`.
    pub(crate) fn check_offset(
        &self,
        device: &Device,
        global: &Extents,
        offset: &Extents,
    ) -> Result<()> {
        let (name, extents, starts) = (self.name(), global.as_opencl(), offset.as_opencl());
        if extents.len() != starts.len() {
            bail!(
                Range,
                "the offset {offset} of kernel `{name}` must have as many dimensions as the global \
                 size {global}"
            );
        }
        let widest = u64::MAX >> (u64::BITS - device.info().address_bits.clamp(1, usize::BITS));
        let limits = (device.driver().workarounds.range_limits).map_or([u64::MAX; 3], |l| l.items);
        for ((&start, &extent), limit) in starts.iter().zip(extents).zip(limits) {
            let limit = limit.min(widest);
            if start as u128 + extent as u128 > limit.into() {
                bail!(
                    Range,
                    "the global size {global} of kernel `{name}` from the offset {offset} goes past \
                     {limit}, which is as far as the driver of {device} counts"
                );
            }
        }
        Ok(())
    }

    #[cold]
    fn fit_large_range(
        &self,
        device: &Device,
        info: &KernelInfo,
        limits: &RangeLimits,
        global: &Extents,
        local: Option<Extents>,
    ) -> Result<Option<Extents>> {
        let (name, extents) = (self.name(), global.as_opencl());
        let mut axes = extents.iter().zip(limits.items);
        if let Some((extent, limit)) = axes.find(|&(&extent, limit)| extent as u64 > limit) {
            bail!(
                Range,
                "the global size {global} of kernel `{name}` has {extent} work-items along one axis, \
                 and the driver of {device} counts at most {limit}: use more dimensions, or have each \
                 work-item loop"
            );
        }
        let is_countable = |group: &Extents| {
            let axes = extents.iter().zip(group.as_opencl());
            let groups = axes.map(|(items, group)| items.div_ceil(*group) as u64);
            groups.clone().next() <= Some(limits.groups_in_x)
                && groups.product::<u64>() <= limits.groups
        };
        // Left to itself, the driver may choose groups of one.
        if is_countable(&local.unwrap_or(global.with_opencl([1; 3], extents.len()))) {
            return Ok(local);
        }
        let group = local.unwrap_or_else(|| largest_group(device, info, global));
        if !is_countable(&group) {
            bail!(
                Range,
                "the global size {global} of kernel `{name}` makes more groups of {group} than the \
                 driver of {device} can count: use a larger group size that divides it"
            );
        }
        Ok(Some(group))
    }
}

/// A large group size that divides `global`, found axis by axis.
fn largest_group(device: &Device, info: &KernelInfo, global: &Extents) -> Extents {
    let (mut group, mut room) = ([1; 3], info.work_group_size);
    for (axis, &extent) in global.as_opencl().iter().enumerate() {
        let mut sizes = (1..=room.min(device.info().max_work_item_sizes[axis])).rev();
        group[axis] = sizes.find(|&size| extent % size == 0).unwrap_or(1);
        room /= group[axis];
    }
    global.with_opencl(group, global.as_opencl().len())
}
