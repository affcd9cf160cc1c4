//! Queries and partitions devices.

use std::ffi::c_void;

use bytemuck::Pod;
use opencl_sys::{CL_DEVICE_PARENT_DEVICE, cl_device_info, cl_device_partition_property};

use super::{Device, call, info};
use crate::error::Result;

impl Device {
    fn query(
        &self,
        query: cl_device_info,
    ) -> impl Fn(usize, *mut c_void, *mut usize) -> Result<()> {
        // SAFETY: the device is live, and the readers in `info` pass a buffer of the stated size.
        move |size, value, needed| unsafe {
            call!(clGetDeviceInfo(self.raw(), query, size, value, needed))
        }
    }

    pub(crate) fn value<T: Pod>(&self, query: cl_device_info) -> Result<T> {
        info::value(self.query(query))
    }

    pub(crate) fn list<T: Pod>(&self, query: cl_device_info) -> Result<Vec<T>> {
        info::list(self.query(query))
    }

    pub(crate) fn string(&self, query: cl_device_info) -> Result<String> {
        info::string(self.query(query))
    }

    /// The device that this one was partitioned from.
    pub(crate) fn parent(&self) -> Result<Option<Self>> {
        match self.value::<usize>(CL_DEVICE_PARENT_DEVICE)? {
            0 => Ok(None),
            // SAFETY: a sub-device keeps its parent live.
            parent => unsafe { Self::retain(parent as *mut c_void) }.map(Some),
        }
    }

    /// Partitions by a `scheme`, which is followed by its `values`.
    pub(crate) fn partition(
        &self,
        scheme: cl_device_partition_property,
        values: &[cl_device_partition_property],
    ) -> Result<Vec<Self>> {
        // One zero ends a list of counts, and the other the properties.
        let properties = [&[scheme], values, &[0, 0]].concat();
        // SAFETY: the properties are terminated, and `ids` passes a buffer of the stated length.
        let parts = info::ids(|len, ids, count| unsafe {
            call!(clCreateSubDevices(
                self.raw(),
                properties.as_ptr(),
                len,
                ids,
                count
            ))
        })?;
        // SAFETY: each new device comes with one reference, which is ours.
        parts
            .into_iter()
            .map(|id| unsafe { Self::own(id) })
            .collect()
    }
}
