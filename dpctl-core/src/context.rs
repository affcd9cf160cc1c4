//! Contexts.

use std::sync::Arc;

use opencl_sys::cl_context;

use crate::cache::ProgramCache;
use crate::error::{Result, bail};
use crate::{Device, cl};

/// Devices of one platform that share memory and programs.
#[derive(Clone, Debug)]
pub struct Context(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    programs: ProgramCache,
    handle: cl::Context,
    devices: Vec<Device>,
}

impl Context {
    /// A new context for `devices`.
    pub fn new(devices: &[Device]) -> Result<Self> {
        let Some(first) = devices.first() else {
            bail!(InvalidArgument, "a context needs at least one device");
        };
        let handles: Vec<_> = devices.iter().map(Device::handle).collect();
        let handle = cl::Context::new(first.platform().handle(), &handles)?;
        Ok(Self::wrap(handle, devices.to_vec()))
    }

    /// Wraps a context of other code.
    ///
    /// # Safety
    ///
    /// `native` is null, which is an error, or a live `cl_context`.
    pub unsafe fn from_native(native: cl_context) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let handle = unsafe { cl::Context::retain(native) }?;
        // SAFETY: the context keeps its devices live.
        let wrap = |device| unsafe { Device::from_native(device) };
        let devices = handle
            .devices()?
            .into_iter()
            .map(wrap)
            .collect::<Result<_>>()?;
        Ok(Self::wrap(handle, devices))
    }

    fn wrap(handle: cl::Context, devices: Vec<Device>) -> Self {
        let programs = ProgramCache::default();
        Self(Arc::new(Inner {
            programs,
            handle,
            devices,
        }))
    }

    /// The devices.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    pub(crate) fn handle(&self) -> &cl::Context {
        &self.0.handle
    }

    pub(crate) fn programs(&self) -> &ProgramCache {
        &self.0.programs
    }
}
