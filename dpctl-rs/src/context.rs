//! Contexts.

use std::sync::Arc;

use dpctl_core::ErrorHandler;

use crate::{Device, Error, MemoryTier, Platform, PoolStats, Result, UsmKind};

/// Devices of one platform that share buffers and kernels.
///
/// Most programs need only the [default context](Platform::default_context), which queues use by
/// themselves. Sub-devices need one of their own to share buffers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Context(pub(crate) dpctl_core::Context);

/// The allocation that an address lies in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerInfo {
    /// The kind of memory.
    pub kind: UsmKind,
    /// The device that it was allocated for; for host memory, the context's first.
    pub device: Device,
    /// How many bytes into the allocation the address lies.
    pub offset: usize,
    /// The allocation's size in bytes.
    pub size: usize,
}

impl Context {
    /// A new context for `devices`, which must be of one platform.
    pub fn new(devices: &[Device]) -> Result<Self> {
        Self::create(devices, None)
    }

    /// Like [`new`](Self::new), with an [error handler](crate::QueueBuilder::error_handler) for
    /// the queues that have none of their own.
    pub fn with_error_handler(
        devices: &[Device],
        handler: impl Fn(&Error) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::create(devices, Some(Arc::new(handler)))
    }

    fn create(devices: &[Device], handler: Option<ErrorHandler>) -> Result<Self> {
        let devices: Vec<_> = devices.iter().map(|device| device.0.clone()).collect();
        dpctl_core::Context::new(&devices, handler).map(Self)
    }

    /// The devices.
    pub fn devices(&self) -> Vec<Device> {
        Device::wrap_all(self.0.devices())
    }

    /// The devices' platform.
    pub fn platform(&self) -> Platform {
        Platform(self.0.platform().clone())
    }

    /// The best tier that all the devices have.
    pub fn memory_tier(&self) -> MemoryTier {
        self.0.memory_tier()
    }

    /// The live allocation of this context that `pointer` lies in, if there is one.
    pub fn pointer_info<T>(&self, pointer: *const T) -> Option<PointerInfo> {
        let info = self.0.pointer_info(pointer.cast())?;
        Some(PointerInfo {
            kind: info.kind,
            device: Device(info.device.clone()),
            offset: pointer.addr() - info.base.addr(),
            size: info.len,
        })
    }

    /// How much memory the context's pool holds. Dropped buffers go there to be used again.
    pub fn pool_stats(&self) -> Result<PoolStats> {
        self.0.pool_stats()
    }

    /// Sets the most bytes that the pool keeps unused. Zero turns it off.
    pub fn set_pool_limit(&self, bytes: usize) -> Result<()> {
        self.0.set_pool_limit(bytes)
    }

    /// Gives the pool's unused memory back to the driver.
    pub fn trim_pool(&self) -> Result<()> {
        self.0.trim_pool()
    }
}

debug_as_core!(Context);
