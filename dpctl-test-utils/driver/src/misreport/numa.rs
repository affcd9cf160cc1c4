//! Partitioning by affinity domain, served by an equal partition.

use std::collections::BTreeSet;

use dpctl_test_opencl::*;
use parking_lot::Mutex;

use crate::config::CONFIG;
use crate::layer::LOADER;
use crate::reply::{Reply, array};

type Property = cl_device_partition_property;

const EQUALLY: Property = CL_DEVICE_PARTITION_EQUALLY;
const BY_AFFINITY: Property = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN;
const DOMAINS: [cl_device_affinity_domain; 2] = [
    CL_DEVICE_AFFINITY_DOMAIN_NUMA,
    CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
];

/// The sub-devices that stand for a domain.
static NODES: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// The real ways to partition a live device, and the size of its halves, if it can pretend.
unsafe fn halves(device: cl_device_id) -> Option<(Vec<Property>, cl_uint)> {
    if !CONFIG.numa {
        return None;
    }
    // SAFETY: the device is alive.
    let (ways, units) = unsafe {
        (
            info!(
                list::<Property>,
                LOADER.clGetDeviceInfo(device, CL_DEVICE_PARTITION_PROPERTIES)
            )
            .ok()?,
            info!(
                value::<cl_uint>,
                LOADER.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS)
            )
            .ok()?,
        )
    };
    (ways.contains(&EQUALLY) && units >= 2).then_some((ways, units / 2))
}

/// Answers a query about a live device's partitions, or leaves it to the real driver.
pub(super) unsafe fn describe(
    device: cl_device_id,
    name: cl_device_info,
    reply: Reply,
) -> Option<cl_int> {
    // SAFETY: the device is alive.
    let halves = || unsafe { halves(device) };
    match name {
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => {
            halves().map(|_| reply.send(&[DOMAINS[0] | DOMAINS[1]]))
        }
        CL_DEVICE_PARTITION_PROPERTIES => {
            let (mut ways, _) = halves()?;
            ways.retain(|&way| way != 0 && way != BY_AFFINITY);
            ways.push(BY_AFFINITY);
            Some(reply.send(&ways))
        }
        CL_DEVICE_PARTITION_TYPE if NODES.lock().contains(&(device as usize)) => {
            Some(reply.send(&[BY_AFFINITY, DOMAINS[0] as Property, 0]))
        }
        _ => None,
    }
}

/// `clCreateSubDevices`, with its contract.
pub(super) unsafe fn partition(
    device: cl_device_id,
    properties: *const Property,
    capacity: cl_uint,
    out: *mut cl_device_id,
    count_ret: *mut cl_uint,
) -> cl_int {
    // SAFETY: a partition by affinity has a domain as its second word. After a success the driver
    // has written the count, for which the layer above always passes a place, and that many handles.
    unsafe {
        let by_domain = !properties.is_null()
            && *properties == BY_AFFINITY
            && DOMAINS.contains(&(*properties.add(1) as cl_device_affinity_domain));
        let equally = halves(device)
            .filter(|_| by_domain)
            .map(|(_, units)| [EQUALLY, units as Property, 0]);
        let properties = equally
            .as_ref()
            .map_or(properties, |equally| equally.as_ptr());
        let status = LOADER.clCreateSubDevices(device, properties, capacity, out, count_ret);
        if status == CL_SUCCESS && !out.is_null() {
            let mut nodes = NODES.lock();
            for &part in array(out, *count_ret as usize) {
                // Another partition may get the address of a released node.
                match equally {
                    Some(_) => nodes.insert(part as usize),
                    None => nodes.remove(&(part as usize)),
                };
            }
        }
        status
    }
}
