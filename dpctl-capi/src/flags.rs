//! Translates the core's flag sets and enums into C's.

use std::ffi::c_int;

use dpctl_core::{
    AffinityDomain, Device, DeviceType, FpConfig, MemoryOrders, MemoryScopes, PartitionScheme,
};

use crate::enums::DPCTLFPConfigType::*;
use crate::enums::DPCTLMemoryOrderType::*;
use crate::enums::DPCTLMemoryScopeType::*;
use crate::enums::DPCTLPartitionAffinityDomainType::{self as Domain, *};
use crate::enums::DPCTLPartitionPropertyType::{self, *};
use crate::enums::DPCTLSyclDeviceType::{self, *};

pub(crate) const DOMAINS: [(Domain, AffinityDomain); 6] = [
    (numa, AffinityDomain::Numa),
    (L4_cache, AffinityDomain::L4Cache),
    (L3_cache, AffinityDomain::L3Cache),
    (L2_cache, AffinityDomain::L2Cache),
    (L1_cache, AffinityDomain::L1Cache),
    (next_partitionable, AffinityDomain::NextPartitionable),
];

pub(crate) const DEVICE_TYPES: [(DPCTLSyclDeviceType, DeviceType); 4] = [
    (DPCTL_CPU, DeviceType::Cpu),
    (DPCTL_GPU, DeviceType::Gpu),
    (DPCTL_ACCELERATOR, DeviceType::Accelerator),
    (DPCTL_CUSTOM, DeviceType::Custom),
];

const SCHEMES: [(DPCTLPartitionPropertyType, PartitionScheme); 3] = [
    (DPCTL_PARTITION_EQUALLY, PartitionScheme::Equally),
    (DPCTL_PARTITION_BY_COUNTS, PartitionScheme::ByCounts),
    (
        DPCTL_PARTITION_BY_AFFINITY_DOMAIN,
        PartitionScheme::ByAffinityDomain,
    ),
];

/// The C value that `table` pairs with `value`, or the "unknown" one.
#[inline]
fn to_c<C: Copy + Default, T: PartialEq>(table: &[(C, T)], value: T) -> C {
    table
        .iter()
        .find(|row| row.1 == value)
        .map(|row| row.0)
        .unwrap_or_default()
}

pub(crate) fn device_type(device: &Device) -> DPCTLSyclDeviceType {
    to_c(&DEVICE_TYPES, device.device_type())
}

pub(crate) fn domain(domain: AffinityDomain) -> Domain {
    to_c(&DOMAINS, domain)
}

pub(crate) fn scheme(scheme: PartitionScheme) -> DPCTLPartitionPropertyType {
    to_c(&SCHEMES, scheme)
}

fn listed<C: Into<c_int>, F, const N: usize>(
    table: [(C, F); N],
    has: impl Fn(F) -> bool,
) -> Vec<c_int> {
    table
        .into_iter()
        .filter_map(|(value, flag)| has(flag).then(|| value.into()))
        .collect()
}

pub(crate) fn fp_config(set: FpConfig) -> Vec<c_int> {
    let table = [
        (DPCTL_FP_DENORM, FpConfig::DENORM),
        (DPCTL_FP_INF_NAN, FpConfig::INF_NAN),
        (DPCTL_FP_ROUND_TO_NEAREST, FpConfig::ROUND_TO_NEAREST),
        (DPCTL_FP_ROUND_TO_ZERO, FpConfig::ROUND_TO_ZERO),
        (DPCTL_FP_ROUND_TO_INF, FpConfig::ROUND_TO_INF),
        (DPCTL_FP_FMA, FpConfig::FMA),
        (
            DPCTL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
            FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT,
        ),
        (DPCTL_FP_SOFT_FLOAT, FpConfig::SOFT_FLOAT),
    ];
    listed(table, |flag| set.contains(flag))
}

pub(crate) fn orders(set: MemoryOrders) -> Vec<c_int> {
    let table = [
        (DPCTL_MEMORY_ORDER_RELAXED, MemoryOrders::RELAXED),
        (DPCTL_MEMORY_ORDER_ACQUIRE, MemoryOrders::ACQUIRE),
        (DPCTL_MEMORY_ORDER_RELEASE, MemoryOrders::RELEASE),
        (DPCTL_MEMORY_ORDER_ACQ_REL, MemoryOrders::ACQ_REL),
        (DPCTL_MEMORY_ORDER_SEQ_CST, MemoryOrders::SEQ_CST),
    ];
    listed(table, |flag| set.contains(flag))
}

pub(crate) fn scopes(set: MemoryScopes) -> Vec<c_int> {
    let table = [
        (DPCTL_MEMORY_SCOPE_WORK_ITEM, MemoryScopes::WORK_ITEM),
        (DPCTL_MEMORY_SCOPE_SUB_GROUP, MemoryScopes::SUB_GROUP),
        (DPCTL_MEMORY_SCOPE_WORK_GROUP, MemoryScopes::WORK_GROUP),
        (DPCTL_MEMORY_SCOPE_DEVICE, MemoryScopes::DEVICE),
        (DPCTL_MEMORY_SCOPE_SYSTEM, MemoryScopes::SYSTEM),
    ];
    listed(table, |flag| set.contains(flag))
}
