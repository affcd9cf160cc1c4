//! Splits a device into sub-devices.

use std::fmt;

use opencl_sys::*;

use super::Device;
use crate::error::{ErrorKind, Result, bail};

/// A way of splitting a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PartitionScheme {
    /// Into parts of one size: [`Device::partition_equally`].
    Equally,
    /// Into parts of given sizes: [`Device::partition_by_counts`].
    ByCounts,
    /// Along the memory hierarchy: [`Device::partition_by_affinity`].
    ByAffinityDomain,
}

impl PartitionScheme {
    fn to_opencl(self) -> cl_device_partition_property {
        match self {
            Self::Equally => CL_DEVICE_PARTITION_EQUALLY,
            Self::ByCounts => CL_DEVICE_PARTITION_BY_COUNTS,
            Self::ByAffinityDomain => CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        }
    }

    fn from_opencl(property: &cl_device_partition_property) -> Option<Self> {
        let mut all = [Self::Equally, Self::ByCounts, Self::ByAffinityDomain].into_iter();
        all.find(|scheme| scheme.to_opencl() == *property)
    }

    pub(super) fn listed_in(properties: &[cl_device_partition_property]) -> Vec<Self> {
        properties.iter().filter_map(Self::from_opencl).collect()
    }

    /// Decodes the properties that a sub-device was made with.
    pub(super) fn of_sub_device(
        properties: &[cl_device_partition_property],
    ) -> (Option<Self>, Option<AffinityDomain>) {
        let scheme = properties.first().and_then(Self::from_opencl);
        let domain = match (scheme, properties.get(1)) {
            (Some(Self::ByAffinityDomain), Some(&bits)) => {
                AffinityDomain::listed_in(bits as u64).pop()
            }
            _ => None,
        };
        (scheme, domain)
    }
}

impl fmt::Display for PartitionScheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Equally => "equally",
            Self::ByCounts => "by counts",
            Self::ByAffinityDomain => "by affinity domain",
        })
    }
}

/// A level of the memory hierarchy that compute units can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AffinityDomain {
    /// A NUMA node.
    Numa,
    /// A level 4 cache.
    L4Cache,
    /// A level 3 cache.
    L3Cache,
    /// A level 2 cache.
    L2Cache,
    /// A level 1 cache.
    L1Cache,
    /// The outermost of those that splits the device.
    NextPartitionable,
}

impl AffinityDomain {
    fn to_opencl(self) -> cl_device_affinity_domain {
        match self {
            Self::Numa => CL_DEVICE_AFFINITY_DOMAIN_NUMA,
            Self::L4Cache => CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
            Self::L3Cache => CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
            Self::L2Cache => CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
            Self::L1Cache => CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
            Self::NextPartitionable => CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
        }
    }

    pub(super) fn listed_in(bits: cl_device_affinity_domain) -> Vec<Self> {
        use AffinityDomain::*;
        let all = [Numa, L4Cache, L3Cache, L2Cache, L1Cache, NextPartitionable].into_iter();
        all.filter(|domain| bits & domain.to_opencl() != 0)
            .collect()
    }
}

impl Device {
    /// Splits the device into as many parts of `units` compute units as fit.
    pub fn partition_equally(&self, units: usize) -> Result<Vec<Self>> {
        self.check_scheme(PartitionScheme::Equally)?;
        self.check_counts(&[units])?;
        self.partition(PartitionScheme::Equally, &[units as isize])
    }

    /// Splits off one part for each of `counts`, with that many compute units.
    pub fn partition_by_counts(&self, counts: &[usize]) -> Result<Vec<Self>> {
        self.check_scheme(PartitionScheme::ByCounts)?;
        self.check_counts(counts)?;
        let counts: Vec<_> = counts.iter().map(|&count| count as isize).collect();
        self.partition(PartitionScheme::ByCounts, &counts)
    }

    /// Splits the device into the groups of compute units that share a `domain`.
    pub fn partition_by_affinity(&self, domain: AffinityDomain) -> Result<Vec<Self>> {
        self.check_scheme(PartitionScheme::ByAffinityDomain)?;
        let domains = &self.info().partition_affinity_domains;
        if !domains.contains(&domain) {
            bail!(
                Unsupported,
                "{self} cannot be partitioned by {domain:?}; its affinity domains are {domains:?}"
            );
        }
        self.partition(
            PartitionScheme::ByAffinityDomain,
            &[domain.to_opencl() as isize],
        )
    }

    fn check_scheme(&self, scheme: PartitionScheme) -> Result<()> {
        if !self.info().partition_properties.contains(&scheme) {
            bail!(Unsupported, "{self} cannot be partitioned {scheme}");
        }
        Ok(())
    }

    fn check_counts(&self, counts: &[usize]) -> Result<()> {
        let (parts, max_parts) = (counts.len(), self.info().partition_max_sub_devices as usize);
        if parts == 0 {
            bail!(
                InvalidArgument,
                "cannot partition {self} by an empty list of counts"
            );
        }
        if parts > max_parts {
            bail!(
                InvalidArgument,
                "cannot partition {self} into {parts} parts; the most is {max_parts}"
            );
        }
        if counts.contains(&0) {
            bail!(
                InvalidArgument,
                "cannot partition {self} into a part of 0 compute units"
            );
        }
        let wanted: u128 = counts.iter().map(|&count| count as u128).sum();
        let units = self.info().max_compute_units;
        if wanted > units.into() {
            bail!(
                InvalidArgument,
                "cannot take {wanted} compute units from {self}, which has {units}"
            );
        }
        Ok(())
    }

    fn partition(&self, scheme: PartitionScheme, values: &[isize]) -> Result<Vec<Self>> {
        let parts = self
            .handle()
            .partition(scheme.to_opencl(), values)
            .map_err(|error| {
                let kind = match error.opencl_code() {
                    Some(
                        CL_INVALID_VALUE
                        | CL_DEVICE_PARTITION_FAILED
                        | CL_INVALID_DEVICE_PARTITION_COUNT,
                    ) => ErrorKind::Unsupported,
                    _ => ErrorKind::Driver,
                };
                error.during(kind, format_args!("cannot partition {self} {scheme}"))
            })?;
        parts
            .into_iter()
            .map(|part| self.adopt_part(part))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminators_and_vendor_schemes_are_dropped() {
        let listed = [
            CL_DEVICE_PARTITION_BY_COUNTS,
            0x4052,
            CL_DEVICE_PARTITION_EQUALLY,
            0,
        ];
        assert_eq!(
            PartitionScheme::listed_in(&listed),
            [PartitionScheme::ByCounts, PartitionScheme::Equally]
        );
    }

    #[test]
    fn only_an_affinity_partition_has_a_domain() {
        let by_cache = [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, 1 << 2, 0];
        assert_eq!(
            PartitionScheme::of_sub_device(&by_cache).1,
            Some(AffinityDomain::L3Cache)
        );
        assert_eq!(
            PartitionScheme::of_sub_device(&[CL_DEVICE_PARTITION_EQUALLY, 4, 0]),
            (Some(PartitionScheme::Equally), None)
        );
        assert_eq!(PartitionScheme::of_sub_device(&[0]), (None, None));
    }
}
