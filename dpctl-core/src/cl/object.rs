//! Finds out what a handle is, when other code may have passed one of the wrong kind.
//!
//! Some drivers answer a query about any of their objects from whatever lies at the field's offset,
//! so an answer counts only if it is one of the few that the query can have. Nothing is retained,
//! since that would write to the object.

use std::ffi::c_void;

use opencl_sys::*;

use super::{Context, Device, call, info};
use crate::error::Result;
use crate::os;

/// A handle that has been found to be some object of the driver's.
#[derive(Clone, Copy)]
pub(crate) struct Object(*mut c_void);

impl Object {
    /// `None` if `address` is certainly not an object of the driver that made `context` and `device`.
    ///
    /// # Safety
    ///
    /// If `address` was ever such an object, it must stay live while the result is used.
    pub(crate) unsafe fn at(address: usize, context: &Context, device: &Device) -> Option<Self> {
        // Behind a loader, each object starts with its driver's table, which every call follows.
        let table = |address: usize| os::peek(address).ok();
        let is_plausible = match (table(address), table(context.raw().addr())) {
            (Some(None), _) => false,
            (Some(found), Some(ours)) => found == ours || table(device.raw().addr()) != Some(ours),
            _ => address != 0,
        };
        is_plausible.then(|| Self(std::ptr::with_exposed_provenance_mut(address)))
    }

    /// The `CL_MEM_OBJECT_*` type and the context, if it is a memory object.
    pub(crate) fn as_memory(self) -> Result<Option<(cl_mem_object_type, cl_context)>> {
        let query = |name| {
            // SAFETY: the object is live, and `info` passes a buffer of the size that it states.
            move |size, value, needed| unsafe {
                call!(clGetMemObjectInfo(self.0, name, size, value, needed))
            }
        };
        match unless_invalid(info::value(query(CL_MEM_TYPE)), CL_INVALID_MEM_OBJECT)? {
            Some(kind @ CL_MEM_OBJECT_BUFFER..=CL_MEM_OBJECT_PIPE) => {
                let context = info::value::<usize>(query(CL_MEM_CONTEXT))?;
                Ok(Some((kind, context as cl_context)))
            }
            _ => Ok(None),
        }
    }

    /// The context, if it is a sampler.
    pub(crate) fn as_sampler(self) -> Result<Option<cl_context>> {
        let query = |name| {
            // SAFETY: the object is live, and `info` passes a buffer of the size that it states.
            move |size, value, needed| unsafe {
                call!(clGetSamplerInfo(self.0, name, size, value, needed))
            }
        };
        match unless_invalid(
            info::value(query(CL_SAMPLER_FILTER_MODE)),
            CL_INVALID_SAMPLER,
        )? {
            Some(CL_FILTER_NEAREST | CL_FILTER_LINEAR) => Ok(Some(info::value::<usize>(query(
                CL_SAMPLER_CONTEXT,
            ))? as cl_context)),
            _ => Ok(None),
        }
    }
}

/// `None` if the driver answers with `invalid`, its code for a handle of another kind.
fn unless_invalid(answer: Result<cl_uint>, invalid: cl_int) -> Result<Option<cl_uint>> {
    match answer {
        Err(error) if error.opencl_code() == Some(invalid) => Ok(None),
        answer => answer.map(Some),
    }
}
